"""A few hundred lines from any place of one log, or of several merged by time.

A place is how many lines of each log lie before it. So windows that meet lack no line and share none, even where
stamps go back or a log grows.
"""

import heapq
from array import array
from bisect import bisect_left
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate, islice
from typing import NamedTuple, TypeVar

from archiver.catalog.blocks import spans
from archiver.catalog.views import Log
from archiver.logs import block
from archiver.logs.cleaning import Cleaning
from archiver.logs.excerpts import rows_of
from archiver.logs.fetching import Fetcher
from archiver.logs.reader import LogReader, Selection

T = TypeVar("T")
Place = list[int]

_LONGEST_LINE = 8 << 10
_MEMORY = 32 << 20
_AT_ONCE = 6


class WindowLine(NamedTuple):
    stamp: int
    log: int  # an index of the logs
    number: int
    text: bytes
    is_cut: bool


class Windows:
    def __init__(self, fetcher: Fetcher, logs: Sequence[Log]) -> None:
        self._fetcher, self._logs = fetcher, logs
        self.end = [log.lines for log in logs]

    def after(self, place: Place, count: int, limit: Place | None = None) -> tuple[list[WindowLine], Place]:
        ends = limit or self.end
        each = self._of_each(lambda n: self._read(n, place[n], min(ends[n], place[n] + count), count))
        lines = list(islice(heapq.merge(*each), count))
        return lines, _moved(place, lines, 1)

    def before(self, place: Place, count: int) -> tuple[list[WindowLine], Place]:
        each = self._of_each(lambda n: self._read(n, max(0, place[n] - count), place[n], count)[::-1])
        lines = list(islice(heapq.merge(*each, reverse=True), count))
        return lines[::-1], _moved(place, lines, -1)

    def at_time(self, stamp: int, log: int = 0) -> Place:
        """Lines with that very stamp lie before it in the logs before `log`."""

        def lines_before(n: int) -> int:
            runs = LogReader(self._fetcher, Selection(since=stamp + (n < log), limit=1)).runs(self._logs[n])
            return next((run.number - 1 for run in runs if run.lines), self.end[n])

        return self._of_each(lines_before)

    def at_line(self, log: int, number: int) -> Place:
        before = min(number - 1, self.end[log])
        if len(self._logs) == 1:
            return [before]
        near = self._read(log, first := max(0, min(before, self.end[log] - 1)), min(first + 1, self.end[log]), 1)
        place = self.at_time(near[0].stamp if near else self._logs[log].started_at or 0, log)
        place[log] = before
        return place

    def at_index(self, index: int) -> Place:
        """With about so many lines before it. Exactly, unless lines of several logs have one stamp."""
        if index >= sum(self.end) or index == 0 or len(self._logs) == 1:
            return [min(index, lines) for lines in self.end]
        clocks = self._of_each(lambda n: _Clock(self._fetcher, self._logs[n]))

        def is_past(stamp: int) -> bool:
            least, most = map(sum, zip(*(clock.bounds(stamp) for clock in clocks), strict=True))
            return least > index or (most > index and sum(clock.lines_before(stamp) for clock in clocks) > index)

        stamp = bisect_left(range(2**62), True, key=is_past) - 1
        return [clock.lines_before(stamp) for clock in clocks]

    def _of_each(self, work: Callable[[int], T]) -> list[T]:
        with ThreadPoolExecutor(_AT_ONCE) as pool:
            return list(pool.map(work, range(len(self._logs))))

    def _read(self, n: int, start: int, end: int, count: int) -> list[WindowLine]:
        if start >= end:
            return []
        longest = max(256, min(_LONGEST_LINE, _MEMORY // (count * len(self._logs))))
        selection = Selection(from_line=start + 1, limit=end - start, clean=Cleaning.COLOURED)
        rows = rows_of(LogReader(self._fetcher, selection).runs(self._logs[n]), longest + 1)
        if len(rows) < end - start:  # an unfinished last line that shows nothing
            rows.append((end, rows[-1][1] if rows else self._logs[n].finished_at or 2**62, b""))
        return [WindowLine(stamp, n, number, text[:longest], len(text) > longest) for number, stamp, text in rows]


class _Clock:
    """How many lines of a log come before a time. The catalog gives bounds, and one block the number."""

    def __init__(self, fetcher: Fetcher, log: Log) -> None:
        self._fetcher, self._log = fetcher, log
        self._spans = [span for span in spans(fetcher.database, log.id) if span.position < log.size]
        self._newest = list(accumulate((span.max_stamp for span in self._spans), max))
        self._decoded: tuple[int, int, Sequence[int]] = -1, 0, ()

    def bounds(self, stamp: int) -> tuple[int, int]:
        if (at := bisect_left(self._newest, stamp)) == len(self._spans):
            return self._log.lines, self._log.lines
        span = self._spans[at]
        return span.lines_before, span.lines_before + (span.line_count if span.min_stamp < stamp else 0)

    def lines_before(self, stamp: int) -> int:
        least, most = self.bounds(stamp)
        if least == most:
            return min(least, self._log.lines)
        position = self._spans[bisect_left(self._newest, stamp)].position
        if self._decoded[0] != position:
            stored = next(self._fetcher.forward(self._log.id, position, position + 1))
            lines = block.decode(stored)
            self._decoded = (
                position,
                stored.span.lines_before,
                array("q", accumulate(lines.stamps[lines.continues :], max)),
            )
        return min(self._decoded[1] + bisect_left(self._decoded[2], stamp), self._log.lines)


def _moved(place: Place, lines: Sequence[WindowLine], step: int) -> Place:
    moved = place.copy()
    for line in lines:
        moved[line.log] += step
    return moved
