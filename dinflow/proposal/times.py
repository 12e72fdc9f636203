"""Which form of time a column holds."""

import re
from collections.abc import Callable
from datetime import datetime
from itertools import product
from typing import NamedTuple

from dinflow.core.time_formats import EARLIEST_MS, FURTHEST_AHEAD_MS, OFFSET, WEEKDAYS

DATES = [
    mark.join(order) for mark in "/.-" for year in ("%Y", "%y") for order in (("%d", "%m", year), ("%m", "%d", year))
]
DATES += ["%d %b %Y", "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y", "%d %B %Y", "%Y.%m.%d", "%Y-%m-%d", "%Y/%m/%d"]
DATES += [mark.join(("%y", "%m", "%d")) for mark in "/.-"]
CLOCKS = ["", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p"]
CLOCKS += [" %H:%M:%S %z", " %H:%M:%S %Z"]
DATES += ["%b %d %Y", "%B %d %Y"]
# The last three are those of C, of Twitter and of `date`.
FORMATS = [*map("".join, product(DATES, CLOCKS)), *(f"%b %d %H:%M:%S{zone} %Y" for zone in ("", " %z", " %Z"))]
NAME = "|".join(f"{name}|{name[:3]}" for name in WEEKDAYS)
# With the marks that set it apart: those after it at the start, and else those before it.
WEEKDAY = re.compile(rf"(?:(?P<first>^)\(?|[ ,(]+)(?P<name>{NAME})\b[.)]?(?(first)[ ,]*)", re.IGNORECASE)
ISO = re.compile(
    r"\d{4}[-/]\d\d?[-/]\d\d?([T ][\d:.,]+ ?(Z|UTC|GMT|[+-][\d:]+)?)?|(19|20)\d\d[01]\d[0-3]\d(\d{6}|T\d{6}\S*)?"
)


class TimeForm(NamedTuple):
    words: str
    formats: list[str] = []
    """Those that read it, if it needs one. With several, the order of its parts is in doubt."""
    is_local: bool = False
    is_date: bool = False


def time_form(values: list[str]) -> TimeForm | None:
    distinct = list(dict.fromkeys(values))
    if not distinct:
        return None
    if mostly(ISO.fullmatch, distinct):
        return TimeForm("ISO dates", [], not mostly(re.compile(OFFSET).search, distinct), max(map(len, distinct)) <= 10)
    for unit, scale in (("seconds", 1), ("milliseconds", 1e3), ("microseconds", 1e6), ("nanoseconds", 1e9)):
        if mostly(_is_epoch(scale), distinct):
            return TimeForm(f"epoch {unit}")
    fitting = _formats(distinct[:20])
    # A single 13 in the whole sample tells the day from the month.
    read = {each: sum(map(_reads(each), distinct)) for each in fitting}
    best = [each for each in fitting if read[each] == max(read.values())]
    if not best:
        return None
    return TimeForm("dates", best, "%z" not in best[0].lower(), not any(code in best[0] for code in ("%H", "%I")))


def _formats(values: list[str]) -> list[str]:
    """Find the strptime formats that read the values. A weekday is tried at each place."""
    if not (weekday := WEEKDAY.search(values[0])):
        return [each for each in FORMATS if mostly(_reads(each), values)]
    code = weekday[0].replace(weekday["name"], "%A" if len(weekday["name"]) > 3 else "%a")
    bare = [WEEKDAY.sub("", value) for value in values]
    fitting = []
    for form in (each for each in FORMATS if mostly(_reads(each), bare)):
        places = (place for place in range(len(form) + 1) if not form[:place].endswith("%"))
        choices = (form[:place] + code + form[place:] for place in places)
        fitting += [each for each in choices if mostly(_reads(each), values)][:1]
    return fitting


def mostly(holds: Callable[[str], object], values: list[str]) -> bool:
    return sum(bool(holds(value)) for value in values) >= 0.9 * len(values) > 0


def _is_epoch(scale: float) -> Callable[[str], bool]:
    earliest, latest = EARLIEST_MS / 1000, datetime.now().timestamp() + FURTHEST_AHEAD_MS / 1000
    return lambda text: re.fullmatch(r"\d+(\.\d+)?", text) is not None and earliest < float(text) / scale < latest


def _reads(time_format: str) -> Callable[[str], bool]:
    def reads(text: str) -> bool:
        try:
            datetime.strptime(text, time_format)
        except ValueError:
            return False
        return True

    return reads
