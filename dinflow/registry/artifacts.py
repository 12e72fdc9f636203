"""Fetch a version's files from MLflow, and load its model. Importing this module does not import MLflow."""

import errno
import textwrap
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import BadZipFile

from dinflow.core.errors import DinflowError
from dinflow.settings.mlflow_address import redact


class FilesUnavailable(DinflowError):
    """The files could not be fetched, which says nothing of the model in them."""


class FilesGone(FilesUnavailable):
    """The store answered, and does not have them."""


GONE_OR_DAMAGED = (FilesGone, FileNotFoundError, ValueError, KeyError, EOFError, BadZipFile, zlib.error)
"""What reading a checkpoint raises when a second try would fare no better."""


def load_model(uri: str) -> Any:
    """Load a model through MLflow, leaving no copy. Any error but FilesUnavailable is the model's own."""
    import mlflow.pyfunc

    with fetched(uri) as folder:
        try:
            return mlflow.pyfunc.load_model(folder.as_uri())
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise FilesUnavailable(f"Cannot unpack {uri}: {error}.") from None
            raise


def input_names(model: Any) -> set[str]:
    """The columns that a loaded model takes. One that was registered by hand may name none."""
    schema = model.metadata.get_input_schema()
    return set(schema.input_names()) if schema else set()


@contextmanager
def fetched(uri: str) -> Iterator[Path]:
    """Download a model, or a folder of artifacts, for the length of the block."""
    with TemporaryDirectory(prefix="dinflow-") as scratch:
        try:
            if (files := repository(uri)).list_artifacts(""):
                files.download_artifacts("", scratch)
        except Exception as error:
            # Each kind of artifact store has its own exceptions.
            cause = textwrap.shorten(f"{type(error).__name__}: {redact(str(error))}", 400)
            raise FilesUnavailable(f"Cannot fetch {redact(uri)} from the artifact store ({cause}).") from None
        if not any(Path(scratch).iterdir()):
            raise FilesGone(f"The artifact store has no files for {redact(uri)}. Restore them, or delete the version.")
        yield Path(scratch)


def repository(uri: str) -> Any:
    from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

    return get_artifact_repository(uri)
