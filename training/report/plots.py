"""The report's plots, as data URIs. They avoid pyplot, which is global state and wants a display."""

from base64 import b64encode
from io import BytesIO
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.metrics import roc_curve

from dinflow.training.report.contenders import Contender

# Okabe and Ito's, which readers with colour blindness can tell apart.
COLOURS = {"challenger": "#0072b2", "champion": "#d55e00", "baseline": "#777777"}
OTHER_COLOURS = ("#009e73", "#cc79a7", "#e69f00")
POINTS = 200
BINS = 10


def roc_plot(contenders: list[Contender], labels: np.ndarray) -> str:
    figure, axes = _canvas("False positive rate", "True positive rate")
    for contender, colour in _coloured(contenders):
        false, true, _ = roc_curve(labels, contender.scores)
        kept = np.unique(np.linspace(0, len(false) - 1, POINTS).astype(int))
        axes.plot(false[kept], true[kept], color=colour, linewidth=1.3, label=f"{contender.name}, {contender.role}")
    return _finish(figure, axes, 1)


def calibration_plot(contenders: list[Contender], labels: np.ndarray) -> str:
    figure, axes = _canvas("Mean score", "Share of positives")
    top = 0.0
    for contender, colour in _coloured([each for each in contenders if each.version]):
        # Edges by value, so that equal scores share a bin.
        edges = np.quantile(contender.scores, np.linspace(0, 1, BINS + 1)[1:-1])
        bins = np.unique(np.searchsorted(edges, contender.scores), return_inverse=True)[1]
        expected, observed = (np.bincount(bins, values) / np.bincount(bins) for values in (contender.scores, labels))
        name = f"{contender.name}, {contender.role}"
        axes.plot(expected, observed, "o-", color=colour, linewidth=1.3, markersize=3.5, label=name)
        top = max(top, expected.max(), observed.max())
    return _finish(figure, axes, 1.08 * top)


def _coloured(contenders: list[Contender]) -> list[tuple[Contender, str]]:
    others = cycle(OTHER_COLOURS)
    return [(each, COLOURS.get(each.role) or next(others)) for each in contenders]


def _canvas(across: str, up: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(5.4, 4))
    figure.subplots_adjust(left=0.13, right=0.97, bottom=0.12, top=0.97)
    axes = figure.add_subplot(xlabel=across, ylabel=up)
    axes.spines[["top", "right"]].set_visible(False)
    axes.plot([0, 1], [0, 1], ":", color="#aaaaaa", linewidth=1)
    return figure, axes


def _finish(figure: Figure, axes: Axes, top: float) -> str:
    axes.set(xlim=(0, top), ylim=(0, top))
    axes.legend(loc="lower right", frameon=False, fontsize=9)
    image = BytesIO()
    figure.savefig(image, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{b64encode(image.getvalue()).decode()}"
