"""Give impressions their labels from separate clicks, and count once what both the service and the site logged."""

from functools import reduce
from operator import or_

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from dinflow.jobs.ingest.monitors import UNANSWERED, mark_unanswered
from dinflow.jobs.ingest.reexports import mark_reexported, overlapping_days
from dinflow.jobs.spark.event_columns import CLICK, POSTED, SERVED, is_within, mark_duplicates
from dinflow.lake.feedback import CLOCK_SKEW_MS, clicks_are_positives
from dinflow.lake.manifest import NEVER
from dinflow.settings import Settings

WHOLE = Window.unboundedPreceding, Window.unboundedFollowing


def label_and_deduplicate(rows: DataFrame, settings: Settings, served: bool) -> DataFrame:
    """Sets `label`, `known` and `duplicate`, which is true of every row that is not an event of its own.

    `known` is when the event enters histories, if that is not at its time. `served` says if the service logged any.
    Also adds UNANSWERED, which is not stored.
    """
    window, role, shared_days = settings.events.attribution_ms, F.col("role"), overlapping_days(rows)
    # The service's rows are hashed by their request alone, which tells its clicks from those of a table.
    is_feedback = role.isNotNull() & (F.col("row_hash") == F.xxhash64("request"))
    if settings.clicks:
        # A posted event comes with its label.
        awaits_clicks = ~role.eqNullSafe(POSTED)
        groups = [awaits_clicks] if clicks_are_positives(settings) else [awaits_clicks & ~is_feedback, is_feedback]
    else:
        groups = [is_feedback] * served
    if groups:
        labelled = [attribute(rows.where(group), window) for group in groups]
        others = [rows.where(~reduce(or_, groups))] * served
        rows = reduce(lambda one, other: one.unionByName(other), [*others, *labelled])
    rows = mark_duplicates(rows)
    if shared_days:
        rows = mark_reexported(rows, shared_days)
    unused = role.eqNullSafe(CLICK) | is_unused_impression(settings) | is_within(settings.excluded)
    rows = rows.withColumns({"duplicate": F.col("duplicate") | unused, UNANSWERED: F.lit(False)})
    anonymous = F.col("user_id").isin(settings.events.anonymous)
    if served:
        rows = mark_logged_twice(mark_unanswered(mark_posted_copies(rows, settings), anonymous), window, anonymous)
    return rows.withColumn("known", F.when(anonymous, NEVER).otherwise(F.col("known")))


def is_unused_impression(settings: Settings) -> Column:
    """Whether a served row is no event: unclicked in a log of positives, or any in a log of purchases."""
    in_vain = (F.col("label") == 0) & F.lit(settings.sampled)
    is_served, is_posted = (F.col("role").eqNullSafe(role) for role in (SERVED, POSTED))
    return (is_served & (in_vain | F.lit(not clicks_are_positives(settings)))) | (is_posted & in_vain)


def mark_posted_copies(rows: DataFrame, settings: Settings) -> DataFrame:
    """Mark the posted events that the site's files have too, perhaps with their milliseconds cut off.

    With a table of clicks the files decide the label, and a click may be posted at its own, later time.
    """
    in_files, second = F.col("role").isNull(), F.floor(F.col("time") / 1000)
    alike: list[list[Column | str]] = [[second], ["request"]] if settings.clicks else [[second, "label"]]
    found = (F.bool_or(in_files).over(Window.partitionBy("user_id", "item_id", *keys)) for keys in alike)
    return rows.withColumn("duplicate", F.col("duplicate") | (F.col("role").eqNullSafe(POSTED) & reduce(or_, found)))


def attribute(rows: DataFrame, window: int) -> DataFrame:
    """Label impressions: a click goes to the latest one of its request and item, within the window.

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


def mark_logged_twice(rows: DataFrame, window: int, anonymous: Column) -> DataFrame:
    """Pair the site's rows with the service's, one to one and clicks first, within each group that may be the same.

    Of a pair the site's row stands, unless only the service's has the click.
    """
    live, label = ~F.col("duplicate"), F.col("label")
    served, own = live & F.col("role").eqNullSafe(SERVED), live & (F.coalesce("role", F.lit(POSTED)) == POSTED)
    group = Window.partitionBy("user_id", "item_id", "by_request", "by_time")

    def count(side: Column, value: int) -> Column:
        return F.count_if(side & (label == value)).over(group.rowsBetween(*WHOLE))

    both_clicked = F.least(count(own, 1), count(served, 1))
    only_served_clicked = F.least(count(served, 1) - both_clicked, count(own, 0))
    own_left = count(own, 1) + count(own, 0) - both_clicked - only_served_clicked
    losers = F.when(served, F.when(label == 1, both_clicked).otherwise(own_left)).when(
        own & (label == 0), only_served_clicked
    )
    alike = Window.partitionBy("user_id", "item_id", "by_request", "by_time", "role", "duplicate", "label")
    loses = F.row_number().over(alike.orderBy("time", "row_hash")) <= F.coalesce(losers, F.lit(0))
    grouped = _with_groups(rows, served, own, window, anonymous)
    return grouped.withColumn("duplicate", F.col("duplicate") | loses).drop("by_request", "by_time")


def _with_groups(rows: DataFrame, served: Column, own: Column, window: int, anonymous: Column) -> DataFrame:
    """Group rows that may be one event: `by_request` where both logged the request or the id is many people's,
    else `by_time`, the start of a run of the service's overlapping windows.
    """
    time, request = F.col("time"), Window.partitionBy("user_id", "item_id", "request").rowsBetween(*WHOLE)
    shared = anonymous | (F.bool_or(served).over(request) & F.bool_or(own).over(request))
    named = rows.withColumn("by_request", F.when(shared, F.coalesce("request", F.lit(""))))
    start, end = F.when(served, time - CLOCK_SKEW_MS).otherwise(time), F.when(served, time + window)
    in_order = Window.partitionBy("user_id", "item_id", "by_request").orderBy(start, ~served)
    reach = F.max(end).over(in_order.rowsBetween(Window.unboundedPreceding, -1))
    begun = named.withColumn(
        "by_time", F.when(F.col("by_request").isNull() & (reach.isNull() | (start > reach)), start)
    )
    return begun.withColumn("by_time", F.max("by_time").over(in_order.rangeBetween(Window.unboundedPreceding, 0)))
