"""A project in a folder, driven as the Spark application drives it."""

import json
from datetime import date

import pyarrow.parquet as pq

from dinflow.jobs.build import build_lake
from dinflow.jobs.check.job import check_input
from dinflow.jobs.plan.day_choice import WantedDays
from dinflow.jobs.samples.export import export_samples
from dinflow.lake.storage import Lake
from dinflow.settings import load_settings

EVENTS = {"path": "logs", "user": "user", "item": "item", "time": "time"}


class Project:
    def __init__(self, spark, folder, events=None, **sections):
        self.spark, self.folder, self.config = spark, folder, folder / "dinflow.yaml"
        (folder / "logs").mkdir(parents=True, exist_ok=True)
        self.config.write_text(json.dumps({"name": "test", "events": EVENTS | (events or {}), **sections}))
        self.settings = load_settings(self.config)
        self.lake = Lake.of(self.settings)

    def write(self, name, content):
        path = self.folder / "logs" / name
        if isinstance(content, str | bytes):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        else:
            content.to_csv(path, index=False)
        return path

    def build(self, day=None, for_training=False):
        return build_lake(self.spark, self.settings, WantedDays(None, day, for_training))

    def check(self):
        return check_input(self.spark, self.settings)

    def export(self, first=date(2000, 1, 1), last=date(2099, 1, 1)):
        out = self.folder / "samples.parquet"
        export_samples(self.spark, self.settings, first, last, out)
        return pq.read_table(out).to_pylist()

    def rows(self, folders):
        return [row for folder in folders for row in self.lake.table(folder).to_pylist()]

    def events(self):
        return [row for row in self.rows(part.folder for part in self.lake.manifest().events) if not row["duplicate"]]

    def fingerprints(self):
        return {day: totals.fingerprint for day, totals in self.lake.manifest().days.items()}

    def lake_files(self):
        paths = (self.settings.home / "lake").rglob("*")
        return {path: path.stat().st_mtime_ns for path in paths}


def in_order(rows):
    return sorted(rows, key=lambda row: repr(sorted(row.items())))
