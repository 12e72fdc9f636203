"""Write each recently active user's best items by the champion, and log how earlier lists fared."""

import shutil
import time
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import mlflow
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from dinflow.core.days import day_end
from dinflow.jobs.recommend.hits import hit_quality, popular_lists
from dinflow.jobs.recommend.ranking import SCHEMA, Ranking, user_rows
from dinflow.jobs.samples.job import tails_at
from dinflow.jobs.spark.event_store import events_between
from dinflow.jobs.spark.one_file import write_one_file
from dinflow.jobs.spark.paths import literal
from dinflow.jobs.spark.session import job
from dinflow.lake.storage import Lake
from dinflow.registry.artifacts import fetched
from dinflow.registry.versions import Registry, Version
from dinflow.settings import Settings
from dinflow.signals.replay import signals_at
from dinflow.signals.rules import most_popular, strongest_rule
from dinflow.signals.state import Signals

DAY = timedelta(days=1)
TASKS_A_CORE = 8  # so that no core waits long for the last task, and a lost worker costs little


def default_out(settings: Settings, day: date) -> Path:
    return settings.recommendations_folder / f"{day}.parquet"


class BatchRecommender:
    def __init__(self, spark: SparkSession, registry: Registry) -> None:
        self._spark, self._registry, self._settings = spark, registry, registry.settings
        self._lake = Lake.of(self._settings)
        self._manifest = self._lake.manifest()

    def run(self, champion: Version | None, day: date, top: int, out: Path) -> dict[str, Any]:
        """With no champion, the strongest simple rule makes the lists."""
        settings, started = self._settings, time.perf_counter()
        with job(self._spark, settings), TemporaryDirectory() as scratch:
            signals, version = self._signals(day), champion and champion.version
            rule = None if champion else strongest_rule(signals, settings.sampled, signals.list_life // 2)
            ranking = Ranking(
                model_archive=self._ship(champion, Path(scratch)) if champion else None,
                rule=rule,
                signals=self._spark.sparkContext.broadcast(signals),
                time=day_end(day, settings.timezone),
                candidates=max(settings.recommend.candidates, top),
                top=top,
                sampled=settings.sampled,
                limits=settings.samples,
            )
            recent = self._events(day - (settings.recommend.active_days - 1) * DAY, day).select("user_id")
            active = recent.where(~F.col("user_id").isin(settings.events.anonymous)).distinct().cache()
            tails = tails_at(self._spark, self._lake, self._manifest, settings, day)
            requests = user_rows(active, tails, self._excluded(day))
            spread = requests.repartition(TASKS_A_CORE * self._spark.sparkContext.defaultParallelism, "user_id")
            lists = spread.mapInArrow(ranking.__call__, from_arrow_schema(SCHEMA))
            out.parent.mkdir(parents=True, exist_ok=True)
            rows = write_one_file(lists.withColumn("version", F.lit(version).cast("int")), self._lake, out)
            figures = {"rows": rows, "users": active.count(), "seconds": round(time.perf_counter() - started, 1)}
            # In daily use the following day is still to come, so each run judges the lists of the day before too.
            judged = [self._judge(day - DAY, default_out(settings, day - DAY)), self._judge(day, out, signals)]
        report = {"day": str(day), "version": version, "rule": rule, "out": str(out)}
        with mlflow.start_run(
            run_name=f"recommend {day}",
            tags={name: str(report[name]) for name in ("day", "version", "rule") if report[name]},
        ):
            mlflow.log_metrics(figures)
        return report | figures | {"evaluations": [each for each in judged if each]}

    def _ship(self, champion: Version, scratch: Path) -> str:
        """Send the model's files to the workers, which then need no registry and ignore a moving alias."""
        name = f"{self._registry.name}-{champion.version}-{scratch.name}"
        with fetched(self._registry.uri(champion)) as folder:
            archive = shutil.make_archive(str(scratch / name), "zip", folder)
        self._spark.sparkContext.addArchive(archive)
        return Path(archive).name

    def _judge(self, day: date, file: Path, signals: Signals | None = None) -> dict[str, Any] | None:
        """Score a day's lists on the next day. None without either, or if their model had learned that day."""
        if not file.exists() or day + DAY not in self._manifest.days or not pq.read_metadata(file).num_rows:
            return None
        number = next(pq.ParquetFile(file).iter_batches(1))["version"][0].as_py()
        if not any(each.version == number and each.day <= day for each in self._registry.versions()):
            return None
        with self._lake.borrowed(file) as location:
            lists = self._spark.read.parquet(literal(location))
            following = self._events(day + DAY, day + DAY).where(F.col("label") == 1).select("user_id", "item_id")
            taken = following.distinct().join(lists, "user_id", "left_semi").cache()
            users = taken.select("user_id").distinct()
            if not (count := users.count()):
                return None
            popular = most_popular(signals or self._signals(day), self._settings.recommend.candidates)
            as_long = F.col("rank") <= lists.select(F.max("rank")).collect()[0][0]
            baseline = hit_quality(popular_lists(users, popular, self._excluded(day)).where(as_long), taken)
            figures = hit_quality(lists, taken) | {f"popular_{name}": value for name, value in baseline.items()}
        with mlflow.start_run(run_name=f"recommend {day}, a day later", tags={"day": str(day), "version": str(number)}):
            mlflow.log_metrics(figures | {"users": count})
        return {"day": str(day), "version": number, "users": count} | figures

    def _signals(self, day: date) -> Signals:
        return signals_at(self._settings, self._manifest, day_end(day, self._settings.timezone))

    def _excluded(self, day: date) -> DataFrame:
        taken = self._events(date.min, day).where((F.col("label") == 1) & F.lit(self._settings.recommend.exclude_taken))
        return taken.select("user_id", "item_id")

    def _events(self, first: date, last: date) -> DataFrame:
        return events_between(self._spark, self._lake, self._manifest, max(first, min(self._manifest.days)), last)
