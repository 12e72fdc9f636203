"""Which column tells a click, and by what condition."""

import re
from collections import Counter
from typing import NamedTuple

from dinflow.proposal.names import in_sql, named
from dinflow.proposal.sample import Sample
from dinflow.proposal.times import mostly

TRUTHS = {"0", "1", "0.0", "1.0", "true", "false", "yes", "no", "y", "n", "t", "f"}
SMALL_NUMBER = re.compile(r"(10|\d)([.,]\d)?")


class Label(NamedTuple):
    column: str | None
    condition: str = ""
    """With {} for the column. Empty if the column is the label."""
    doubt: str = ""
    role: str = "label"


def choose_label(free: dict[str, list[str]], sample: Sample) -> Label:
    binary = [name for name, values in free.items() if _is_binary(values)]
    for name in named("label", free):
        values, seen = free[name], ", ".join(sorted({*free[name]})[:5])
        if name in binary and len(values) < 0.95 * sample.rows:
            return Label(name, "coalesce(boolean({}), false)", f"{name} is often empty, which is taken for no click.")
        if name in binary:
            return Label(
                name,
                "",
                f"{name} is always {seen} in the sample. If all rows are clicks, leave it out." * (len({*values}) == 1),
            )
        if {*values} == {"-1", "1"}:
            return Label(name, "{} > 0", f"{name} holds -1 and 1, and 1 is taken for a click.")
    scales = [name for name, values in free.items() if name not in binary and mostly(SMALL_NUMBER.fullmatch, values)]
    for name in named("rating", scales) if sample.has_header else scales:
        top = max(float(value.replace(",", ".")) for value in free[name] if SMALL_NUMBER.fullmatch(value))
        least = 8 if top > 5 else 4 if top > 4 else top if top > 1 else 0.5
        return Label(name, f"{{}} >= {least:g}", f"{least:g} or more is taken for a positive rating.", "rating")
    if len(binary) == 1 and not sample.has_header:
        return Label(binary[0], "", "the column with two values is taken. See that 1 is a click.")
    return Label(
        None, "", f"none is set, so every row counts as a click and negatives are sampled.{_hint(free, binary, sample)}"
    )


def _hint(free: dict[str, list[str]], binary: list[str], sample: Sample) -> str:
    few = [name for name, values in free.items() if 1 < len({*values}) <= 10]
    kinds = [name for name in few if mostly(lambda each: each[:1].isalpha(), free[name])]
    for name in named("label", few) + (named("action", kinds) if sample.has_header else kinds):
        values = [value for value, _ in Counter(free[name]).most_common()]
        condition = f"{in_sql(name)} = '{values[-1]}'"
        return f" {name} holds {', '.join(values)}: if some are not clicks, write a condition, as {condition}."
    return f" It could be {' or '.join(binary)}." if binary else ""


def _is_binary(values: list[str]) -> bool:
    """Whether the values are true or false, but for a row of totals or a few gaps."""
    odd = sum(value.lower() not in TRUTHS for value in values)
    return len(values) > 2 * odd and odd <= 1 + len(values) // 100
