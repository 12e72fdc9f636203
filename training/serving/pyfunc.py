"""The registered model's Python side. MLflow copies this file into the model, so it must not import dinflow."""

import time
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.models import set_model
from mlflow.pyfunc.model import PythonModel, PythonModelContext

CANDIDATES_A_CALL = 2048  # bounds the memory of one call of the graph


class RankerModel(PythonModel):
    _skip_type_hint_validation = True  # the signature is written by hand

    def load_context(self, context: PythonModelContext) -> None:
        import tensorflow as tf

        self._graph = tf.saved_model.load(context.artifacts["graph"])
        self._config = context.model_config

    def predict(self, context: PythonModelContext, model_input: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        requests = self._completed(model_input.reset_index(drop=True))
        counts = requests["candidates"].map(len).to_numpy()
        scores: list[list[float]] = [[] for _ in counts]
        attention: list[list[list[float]]] = [[] for _ in counts]
        explain = bool(params and params.get("explain"))
        for rows in _groups(counts):
            inputs = self._flat(requests.iloc[rows])
            answer = self._graph.score(inputs)
            for row, values in zip(rows, answer["scores"].numpy().tolist(), strict=True):
                scores[row] = values[: counts[row]]
            if explain:
                for row, weights in zip(rows, _attention(answer, inputs["history_lengths"]), strict=True):
                    attention[row] = weights[: counts[row]].tolist()
        return pd.DataFrame({"scores": scores} | ({"attention": attention} if explain else {}), index=model_input.index)

    def _completed(self, requests: pd.DataFrame) -> pd.DataFrame:
        """With every optional column, and histories that agree in length."""
        optional = ["time", "history_labels", *self._config["categories"], *self._config["numbers"]]
        requests = requests.assign(**{name: None for name in optional if name not in requests})
        requests["time"] = pd.to_numeric(requests["time"]).fillna(time.time_ns() // 1_000_000)
        labels = []
        for row, (items, times, given) in enumerate(
            requests[["history_items", "history_times", "history_labels"]].values
        ):
            labels.append([1] * len(items) if self._config["sampled"] and not _is_list(given) else given)
            if not _is_list(labels[-1]) or not len(items) == len(times) == len(labels[-1]):
                raise _refusal(row, "history_items, history_times and history_labels must be lists of one length")
            if not {*labels[-1]} <= {0, 1} or None in times:
                raise _refusal(row, "history_labels must be 0 or 1, and history_times must hold no null")
        return requests.assign(history_labels=pd.Series(labels, dtype=object))

    def _flat(self, requests: pd.DataFrame) -> dict[str, np.ndarray]:
        def joined(column: str, dtype: type) -> np.ndarray:
            return np.array(list(chain.from_iterable(requests[column])), dtype)

        return {
            "users": _text(requests["user_id"].to_numpy(object)),
            "times": requests["time"].to_numpy(np.int64),
            "candidates": _text(joined("candidates", object)),
            "candidate_counts": requests["candidates"].map(len).to_numpy(np.int64),
            "history_items": _text(joined("history_items", object)),
            "history_times": joined("history_times", np.int64),
            "history_labels": joined("history_labels", np.int64),
            "history_lengths": requests["history_items"].map(len).to_numpy(np.int64),
            "categories": _text(requests[self._config["categories"]].to_numpy(object)),
            "numbers": requests[self._config["numbers"]].to_numpy(np.float32, na_value=np.nan),
        }


def _groups(counts: np.ndarray) -> Iterator[np.ndarray]:
    """Rows with similar numbers of candidates, because a call pads them to its largest."""
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    while len(order):
        size = max(1, CANDIDATES_A_CALL // counts[order[0]])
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
    """Missing values become the empty text. Numbers are refused: 7 could be `7` or `007`."""
    values = np.where(pd.isna(values), "", values)
    if pd.api.types.infer_dtype(values.ravel()) not in ("string", "empty"):
        raise MlflowException.invalid_parameter_value("Ids and categories must be text: put them in quotes.")
    return values


def _is_list(value: object) -> bool:
    return isinstance(value, list | np.ndarray)


def _refusal(row: int, fault: str) -> Exception:
    error: Exception = MlflowException.invalid_parameter_value(f"Row {row}: {fault}.")
    return error


set_model(RankerModel())
