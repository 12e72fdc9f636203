"""The rankers, by their names in the settings."""

from dinflow.training.models.afm import Afm
from dinflow.training.models.base import Base
from dinflow.training.models.dien import Dien
from dinflow.training.models.din import Din
from dinflow.training.models.ranker import Ranker

MODELS: dict[str, type[Ranker]] = {"base": Base, "afm": Afm, "din": Din, "dien": Dien}
