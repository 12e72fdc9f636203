"""The rankers, by their names in the settings."""

from dinflow.training.models.dien import Dien
from dinflow.training.models.din import Din
from dinflow.training.models.ranker import Ranker

MODELS: dict[str, type[Ranker]] = {"din": Din, "dien": Dien}
