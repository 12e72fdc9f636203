"""Score the gate's rows through a registered version, loaded as a consumer would load it."""

import textwrap

import mlflow.pyfunc
import numpy as np
import pandas as pd

from dinflow.core.errors import DinflowError
from dinflow.core.tracking import redact
from dinflow.training.gate.bootstrap import Floats

REQUESTS_AT_ONCE = 4096


class UnusableModel(DinflowError):
    """The version does not load, or does not answer with a probability for each candidate."""


def score(model_uri: str, requests: pd.DataFrame) -> Floats:
    """The scores of all candidates, request after request."""
    answers: list[Floats] = []
    try:
        model = mlflow.pyfunc.load_model(model_uri)
        for start in range(0, len(requests), REQUESTS_AT_ONCE):
            batch = requests.iloc[start : start + REQUESTS_AT_ONCE].reset_index(drop=True)
            answers += (np.asarray(scores, np.float64) for scores in model.predict(batch)["scores"])
    except Exception as error:
        # A model is code, and can raise anything. The record of the refusal has a limited length.
        cause = textwrap.shorten(redact(f"{type(error).__name__}: {error}"), 400)
        raise UnusableModel(f"it does not load and score ({cause})") from error
    if [answer.shape for answer in answers] != [(len(candidates),) for candidates in requests["candidates"]]:
        raise UnusableModel("it does not give one score for each candidate")
    scores = np.concatenate(answers) if answers else np.empty(0)
    if not np.all((scores >= 0) & (scores <= 1)):
        raise UnusableModel("some of its scores are not probabilities")
    return scores
