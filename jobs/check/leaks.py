"""Find input columns that give the label away, for `check`."""

import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from dinflow.jobs.spark.event_columns import context_columns
from dinflow.settings import Settings
from dinflow.settings.data import Kind, Users

SAMPLED_ROWS = 50_000
FEWEST_ROWS, FEWEST_IDS = 200, 20
TELLING = 0.9  # an AUC, or a rank correlation, that no honest column has by itself


def context_leaks(events: DataFrame, settings: Settings) -> list[str]:
    if settings.sampled or not (context := settings.events.context):
        return []
    rows = _sample(events.select("user_id", "item_id", "time", "label", *context_columns(events)))
    return [
        f"`{name}` alone gives the label away, with an AUC of {auc:.2f}. If it is known only after the event, as the "
        "time spent is, take it out of `events.context`."
        for place, (name, kind) in enumerate(context.items())
        if (auc := _auc_alone(rows[f"context_{place}"], kind, rows["label"])) >= TELLING
    ]


def catalogue_leaks(events: DataFrame, entries: DataFrame, table: Users, section: str) -> list[str]:
    """Warn of numbers that follow an id's positives or rate, over the whole log or on its last day."""
    numbers = {
        name: f"feature_{place}" for place, (name, kind) in enumerate(table.features.items()) if kind == "number"
    }
    if not numbers:
        return []
    (last,) = events.select(F.max("day")).collect()[0]
    label = F.col("label")
    outcomes = {
        f"{name}_{span}": figure(rows)
        for name, figure in (("positives", F.sum), ("rate", F.avg))
        for span, rows in (("all", label), ("last", F.when(F.col("day") == last, label)))
    }
    by_id = events.groupBy(F.col("item_id" if section == "items" else "user_id").alias("id"))
    counted = by_id.agg(*(outcome.alias(name) for name, outcome in outcomes.items()))
    rows = _sample(counted.join(entries.select("id", *numbers.values()), "id", "inner")).drop(columns="id")
    closest = rows.astype(float).corr("spearman", FEWEST_IDS).loc[list(outcomes)].abs().max()
    return [
        f"`{name}` follows the log's own positives (rank correlation {closest[column]:.2f}), so it may give the label "
        f"away. Rows older than the lake's first snapshot would see their own future in it: take it out of "
        f"`{section}.features`, unless it was known before the log began."
        for name, column in numbers.items()
        if closest[column] >= TELLING
    ]


def _sample(rows: DataFrame) -> pd.DataFrame:
    return rows.orderBy(F.xxhash64(*rows.columns)).limit(SAMPLED_ROWS).toArrow().to_pandas()


def _auc_alone(values: pd.Series, kind: Kind, labels: pd.Series) -> float:
    """The AUC of one column alone: rates by value are learned on half of the rows and score the rest."""
    from sklearn.metrics import roc_auc_score

    groups = pd.Series(pd.factorize((values.rank(pct=True) * 50).round() if kind == "number" else values)[0])
    rates, held_out = labels[::2].groupby(groups[::2]).mean(), labels[1::2]
    if len(labels) < FEWEST_ROWS or held_out.value_counts().reindex([0, 1], fill_value=0).min() < FEWEST_IDS:
        return 0.5
    return float(roc_auc_score(held_out, groups[1::2].map(rates).fillna(labels.mean())))
