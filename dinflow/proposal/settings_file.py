"""Write the proposed settings, with comments."""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from dinflow.core.errors import InputError
from dinflow.proposal.roles import Roles
from dinflow.proposal.sample import read_sample
from dinflow.settings.data import Table

ORDER = ("user", "item", "time", "time_format", "label", "request")
FOOTER = """\
# A catalogue lets the models know an item that has had no clicks yet:
# items: {path: items.csv, id: item_id, category: category}
"""


@dataclass(frozen=True)
class Proposal:
    config: Path
    text: str
    undecided: list[str]


def propose(log: str, config: Path, separator: str | None, encoding: str) -> Proposal:
    """Propose settings for a log and write them, unless the file exists."""
    if config.exists():
        raise InputError(f"{config} exists. Delete it, or name another file with --config FILE.")
    try:
        table = Table.model_validate({"path": log, "separator": separator, "encoding": encoding})
        sample = read_sample(table)
    except ValidationError as error:
        raise InputError(
            f"{error.errors()[0]['loc'][0]}: {error.errors()[0]['msg'].removeprefix('Value error, ')}."
        ) from None
    except InputError as error:
        raise InputError(str(error).replace("Set `events.encoding` to", "Give --encoding")) from None
    roles, folder = Roles(sample), config.resolve().parent
    path = log if "://" in log or Path(log).is_absolute() else os.path.relpath(table.path, folder)
    lines = [
        f"name: {_yaml(_name(folder))}",
        _line("timezone", "UTC", "where a day begins", ""),
        "events:",
        _line("path", path),
    ]
    if sample.separator not in (None, ","):
        lines.append(_line("separator", sample.separator))
    if table.encoding != "utf-8":
        lines.append(_line("encoding", encoding))
    if not sample.has_header:
        names = ", ".join(roles.columns.get(column, column) for column in sample.columns)
        lines.append(f"  columns: [{names}]  # the file has no header")
    lines += [_line(key, *roles.keys[key]) for key in ORDER if key in roles.keys]
    if others := [column for column in sample.columns if column not in roles.columns]:
        lines.append("  # Further inputs must be known before the user reacts, or the model only seems good.")
        lines.append(f"  # context: {{{_yaml(others[0])}: category}}  # or number")
    text = "\n".join(lines) + "\n" + FOOTER
    folder.mkdir(parents=True, exist_ok=True)
    with config.open("x", encoding="utf-8") as file:
        file.write(text)
    return Proposal(config, text, roles.undecided)


def _name(folder: Path) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "-", folder.name).strip("-").lower()[:40] or "project"


def _line(key: str, value: str | None, comment: str = "", indent: str = "  ") -> str:
    setting = f"# {key}:" if value is None else f"{key}: {_yaml(value)}"
    return f"{indent}{setting}" + (f"  # {comment}" if comment else "")


def _yaml(text: str) -> str:
    """Write a YAML scalar: bare where that is safe, else in JSON's quotes."""
    is_bare = re.fullmatch(r"[^\W\d][\w./*-]*( [\w>=]+)*", text) and text.lower() not in ("true", "false", "null")
    return text if is_bare else json.dumps(text, ensure_ascii=not text.isprintable())
