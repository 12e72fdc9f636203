"""What all parts of the settings file share."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationInfo


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)


def beside_settings(path: str | Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path.cwd())
    return folder / Path(path).expanduser()


def _locate(path: str, info: ValidationInfo) -> str:
    return path if "://" in path else str(beside_settings(path, info))


Location = Annotated[str, Field(min_length=1), AfterValidator(_locate)]
"""A URI, or a path that is made absolute from the folder of the settings file."""
