"""The examples whose logs need reshaping, on a few made-up rows in each log's format."""

import json
import shutil
from pathlib import Path

import pytest

from dinflow.lake.storage import Lake
from dinflow.settings import load_settings
from tests.jobs.project import Project

pytestmark = pytest.mark.slow

EXAMPLES = Path(__file__).parents[3] / "examples"


def build(spark, folder, example, files, encoding="utf-8"):
    """The project, and its catalogue by id."""
    project = Project(spark, folder)
    (data := folder / "data" / example).mkdir(parents=True)
    for name, lines in files.items():
        (data / name).write_text("".join(f"{line}\n" for line in lines), encoding)
    project.settings = load_settings(Path(shutil.copy(EXAMPLES / f"{example}.yaml", folder)))
    project.lake = Lake.of(project.settings)
    project.build()
    return project, {row.pop("id"): row for row in project.rows([project.lake.manifest().items[0].folder])}


def events(project):
    return sorted((row["user_id"], row["item_id"], row["time"] // 1000, row["label"]) for row in project.events())


def test_movielens_100k(spark, tmp_path):
    flags = "|".join("0101" + "0" * 15)
    files = {
        "u.data": ["1\t10\t4\t881250000", "2\t11\t3\t881250060"],
        "u.item": [f"10|Été (1995)|01-Jan-1995||link|{flags}", f'11|"No" date||||{"|".join("0" * 19)}'],
        "u.user": ["1|24|M|technician|00000", "2|53|F|other|00001"],
    }
    project, items = build(spark, tmp_path, "ml-100k", files, "latin-1")
    assert events(project) == [("1", "10", 881250000, 1), ("2", "11", 881250060, 0)]
    assert [(item["categories"], item["feature_0"]) for item in items.values()] == [
        (["genre 1", "genre 3"], "1995"),
        ([], None),
    ]


def test_movielens_1m(spark, tmp_path):
    files = {
        "ratings.dat": ["1::10::5::978300000", "2::10::1::978300060"],
        "movies.dat": ["10::Cité: la nuit (1995)::Drama|Children's"],
        "users.dat": ["1::F::1::10::00000"],
    }
    project, items = build(spark, tmp_path, "ml-1m", files, "latin-1")
    assert events(project) == [("1", "10", 978300000, 1), ("2", "10", 978300060, 0)]
    assert items["10"]["categories"] == ["Drama", "Children's"]


def test_taobao(spark, tmp_path):
    rows = ["1,70,5,pv,1511600000", "1,71,6,buy,1511600001", "2,70,5,pv,1511600002", "2,70,4,pv,-1500000000"]
    project, items = build(spark, tmp_path, "taobao", {"UserBehavior.csv": rows})
    assert events(project) == [("1", "70", 1511600000, 1), ("2", "70", 1511600002, 1)]
    assert {name: item["categories"] for name, item in items.items()} == {"70": ["4", "5"], "71": ["6"]}


def test_amazon_reviews(spark, tmp_path):
    review = {"rating": 5.0, "text": "Two\nlines", "images": [], "parent_asin": "0012", "timestamp": 1588687728923}
    product = {"main_category": "Beauty", "store": None, "details": {"Size": "1"}}
    files = {
        "reviews.jsonl": [json.dumps(review | {"user_id": user, "verified_purchase": user == "A"}) for user in "AB"],
        "meta.jsonl": [
            json.dumps(product | {"parent_asin": "0012", "price": 9.5, "categories": ["Hair", "Combs"]}),
            json.dumps(product | {"parent_asin": "B0", "price": "from 3", "categories": []}),
        ],
    }
    project, items = build(spark, tmp_path, "amazon-reviews", files)
    assert events(project) == [("A", "0012", 1588687728, 1)]
    assert [(item["categories"], item["feature_1"]) for item in items.values()] == [
        (["Combs"], 9.5),
        (["Beauty"], None),
    ]


def test_mind_has_the_earlier_clicks_in_histories_and_in_no_sample(spark, tmp_path):
    files = {
        "behaviors.tsv": [
            "1\tU1\t11/11/2019 9:05:58 AM\tN2 N1\tN3-1 N4-0",
            "2\tU2\t11/11/2019 12:00:00 PM\t\tN4-1",
            "3\tU1\t11/12/2019 1:00:00 PM\tN2 N1\tN5-0",
        ],
        "news.tsv": [
            'N3\tsports\tgolf\t"Never," she said\t"An open quote\tlink\t[{"Label": "A"}]\t[]',
            'N4\tnews\tworld\tA 12" record\t\tlink\t[]\t[]',
        ],
    }
    project, items = build(spark, tmp_path, "mind", files)
    assert [(row["item_id"], row["time"] // 1000, row["label"], row["history_items"]) for row in project.export()] == [
        ("N3", 1573463158, 1, ["N2", "N1"]),
        ("N4", 1573463158, 0, ["N2", "N1"]),
        ("N4", 1573473600, 1, []),
        ("N5", 1573563600, 0, ["N2", "N1", "N3", "N4"]),
    ]
    assert {name: item["categories"] for name, item in items.items()} == {"N3": ["golf"], "N4": ["world"]}
