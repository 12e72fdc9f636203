"""`dinflow export samples`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from dinflow.cli.data import require_events
from dinflow.cli.options import DEFAULT_CONFIG, AsJson, Config, Day, FromDay, console, emit_json
from dinflow.core.errors import InputError
from dinflow.pipeline.spark.submit import submit

Out = Annotated[Path, typer.Option("--out", metavar="FILE", help="The Parquet file to write.")]


def samples(
    out: Out, day: Day = None, first: FromDay = None, config: Config = DEFAULT_CONFIG, as_json: AsJson = False
) -> None:
    """Write the samples of a day, or of a range of days, to one flat Parquet file."""
    require_events(config)
    out = writable(out)
    report = submit(config, "export", {"--from": first, "--day": day, "--out": out})
    if as_json:
        emit_json(report | {"out": str(out)})
    else:
        console.print(f"Wrote {report['rows']:,} samples to {out}", soft_wrap=True)


def writable(out: Path) -> Path:
    out = out.resolve()
    nearest = next((folder for folder in out.parents if folder.exists()), out)
    if out.is_dir() or not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"Cannot write a file at {out}. Give --out a file name in a folder that you can write to.")
    out.parent.mkdir(parents=True, exist_ok=True)
    return out
