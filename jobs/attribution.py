"""Give impressions their labels from separate clicks, and count once what both the service and the site logged."""

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from dinflow.core.settings import Settings
from dinflow.jobs.events import CLICK, NEVER, SERVED, mark_duplicates

CLOCK_SKEW_MS = 60_000  # by which the site may log an impression before the service does
WHOLE = Window.unboundedPreceding, Window.unboundedFollowing


def settle(rows: DataFrame, settings: Settings, served: bool) -> DataFrame:
    """Sets `label`, `known` and `duplicate`, which is true of every row that is not an event of its own.

    `known` is when the event enters histories, if that is not at its time. `served` says if the service logged any.
    """
    window, role = settings.events.attribution_ms, F.col("role")
    if settings.clicks:
        rows = attribute(rows, window)
    elif served:
        rows = rows.where(role.isNull()).unionByName(attribute(rows.where(role.isNotNull()), window))
    # A log of positives has no place for what was passed over.
    unused = role.eqNullSafe(CLICK) | (role.eqNullSafe(SERVED) & (F.col("label") == 0) & F.lit(settings.sampled))
    rows = mark_duplicates(rows).withColumn("duplicate", F.col("duplicate") | unused)
    if served:
        rows = mark_logged_twice(rows, window)
    anonymous = F.col("user_id").isin(settings.events.anonymous)
    return rows.withColumn("known", F.when(anonymous, NEVER).otherwise(F.col("known")))


def attribute(rows: DataFrame, window: int) -> DataFrame:
    """A click goes to the latest impression of its request and item, within the window. Its own label says if it did.

    An impression is known from its first click, or else once its window has closed.
    """
    is_click, time = F.col("role").eqNullSafe(CLICK), F.col("time")
    pair = Window.partitionBy("request", "item_id")
    so_far = pair.orderBy("time").rangeBetween(Window.unboundedPreceding, 0)
    linked = rows.withColumn("shown", F.max(F.when(~is_click, time)).over(so_far))
    counts = is_click & (time - F.col("shown") <= window)
    clicked = F.min(F.when(counts, time)).over(Window.partitionBy("request", "item_id", "shown").rowsBetween(*WHOLE))
    label = F.when(is_click, F.coalesce(counts, F.lit(False))).otherwise(clicked.isNotNull())
    return linked.withColumns({"label": label.cast("int"), "known": F.coalesce(clicked, time + window)}).drop("shown")


def mark_logged_twice(rows: DataFrame, window: int) -> DataFrame:
    """The site's row is the service's if it has its user and item, and its request or else nearly its time.

    The site's stands, unless only the service's has the click.
    """
    live, time = ~F.col("duplicate"), F.col("time")
    is_served, is_own = live & F.col("role").eqNullSafe(SERVED), live & F.col("role").isNull()
    served_at, in_order = F.when(is_served, time), Window.partitionBy("user_id", "item_id").orderBy("time")
    by_request = F.max(served_at).over(Window.partitionBy("user_id", "item_id", "request").rowsBetween(*WHOLE))
    before = F.max(served_at).over(in_order.rangeBetween(Window.unboundedPreceding, 0))
    after = F.min(served_at).over(in_order.orderBy(F.desc("time")).rangeBetween(Window.unboundedPreceding, 0))
    nearer_after = after - time < F.least(time - before, F.lit(CLOCK_SKEW_MS))
    by_time = F.when(nearer_after, after).when(time - before <= window, before)
    paired = rows.withColumn("mate", F.when(is_served, time).when(is_own, F.coalesce(by_request, by_time)))

    def best_label(side: Column) -> Column:
        return F.max(F.when(side, F.col("label"))).over(
            Window.partitionBy("user_id", "item_id", "mate").rowsBetween(*WHOLE)
        )

    site_stands = best_label(is_own) >= best_label(is_served)
    loses = F.coalesce(F.when(is_served, site_stands).when(is_own, ~site_stands), F.lit(False))
    return paired.withColumn("duplicate", F.col("duplicate") | loses).drop("mate")
