"""Leave out the rows of forgotten users."""

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from dinflow.jobs.reading.events import BAD_SHAPE
from dinflow.jobs.spark.event_columns import CLICK
from dinflow.jobs.spark.paths import literal
from dinflow.lake.forgotten import Forgotten
from dinflow.settings import Settings

# An id in a row that could not be split stands between quotes, between separators, or as a word.
BOUNDARIES = ('"', r"[,;|\t]|::", r"[^\w.@+-]")


class ForgottenFilter:
    def __init__(self, spark: SparkSession, settings: Settings, lists: list[str] | None = None) -> None:
        """Filter by the given lists of users, or by all."""
        lists = lists or list(Forgotten(settings).lists().values())
        self._hashes = spark.read.schema("hash string").parquet(*map(literal, lists)) if lists else None

    def others(self, rows: DataFrame, user: str) -> DataFrame:
        return self._join(rows, F.col(user), "left_anti") if self._hashes else rows

    def theirs(self, rows: DataFrame, user: str) -> DataFrame:
        return self._join(rows, F.col(user), "left_semi") if self._hashes else rows.limit(0)

    def events(self, rows: DataFrame) -> DataFrame:
        """Drop forgotten users' events. A click names no user, so it goes with its request."""
        if self._hashes is None:
            return rows
        is_click = F.col("role").eqNullSafe(CLICK)
        shown, clicks = rows.where(~is_click), rows.where(is_click)
        clicks = clicks.join(self.theirs(shown, "user_id").select("request"), "request", "left_anti")
        return self.others(shown, "user_id").unionByName(clicks)

    def rejects(self, rows: DataFrame) -> DataFrame:
        if self._hashes is None:
            return rows
        pieces = F.explode(F.concat(*(F.split("text", pattern) for pattern in BOUNDARIES))).alias("piece")
        unsplit = rows.where(F.col("reason") == BAD_SHAPE).select("text", pieces)
        named = self._join(unsplit, F.trim("piece"), "left_semi").select("text")
        return self.others(rows, "user_id").join(named, "text", "left_anti").select(*rows.columns)

    def _join(self, rows: DataFrame, user: Column, how: str) -> DataFrame:
        assert self._hashes is not None
        return rows.join(self._hashes, F.sha2(user, 256) == F.col("hash"), how)
