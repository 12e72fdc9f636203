"""Where the MLflow store is, and how to speak of it without giving away its password."""

import os
import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

from dinflow.core.errors import InputError
from dinflow.settings import Settings

URI_VARIABLE = "MLFLOW_TRACKING_URI"
PAGE_VARIABLE = "DINFLOW_MLFLOW_URL"


def tracking_uri(settings: Settings) -> str:
    """The store's URI. It may hold a password, so show it only through `redact`."""
    if uri := os.environ.get(URI_VARIABLE) or settings.databases.mlflow:
        if uri.startswith("databricks"):
            raise InputError(
                f"{URI_VARIABLE} names Databricks, whose registries lack the aliases or the searches that "
                "dinflow needs. Name an MLflow server or a database, or unset it."
            )
        return uri
    from sqlalchemy.engine import URL

    # Which characters of a path need escaping depends on the version of SQLAlchemy.
    return URL.create("sqlite", database=str(settings.home / "mlflow.db")).render_as_string()


def is_server(uri: str) -> bool:
    return uri.startswith(("http://", "https://"))


def run_page(store: str, experiment_id: str, run_id: str) -> str | None:
    """The run in the MLflow UI, if one is known. `store` must hold no password."""
    address = os.environ.get(PAGE_VARIABLE) or (store if is_server(store) else None)
    return address and f"{address.rstrip('/')}/#/experiments/{experiment_id}/runs/{run_id}"


def store_exists(settings: Settings) -> bool:
    """Whether there may be something to read. Opening a store that is not there would create it."""
    file = sqlite_file(tracking_uri(settings))
    return file is None or file.is_file()


def sqlite_file(uri: str) -> Path | None:
    from sqlalchemy.engine import make_url

    return Path(make_url(uri).database or "") if uri.startswith("sqlite:///") else None


def redact(text: str) -> str:
    """Hide the password of every URI in the text."""
    text = re.sub(r"(://[^\s:/@]*:)\S+@", r"\1***@", text)
    return re.sub(r"(?i)([?&;](?:password|pwd)=)[^\s&;]+", r"\1***", text)


def point_mlflow_at(uri: str) -> str:
    """Make the store the one of MLflow's fluent API, and return the URI that MLflow was given."""
    import mlflow

    parts = urlsplit(uri) if is_server(uri) else None
    if parts and parts.password is not None:
        # MLflow repeats a server's URI in its links and errors, so the credentials travel apart from it.
        os.environ["MLFLOW_TRACKING_USERNAME"] = unquote(parts.username or "")
        os.environ["MLFLOW_TRACKING_PASSWORD"] = unquote(parts.password)
        uri = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
    # By default MLflow waits four minutes, in silence, for a server that is down.
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "3")
    users_choice = os.environ.get(URI_VARIABLE)
    mlflow.set_tracking_uri(uri)
    # That call exports the URI, which the next project in this process would take for the user's choice.
    if users_choice is None:
        os.environ.pop(URI_VARIABLE, None)
    else:
        os.environ[URI_VARIABLE] = users_choice
    return uri
