"""How the standing champion did on the day that has just ended."""

from dinflow.core.days import day_start
from dinflow.registry.artifacts import FilesUnavailable
from dinflow.training.data.gate_rows import sample_rows
from dinflow.training.data.window import Span, Window
from dinflow.training.gate.decision import Judgement
from dinflow.training.gate.scoring import UnusableModel
from dinflow.training.metrics import quality

MAX_CANDIDATES = 20_000


def champion_on_new_day(window: Window, judgement: Judgement, gaps: list[str]) -> dict[str, float]:
    """Measure a ranker's champion on the day's rows that it has not seen. A failure is added to `gaps`."""
    champion = judgement.champion
    if champion is None or window.policy == "drn":
        return {}
    unseen = Span(max(day_start(window.day, window.settings.timezone), champion.gate_from), window.span.end)
    requests, labels = sample_rows(window, unseen, MAX_CANDIDATES)
    if not 0 < labels.sum() < len(labels):
        return {"rows": len(labels)}
    try:
        scores = judgement.comparison.scorer(champion).scores(requests)
    except (UnusableModel, FilesUnavailable) as error:
        gaps.append(f"The champion, {champion}, has no figures for the new day: {error}.")
        return {}
    return {"rows": len(labels)} | quality(labels, scores)
