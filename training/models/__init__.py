"""The rankers. Each is a file here, named as in `ModelName`."""

from importlib import import_module

from dinflow.training.models.ranker import Ranker


def model_class(name: str) -> type[Ranker]:
    found: type[Ranker] = getattr(import_module(f"{__name__}.{name}"), name.title().replace("_", ""))
    return found
