"""Cron expressions, read by cronsim as Debian's cron reads them. APScheduler's own reader takes day 0 for Monday."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime

from cronsim import CronSim, CronSimError

_SHORTHANDS = {"@hourly": "0 * * * *", "@daily": "0 0 * * *", "@weekly": "0 0 * * 0", "@monthly": "0 0 1 * *"}
# Sunday is both 0 and 7, and a range such as `sat-sun` means the 7.
_RANGE_TO_SUNDAY = re.compile(r"\b(?!(?:0+|sun)-)(\w+)-sun\b")


@dataclass(frozen=True)
class Cron:
    """A schedule that has been checked."""

    expression: str

    def next_after(self, moment: datetime) -> datetime | None:
        return next(CronSim(self.expression, moment), None)


def parse_cron(text: str) -> Cron:
    words = _SHORTHANDS.get(text.strip().lower(), text).lower().split()
    if len(words) != 5:
        raise ValueError(f"{text!r} is not a cron expression. Give five fields, such as '0 3 * * *'")
    cron = Cron(_RANGE_TO_SUNDAY.sub(r"\1-7", " ".join(words)))
    try:
        cron.next_after(datetime.now(UTC))
    except CronSimError as error:
        raise ValueError(
            f"{text!r} has a {str(error).lower()}. Give a minute (0-59), an hour (0-23), a day that the month has, "
            "a month (1-12) and a weekday (0-7), each as a number, a range or *"
        ) from None
    return cron
