"""Bounded parts of a log as single lines, for the readers that look at each."""

from collections.abc import Iterable

from archiver.logs.lines import Run
from archiver.logs.reading.fetching import Fetcher
from archiver.logs.reading.losses import Hole, OnHole
from archiver.logs.reading.reader import cut
from archiver.logs.reading.terminal_text import Cleaner, Cleaning
from archiver.model.log import Log

Row = tuple[int, int, bytes]  # a line's number, its stamp and its text


def last_lines(fetcher: Fetcher, log: Log, size: int, count: int, on_hole: OnHole) -> list[Row]:
    """The last `count` lines or so, cleaned, within the last `size` bytes and after the last hole.

    The first may lack its start.
    """
    cleaner, position = Cleaner(Cleaning.PLAIN), max(0, log.size - size)
    runs: list[Run] = []
    for stored in fetcher.forward(log.id, position, log.size):
        if isinstance(stored, Hole):
            on_hole(stored)
            cleaner, runs = Cleaner(Cleaning.PLAIN), []
        else:
            run = cut(stored, position, log.size)
            if (skipped := log.lines - count - run.number) > 0:  # a MiB of short lines would take 100 MB as rows
                run = Run(run.number + skipped, run.lines.after(run.lines.offset(skipped)))
            runs += cleaner.feed(run) if run.lines else ()
        position = stored.span.position + stored.span.size
    return rows_of([*runs, *cleaner.finish()], size)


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
