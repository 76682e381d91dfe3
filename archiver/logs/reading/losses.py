"""Records what a reader of several logs could not read, so that it can serve the rest and say what is missing."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from archiver.errors import DamagedError, ObjectRefusedError
from archiver.model.log import PodLog, Span

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Hole:
    """Stands for a block that cannot be read. The catalog still knows its size, its lines and their times."""

    span: Span
    cause: str
    is_damage: bool = True  # if not, the storage refuses to give it, and it may well be sound

    @property
    def last_line(self) -> int:
        return self.span.lines_before + self.span.line_count

    def stamp_of(self, line: int) -> int:
        """A guess, as if its lines had come at an even pace."""
        span = self.span
        steps = max(0, line - span.lines_before - 1)
        return span.min_stamp + (span.max_stamp - span.min_stamp) * steps // max(1, span.line_count - 1)


OnHole = Callable[[Hole], None]


def refuse(hole: Hole) -> None:
    """Raises at a hole, for a reader that must give all or nothing."""
    raise (DamagedError if hole.is_damage else ObjectRefusedError)(hole.cause)


@dataclass(frozen=True)
class Loss:
    """Names a log of which some part could not be read, and says why."""

    pod: str
    uid: str
    container: str
    attempt: int
    line: int  # the first that was found to be lost
    cause: str

    @property
    def notice(self) -> str:
        return (
            f"The log of {self.pod}/{self.container} (attempt {self.attempt}) lacks lines from line {self.line}. "
            f"{self.cause}"
        )


class Losses:
    """Gathers the losses of one request, one for each log."""

    def __init__(self) -> None:
        self.by_log: dict[int, Loss] = {}

    def of(self, entry: PodLog) -> OnHole:
        return partial(self.add, entry)

    def add(self, entry: PodLog, hole: Hole) -> None:
        log = entry.log
        line = min(hole.span.lines_before + 1, hole.last_line)
        loss = Loss(entry.pod, log.pod_uid, log.container, log.attempt, line, hole.cause)
        if (known := self.by_log.setdefault(log.id, loss)) is loss:
            logger.error("%s", hole.cause)
        elif line < known.line:
            self.by_log[log.id] = loss

    def all(self) -> list[Loss]:
        return list(self.by_log.values())
