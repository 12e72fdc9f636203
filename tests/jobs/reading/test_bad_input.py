"""Bad input gives one message with its cause and its mend, and leaves the lake as it was."""

import gzip
import shutil
from datetime import date

import pytest

from dinflow.core.errors import InputError
from tests.jobs.project import Project

NOON = 1_717_243_200_000
HEADER = "user,item,time,click,rating\n"
ROWS = "".join(f"u{n % 9},i{n % 7},{NOON + n},{n % 2},{n % 5 + 1}\n" for n in range(220))
DAY = date(2024, 6, 1)
slow = pytest.mark.slow


@pytest.fixture(scope="module")
def built(spark, tmp_path_factory):
    project = Project(spark, tmp_path_factory.mktemp("built"), {"label": "click"})
    project.write("good.csv", HEADER + ROWS)
    assert project.build(for_training=True) == [DAY]
    return project.folder


def case(name, message, events=None, file=None, day=DAY, marks=(), **sections):
    return pytest.param(events or {}, sections, file, day, message, id=name, marks=marks)


CASES = [
    case("missing file", r"No file is at .*nowhere\. Put the data there, or mend `events.path`", {"path": "nowhere"}),
    case("missing column", r"good.csv has no column `users`.*`events.user`: did you mean `user`", {"user": "users"}),
    case("separator", r"has no column `user`.*Set `events.separator`", file=("new.csv", "user^item^time\n1^2^3\n")),
    case("empty day", r"no events on 2024-06-02 .*Name a day that has events", day=date(2024, 6, 2)),
    case(
        "too few samples",
        r"Too few samples: the log has 1 events up to 2024-05-31.*Add events, or name a later day",
        file=("new.csv", HEADER + "u,i,2024-05-31,1,1\n"),
        day=date(2024, 5, 31),
    ),
    case("one class", r"One class only: all 220 events .* negative\. Mend `events.label`", {"label": "rating > 5"}),
    case(
        "too many rejects",
        r"20 of 240 rows are rejected.*impossible time, as in .*new.csv: .*soon.*`events.time` must hold",
        file=("new.csv", HEADER + ROWS + "u,i,soon,1,1\n" * 20),
    ),
    case("ratings as the label", r'label is not 0 or 1.*a condition, such as "rating >= 4"', {"label": "rating"}),
    case("bad condition", r"neither a column nor a Spark SQL condition.*Write one such as", {"label": "stars >= 4"}),
    case("utf-16", r"new.csv is not text in utf-8\. Set `events.encoding`", file=("new.csv", HEADER.encode("utf-16"))),
    case(
        "gbk",
        r"new.csv is not text in utf-8\. Set `events.encoding`",
        file=("new.csv", (HEADER + ROWS + ROWS.replace("u", "用户", 1)).encode("gbk")),
    ),
    case(
        "day and month",
        r'could be swapped in 01/06/2024, so state `events.time_format`, such as "%d/%m/%Y',
        file=("new.csv", HEADER + "u,i,01/06/2024 12:00:00,1,1\n"),
    ),
    case("rounded", r"rounded by a spreadsheet.*as text", file=("new.csv", HEADER + "u,i,1.71724E+12,1,1\n")),
    case("long id", r"id of more than 1,000", file=("new.csv", f"{HEADER}{ROWS}{'u' * 1001},i,{NOON},1,1\n")),
    case("long line", r"line of more than 1,048,576", file=("new.jsonl", HEADER + "x" * (2**20 + 1))),
    case("column twice", r"two columns called `time`", file=("new.csv", f"Time,{HEADER}1,u,i,{NOON},1,1\n")),
    case(
        "stray quote",
        r"Line 4 of .*new.csv opens a quote",
        file=("new.csv", f'{HEADER}u,"i\n2",{NOON},1,1\nu,"i,{NOON},1,1\n{ROWS}'),
    ),
    case("a command as the query", r"must be one SELECT from the table `raw`", {"query": "DROP VIEW raw"}),
    case("bad query", r"`events.query` fails on .*good.csv.*`who`", {"query": "SELECT who FROM raw"}),
    case(
        "long list",
        r"1,001 categories, and the limit is 1,000",
        file=("../items.csv", "id,tags\ni," + "|".join(map(str, range(1001)))),
        items={"path": "items.csv", "id": "id", "category": "tags", "category_separator": "|"},
    ),
    case("hidden name", r"Rename .*_new.csv", {"path": "logs/_new.csv"}, file=("_new.csv", HEADER + ROWS)),
    case("mixed ends", r"different kinds of line break", file=("new.csv", f'{HEADER}u,"i\n2",{NOON},1,1\r\n{ROWS}')),
    case("columns against a header", r"another order than", {"columns": ["item", "user", "time", "click", "rating"]}),
    case("archive", r"new.zip\. Unpack", file=("new.zip", b"PK\x03\x04\0\0")),
    case("not parquet", r"Cannot read .*new.parquet.*Replace the file", file=("new.parquet", HEADER)),
    case(
        "cut short",
        r"new.csv.gz is damaged or cut short.*Replace the file",
        file=("new.csv.gz", gzip.compress((HEADER + ROWS * 400).encode())[:-500]),
        marks=slow,
    ),
    case("missing catalogue", r"No file is at .*mend `items.path`", items={"path": "items.csv", "id": "item"}),
    case(
        "text as a number",
        r"`user` in .* holds text\. Make it a category in `items.features`",
        items={"path": "logs/good.csv", "id": "item", "features": {"user": "number"}},
        marks=slow,
    ),
]


@pytest.mark.parametrize(("events", "sections", "file", "day", "message"), CASES)
def test_bad_input(spark, tmp_path, built, events, sections, file, day, message):
    shutil.copytree(built, tmp_path, dirs_exist_ok=True)
    project = Project(spark, tmp_path, {"label": "click"} | events, **sections)
    if file:
        project.write(*file)
    manifest, files = project.lake.manifest(), project.lake_files()
    with pytest.raises(InputError, match=message) as refusal:
        project.build(day, for_training=True)
    assert "\n" not in str(refusal.value)
    assert (project.lake.manifest(), project.lake_files()) == (manifest, files)
