"""Cron expressions as cron reads them. APScheduler would take day 0 for Monday, and ask for both day fields at once."""

import calendar
import re
from dataclasses import dataclass

_SHORTHANDS = {"@hourly": "0 * * * *", "@daily": "0 0 * * *", "@weekly": "0 0 * * 0", "@monthly": "0 0 1 * *"}
WEEKDAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_FIELDS = (
    ("minute", 0, 59, ()),
    ("hour", 0, 23, ()),
    ("day", 1, 31, ()),
    ("month", 1, 12, _MONTHS),
    ("weekday", 0, 7, WEEKDAYS),
)
_PART = re.compile(r"(?:\*|(\w{1,3})(?:-(\w{1,3}))?)(?:/([1-9]\d?))?", re.ASCII)


@dataclass(frozen=True)
class Cron:
    minutes: frozenset[int]
    hours: frozenset[int]
    days: frozenset[int]
    months: frozenset[int]
    weekdays: frozenset[int]  # 0 is Sunday
    either_day: bool  # both day fields are given, and one that matches is enough


def parse_cron(text: str) -> Cron:
    words = _SHORTHANDS.get(text.strip().lower(), text).lower().split()
    if len(words) != len(_FIELDS):
        raise ValueError(f"{text!r} is not a cron expression. Give five fields, such as '0 3 * * *'")
    minutes, hours, days, months, weekdays = (_values(word, *field) for word, field in zip(words, _FIELDS, strict=True))
    either_day = not (words[2].startswith("*") or words[4].startswith("*"))
    if not either_day and min(days) > max(calendar.monthrange(2024, month)[1] for month in months):
        raise ValueError(f"{text!r} names a day that those months do not have")
    return Cron(minutes, hours, days, months, frozenset(day % 7 for day in weekdays), either_day)


def _values(word: str, field: str, lowest: int, highest: int, names: tuple[str, ...]) -> frozenset[int]:
    def number(text: str) -> int:
        return int(text) if text.isdecimal() else lowest + names.index(text) if text in names else -1

    values: set[int] = set()
    for part in word.split(","):
        first, last, step = match.groups() if (match := _PART.fullmatch(part)) else ("?", None, None)
        start = number(first) if first else lowest
        end = number(last) if last else highest if step or not first else start
        end = highest if last == "sun" and start else end
        if not lowest <= start <= end <= highest:
            raise ValueError(f"{part!r} is not a {field} from {lowest} to {highest}, nor a range of them")
        values.update(range(start, end + 1, int(step or 1)))
    return frozenset(values)
