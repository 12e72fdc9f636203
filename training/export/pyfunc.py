"""The registered model's Python side. MLflow copies this file into the model, so it must not import dinflow."""

import logging
import time
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import ZipFile

import numpy as np
import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.models import set_model
from mlflow.pyfunc.model import PythonModel, PythonModelContext

CANDIDATES_A_CALL = 2048  # bounds the memory of one call of the graph
COMPILED_FROM = 64  # candidates; a request with fewer is quicker in a batch with others
MAX_CATEGORIES = 8

# Plain lists, because each operation on a data frame costs as much as scoring fifty candidates.
Columns = dict[str, list[Any]]


class RankerModel(PythonModel):
    _skip_type_hint_validation = True  # the signature is written by hand

    def load_context(self, context: PythonModelContext) -> None:
        import tensorflow as tf

        # It warns that the graph cannot be trained further, which nobody asks of it.
        logging.getLogger("absl").addFilter(lambda record: "unsaved custom gradients" not in record.getMessage())
        with ZipFile(Path(context.artifacts["graph"], "saved_model.zip")) as archive, TemporaryDirectory() as folder:
            archive.extractall(folder)
            self._graph = tf.saved_model.load(folder)
        self._config, self._tf = context.model_config, tf
        self._described = [
            name for kind in ("values", "numbers", "categories") for name in self._config[f"item_{kind}"]
        ]

    def predict(self, context: PythonModelContext, model_input: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        columns, explain = self._columns(model_input), bool(params and params.get("explain"))
        counts = np.array([len(candidates) for candidates in columns["candidates"]], int)
        scores: list[list[float]] = [[] for _ in counts]
        attention: list[list[list[float]]] = [[] for _ in counts]
        for rows in _groups(counts):
            own = {name: [values[row] for row in rows] for name, values in columns.items()}
            inputs, signals = self._flat(own), self._signals(own)
            alone = counts[rows[0]] >= COMPILED_FROM and not explain
            answer = self._call(self._graph.score_one if alone else self._graph.score_many, inputs, *signals)
            for row, values in zip(rows, answer["scores"].numpy().tolist(), strict=True):
                scores[row] = values[: counts[row]]
            if explain:
                for row, weights in zip(rows, _attention(answer, inputs["history_lengths"]), strict=True):
                    attention[row] = weights[: counts[row]].tolist()
        return pd.DataFrame({"scores": scores} | ({"attention": attention} if explain else {}), index=model_input.index)

    def weights(self) -> np.ndarray:
        """A DRN's weights, as one vector."""
        vector: np.ndarray = self._graph.weights.numpy()
        return vector

    def duel(self, request: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
        """[2, candidates]: a DRN's Q-values for one request under two other vectors of weights."""
        columns = self._columns(request)
        return np.asarray(self._call(self._graph.duel, self._flat(columns), weights, *self._signals(columns)))

    def _call(self, function: Any, *arguments: Any) -> Any:
        (graph,) = function.concrete_functions
        return graph(*self._tf.nest.map_structure(self._tf.constant, arguments))

    def _columns(self, requests: pd.DataFrame) -> Columns:
        """Check the requests, and return their columns with every optional one filled in."""
        optional = ["time", "history_labels", *self._config["categories"], *self._config["numbers"], *self._described]
        columns: Columns = {name: [None] * len(requests) for name in optional}
        columns |= dict(zip(requests.columns, requests.to_numpy(object).T.tolist(), strict=True))
        now = time.time_ns() // 1_000_000
        columns["time"] = [now if pd.isna(given) else given for given in columns["time"]]
        labels = columns["history_labels"]
        for row, (items, times) in enumerate(zip(columns["history_items"], columns["history_times"], strict=True)):
            if self._config["sampled"] and not _is_list(labels[row]):
                labels[row] = [1] * len(items)
            if not _is_list(labels[row]) or not len(items) == len(times) == len(labels[row]):
                raise _refusal(row, "history_items, history_times and history_labels must be lists of one length")
            if not {*labels[row]} <= {0, 1} or None in times:
                raise _refusal(row, "history_labels must be 0 or 1, and history_times must hold no null")
            if any(10**8 < given < 10**10 for given in (columns["time"][row], *times[-1:])):
                raise _refusal(row, "time and history_times must be epoch milliseconds, and these look like seconds")
            for name in self._described:
                given = columns[name][row]
                if not (len(given) == len(columns["candidates"][row]) if _is_list(given) else pd.isna(given)):
                    raise _refusal(row, f"{name} must have one entry for each candidate")
        return columns

    def _signals(self, columns: Columns) -> list[np.ndarray]:
        """The graph's last argument, if it has one: [candidates, signals], and NaN for a request that has none."""
        if not (size := self._config["signals"]):
            return []
        parts = []
        for row, candidates in enumerate(columns["candidates"]):
            given = columns["signals"][row] if "signals" in columns else None
            if not isinstance(given, bytes | bytearray):
                parts.append(np.full(len(candidates) * size, np.nan, np.float32))
            elif len(given) == 4 * size * len(candidates):
                parts.append(np.frombuffer(given, "<f4"))
            else:
                raise MlflowException.invalid_parameter_value("`signals` is for dinflow to fill in. Leave it out.")
        return [np.concatenate(parts).reshape(-1, size)]

    def _flat(self, columns: Columns) -> dict[str, np.ndarray]:
        def joined(name: str, dtype: type) -> np.ndarray:
            return np.array(list(chain.from_iterable(columns[name])), dtype)

        def table(names: list[str]) -> np.ndarray:
            return np.array([columns[name] for name in names], object).reshape(len(names), len(columns["time"])).T

        return self._descriptions(columns) | {
            "users": _text(np.array(columns["user_id"], object)),
            "times": np.array(columns["time"], np.int64),
            "candidates": _text(joined("candidates", object)),
            "candidate_counts": np.array([len(each) for each in columns["candidates"]], np.int64),
            "history_items": _text(joined("history_items", object)),
            "history_times": joined("history_times", np.int64),
            "history_labels": joined("history_labels", np.int64),
            "history_lengths": np.array([len(each) for each in columns["history_items"]], np.int64),
            "categories": _text(table(self._config["categories"])),
            "numbers": _numbers(table(self._config["numbers"])),
        }

    def _descriptions(self, columns: Columns) -> dict[str, np.ndarray]:
        """What the requests say of their candidates, and the places of those that they say anything of."""
        counts = [len(each) for each in columns["candidates"]]
        given = [name for name in self._described if any(map(_is_list, columns[name]))]
        total = sum(counts) if given else 0

        def table(names: list[str]) -> np.ndarray:
            values = np.full((total, len(names)), None, object)
            for place, name in enumerate(names):
                if name in given:
                    lists = zip(columns[name], counts, strict=True)
                    values[:, place] = [
                        value for own, count in lists for value in (own if _is_list(own) else [None] * count)
                    ]
            return values

        categories, separator = _text(table(self._config["item_categories"])), self._config["category_separator"]
        if categories.size:
            parts = (text.split(separator) if separator else [text] for text in categories[:, 0])
            names = [list(dict.fromkeys(filter(None, map(str.strip, each))))[:MAX_CATEGORIES] for each in parts]
            categories = np.array([each + [""] * (MAX_CATEGORIES - len(each)) for each in names], object)
        return {
            "described": np.arange(total),
            "item_values": _text(table(self._config["item_values"])),
            "item_categories": categories,
            "item_numbers": _numbers(table(self._config["item_numbers"])),
        }


def _groups(counts: np.ndarray) -> Iterator[np.ndarray]:
    """Group rows with similar numbers of candidates, because a call pads them to its largest."""
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    while len(order):
        size = 1 if counts[order[0]] >= COMPILED_FROM else CANDIDATES_A_CALL // counts[order[0]]
        yield order[:size]
        order = order[size:]


def _attention(answer: dict[str, Any], lengths: np.ndarray) -> list[np.ndarray]:
    """For each request, [candidates, history]. A behaviour that was passed over or cut off has no weight."""
    slots = answer["attention"].numpy()
    # Empty slots have the place -1, which is the spare last column.
    weights = np.zeros((slots.shape[1], lengths.sum() + 1))
    weights[:, answer["places"].numpy()] = slots.T
    return np.split(weights, np.cumsum(lengths), 1)[:-1]


def _text(values: np.ndarray) -> np.ndarray:
    """Check text inputs, and make missing ones empty. Numbers are refused: 7 could be `7` or `007`."""
    if not values.size or pd.api.types.infer_dtype(values.ravel(), skipna=False) == "string":
        return values
    values = np.where(pd.isna(values), "", values)
    if pd.api.types.infer_dtype(values.ravel()) != "string":
        raise MlflowException.invalid_parameter_value("Ids and categories must be text: put them in quotes.")
    return values


def _numbers(values: np.ndarray) -> np.ndarray:
    """Convert to floats. Missing values, the empty text among them, become NaN."""
    values = np.where(pd.isna(values), np.nan, values)
    try:
        return np.where(values == "", np.nan, values).astype(np.float32)
    except (TypeError, ValueError) as error:
        raise MlflowException.invalid_parameter_value(f"A column of numbers holds something else: {error}.") from None


def _is_list(value: object) -> bool:
    return isinstance(value, list | tuple | np.ndarray)


def _refusal(row: int, fault: str) -> Exception:
    error: Exception = MlflowException.invalid_parameter_value(f"Row {row}: {fault}.")
    return error


set_model(RankerModel())
