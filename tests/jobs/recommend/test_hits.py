import math

import pytest

from dinflow.jobs.recommend.hits import hit_quality, popular_lists

PAIRS = "user_id string, item_id string"


def test_hit_rate_and_ndcg_by_hand(spark):
    taken = spark.createDataFrame([("ann", "b"), ("ann", "z"), ("bob", "b"), ("cat", "late")], PAIRS)
    popular = ["a", "b", *map(str, range(8)), "late"]
    lists = popular_lists(taken.select("user_id").distinct(), popular, spark.createDataFrame([("bob", "a")], PAIRS))
    second = 1 / math.log2(3)
    assert hit_quality(lists, taken) == pytest.approx(
        {"hit_rate_at_10": 2 / 3, "ndcg_at_10": (second / (1 + second) + 1) / 3}
    )
