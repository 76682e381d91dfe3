"""Merges logs by time. Each keeps its own order, so a line counts as no earlier than the one before it."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from operator import attrgetter

from archiver.catalog.views import Log, PodLog
from archiver.logs.fetching import Fetcher
from archiver.logs.lines import NO_LINES, Lines, join
from archiver.logs.reader import LogReader, Selection, without_unfinished_line
from archiver.logs.rendering import Form
from archiver.records import Completeness

_MEMORY = 32 << 20  # of text in hand, shared among the logs
_LEAST_SHARE = 32 << 10


class MergedReader:
    """Goes on where it stopped each time that it is given newer entries, like `LogReader`.

    An empty result stands for a block that gave nothing, so that the caller can give up.
    """

    def __init__(self, fetcher: Fetcher, selection: Selection, form: Form) -> None:
        self._fetcher, self._selection, self._form = fetcher, selection, form
        self._readers: dict[int, LogReader] = {}
        self._read: dict[int, tuple[int, bool]] = {}  # each log's finished lines, and whether it had ended
        self._left, self._to_skip, self._begun = selection.limit, 0, False

    @property
    def exhausted(self) -> bool:
        return self._left == 0

    def text(self, logs: Sequence[PodLog], last: bool = True) -> Iterator[bytes]:
        if self.exhausted:
            return
        tail, self._begun = None if self._begun else self._selection.tail, True
        share = max(_LEAST_SHARE, _MEMORY // max(1, len(logs)))
        # A search would count its matches once more for a tail of its own.
        own = replace(self._selection, tail=None if self._selection.grep else tail, limit=None)
        news = [each for entry in logs if (each := self._news(entry, last))]
        if tail is not None:
            count = 0
            for entry, _ in news:
                for some in self._count(entry.log, own):
                    count += some
                    yield b""
            self._to_skip = max(0, count - tail)
        feeds = []
        for place, (entry, ended) in enumerate(news):
            reader = self._readers.setdefault(entry.log.id, LogReader(self._fetcher, own, share))
            feeds.append(_Feed(place, self._rendered(entry, reader, ended), small=entry.log.size <= share))
        yield from self._merge(feeds)

    def _news(self, entry: PodLog, last: bool) -> tuple[PodLog, bool] | None:
        """A followed log's unfinished line waits for its end, or another log's line would have to break it."""
        log = entry.log
        ended = last or log.completeness != Completeness.CAPTURING
        state = log.lines - (log.unfinished and not ended), ended
        if self._read.get(log.id) == state:
            return None
        self._read[log.id] = state
        return entry if ended else replace(entry, log=without_unfinished_line(self._fetcher, log)), ended

    def _count(self, log: Log, selection: Selection) -> Iterator[int]:
        if selection == Selection(tail=selection.tail):
            return iter([min(log.lines, selection.tail or 0)])
        return (run.lines.begun for run in LogReader(self._fetcher, selection).runs(log))

    def _rendered(self, entry: PodLog, reader: LogReader, ended: bool) -> Iterator[Lines]:
        renderer, unfinished = self._form.renderer(entry, merged=True), NO_LINES
        for run in reader.runs(entry.log, ended):
            lines = run.lines
            if lines:
                unfinished = Lines(b"\n", lines.stamps[-1:], continues=True) if lines.unfinished else NO_LINES
            yield Lines(renderer.render(run), lines.stamps, lines.continues)
        if unfinished:
            yield replace(unfinished, text=renderer.finish() or b"\n")

    def _merge(self, feeds: list["_Feed"]) -> Iterator[bytes]:
        for feed in feeds:
            yield from feed.fill()
        while feeds := [feed for feed in feeds if feed.rows]:
            # Nothing that is still to be read can come before this feed's last line in hand.
            first = min((feed for feed in feeds if not feed.drained), key=attrgetter("reach"), default=None)
            reach = first.reach if first else None
            times: list[int] = []
            rows: list[bytes] = []
            for feed in feeds:
                feed.take(reach, times, rows)
            order = sorted(range(len(rows)), key=times.__getitem__)
            wanted = order[self._to_skip :][: self._left]
            self._to_skip = max(0, self._to_skip - len(order))
            self._left = self._left and self._left - len(wanted)
            goes_on = bool(first and first.in_line and wanted and wanted[-1] == order[-1])
            yield b"\n".join(map(rows.__getitem__, wanted)) + b"\n" * (bool(wanted) and not goes_on)
            if first:
                yield from (piece * goes_on for piece in first.rest_of_line())
            if self.exhausted:
                return
            if first:
                yield from first.fill()


class _Feed:
    """The lines of one log that are in hand. The last may be unfinished, and is then sent as it comes."""

    def __init__(self, place: int, source: Iterator[Lines], small: bool) -> None:
        self._place, self._source, self._small = place, source, small
        self._ahead = NO_LINES
        self._times: list[int] = []
        self._newest = 0
        self.rows: list[bytes] = []
        self.drained = self.in_line = False

    @property
    def reach(self) -> tuple[int, int]:
        return self._newest, self._place

    def fill(self) -> Iterator[bytes]:
        parts, self._ahead = [self._ahead], NO_LINES
        while self._small or not parts[-1]:
            if (part := next(self._source, None)) is None:
                self.drained = True
                break
            parts.append(part)
            yield b""
        if lines := join(parts):
            self.rows, self.in_line = lines.each(), lines.unfinished
            self._times = lines.stamps[:]
            if self._times[0] < self._newest or self._times != sorted(self._times):
                self._times = list(accumulate(self._times, max, initial=self._newest))[1:]
            self._newest = self._times[-1]

    def take(self, reach: tuple[int, int] | None, times: list[int], rows: list[bytes]) -> None:
        count = len(self.rows)
        if reach:
            count = (bisect_right if self._place <= reach[1] else bisect_left)(self._times, reach[0])
        times += self._times[:count]
        rows += self.rows[:count]
        del self._times[:count], self.rows[:count]

    def rest_of_line(self) -> Iterator[bytes]:
        while self.in_line:
            lines = next(self._source)
            end = lines.text.find(b"\n") + 1
            self.in_line, self._ahead = not end, lines.after(end) if end else NO_LINES
            yield lines.text[: end or None]
