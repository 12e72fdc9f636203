"""Read the settings file, and explain what is wrong with it."""

import os
import reprlib
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from dinflow.core.errors import InputError
from dinflow.settings.project import Settings

OVERRIDE = "DINFLOW__"
LARGEST_FILE = 1 << 20


def load_settings(path: Path) -> Settings:
    try:
        # YAML 1.2: a repeated key is an error, and a column called `no` or `on` stays text.
        document = YAML(typ="safe", pure=True).load(_bounded(path))
    except OSError as error:
        raise InputError(
            f"Cannot read the settings file {path}: {error.strerror}. Write one with `dinflow init LOG`, "
            "or name one with --config FILE."
        ) from error
    except (YAMLError, ValueError, RecursionError) as error:
        cause = str(error).split("To suppress this check")[0].strip()
        if "'%'" in cause or "'\\t'" in cause:
            cause += "\nIndent with spaces, not tabs, and put a value that starts with % in quotes."
        raise InputError(f"{path} is not valid YAML in UTF-8: {cause}") from error
    if not isinstance(document, dict):
        raise InputError(f"{path} holds no settings. It needs `name`, and `events` with path, user, item and time.")
    _override(document)
    try:
        return Settings.model_validate(document, context={"folder": path.resolve().parent})
    except ValidationError as error:
        faults = "".join(f"\n  {_explain(fault)}" for fault in error.errors())
        raise InputError(f"Mend {path}:{faults}") from error


def _bounded(path: Path) -> Path:
    if path.stat().st_size > LARGEST_FILE:
        raise InputError(f"{path} is over 1 MB, so it is not a settings file. Name one with --config FILE.")
    return path


def _override(document: dict[str, Any]) -> None:
    """Apply environment variables: DINFLOW__SPARK__MASTER sets `spark.master`."""
    for name, value in os.environ.items():
        if name.startswith(OVERRIDE):
            *sections, key = name.removeprefix(OVERRIDE).lower().split("__")
            inner = document
            for section in sections:
                if not isinstance(inner.get(section), dict):
                    inner[section] = {}
                inner = inner[section]
            inner[key] = value


def _explain(fault: ErrorDetails) -> str:
    key = ".".join(map(str, fault["loc"]))
    if fault["type"] == "missing":
        return f"{key}: missing; add it."
    if key == "name" and fault["type"] == "string_pattern_mismatch":
        return "name: it becomes part of DAG ids, so use only the letters a to z, digits, - and _."
    if fault["type"] == "value_error":
        return f"{key}: {fault['ctx']['error']}."
    if fault["type"] != "extra_forbidden":
        return f"{key}: {fault['msg']}, not {reprlib.repr(fault['input'])}."
    known = _keys_of(fault["loc"][:-1])
    if close := get_close_matches(str(fault["loc"][-1]), known, n=1):
        return f"{key}: unknown key; did you mean `{close[0]}`?"
    return f"{key}: unknown key; the keys here are {', '.join(known)}."


def _keys_of(section_path: tuple[int | str, ...]) -> list[str]:
    section: Any = Settings
    for key in (key for key in section_path if isinstance(key, str)):
        annotation = section.model_fields[key].annotation
        section = (get_args(annotation) or [annotation])[0]
    return [field.alias or name for name, field in section.model_fields.items()]
