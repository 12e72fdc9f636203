"""From files of each format to the lake's events, catalogue and rejects."""

import bz2
import gzip
import json
from datetime import date, datetime
from pathlib import PurePosixPath

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark.sql import functions as F

from dinflow.jobs.ingest.new_files import read_new_files
from dinflow.jobs.plan.log_files import input_files
from dinflow.jobs.reading import values
from dinflow.jobs.spark.session import job
from tests.jobs.project import Project

NOON = 1_717_243_200_000  # 1 June 2024, UTC
TEXTS = ["007", "7", "123456789012345678901234567890", "1e3", "NA", "用户 é🙂", 'a,"b"']
INTEGERS = [-(2**63), 2**63 - 1, 2**53 + 1]
IDS = [*TEXTS, *map(str, INTEGERS)]
BAD_ROWS = {
    "u,i": "malformed row",
    f"u,i,{NOON},1,2,extra": "malformed row",
    f",i,{NOON},1,2": "missing user",
    f"u, ,{NOON},1,2": "missing item",
    "u,i,yesterday,1,2": "unreadable or impossible time",
    "u,i,0,1,2": "unreadable or impossible time",
    f"u,i,{NOON},5,2": "label is not 0 or 1",
    f"u,i,{NOON},1,cheap": "context is not a number",
    f"caf\ufffd,i,{NOON},1,2": "undecodable text",
}


def events(ids, time):
    return [{"user": one, "item": one, "time": time, "click": 1, "price": 2} for one in ids]


@pytest.fixture(scope="module")
def mixed(spark, tmp_path_factory):
    """Each id once in each format, a second apart."""
    folder = tmp_path_factory.mktemp("reading") / "runs [old] 100%"
    items = {"path": "items.csv", "id": "id", "category": "tags", "category_separator": "|"}
    settings = {"label": "click", "context": {"price": "number"}, "max_rejected": 0.5}
    project = Project(spark, folder, settings, items=items | {"features": {"size": "number"}})
    (folder / "items.csv").write_text('id,tags,size\n007,old,1\n7,,NA\n007,"a| b|a",2.5\n')
    table = pd.DataFrame(events(IDS, NOON))
    project.write("a.csv", "\ufeff" + pd.concat([table, table[:1]]).to_csv(index=False, lineterminator="\r\n"))
    project.write("a copy.csv.gz", gzip.compress(table[:2].iloc[:, ::-1].to_csv(index=False).encode()))
    project.write("b.jsonl", "\n".join(map(json.dumps, events([*TEXTS, *INTEGERS], NOON + 1000))) + "\n{broken\n")
    for name, ids in (("texts", TEXTS), ("integers", INTEGERS)):
        pq.write_table(pa.Table.from_pylist(events(ids, NOON + 2000)), folder / "logs" / f"{name}.parquet")
    project.write("bad.csv", "\n".join(["user,item,time,click,price", *BAD_ROWS]))
    project.write("empty.csv", "")
    project.write("_SUCCESS", "not data")
    project.build()
    return project


def test_ids_survive_every_format_and_duplicates_count_once(mixed):
    found = [(row["user_id"], row["item_id"], row["time"], row["history_items"]) for row in mixed.export()]
    assert sorted(found) == sorted((one, one, NOON + 1000 * n, [one] * n) for one in IDS for n in range(3))


def test_rejects_are_kept_with_file_and_reason(mixed):
    rejects = mixed.rows(mixed.lake.manifest().rejects)
    found = [(PurePosixPath(row["file"]).name, row["reason"]) for row in rejects]
    assert sorted(found) == sorted([("b.jsonl", "malformed row"), *(("bad.csv", why) for why in BAD_ROWS.values())])
    assert {"{broken", "u,i"} <= {row["text"] for row in rejects}


def test_the_catalogue_keeps_the_last_row_of_each_id(mixed):
    assert mixed.rows(snapshot.folder for snapshot in mixed.lake.manifest().items) == [
        {"id": "007", "categories": ["a", "b"], "feature_0": 2.5, "available": True},
        {"id": "7", "categories": [], "feature_0": None, "available": True},
    ]


def test_check_counts_and_changes_nothing(mixed):
    files, report = mixed.lake_files(), mixed.check()
    counts = {"files": 7, "rows": 43, "rejected": 10, "duplicates": 3, "users": 10, "items": 10, "positives": 30}
    assert {name: report[name] for name in counts} == counts
    assert report["first_day"] == report["last_day"] == "2024-06-01"
    assert report["reasons"]["malformed row"] == 3
    assert "8 of the log's items are not in `items.path`, such as -9223372036854775808." in report["notes"]
    assert mixed.lake_files() == files


def test_times_in_every_spelling(spark, tmp_path):
    spellings = {
        **dict.fromkeys(["1717243200", "1717243200000", "1717243200000000", "1717243200000000000"], NOON),
        **dict.fromkeys(["2024-06-01T12:00:00Z", "2024-06-01 14:00:00+02:00", "2024-06-01 20:00:00"], NOON),
        **dict.fromkeys(["2024/6/1 20:00", "20240601200000", "1.7172432E9"], NOON),
        **dict.fromkeys(["2024-06-01", "20240601"], NOON - 20 * 3_600_000),
        **dict.fromkeys(["06/01/2024", "2024-13-01", "noon"]),
        **dict.fromkeys(
            ["2024-06-01T12:00Z", "2024-06-01T14:00+02:00", "20240601T120000Z", "2024-06-01 12:00:00 UTC"], NOON
        ),
        **dict.fromkeys(["2024-06-01 12:00:00 BST", "2024-06-01 08:00:00 PM"]),
        "2024-06-01 20:00:00,250": NOON + 250,
        "1717243200.25": NOON + 250,
    }
    with job(spark, Project(spark, tmp_path, timezone="Asia/Shanghai").settings):
        texts = spark.createDataFrame(pa.table({"text": list(spellings)}))
        assert dict(texts.select("text", values.epoch_milliseconds(F.col("text"))).collect()) == spellings


def read(project, *columns):
    with job(project.spark, project.settings):
        files = input_files(project.settings)
        return sorted(
            map(tuple, read_new_files(project.spark, files, project.settings).events.select(*columns).collect())
        )


def test_a_condition_compares_numbers_as_numbers_in_a_file_with_no_header(spark, tmp_path):
    settings = {"separator": "::", "columns": ["user", "item", "rating", "time"], "encoding": "cp1252"}
    project = Project(spark, tmp_path, settings | {"label": "rating >= 8"})
    project.write("ratings.dat", f"é::a::10::{NOON}\né::b::7.5::{NOON}\né::c::8::{NOON}\n".encode("cp1252"))
    assert read(project, "user_id", "item_id", "label") == [("é", "a", 1), ("é", "b", 0), ("é", "c", 1)]


@pytest.mark.parametrize("encoding", ["gbk", "utf-16"])
def test_other_encodings_in_a_compressed_file_of_tabs(spark, tmp_path, encoding):
    project = Project(spark, tmp_path, {"encoding": encoding})
    project.write("log.tsv.bz2", bz2.compress(f"user\titem\ttime\n用户\t甲\t{NOON}\n".encode(encoding)))
    assert read(project, "user_id", "item_id", "time") == [("用户", "甲", NOON)]


def test_parquet_times_without_a_zone_are_local(spark, tmp_path):
    project = Project(spark, tmp_path, timezone="Asia/Shanghai")
    times = [
        pa.array([datetime(2024, 6, 1, 20)], pa.timestamp("ns")),
        pa.array([datetime(2024, 6, 1, 20)], pa.timestamp("us")),
        pa.array([NOON], pa.timestamp("ms", "UTC")),
        pa.array([NOON * 10**6], pa.timestamp("ns", "Europe/Paris")),
    ]
    for n, time in enumerate(times):
        pq.write_table(pa.table({"user": [float(n)], "item": ["i"], "time": time}), tmp_path / "logs" / f"{n}.parquet")
    assert read(project, "user_id", "time", "day") == [(str(n), NOON, date(2024, 6, 1)) for n in range(len(times))]


@pytest.mark.slow
def test_a_changed_catalogue_adds_a_snapshot_and_keeps_the_samples(spark, tmp_path):
    users = {"path": "users.csv", "id": "id", "features": {"age": "number"}}
    project = Project(spark, tmp_path, {"label": "click"}, users=users)
    project.write("log.csv", pd.DataFrame(events(["u"], NOON) + events(["u"], NOON + 86_400_000)))
    for day, age in ((1, 30), (2, 31)):
        (tmp_path / "users.csv").write_text(f"id,age\nu,{age}\n")
        samples = project.lake.manifest().samples
        project.build(date(2024, 6, day))
    manifest = project.lake.manifest()
    assert manifest.samples[:1] == samples
    ages = {snapshot.day.day: project.rows([snapshot.folder]) for snapshot in manifest.users}
    assert ages == {1: [{"id": "u", "feature_0": 30}], 2: [{"id": "u", "feature_0": 31}]}


@pytest.mark.parametrize("separator", [",", "\t"])
def test_spaces_around_fields_and_empty_rows_change_nothing(spark, tmp_path, separator):
    project = Project(spark, tmp_path, {"separator": separator, "context": {"city": "category", "tab": "category"}})
    lines = ["user, item, city, tab, time", f'u , 007,, " a", {NOON}', ",,,,"]
    project.write("a.csv", "\n".join(lines).replace(",", separator))
    with job(spark, project.settings):
        new_files = read_new_files(spark, input_files(project.settings), project.settings)
        rows = new_files.parsed.select("user_id", "item_id", "context_0", "context_1", "time", "reason").collect()
    assert rows == [("u", "007", None, " a", NOON, None)]
