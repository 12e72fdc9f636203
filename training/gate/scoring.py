"""Score the gate's rows through a registered version, loaded as a consumer would load it."""

import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from dinflow.core.errors import DinflowError
from dinflow.registry.artifacts import FilesGone, FilesUnavailable, input_names, load_model
from dinflow.settings.mlflow_address import redact
from dinflow.signals.top_k import SIGNALS
from dinflow.training.gate.bootstrap import Floats
from dinflow.training.gate.score_checks import ScoreChecks

REQUESTS_AT_ONCE = 4096


class UnusableModel(DinflowError):
    """The version has no files, does not load, or does not answer with a sound score for each candidate."""


class Scorer:
    """Loads its version when first asked, and at most once. Raises UnusableModel, or FilesUnavailable."""

    def __init__(self, model_uri: str, checks: ScoreChecks) -> None:
        self._uri, self._checks = model_uri, checks

    def scores(self, requests: pd.DataFrame) -> Floats:
        """The scores of all candidates, request after request."""
        answers: list[Floats] = []
        with self._model() as model:
            for start in range(0, len(requests), REQUESTS_AT_ONCE):
                batch = requests.iloc[start : start + REQUESTS_AT_ONCE].reset_index(drop=True)
                answers += (np.asarray(scores, np.float64) for scores in model.predict(batch)["scores"])
        if [answer.shape for answer in answers] != [(len(candidates),) for candidates in requests["candidates"]]:
            raise UnusableModel("it does not give one score for each candidate")
        scores = np.concatenate(answers) if answers else np.empty(0)
        if fault := self._checks.fault(scores):
            raise UnusableModel(fault)
        return scores

    def takes_signals(self) -> bool:
        with self._model() as model:
            return SIGNALS in input_names(model)

    def explain(self, requests: pd.DataFrame) -> pd.DataFrame:
        """The columns `scores` and `attention`."""
        with self._model() as model:
            return model.predict(requests.reset_index(drop=True), params={"explain": True})[["scores", "attention"]]

    @contextmanager
    def _model(self) -> Iterator[Any]:
        try:
            if isinstance(self._loaded, Exception):
                raise self._loaded
            yield self._loaded
        except Exception as error:
            if isinstance(error, FilesUnavailable) and not isinstance(error, FilesGone):
                raise
            # A model is code, and can raise anything.
            raise UnusableModel(f"it does not load and score ({brief(error)})") from error

    @cached_property
    def _loaded(self) -> Any:
        try:
            return load_model(self._uri)
        except Exception as error:
            return error


def brief(error: Exception) -> str:
    """Shorten an error and hide its passwords, for a tag or a record."""
    return textwrap.shorten(redact(f"{type(error).__name__}: {error}"), 400)
