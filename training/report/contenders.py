"""Everyone who has scores for the gate's rows."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import numpy as np
from mlflow.exceptions import MlflowException
from pydantic import BaseModel

from dinflow.registry.artifacts import FilesUnavailable
from dinflow.registry.versions import Version
from dinflow.training.gate.comparison import GateComparison
from dinflow.training.gate.decision import Judgement
from dinflow.training.gate.rules import enough_to_compare
from dinflow.training.gate.scoring import UnusableModel, brief

Role = Literal["challenger", "also trained", "champion", "baseline"]


@dataclass(frozen=True)
class Contender:
    role: Role
    scores: np.ndarray
    version: Version | None = None
    """None for item popularity."""

    @property
    def has_probabilities(self) -> bool:
        return self.version is not None and self.version.model != "drn"

    @property
    def name(self) -> str:
        return f"{self.version.model} v{self.version.version}" if self.version else "item popularity"


class StoredScores(BaseModel):
    scores: list[float]


def gather(judgement: Judgement, challengers: list[Version], gaps: list[str]) -> list[Contender]:
    """List the contenders, from the challenger to popularity. One without scores is named in `gaps`."""
    comparison, champion = judgement.comparison, judgement.champion
    others = sorted(
        (each for each in challengers if each != comparison.challenger), key=lambda each: -each.validation_auc
    )
    wanted: list[tuple[Role, Version]] = [("challenger", comparison.challenger)]
    wanted += [("also trained", version) for version in others]
    if champion and enough_to_compare(comparison.rows.labels[comparison.rows.times >= champion.gate_from]):
        wanted.append(("champion", champion))
    contenders = []
    for role, version in wanted:
        try:
            scores = _stored_scores(comparison, version) if role == "also trained" else comparison.scores(version)
            contenders.append(Contender(role, scores, version))
        except (UnusableModel, FilesUnavailable) as error:
            gaps.append(f"Left out {version}: {error}.")
    return [*contenders, Contender("baseline", comparison.rows.popularity)]


def _stored_scores(comparison: GateComparison, version: Version) -> np.ndarray:
    """Read the scores that training stored, so that the version need not be loaded."""
    try:
        with TemporaryDirectory() as scratch:
            path = Path(comparison.registry.client.download_artifacts(version.run_id, "gate_scores.json", scratch))
            scores = np.array(StoredScores.model_validate_json(path.read_bytes()).scores)
    except (MlflowException, OSError, ValueError) as error:
        raise UnusableModel(f"its stored scores cannot be read ({brief(error)})") from error
    if scores.shape != comparison.rows.labels.shape or not np.isfinite(scores).all():
        raise UnusableModel("its stored scores are not one number for each of the gate's rows")
    return scores
