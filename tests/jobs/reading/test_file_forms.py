"""The same rows, saved as people and their programs save them."""

import gzip
import json
from datetime import date

import pandas as pd
import pytest

from dinflow.core.time_formats import spark_pattern
from dinflow.jobs.ingest.new_files import read_new_files
from dinflow.jobs.plan.log_files import input_files
from dinflow.jobs.reading.catalogue import read_catalogue
from dinflow.jobs.spark.session import job
from tests.jobs.project import Project
from tests.jobs.reading.test_reading import NOON, read

COLUMNS = {"user": "user_id", "item": "item", "time": "time", "label": "stars >= 3.5", "context": {"city": "category"}}
HEADER = ["user_id", "item", "time", "stars", "city"]
ROWS = [["é", "007", str(NOON), "3.5", "Lyon"], ["u", "7", str(NOON + 1), "3", "Oslo"]]
EXPECTED = [("u", "7", NOON + 1, 0, "Oslo"), ("é", "007", NOON, 1, "Lyon")]


def text(separator=",", header=HEADER, end="\n"):
    return "".join(separator.join(row) + end for row in (header, *ROWS))


FORMS = {
    "tabs.txt": text("\t"),
    "pipes.csv.gz": gzip.compress(text("|").encode()),
    "colons.dat": text("::"),
    "excel.csv": "\ufeffsep=;\r\n" + text(";", end="\r\n").replace("3.5", "3,5") + ";;;;\r\n",
    "old mac.csv": text(end="\r"),
    "títle.csv": 'Export of users, by item and time\n\n"June, 2024",,,,\n,,,,\n' + text(),
    "spelling.csv": text(header=["User ID", " ITEM ", "Time", "Stars", "City"]),
    "joined.csv": text().replace("\nu,", "\n" + ",".join(HEADER) + "\nu,"),
    "unended.csv": text().rstrip(),
    "upper.jsonl": "".join(json.dumps(dict(zip(map(str.upper, HEADER), row, strict=True))) + "\r\n" for row in ROWS),
    "lower.jsonl": "\ufeff" + "".join(json.dumps(dict(zip(HEADER, row, strict=True))) + "\n\n" for row in ROWS),
}


def test_every_form_gives_the_same_events(spark, tmp_path):
    project = Project(spark, tmp_path / "mes données", COLUMNS | {"max_rejected": 0})
    for name, content in FORMS.items():
        project.write(name, content)
    for row in ROWS:
        (folder := project.folder / "logs" / "day=2024-06-01" / f"city={row[4]}").mkdir(parents=True)
        pd.DataFrame([row[:4]], columns=HEADER[:4]).to_parquet(folder / "part-0.parquet")
    assert read(project, "user_id", "item_id", "time", "label", "context_0") == sorted(EXPECTED * (1 + len(FORMS)))


def test_a_quoted_line_break_far_down_and_a_last_line_that_was_cut_within_a_field(spark, tmp_path):
    project, filler = Project(spark, tmp_path), "x" * 30_000
    rows = "".join(f"{filler},u{n},{NOON},item-{n:03}\n" for n in range(40))
    project.write("log.csv", f'note,user,time,item\n{rows}"a,\nb",broken,{NOON},item-777\n')
    project.write("cut.csv", f"note,user,time,item\n{rows}n,cut,{NOON},item-0")
    with job(spark, project.settings):
        new_files = read_new_files(spark, input_files(project.settings), project.settings)
        assert [row.text for row in new_files.rejects.collect()] == [f"n,cut,{NOON},item-0"]
        assert (new_files.events.count(), new_files.events.where("item_id = 'item-777'").count()) == (81, 1)


@pytest.mark.parametrize(
    ("time_format", "written"),
    [
        ("%d/%m/%Y %H:%M", "1/06/2024 12:00"),
        ("%d%m%y-%I%M%p", "010624-1200PM"),
        ("%d %b %YT%H:%M:%S.%f%z", "01 Jun 2024T14:00:00.0+0200"),
    ],
)
def test_a_stated_format(spark, tmp_path, time_format, written):
    project = Project(spark, tmp_path, {"time_format": time_format, "max_rejected": 0.5})
    project.write("log.csv", f"user,item,time\nu,i,{written}\nu,i,{NOON}\n")
    assert read(project, "time") == [(NOON,)]


@pytest.mark.parametrize(
    ("time_format", "told"), [("dd/MM/yyyy", "as for strptime"), ("%j %Y", "%j cannot"), ("%d %m %Y %I", "%p")]
)
def test_a_format_that_would_misread_is_refused(time_format, told):
    with pytest.raises(ValueError, match=told):
        spark_pattern(time_format)


def test_labels_in_every_spelling_and_times_that_cannot_be_right(spark, tmp_path):
    project = Project(spark, tmp_path, {"label": "click", "max_rejected": 0.5})
    labels = {"1": 1, "1.0": 1, "TRUE": 1, "Yes": 1, "0": 0, "0.0": 0, "false": 0, "no": 0}
    rows = [f"u{label},i,{NOON},{label}" for label in labels]
    rows += [f"u,i,{time},1" for time in (0, 171_724_320, f"{date.today().year + 2}-01-01", "9999-12-31")]
    project.write("log.csv", "\n".join(["user,item,time,click", *rows, ""]))
    assert dict(read(project, "user_id", "label")) == {f"u{text}": label for text, label in labels.items()}


def test_a_catalogue_from_a_spreadsheet_with_an_item_listed_twice(spark, tmp_path):
    items = {"path": "logs/items.csv", "id": "item_id", "category": "tags", "encoding": "cp1252"}
    project, notes = Project(spark, tmp_path, items=items | {"features": {"price": "number"}}), []
    lines = ["Catalogue;;", "Item ID;Price;Tags", "a;1;old", 'b;;"two\r\nlines; €"', "a;2,50;new", ";9;x", ""]
    project.write("items.csv", "\r\n".join(lines).encode("cp1252"))
    with job(spark, project.settings):
        rows = read_catalogue(spark, project.settings.items, "items", notes).collect()
    assert sorted((row.id, " ".join(row.categories[0].split()), row.feature_0) for row in rows) == [
        ("a", "new", 2.5),
        ("b", "two lines; €", None),
    ]
    assert [note.partition(", ")[2][:17] for note in notes] == ["1 rows have no id", "1 rows repeat an "]


@pytest.mark.parametrize("separator", ["\t", "|"])
def test_two_stray_quotes_swallow_no_rows(spark, tmp_path, separator):
    project, titles = Project(spark, tmp_path, {"max_rejected": 0}), ["a", '"Weird story', "b", 'Vinyl 12"', "c"]
    rows = "".join(f"u{n},i,{NOON},{title}\n" for n, title in enumerate(titles))
    project.write("log.txt", f"Export\nuser,item,time,title\n{rows}".replace(",", separator))
    assert read(project, "user_id") == [(f"u{n}",) for n in range(len(titles))]


def test_empty_cells_in_a_label_and_a_last_line_that_was_cut_within_quotes(spark, tmp_path):
    project = Project(spark, tmp_path, {"label": "coalesce(boolean(clicked), false)", "max_rejected": 0.5})
    project.write("log.csv", f'user,time,clicked,item\na,{NOON},1,"i"\nb,{NOON},,"i"\nc,{NOON},1,"ite')
    assert read(project, "user_id", "label") == [("a", 1), ("b", 0)]
