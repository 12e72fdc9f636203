"""What a column's name says of its role."""

import re
from collections.abc import Iterable

# Likeliest first. A name's words are compared, less `id` and the like.
NAMES = {
    "user": "user uid userid customer visitor reviewer member account client buyer person reader cust u",
    "item": "item iid itemid product article video movie news asin sku song track book content ad adgroup goods "
    "listing post doc banner creative offer job recipe episode hotel game business app i",
    "time": "timestamp time ts datetime created date day",
    "request": "request impression",
    "label": "label click clicked clk target y converted purchased liked",
    "rating": "rating overall stars score",
    "action": "action event behavior behaviour type",
}
# As often where an item is shown as the item itself.
PLACES = {"app", "game", "business"}
# Ids of things that are not recommended.
NOT_ITEMS = "session visit order transaction invoice event log row trace device cookie ip category cate brand"
FILLERS = {"id", "is", "has", "key", "no", "code", "at", "ms", "unix", "event", "pseudo"}


def words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)]


def named(role: str, columns: Iterable[str]) -> list[str]:
    """Find the columns named for a role, likeliest first: a whole name beats a last word."""
    known, matches = NAMES[role].split(), []
    for place, name in enumerate(columns):
        own = [word for word in words(name) if word not in FILLERS] or words(name)
        if own and own[-1] in known:
            matches.append((own[-1] in PLACES, len(own) > 1, known.index(own[-1]), place, name))
    return [match[-1] for match in sorted(matches)]


def other_ids(columns: Iterable[str]) -> list[str]:
    """Ids whose names tell no role, so that each could be the item."""
    known = set(f"{NOT_ITEMS} {NAMES['user']} {NAMES['request']}".split())
    ids = {name: own for name in columns if len(own := words(name)) > 1 and own[-1] in ("id", "key", "code", "no")}
    return [name for name, own in ids.items() if own[-2] not in known]


def in_sql(column: str) -> str:
    return column if re.fullmatch(r"[A-Za-z_]\w*", column, re.ASCII) else "`" + column.replace("`", "``") + "`"
