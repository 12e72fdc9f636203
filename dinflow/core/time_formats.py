"""What the reader and `init` both know of times, and `time_format`, written as for strptime, in Spark's letters."""

import re

from dinflow.core.days import DAY_MS

# 1990. An earlier time is a zero, a counter, a slip of unit or a number that was cut off.
EARLIEST_MS = 631_152_000_000
FURTHEST_AHEAD_MS = 366 * DAY_MS
OFFSET = r"(:\d\d|T\d{6})([.,]\d+)?\s*([A-Za-z]|[+-]\d)"

LETTERS = {"Y": "yyyy", "y": "yy", "m": "M", "d": "d", "H": "H", "I": "h", "M": "mm", "S": "ss"}
LETTERS |= {"b": "MMM", "B": "MMMM", "p": "a", "f": "SSSSSSSSS", "z": "[XXX][XX]", "Z": "X"}
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
# Spark parses no weekday, but it can pass over one. The date says the same.
LETTERS |= dict.fromkeys("aA", "".join(f"['{name}']['{name[:3]}']" for name in WEEKDAYS))


def spark_pattern(time_format: str) -> str:
    """Translate a strptime format into Spark's pattern. Raises ValueError, saying what to change."""
    codes = re.findall(r"%(.?)", time_format)
    if unknown := set(codes) - set(LETTERS):
        raise ValueError(f"%{min(unknown)} cannot be read; the codes are {' '.join('%' + code for code in LETTERS)}")
    if not all(set(codes) & set(needed) for needed in ("Yy", "mbB", "d")):
        raise ValueError('write the year, month and day as for strptime, as in "%d/%m/%Y %H:%M"')
    if ("I" in codes) != ("p" in codes):
        raise ValueError("%I and %p go together; for hours up to 23 write %H")

    def translated(match: re.Match[str]) -> str:
        if not match[1]:
            # C's own format pads the day with a space, as in `Sat Jun  1`.
            padding = "[' ']" * (match[0].endswith(" ") and time_format.startswith("%d", match.end()))
            return "'" + match[0].replace("'", "''") + "'" + padding
        # With nothing between them, only their widths tell the numbers apart.
        touches = re.search(r"%[YymdHIMS]$", time_format[: match.start()]) or re.match(
            r"%[YymdHIMS]", time_format[match.end() :]
        )
        return LETTERS[match[1]] * (2 if touches and match[1] in "mdHI" else 1)

    return re.sub(r"%(.)|[^%]+", translated, time_format)
