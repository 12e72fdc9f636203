"""Forms that real exports have, each of which is read right or refused by its name."""

import json
import uuid
from datetime import datetime
from zoneinfo import ZoneInfo

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dinflow.core.errors import InputError
from dinflow.lake.input_files import list_files
from tests.jobs.project import Project
from tests.jobs.reading.test_reading import NOON, read


def ids(project):
    return read(project, "user_id", "item_id")


def test_escaped_quotes_floats_and_several_objects_on_a_line(spark, tmp_path):
    project = Project(spark, tmp_path, {"max_rejected": 0})
    project.write("escaped.csv", f'user,item,time\na,"12\\" vinyl, red",{NOON}\n')
    project.write("mixed.csv", f'Export\nuser,item,time\nf,"a\\b \\"c\\", ""d""",{NOON}\ng,5\\" disc,{NOON}\n')
    project.write("doubled.csv", f'user,item,time,folder\nb,"7"" single",{NOON},"C:\\"\n')
    project.write("floats.csv", f"user,item,time\n17850.0,1.50,{NOON}\n17850,1.0E7,{NOON}\n")
    objects = [json.dumps({"user": user, "item": 7, "time": NOON}) for user in "cde"]
    project.write("glued.jsonl", f"{objects[0]}{objects[1]} {objects[2]}\n")
    assert ids(project) == [
        *[("17850", "1.50"), ("17850", "10000000"), ("a", '12" vinyl, red'), ("b", '7" single')],
        *((user, "7") for user in "cde"),
        *[("f", 'a\\b "c", "d"'), ("g", '5" disc')],
    ]


def test_quotes_that_can_be_read_two_ways_name_the_setting(spark, tmp_path):
    project = Project(spark, tmp_path)
    project.write("log.csv", f'user,item,time\na,"x\\", y",{NOON}\nb,"C:\\",{NOON}\n')
    with pytest.raises(InputError, match=r"events\.quote_escape"):
        ids(project)


def test_parquet_with_no_suffix_and_a_uuid(spark, tmp_path):
    project, user = Project(spark, tmp_path), uuid.UUID(int=7)
    table = pa.table({"user": pa.array([user.bytes], pa.uuid()), "item": [7.0], "time": [NOON]})
    pq.write_table(table, tmp_path / "logs" / "000000_0")
    assert ids(project) == [(str(user), "7")]


@pytest.mark.parametrize("save", [pd.DataFrame.to_parquet, pd.DataFrame.to_csv])
def test_ids_that_a_float_has_rounded_are_refused(spark, tmp_path, save):
    project = Project(spark, tmp_path)
    save(pd.DataFrame({"user": [1.5e18, 1234567890123456789.0], "item": "a", "time": NOON}), tmp_path / "logs" / "log")
    with pytest.raises(InputError, match="rounded"):
        ids(project)


@pytest.mark.slow
def test_a_lake_that_spells_its_ids_as_floats_goes_on_doing_so(spark, tmp_path):
    project = Project(spark, tmp_path, {"float_ids": "text"})
    project.write("old.csv", f"user,item,time\n1.0,a,{NOON}\n")
    project.build()
    project.lake.commit(project.lake.manifest().model_copy(update={"id_spellings": None}))
    project.write("new.csv", f"user,item,time\n1,b,{NOON}\n")
    assert ids(Project(spark, tmp_path)) == [("1.0", "a"), ("1.0", "b")]


def test_guests_with_no_id_and_a_weekday_in_the_time(spark, tmp_path):
    project = Project(spark, tmp_path, {"anonymous": [""], "time_format": "%a %b %d %H:%M:%S %z %Y"})
    project.write("log.csv", "user,item,time\n,a,Sat Jun 01 14:00:00 +0200 2024\n")
    assert read(project, "user_id", "time") == [("", int(pd.Timestamp("2024-06-01 12:00Z").timestamp()) * 1000)]


@pytest.mark.slow
def test_a_zone_that_java_lacks(spark, tmp_path):
    project = Project(spark, tmp_path, timezone="ROC")
    project.write("log.csv", "user,item,time\nu,a,2024-06-01 00:30:00\n")
    moment = datetime(2024, 6, 1, 0, 30, tzinfo=ZoneInfo("ROC"))
    assert read(project, "time", "day") == [(moment.timestamp() * 1000, moment.date())]


@pytest.mark.parametrize("path", ["", "*.parquet", "part-0.parquet"])
def test_a_delta_table_is_not_read_as_plain_parquet(tmp_path, path):
    (tmp_path / "_delta_log").mkdir()
    pd.DataFrame({"user": ["u"]}).to_parquet(tmp_path / "part-0.parquet")
    with pytest.raises(InputError, match="Delta"):
        list_files(str(tmp_path / path), "events.path")


def test_a_stated_format_skips_what_is_plainly_something_else(tmp_path):
    for name, content in {"a.csv": "user", "b.log": "user", "meta.json": '{"rows": 1}', "README.md": ""}.items():
        (tmp_path / name).write_text(content)
    skipped = []
    assert [file.location[-5:] for file in list_files(str(tmp_path), "", "csv", skipped)] == ["a.csv", "b.log"]
    assert skipped == [str(tmp_path / "README.md"), str(tmp_path / "meta.json")]
