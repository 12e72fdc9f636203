"""Log a trained model to the active MLflow run, with the ranker's signature."""

import warnings
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import mlflow
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, DataType, ParamSchema, ParamSpec, Schema
from mlflow.types.schema import AnyType, Array

from dinflow.registry.versions import MODEL_FORMAT
from dinflow.settings import Settings
from dinflow.settings.data import CANDIDATE
from dinflow.signals.top_k import SIGNALS
from dinflow.signals.values import SIZE

REQUIREMENTS = ("mlflow", "numpy", "pandas", "tensorflow")


def log_model(settings: Settings, name: str, save: Callable[[Path], None], signals: bool = False) -> str:
    """Log a model and return its URI. `save` writes the SavedModel into a folder."""
    with TemporaryDirectory() as scratch, warnings.catch_warnings():
        # With an example, MLflow would load the model once more, which the gate does anyway.
        warnings.filterwarnings("ignore", ".*An input example was not provided")
        graph = Path(scratch) / "graph"
        save(graph)
        logged = mlflow.pyfunc.log_model(
            name=name,
            python_model=str(Path(__file__).with_name("pyfunc.py")),
            artifacts={"graph": str(graph)},
            model_config=model_config(settings, signals),
            signature=_signature(settings, signals),
            # Named, because inferring them loads the model in another process and adds strays.
            pip_requirements=[f"{package}=={version(package)}" for package in REQUIREMENTS],
            metadata={"dinflow_format": MODEL_FORMAT},
        )
    return str(logged.model_uri)


def model_config(settings: Settings, signals: bool = False) -> dict[str, object]:
    """What `pyfunc.py` must know of the settings."""
    context, items = settings.events.context, settings.items
    described = {CANDIDATE + feature: kind for feature, kind in (items.features if items else {}).items()}
    return {
        "sampled": settings.sampled,
        "signals": SIZE * signals,
        "categories": [name for name, kind in context.items() if kind == "category"],
        "numbers": [name for name, kind in context.items() if kind == "number"],
        "item_values": [name for name, kind in described.items() if kind == "category"],
        "item_numbers": [name for name, kind in described.items() if kind == "number"],
        "item_categories": [CANDIDATE + items.category] if items and items.category else [],
        "category_separator": items and items.category_separator,
    }


def _signature(settings: Settings, signals: bool) -> ModelSignature:
    types = {"category": DataType.string, "number": DataType.double}
    inputs = [
        ColSpec(DataType.string, "user_id"),
        ColSpec(Array(DataType.string), "candidates"),
        ColSpec(Array(DataType.string), "history_items"),
        ColSpec(Array(DataType.long), "history_times"),
        ColSpec(Array(DataType.long), "history_labels", required=not settings.sampled),
        ColSpec(DataType.long, "time", required=False),
        *(ColSpec(types[kind], name, required=False) for name, kind in settings.events.context.items()),
        # In a list of strings MLflow turns a null into the text "None", so `pyfunc.py` checks these itself.
        *(ColSpec(AnyType(), name, required=False) for name in settings.candidate_columns),
        *[ColSpec(DataType.binary, SIGNALS, required=False)] * signals,
    ]
    outputs = Schema([ColSpec(Array(DataType.double), "scores")])
    return ModelSignature(Schema([*inputs]), outputs, ParamSchema([ParamSpec("explain", DataType.boolean, False)]))
