"""Log a trained model to the active MLflow run, with the ranker's signature."""

import warnings
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import mlflow
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, DataType, ParamSchema, ParamSpec, Schema
from mlflow.types.schema import Array

from dinflow.core.settings import Settings
from dinflow.training.data.features import Features
from dinflow.training.data.window import Span
from dinflow.training.learner import Learner
from dinflow.training.serving.graph import save_graph

FORMAT = 1
REQUIREMENTS = ("mlflow", "numpy", "pandas", "tensorflow")


def log_ranker(settings: Settings, learner: Learner, features: Features, gate: Span) -> str:
    """Gives the logged model's URI."""
    context = settings.events.context
    with TemporaryDirectory() as scratch, warnings.catch_warnings():
        # With an example, MLflow would load the model once more, which the gate does anyway.
        warnings.filterwarnings("ignore", ".*An input example was not provided")
        graph = Path(scratch) / "graph"
        save_graph(learner, features, gate, graph)
        logged = mlflow.pyfunc.log_model(
            name="ranker",
            python_model=str(Path(__file__).with_name("pyfunc.py")),
            artifacts={"graph": str(graph)},
            model_config={
                "sampled": settings.sampled,
                "categories": [name for name, kind in context.items() if kind == "category"],
                "numbers": [name for name, kind in context.items() if kind == "number"],
            },
            signature=_signature(settings),
            # Named, because inferring them loads the model in another process and adds strays.
            pip_requirements=[f"{package}=={version(package)}" for package in REQUIREMENTS],
            metadata={"dinflow_format": FORMAT},
        )
    return str(logged.model_uri)


def _signature(settings: Settings) -> ModelSignature:
    types = {"category": DataType.string, "number": DataType.double}
    inputs = [
        ColSpec(DataType.string, "user_id"),
        ColSpec(Array(DataType.string), "candidates"),
        ColSpec(Array(DataType.string), "history_items"),
        ColSpec(Array(DataType.long), "history_times"),
        ColSpec(Array(DataType.long), "history_labels", required=not settings.sampled),
        ColSpec(DataType.long, "time", required=False),
        *(ColSpec(types[kind], name, required=False) for name, kind in settings.events.context.items()),
    ]
    outputs = Schema([ColSpec(Array(DataType.double), "scores")])
    return ModelSignature(Schema([*inputs]), outputs, ParamSchema([ParamSpec("explain", DataType.boolean, False)]))
