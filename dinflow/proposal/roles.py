"""Which column is the user, the item, the time and the label: by its name first, and then by its values."""

import re
from collections import Counter
from dataclasses import dataclass, field

from dinflow.proposal.sample import Sample
from dinflow.proposal.times import TimeForm, mostly, time_form

# Likeliest first. A name's words are compared, less `id` and the like.
NAMES = {
    "user": "user uid userid customer visitor reviewer member account client buyer person reader cust u session",
    "item": "item iid itemid product article video movie news asin sku song track book content ad adgroup goods "
    "listing post doc game business app i",
    "time": "timestamp time ts datetime created date day",
    "request": "request impression",
    "label": "label click clicked clk target y converted purchased liked",
    "rating": "rating overall stars score",
    "action": "action event behavior behaviour type",
}
FILLERS = {"id", "is", "has", "key", "no", "code", "at", "ms", "unix"}
TRUTHS = {"0", "1", "0.0", "1.0", "true", "false", "yes", "no", "y", "n", "t", "f"}


@dataclass
class Roles:
    keys: dict[str, tuple[str | None, str]] = field(default_factory=dict)
    """For each key under `events`, its value or None, and a comment."""
    columns: dict[str, str] = field(default_factory=dict)
    """The role of each column that has one."""
    undecided: list[str] = field(default_factory=list)
    has_local_times: bool = False


def choose_roles(sample: Sample) -> Roles:
    roles, free = Roles(), dict(sample.columns)

    def take(role: str, column: str) -> str:
        roles.columns[column] = role
        del free[column]
        return column if sample.has_header else role

    for role in ("user", "item"):
        if named := _named(role, [name for name, values in free.items() if len(set(values)) > 2 or len(values) < 9]):
            roles.keys[role] = take(role, named), ""
    forms = {name: form for name, values in free.items() if (form := time_form(values))}
    if timed := _likeliest_time(forms):
        _add_time(roles, take("time", timed), forms[timed])
    else:
        roles.keys["time"] = None, "no column looked like a time"
        roles.undecided.append(
            "time: no column holds times from 1990 on. Name it, and state `time_format` if it needs one."
        )
    if sample.has_header and (request := _named("request", [name for name in free if "id" in _words(name, set())])):
        roles.keys["request"] = take("request", request), "rows of one request share a history"
    for role in ("user", "item"):
        if role not in roles.keys:
            guess = next((name for name, values in free.items() if len(set(values)) > min(10, len(values) // 4)), None)
            roles.keys[role] = guess and take(role, guess), "guessed from the order of the columns" if guess else ""
            roles.undecided.append(
                f"{role}: no name tells. " + (f"{guess} is taken; see that it is right." if guess else "Name it.")
            )
    role, column, condition, comment = _label(free, sample.has_header, roles.undecided)
    roles.keys["label"] = (
        column and (condition.format(_in_sql(take(role, column))) if condition else take(role, column)),
        comment,
    )
    return roles


def _words(name: str, fillers: set[str] = FILLERS) -> list[str]:
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)
    return [word for word in map(str.lower, words) if word not in fillers]


def _named(role: str, columns: list[str]) -> str | None:
    """A whole name before a last word, as in `click_article_id`."""
    known = NAMES[role].split()
    matches = [
        (len(words) > 1, known.index(words[-1]), place, name)
        for place, name in enumerate(columns)
        if (words := _words(name)) and words[-1] in known
    ]
    return min(matches)[-1] if matches else None


def _likeliest_time(forms: dict[str, TimeForm]) -> str | None:
    for fitting in ([name for name, form in forms.items() if not form.is_date], list(forms)):
        if named := _named("time", fitting):
            return named
    # With no names, an id may pass for an epoch time too; the time is seldom first.
    return max(reversed(forms), key=lambda name: not forms[name].is_date, default=None)


def _add_time(roles: Roles, column: str, form: TimeForm) -> None:
    roles.keys["time"], roles.has_local_times = (column, form.words), form.is_local
    if len(form.formats) == 1:
        roles.keys["time_format"] = form.formats[0], ""
    elif form.formats:
        choice = " or ".join(f'"{each}"' for each in form.formats)
        roles.keys["time_format"] = None, choice
        roles.undecided.append(f"time_format: day and month could be swapped. State {choice}.")


def _label(free: dict[str, list[str]], has_header: bool, undecided: list[str]) -> tuple[str, str | None, str, str]:
    """The column's role and name, a condition on it, and a comment."""
    binary = [name for name, values in free.items() if _is_binary(values)]
    if named := _named("label", binary):
        if len(set(free[named])) == 1:
            undecided.append(
                f"label: {named} is always {free[named][0]} in the sample. If all rows are clicks, leave it out."
            )
        return "label", named, "", "1 for a click, 0 for an impression that was passed over"
    scales = [
        name
        for name, values in free.items()
        if name not in binary and mostly(re.compile(r"(10|\d)([.,]\d)?").fullmatch, values)
    ]
    if rating := _named("rating", scales) if has_header else next(iter(scales), None):
        least = 8 if {*free[rating]} & {"7", "8", "9", "10", "7.0", "8.0", "9.0", "10.0"} else 4
        undecided.append(f"label: {rating} looks like ratings, and {least} or more is taken for a positive.")
        return "rating", rating, f"{{}} >= {least}", "which ratings are positives"
    if len(binary) == 1 and not has_header:
        undecided.append(f"label: {binary[0]} is taken, as it has two values. See that 1 is a click.")
        return "label", binary[0], "", ""
    kinds = [
        name
        for name, values in free.items()
        if 1 < len(set(values)) <= 10 and mostly(lambda each: each[0].isalpha(), values)
    ]
    hint = f" It could be {' or '.join(binary)}." if binary else ""
    if action := _named("action", kinds) if has_header else next(iter(kinds), None):
        values = [value for value, _ in Counter(free[action]).most_common()]
        condition = f"{_in_sql(action)} = '{values[-1]}'"
        hint = f" {action} holds {', '.join(values)}: if some are not clicks, write a condition, as {condition}."
    undecided.append(f"label: none is set, so every row counts as a click and negatives are sampled.{hint}")
    return "label", None, "", "a column of 0 and 1, or a condition; left out, every row is a click"


def _is_binary(values: list[str]) -> bool:
    """But for a row of totals or units."""
    odd = sum(value.lower() not in TRUTHS for value in values)
    return len(values) > 2 * odd and odd <= 1 + len(values) // 1000


def _in_sql(column: str) -> str:
    return column if re.fullmatch(r"[A-Za-z_]\w*", column, re.ASCII) else "`" + column.replace("`", "``") + "`"
