"""Reads a bounded part of a log as single lines, for the diagnosis and the viewer, which look at each line."""

from collections.abc import Iterable

from archiver.logs.lines import Passage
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
    passages: list[Passage] = []
    for stored in fetcher.forward(log.id, position, log.size):
        if isinstance(stored, Hole):
            on_hole(stored)
            cleaner, passages = Cleaner(Cleaning.PLAIN), []
        else:
            passage = cut(stored, position, log.size)
            if (skipped := log.lines - count - passage.number) > 0:  # a MiB of short lines would take 100 MB as rows
                passage = Passage(passage.number + skipped, passage.lines.after(passage.lines.offset(skipped)))
            passages += cleaner.feed(passage) if passage.lines else ()
        position = stored.span.end
    return rows_of([*passages, *cleaner.finish()], size)


def rows_of(passages: Iterable[Passage], longest: int) -> list[Row]:
    """Each line is cut after `longest` bytes."""
    rows: list[Row] = []
    for passage in passages:
        lines = passage.lines
        found = list(
            zip(range(passage.number, passage.number + len(lines.stamps)), lines.stamps, lines.each(), strict=True)
        )
        if lines.continues and rows:
            number, stamp, text = rows.pop()
            found[0] = number, stamp, text + found[0][2][:longest]
        rows += ((number, stamp, text[:longest]) for number, stamp, text in found)
    return rows
