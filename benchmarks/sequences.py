"""Sequences and samples for a whole log of positives, against a window that copies the history into each sample.

Both read the events of a built lake, draw negatives with the same sampler and write Parquet, in one Spark session.
"""

import argparse
import json
import os
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from pyspark.sql import DataFrame, SparkSession, Window
from pyspark.sql import functions as F

from dinflow.jobs.samples.negatives import with_draws, without
from dinflow.jobs.samples.sequences import behaviours_of
from dinflow.jobs.samples.user_rows import sampled_samples
from dinflow.jobs.spark.event_columns import context_columns, kept, with_named_requests
from dinflow.jobs.spark.event_store import read_events
from dinflow.jobs.spark.session import job
from dinflow.lake.storage import Lake
from dinflow.pipeline.spark.submit import submission
from dinflow.settings import load_settings
from dinflow.settings.data import Samples

Method = Callable[[DataFrame, Samples], DataFrame]


def by_user(events: DataFrame, limits: Samples) -> DataFrame:
    nothing = events.limit(0)
    return sampled_samples(events, behaviours_of(nothing), nothing, limits).sortWithinPartitions("user_id")


def by_window(events: DataFrame, limits: Samples) -> DataFrame:
    earlier = Window.partitionBy("user_id").orderBy("time", "item_id").rowsBetween(-limits.history, -1)
    histories = {"items": F.collect_list("item_id").over(earlier), "times": F.collect_list("time").over(earlier)}
    rows = with_draws(events, events.limit(0), limits).withColumns(histories)
    negatives = F.slice(without(F.col("drawn"), F.col("items")), 1, limits.negatives)
    candidates = F.posexplode(F.concat(F.array("item_id"), negatives)).alias("place", "candidate")
    return rows.select("user_id", "time", "items", "times", *context_columns(events), candidates)


def sampler_alone(events: DataFrame, limits: Samples) -> DataFrame:
    return with_draws(events, events.limit(0), limits).select(F.size("drawn"))


RUNS: dict[str, tuple[Method, dict[str, str]]] = {
    "dinflow": (by_user, {}),
    "window": (by_window, {"compression": "snappy", "parquet.writer.version": "v1"}),
    "the sampler alone, which both include": (sampler_alone, {}),
}


def measure(method: Method, events: DataFrame, limits: Samples, **options: str) -> tuple[float, int]:
    with TemporaryDirectory() as folder:
        started = time.perf_counter()
        method(events, limits).write.options(**options).parquet(folder, mode="overwrite")
        return time.perf_counter() - started, sum(file.stat().st_size for file in Path(folder).glob("*.parquet"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config", type=Path)
    config = parser.parse_args().config
    settings, submitted = load_settings(config), submission(config, "build", {})
    os.environ |= submitted.environment
    spark = SparkSession.builder.config(map={**submitted.conf, "spark.driver.memory": submitted.memory}).getOrCreate()
    with job(spark, settings):
        lake = Lake.of(settings)
        events = with_named_requests(kept(read_events(spark, lake, lake.manifest().events)), settings)
        for method in (by_user, by_window):
            measure(method, events.sample(0.03, seed=0), settings.samples)  # warms the JVM for both alike
        for name, (method, options) in RUNS.items():
            seconds, size = measure(method, events, settings.samples, **options)
            print(json.dumps({"method": name, "seconds": round(seconds, 1), "megabytes": size // 10**6}), flush=True)


if __name__ == "__main__":
    main()
