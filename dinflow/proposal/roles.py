"""Which column is the user, the item, the time and the label: by its name first, and then by its values."""

from dinflow.proposal.labels import choose_label
from dinflow.proposal.names import PLACES, in_sql, named, other_ids, words
from dinflow.proposal.sample import Sample
from dinflow.proposal.times import time_form


class Roles:
    def __init__(self, sample: Sample) -> None:
        self.keys: dict[str, tuple[str | None, str]] = {}
        """For each key under `events`, its value or None, and a comment."""
        self.columns: dict[str, str] = {}
        """The role of each column that has one."""
        self.undecided: list[str] = []
        self._sample, self._free = sample, dict(sample.columns)
        if users := named("user", self._varied()):
            self.keys["user"] = self._take("user", *users), ""
        if items := self._items():
            self.keys["item"] = self._take("item", *items), ""
        has_local_times = self._choose_time()
        if requests := named("request", [name for name in self._free if "id" in words(name)]):
            self.keys["request"] = self._take("request", *requests), "rows of one request share a history"
        for role in ("user", "item"):
            if role not in self.keys:
                self._guess(role)
        self._choose_label()
        if has_local_times:
            self.undecided.append("timezone: the times have no offset, and are read in UTC. Set it to the log's.")

    def _varied(self) -> dict[str, int]:
        """The free columns that could hold ids, and how many values each has."""
        counts = {name: len({*values}) for name, values in self._free.items()}
        return {name: count for name, count in counts.items() if count > min(2, len(self._free[name]) // 4)}

    def _items(self) -> list[str]:
        """Rank the columns that could be the item. An unknown id with more values beats a placement's id."""
        varied = self._varied()
        if not (items := named("item", varied)):
            return []
        is_place = bool(PLACES.intersection(words(items[0])))
        least = 0 if is_place else varied[items[0]]
        others = sorted(other_ids(varied), key=lambda name: -varied[name])
        rivals = [name for name in others if name not in items and varied[name] > least]
        finer = [name for name in rivals if is_place and varied[items[0]] < varied[name] < self._sample.rows]
        return list(dict.fromkeys([*finer, *items, *rivals]))

    def _take(self, role: str, column: str, *rivals: str) -> str:
        """Give a column a role, and return the name by which the settings know it."""
        self.columns[column] = role
        if any(value.startswith(("{", "[")) for value in self._free.pop(column)[:1]):
            self.undecided.append(f"{role}: {column} is nested. Pick its field with `query` and get_json_object.")
        if rivals:
            self.undecided.append(f"{role}: {column} is taken, but it could be {' or '.join(rivals)}.")
        return column if self._sample.has_header else role

    def _guess(self, role: str) -> None:
        guess = next(iter(self._varied()), None)
        self.keys[role] = guess and self._take(role, guess), "guessed from the order of the columns" if guess else ""
        self.undecided.append(
            f"{role}: no column's name tells. {'See that the guess is right.' if guess else 'Name it.'}"
        )

    def _choose_time(self) -> bool:
        """Choose the time column, and return whether its times lack an offset."""
        forms = {name: form for name, values in self._free.items() if (form := time_form(values))}
        fine = [name for name, form in forms.items() if not form.is_date] or list(forms)
        # With no names, an id may pass for an epoch time too; the time is seldom first.
        if not (choices := named("time", fine) or fine[::-1]):
            self.keys["time"] = None, "no column looked like a time"
            self.undecided.append("time: no column holds times from 1990 on. Name it, and its `time_format`.")
            return False
        form = forms[choices[0]]
        self.keys["time"] = self._take("time", *choices), form.words
        if form.is_date and (clocks := named("time", self._free)):
            self.undecided.append(
                f"time: {choices[0]} has only days. If {clocks[0]} has the rest, join them with `query`."
            )
        if len(form.formats) == 1:
            self.keys["time_format"] = form.formats[0], ""
        elif form.formats:
            choice = " or ".join(f'"{each}"' for each in form.formats)
            self.keys["time_format"] = None, choice
            self.undecided.append(f"time_format: the parts of the date could be swapped. State {choice}.")
        return form.is_local

    def _choose_label(self) -> None:
        column, condition, doubt, role = choose_label(self._free, self._sample)
        name = column and self._take(role, column)
        comment = "a column of 0 and 1, or a condition; left out, every row is a click"
        self.keys["label"] = condition.format(in_sql(name)) if name and condition else name, comment
        if doubt:
            self.undecided.append(f"label: {doubt}")
