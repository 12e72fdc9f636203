"""What `dinflow init` proposes."""

import json
from datetime import datetime, timedelta

import pandas as pd
import pytest

from dinflow.core.errors import InputError
from dinflow.proposal.settings_file import propose
from dinflow.settings import load_settings

START = datetime(2024, 6, 1)


def rows(form, days=20, count=60):
    moments = [START + timedelta(days=n % days, minutes=n) for n in range(count)]
    return "".join(
        form.format(
            n=n, u=n % 17, i=n % 23, t=t, s=int(t.timestamp()), b=n % 2, r=1 + n % 5, a=["view", "buy"][n % 7 == 0]
        )
        + "\n"
        for n, t in enumerate(moments)
    )


def proposed(folder, content, name="log.csv", encoding="utf-8"):
    if content is not None:
        (folder / name).write_text(content, encoding)
    proposal = propose(str(folder / name), folder / "dinflow.yaml", None, encoding)
    events = load_settings(proposal.config).events.model_dump(exclude_defaults=True, exclude={"path"})
    return events, [point.partition(":")[0] for point in proposal.undecided]


@pytest.mark.parametrize(
    ("content", "expected", "undecided"),
    [
        (
            "user_id,video_id,date,time_ms,is_click,is_like,play_time\n" + rows("{u},{i},{t:%Y%m%d},{s}000,{b},0,{n}"),
            {"user": "user_id", "item": "video_id", "time": "time_ms", "label": "is_click"},
            [],
        ),
        (
            "session_id,user_id,session_start,click_article_id,click_timestamp\n" + rows("{n},{u},{s}000,{i},{s}001"),
            {"user": "user_id", "item": "click_article_id", "time": "click_timestamp"},
            ["label"],
        ),
        (
            "Export;;;\n\nCustomer No;Product;Date;Star Rating\n" + rows("{u};{i};{t:%d.%m.%Y %H:%M};{r}"),
            {"separator": ";", "user": "Customer No", "item": "Product", "time": "Date", "label": "`Star Rating` >= 4"}
            | {"time_format": "%d.%m.%Y %H:%M"},
            ["label", "timezone"],
        ),
        (
            "user,item,when,clicked\n" + rows("{u},{i},{t:%m/%d/%Y},{b}", days=9),
            {"user": "user", "item": "item", "time": "when", "label": "clicked"},
            ["time_format", "timezone"],
        ),
        (
            rows("{u}::{i}::{r}::{s}"),
            {"separator": "::", "columns": ["user", "item", "rating", "time"], "label": "rating >= 4"}
            | {"user": "user", "item": "item", "time": "time"},
            ["user", "item", "label"],
        ),
        (
            "Clicks, shop, one, 2024\nuser,item,created_at,event_time,clicked\n"
            + rows("{u},{i},{s},{s},{b}").replace(",0\n", ",\n"),
            {"user": "user", "item": "item", "time": "event_time", "label": "coalesce(boolean(clicked), false)"},
            ["time", "label"],
        ),
        (
            "user,item,time,label\n" + rows("{u},{i},{t:%y/%m/%d},{b}").replace(",0\n", ",-1\n"),
            {"user": "user", "item": "item", "time": "time", "label": "label > 0"},
            ["time_format", "label", "timezone"],
        ),
    ],
    ids=["impressions", "clicks", "a spreadsheet", "day or month", "no header", "rivals and blanks", "year or day"],
)
def test_a_table(tmp_path, content, expected, undecided):
    assert proposed(tmp_path, content) == (expected, undecided)


@pytest.mark.parametrize("name", ["log.jsonl", "log.parquet"])
def test_other_formats(tmp_path, name):
    table = pd.DataFrame(
        {"reviewerID": list("abc"), "asin": list("xyz"), "overall": 5.0, "at": pd.Timestamp(START, tz="UTC")}
    )
    path = tmp_path / name
    table.to_parquet(path) if name.endswith("parquet") else table.to_json(
        path, orient="records", lines=True, date_format="iso"
    )
    assert proposed(tmp_path, None, name)[0] == {
        "user": "reviewerID",
        "item": "asin",
        "time": "at",
        "label": "overall >= 4",
    }


def test_names_stay_text_and_nothing_is_overwritten(tmp_path):
    odd = "#: {é} user"
    assert (
        proposed(
            tmp_path, f"{json.dumps(odd, ensure_ascii=False)},item,time\n" + rows("{u},{i},{s}"), encoding="cp1252"
        )[0]["user"]
        == odd
    )
    with pytest.raises(InputError, match="exists"):
        propose(str(tmp_path / "log.csv"), tmp_path / "dinflow.yaml", None, "utf-8")
    with pytest.raises(InputError, match="Give --encoding"):
        propose(str(tmp_path / "log.csv"), tmp_path / "other.yaml", None, "utf-8")


def test_a_key_that_cannot_be_told_is_left_for_the_user(tmp_path):
    with pytest.raises(InputError, match=r"events\.time: missing"):
        proposed(tmp_path, "user,item,step\n" + rows("{u},{i},{n}"))


def test_the_place_where_an_item_is_shown_is_not_taken_for_the_item(tmp_path):
    (tmp_path / "log.csv").write_text("user_id,app_id,banner_id,time\n" + rows("{u},{r},{i},{s}"))
    assert "item: banner_id" in propose(str(tmp_path / "log.csv"), tmp_path / "dinflow.yaml", None, "utf-8").text
