"""Forget users: list them, then remove them from the lake, the feedback and the recommendations."""

import csv
import json
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from dinflow.core.errors import InputError
from dinflow.lake.forgotten import Forgotten
from dinflow.lake.locks import lock
from dinflow.lake.manifest import Manifest
from dinflow.lake.storage import Lake
from dinflow.pipeline.spark.submit import submit
from dinflow.registry.versions import Policy, Version, existing_registries
from dinflow.settings import Settings, load_settings


@dataclass(frozen=True)
class ForgetResult:
    users: int
    new: int
    """Of them, those who were not forgotten before."""
    events: int
    feedback_lines: int
    recommendations: int
    versions: dict[Policy, list[Version]]
    """Those that still hold any forgotten user."""


def forget(config: Path, file: Path) -> ForgetResult:
    """Forget the file's users. The list is stored first, so a second call finishes a killed one."""
    settings, users = load_settings(config), read_users(file)
    lake = Lake.of(settings)
    with lock(settings, "lake"):
        before = lake.manifest()
        new = Forgotten(settings).add(users)
        lines = erase_feedback(settings, users)
    submit(config, "forget", {})
    # A running service may have been answering one of them while the list was stored.
    lines += erase_feedback(settings, users)
    rows, after = erase_recommendations(settings, users), lake.manifest()
    events = sum(day.events for day in before.days.values()) - sum(day.events for day in after.days.values())
    versions = {
        policy: [version for version in registry.versions() if holds_forgotten_users(version, after)]
        for policy, registry in existing_registries(settings).items()
    }
    return ForgetResult(len(users), new, max(events, 0), lines, rows, versions)


def read_users(file: Path) -> set[str]:
    """Read a CSV file of one column of ids. A header is taken for an id, which does no harm."""
    try:
        with file.open(encoding="utf-8-sig", newline="") as lines:
            rows = [[cell.strip() for cell in row] for row in csv.reader(lines, skipinitialspace=True, strict=True)]
    except UnicodeError:
        raise InputError(f"{file} is not text in UTF-8. Save it in that encoding.") from None
    except (OSError, csv.Error) as error:
        raise InputError(f"Cannot read {file}: {error}.") from None
    for number, row in enumerate(rows, 1):
        if any(row[1:]) or (row and not row[0].isprintable()):
            raise InputError(
                f"Line {number} of {file} is not one id. Write one on each line, in quotes if it has a comma."
            )
    if not (users := {row[0] for row in rows if row and row[0]}):
        raise InputError(f"{file} holds no ids. Write one on each line.")
    return users


def holds_forgotten_users(version: Version, manifest: Manifest) -> bool:
    return any(first and first <= version.day for first in [*manifest.forgettings.values()][version.forgettings :])


def erase_feedback(settings: Settings, users: set[str]) -> int:
    """Blank the users' lines in place, because a request's id is its offset in the file. Counts them."""
    requests, erased = set(), []
    # An impression may be in a later file than its clicks, if two services wrote in one hour.
    for clicks in (False, True):
        for path in sorted(settings.feedback_folder.glob("*.jsonl")):
            with path.open("rb") as lines:
                place = 0
                for line in lines:
                    user, request = _parties(line, users)
                    if (request in requests and user is None) if clicks else user in users:
                        requests.add(request)
                        erased.append((clicks, path, place, len(line.rstrip(b"\n"))))
                    place += len(line)
    # Clicks first, since only their impressions tell whose they are.
    for _, path, place, length in reversed(erased):
        with path.open("r+b") as file:
            os.pwrite(file.fileno(), b" " * length, place)
    return len(erased)


def _parties(line: bytes, users: set[str]) -> tuple[str | None, str]:
    with suppress(ValueError):
        record = json.loads(line)
        # A posted event's request is the site's own, and has no clicks here.
        return record.get("user"), "" if "item" in record else record["request"]
    # A line that a crash cut short may still name its user.
    return next(iter(users.intersection(line.decode(errors="replace").split('"'))), None), line.hex()


def erase_recommendations(settings: Settings, users: set[str]) -> int:
    unwanted, erased = pa.array(list(users), pa.string()), 0
    for path in settings.recommendations_folder.glob("*.parquet"):
        draft, found = path.with_name(f".{path.name}.draft"), 0
        with pq.ParquetFile(path) as file, pq.ParquetWriter(draft, file.schema_arrow) as writer:
            for batch in file.iter_batches():
                others = batch.filter(pc.invert(pc.is_in(batch["user_id"], unwanted)))
                found += len(batch) - len(others)
                writer.write_batch(others)
        if found:
            draft.replace(path)
        draft.unlink(missing_ok=True)
        erased += found
    return erased
