"""Bounded parts of a log as single lines, for the readers that look at each."""

from collections.abc import Iterable, Iterator

from archiver.catalog.views import Log
from archiver.logs.cleaning import Cleaner, Cleaning
from archiver.logs.fetching import Fetcher
from archiver.logs.lines import Run
from archiver.logs.reader import cut

Row = tuple[int, int, bytes]  # a line's number, its stamp and its text


def last_lines(fetcher: Fetcher, log: Log, size: int) -> list[Row]:
    """Those in its last `size` bytes, cleaned. The first may lack its start."""

    def runs() -> Iterator[Run]:
        cleaner, position = Cleaner(Cleaning.PLAIN), max(0, log.size - size)
        for stored in fetcher.forward(log.id, position, log.size):
            run = cut(stored, position, log.size)
            position += len(run.lines.text)
            yield from cleaner.feed(run)
        yield from cleaner.finish()

    return rows_of(runs(), size)


def rows_of(runs: Iterable[Run], longest: int) -> list[Row]:
    """Each line is cut after `longest` bytes."""
    rows: list[Row] = []
    for run in runs:
        lines = run.lines
        found = list(zip(range(run.number, run.number + len(lines.stamps)), lines.stamps, lines.each(), strict=True))
        if lines.continues and rows:
            number, stamp, text = rows.pop()
            found[0] = number, stamp, text + found[0][2][:longest]
        rows += ((number, stamp, text[:longest]) for number, stamp, text in found)
    return rows
