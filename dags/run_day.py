"""Which local day a run is for.

Airflow's `ds` is a UTC date, and a manual run's data interval is a day off, so neither is used.
Scheduled and backfill runs carry the local day as their partition key; a manual run names it.
"""

from datetime import date

from airflow.sdk.types import DagRunProtocol

from dinflow.core.days import moment_of
from dinflow.core.errors import InputError


def run_until(run: DagRunProtocol, zone: str) -> int | None:
    """The time that the run names, in epoch milliseconds. None if it names a day instead."""
    conf, key = run.conf or {}, run.partition_key or ""
    if len({*filter(None, [key, conf.get("day"), conf.get("until")])}) > 1:
        raise InputError("This run has more than one of a partition key, `day` and `until`. Give only one.")
    text = conf.get("until") or (key if "T" in key else None)
    return moment_of(text, zone) if text else None


def run_day(run: DagRunProtocol) -> date:
    key, parameter = run.partition_key, (run.conf or {}).get("day")
    if key and parameter and key != parameter:
        raise InputError(f"This run has the partition key {key} and the parameter day={parameter}. Give only one.")
    if not (text := key or parameter):
        raise InputError('This run names no day. Trigger it with the parameter `day`, as in {"day": "2025-03-08"}.')
    try:
        return date.fromisoformat(str(text))
    except ValueError:
        raise InputError(f"{text!r} is not a day; write YYYY-MM-DD.") from None
