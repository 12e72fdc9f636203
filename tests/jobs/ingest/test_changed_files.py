"""Files that change between builds, and `retract`."""

from datetime import date

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from dinflow.core.errors import InputError
from dinflow.jobs.maintenance.retraction import Retraction, retract
from dinflow.lake.input_files import SourceFile
from tests.jobs.project import Project

MIDNIGHT = 1_717_200_000_000
HOUR = 3_600_000
RATED = {"label": "rating >= 4"}


def log(hours, rating=5):
    return "user,item,time,rating\n" + "".join(f"u,i{hour},{MIDNIGHT + int(hour * HOUR)},{rating}\n" for hour in hours)


def stored(project):
    return sorted(((row["time"] - MIDNIGHT) / HOUR, row["label"]) for row in project.events())


def hours(project):
    return [hour for hour, _ in stored(project)]


def export(project, content, name="current.csv"):
    path = project.write(name, content)
    project.build(date(2024, 6, 1))
    return path


@pytest.mark.parametrize("name", ["a.jsonl", "a.2024.JSONL.gz", "a.jsonl.1", "a.jsonl.2.gz", "a.jsonl-2024-06-01"])
def test_a_rotated_name_keeps_its_format(name):
    assert SourceFile(f"/logs/{name}", 1, 1).format == "json"


def test_a_rolling_export_with_a_late_event_removes_nothing(spark, tmp_path):
    project = Project(spark, tmp_path, RATED)
    export(project, log(range(0, 72, 6)))
    export(project, log([0.5, *range(24, 96, 6)]))
    assert hours(project) == sorted([0.5, *range(0, 96, 6)])
    assert "kept 4 rows that it no longer holds (if they are wrong: dinflow retract" in str(
        project.lake.manifest().changes[-1]
    )
    with pytest.raises(InputError, match=r"no longer in .*current\.csv\. Undo the change, or delete"):
        Project(spark, tmp_path, {"label": "rating >= 3"}).build()


@pytest.mark.slow
@settings(max_examples=6, derandomize=True, deadline=None, phases=[Phase.generate], suppress_health_check=HealthCheck)
@given(st.lists(st.dictionaries(st.integers(1, 11), st.sampled_from([1, 5]), max_size=9), min_size=3, max_size=3))
def test_any_sequence_of_exports_leaves_each_event_once_with_its_newest_label(spark, tmp_path_factory, exports):
    project, expected = Project(spark, tmp_path_factory.mktemp("exports"), RATED), {}
    for number, ratings in enumerate(exports):
        # Its own first row gives each export another span, so that none is the one before made again.
        ratings = {hour * 6: rating for hour, rating in ratings.items()} | {number: 5}
        export(project, log([]) + "".join(log([hour], each).partition("\n")[2] for hour, each in ratings.items()))
        expected |= {hour: int(rating == 5) for hour, rating in ratings.items()}
        assert stored(project) == sorted(expected.items())


@pytest.mark.slow
def test_only_the_same_export_made_again_removes_rows_and_never_another_files_copy(spark, tmp_path):
    project = Project(spark, tmp_path, RATED)
    project.write("other.csv", log([3]).replace("user", "User"))
    export(project, log(range(8)))
    export(project, log([0, 1, 4, 5, 7], rating=1))
    assert stored(project) == [(0, 0), (1, 0), (3, 1), (4, 0), (5, 0), (7, 0)]
    assert project.lake.manifest().changes[-1].model_dump(include={"removed", "relabelled"}) == {
        "removed": 3,
        "relabelled": 5,
    }
    for thin in ([0, 7], [4], []):
        export(project, log(thin, rating=1))
        assert hours(project) == [0, 1, 3, 4, 5, 7]


@pytest.mark.slow
def test_a_file_that_is_read_again_repeats_no_reject(spark, tmp_path):
    project = Project(spark, tmp_path, RATED | {"max_rejected": 0.5})
    for window in (range(10), range(3, 15)):
        export(project, log(window) + "broken\n")
    assert [row["text"] for row in project.rows(project.lake.manifest().rejects)] == ["broken"]


@pytest.mark.slow
def test_a_deleted_file_is_retracted_and_leaves_no_trace_in_histories(spark, tmp_path):
    project = Project(spark, tmp_path, RATED)
    project.write("right.csv", log([1, 5]))
    wrong = export(project, log([1, 2, 3]), "wrong.csv")
    assert retract(spark, project.settings, Retraction(str(wrong)))["rows"] == 0
    wrong.unlink()
    assert retract(spark, project.settings, Retraction(str(wrong)))["events"] == 2
    assert sorted((row["item_id"], row["history_items"]) for row in project.export()) == [("i1", []), ("i5", ["i1"])]
    with pytest.raises(InputError, match=r"no rows from .*wrong\.csv"):
        retract(spark, project.settings, Retraction(str(wrong)))


@pytest.mark.slow
def test_a_range_narrows_a_retraction_and_the_only_file_can_be_retracted(spark, tmp_path):
    project = Project(spark, tmp_path, RATED)
    export(project, log([1, 2, 3]))
    file = project.write("current.csv", log([3, 4]))
    narrow = Retraction(str(file), start=MIDNIGHT + 2 * HOUR)
    assert retract(spark, project.settings, narrow._replace(dry_run=True))["rows"] == 1
    assert hours(project) == [1, 2, 3]
    retract(spark, project.settings, narrow)
    assert hours(project) == [1, 3, 4]
    file.unlink()
    retract(spark, project.settings, Retraction(str(file)))
    assert hours(project) == []
    export(project, log([6]))
    assert hours(project) == [6]


@pytest.mark.slow
@pytest.mark.parametrize(("clicked", "ending", "count"), [(4, ",unused\n", 20), (4, "\n", 20), (20, "\n", 40)])
def test_late_clicks_in_another_export_relabel_but_another_kind_of_event_adds(spark, tmp_path, clicked, ending, count):
    project = Project(spark, tmp_path, RATED)
    project.write("first.csv", log(range(20), rating=1))
    again = log(range(clicked)) + log(range(clicked, 20), rating=1).partition("\n")[2]
    export(project, again.replace("\n", ending), "again.csv")
    assert (len(stored(project)), sum(label for _, label in stored(project))) == (count, clicked)


@pytest.mark.slow
def test_an_export_to_a_new_path_with_one_more_column_gives_the_same_lake(spark, tmp_path):
    project = Project(spark, tmp_path, RATED)
    export(project, log(range(30)))
    before = project.fingerprints()
    (tmp_path / "again.csv").write_text(log(range(30)).replace("\n", ",unused\n"))
    moved = Project(spark, tmp_path, RATED | {"path": "again.csv"})
    moved.build()
    assert moved.fingerprints() == before
