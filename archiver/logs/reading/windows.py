"""A few hundred lines from any place of one log, or of several merged by time.

A place is how many lines of each log lie before it. So windows that meet lack no line and share none, even where
stamps go back or a log grows.
"""

import heapq
from array import array
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, islice, takewhile
from typing import NamedTuple, TypeVar

from archiver.catalog.query.blocks import spans
from archiver.logs import block
from archiver.logs.reading.excerpts import rows_of
from archiver.logs.reading.fetching import Fetcher
from archiver.logs.reading.losses import Hole, Losses
from archiver.logs.reading.reader import LogReader, Selection
from archiver.logs.reading.terminal_text import Cleaning
from archiver.model.log import Log, PodLog
from archiver.threads import map_ahead

T = TypeVar("T")
Place = list[int]

_LONGEST_LINE = 8 << 10
_MEMORY = 32 << 20  # of text, for the lines of all logs that might belong to one window
_AT_ONCE = 6


class WindowLine(NamedTuple):
    """A line to show. One that cannot be read keeps its place, with no text and a guessed stamp."""

    stamp: int
    log: int  # an index of the logs
    number: int
    text: bytes
    is_cut: bool
    is_lost: bool


class Windows:
    """Reads windows of these logs, and notes in `losses` what it could not read."""

    def __init__(self, fetcher: Fetcher, entries: Sequence[PodLog]) -> None:
        self._fetcher, self._entries, self._logs = fetcher, entries, [each.log for each in entries]
        self.end, self.losses = [log.lines for log in self._logs], Losses()

    def after(self, place: Place, count: int, limit: Place | None = None) -> tuple[list[WindowLine], Place]:
        ends = limit or self.end
        each = self._of_each(lambda n: self._read(n, place[n], min(ends[n], place[n] + count), count))
        lines = _first(each, count, backwards=False)
        return lines, _moved(place, lines, 1)

    def before(self, place: Place, count: int) -> tuple[list[WindowLine], Place]:
        each = self._of_each(lambda n: self._read(n, max(0, place[n] - count), place[n], count)[::-1])
        lines = _first(each, count, backwards=True)
        return lines[::-1], _moved(place, lines, -1)

    def at_time(self, stamp: int, log: int = 0) -> Place:
        """Lines with that very stamp lie before it in the logs before `log`."""

        def lines_before(n: int) -> int:
            since = stamp + (n < log)
            holes: list[Hole] = []
            for passage in LogReader(self._fetcher, Selection(since=since, limit=1), on_hole=holes.append).passages(
                self._logs[n]
            ):
                if holes:
                    return min(_lines_before(holes[0], since), self.end[n])
                if passage.lines:
                    return passage.number - 1
            return self.end[n]

        return list(self._of_each(lines_before))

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
        clocks = list(self._of_each(lambda n: _Clock(self._fetcher, self._logs[n])))

        def is_past(stamp: int) -> bool:
            least, most = map(sum, zip(*(clock.bounds(stamp) for clock in clocks), strict=True))
            return least > index or (most > index and sum(clock.lines_before(stamp) for clock in clocks) > index)

        stamp = bisect_left(range(2**62), True, key=is_past) - 1
        return [clock.lines_before(stamp) for clock in clocks]

    def _of_each(self, work: Callable[[int], T]) -> Iterator[T]:
        return map_ahead(work, range(len(self._logs)), min(_AT_ONCE, len(self._logs) - 1))

    def _read(self, n: int, start: int, end: int, count: int) -> list[WindowLine]:
        if start >= end:
            return []
        longest = max(256, min(_LONGEST_LINE, _MEMORY // (count * len(self._logs))))
        selection = Selection(from_line=start + 1, limit=end - start, clean=Cleaning.COLOURED)
        holes: list[Hole] = []
        passages = LogReader(self._fetcher, selection, on_hole=holes.append).passages(self._logs[n])
        # The limit counts only lines that can be read, so after a hole the reader would go on past the end.
        passages = takewhile(
            lambda passage: passage.number <= end if passage.lines else not holes or holes[-1].last_line < end, passages
        )
        rows = rows_of(passages, longest + 1)
        lines = {
            number: WindowLine(stamp, n, number, text[:longest], len(text) > longest, False)
            for number, stamp, text in rows
            if number <= end
        }
        for hole in holes:
            self.losses.add(self._entries[n], hole)
            for number in range(max(start, hole.span.lines_before) + 1, min(end, hole.last_line) + 1):
                lines[number] = WindowLine(hole.stamp_of(number), n, number, b"", False, True)
        if end not in lines:  # an unfinished last line that shows nothing
            stamp = lines[max(lines)].stamp if lines else self._logs[n].finished_at or 2**62
            lines[end] = WindowLine(stamp, n, end, b"", False, False)
        return [lines[number] for number in sorted(lines)]


class _Clock:
    """How many lines of a log come before a time. The catalog gives bounds, and one block the number."""

    def __init__(self, fetcher: Fetcher, log: Log) -> None:
        self._fetcher, self._log = fetcher, log
        self._spans = [span for span in spans(fetcher.database, log.id) if span.position < log.size]
        self._newest = list(accumulate((span.max_stamp for span in self._spans), max))
        self._decoded: tuple[int, int, Sequence[int]] = -1, 0, ()
        self._hole: Hole | None = None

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
        if self._hole and self._hole.span.position == position:
            return min(_lines_before(self._hole, stamp), self._log.lines)
        if self._decoded[0] != position:
            stored = self._fetcher.block_at(self._log.id, position)
            if isinstance(stored, Hole):
                self._hole = stored
                return min(_lines_before(stored, stamp), self._log.lines)
            lines = block.decode(stored)
            self._decoded = (
                position,
                stored.span.lines_before,
                array("q", accumulate(lines.stamps[lines.continues :], max)),
            )
        return min(self._decoded[1] + bisect_left(self._decoded[2], stamp), self._log.lines)


def _first(each: Iterable[list[WindowLine]], count: int, backwards: bool) -> list[WindowLine]:
    """Merges one log in at a time, so that the lines of a thousand are never held at once."""
    lines: list[WindowLine] = []
    for more in each:
        lines = list(islice(heapq.merge(lines, more, reverse=backwards), count)) if more else lines
    return lines


def _lines_before(hole: Hole, stamp: int) -> int:
    first = hole.span.lines_before
    return first + bisect_left(range(first + 1, hole.last_line + 1), stamp, key=hole.stamp_of)


def _moved(place: Place, lines: Sequence[WindowLine], step: int) -> Place:
    moved = place.copy()
    for line in lines:
        moved[line.log] += step
    return moved
