"""Files that change between builds."""

import pytest

from dinflow.core.errors import InputError
from dinflow.core.manifest import Source, Span
from dinflow.core.sources import SourceFile
from dinflow.jobs.rotation import Overlap, replaced_from
from tests.jobs.project import Project

MIDNIGHT = 1_717_200_000_000
HOUR = 3_600_000


def log(hours, rating=5):
    return "user,item,time,rating\n" + "".join(f"u,i{hour},{MIDNIGHT + int(hour * HOUR)},{rating}\n" for hour in hours)


def stored(project):
    return sorted(((row["time"] - MIDNIGHT) / HOUR, row["label"]) for row in project.events())


def source(first, middle, last, rows=100):
    return Source(size=1, modified=1, key="", rows=rows, span=Span(first=first, middle=middle, last=last))


@pytest.mark.parametrize(
    ("new", "overlap", "cut"),
    [
        pytest.param(Source(size=0, modified=1, key=""), None, None, id="emptied"),
        pytest.param(source(101, 150, 200), None, None, id="rotated"),
        pytest.param(source(5, 150, 200), None, None, id="rotated, with a late event"),
        pytest.param(source(5, 150, 200), Overlap(5, 0.01), None, id="rotated, with an event sent again"),
        pytest.param(source(5, 5, 5, rows=1), None, None, id="rotated, with only a late event"),
        pytest.param(source(0, 150, 300, rows=300), Overlap(0, 1), 0, id="grown"),
        pytest.param(source(30, 80, 130), Overlap(30, 1), 31, id="grown and trimmed"),
        pytest.param(source(0, 10, 20, rows=20), Overlap(0, 0.2), 0, id="later rows deleted"),
        pytest.param(source(8, 58, 108), None, 0, id="all times corrected"),
    ],
)
def test_what_a_changed_file_replaces(new, overlap, cut):
    assert replaced_from(source(0, 50, 100), new, overlap) == cut


@pytest.mark.parametrize("name", ["a.jsonl", "a.2024.JSONL.gz", "a.jsonl.1", "a.jsonl.2.gz", "a.jsonl-2024-06-01"])
def test_a_rotated_name_keeps_its_format(name):
    assert SourceFile(f"/logs/{name}", 1, 1).format == "json"


def test_a_rotated_file_with_a_late_event_removes_nothing(spark, tmp_path):
    project = Project(spark, tmp_path, {"label": "rating >= 4"})
    project.write("current.csv", log(range(10)))
    project.build()
    project.write("current.csv", log([0.5, *range(24, 34)]))
    project.build()
    assert stored(project) == [(hour, 1) for hour in sorted([0.5, *range(10), *range(24, 34)])]

    project.write("current.csv", "")
    project.build()
    assert len(stored(project)) == 21

    with pytest.raises(InputError, match=r"no longer in .*current\.csv\. Undo the change, or delete"):
        Project(spark, tmp_path, {"label": "rating >= 3"}).build()


@pytest.mark.slow
def test_a_file_that_grows_and_sheds_its_oldest_rows_loses_none_and_repeats_no_reject(spark, tmp_path):
    project = Project(spark, tmp_path, {"label": "rating >= 4", "max_rejected": 0.5})
    project.write("window.csv", log(range(10)) + "broken\n")
    project.build()
    project.write(
        "window.csv", log(range(3, 15)).replace(f"{MIDNIGHT + 6 * HOUR},5", f"{MIDNIGHT + 6 * HOUR},1") + "broken\n"
    )
    project.build()
    assert stored(project) == [(hour, int(hour != 6)) for hour in range(15)]
    assert [row["text"] for row in project.rows(project.lake.manifest().rejects)] == ["broken"]


@pytest.mark.slow
def test_a_corrected_file_replaces_its_rows_but_not_another_files_copy(spark, tmp_path):
    project = Project(spark, tmp_path, {"label": "rating >= 4"})
    project.write("a.csv", log(range(4)))
    project.build()
    project.write("b.csv", log([3]).replace("user", "User"))
    project.build()
    assert len(stored(project)) == 4
    project.write("a.csv", log(range(2), rating=1))
    project.build()
    assert stored(project) == [(0, 0), (1, 0), (3, 1)]
