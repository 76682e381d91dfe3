"""Reads the lines of one log that a request selects, a few at a time."""

import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, groupby

from archiver.db.queries.blocks import block_of_line, newest_timestamp_before, stretch_in_time
from archiver.logs import block
from archiver.logs.block import NO_LINES, Lines, Passage
from archiver.logs.fetcher import Fetcher, Hole, OnHole, refuse
from archiver.logs.matcher import LONGEST_LINE, Pattern, Search
from archiver.logs.terminal import Cleaner, Cleaning
from archiver.logs.walker import STEP, LineWalk, Share, TextWalk
from archiver.model.log import Block, Log, Span, StoredBlock

_NOTHING = Passage(0, NO_LINES)
Row = tuple[int, int, bytes]  # a line's number, its timestamp and its text


@dataclass(frozen=True)
class Selection:
    """Which lines of a log a request wants. docs/reference/log-routes.md gives the order in which the fields apply."""

    from_line: int = 1
    since: int | None = None
    until: int | None = None
    tail: int | None = None
    limit: int | None = None
    grep: Pattern | None = None
    clean: Cleaning | None = None
    marks_trim: bool = False  # a line of the archiver's own stands where text was dropped for the log's limit

    @property
    def timed(self) -> bool:
        return self.since is not None or self.until is not None

    def has_time(self, timestamp: int) -> bool:
        return (self.since is None or timestamp >= self.since) and (self.until is None or timestamp < self.until)

    def overlaps(self, span: Span) -> bool:
        is_early = self.since is not None and span.max_stamp < self.since
        return not (is_early or (self.until is not None and span.min_stamp >= self.until))


class LogReader:
    """Reads the selected lines of one log.

    When it is called again with the grown log, it continues where it stopped.
    """

    def __init__(
        self,
        fetcher: Fetcher,
        selection: Selection,
        share: int = STEP,
        among: int = 1,
        on_hole: OnHole = refuse,
        notes_skipped: bool = False,
    ) -> None:
        """It buffers about `share` bytes, and at most `STEP`. `among` is how many logs its request reads at once.

        A block that cannot be read raises `DamagedError`. With an `on_hole` that returns, it is left out instead. With
        `notes_skipped`, `newest_skipped` becomes the newest timestamp before the first line, which a merge needs.
        """
        self._fetcher = fetcher
        self._selection = selection
        self._on_hole = on_hole
        self._share = Share(min(STEP, share), among)
        self._line_end: Passage | None = None  # what would end the last line selected, if that is unfinished
        self.lost_lines = 0
        self._notes_skipped = notes_skipped
        self.newest_skipped = 0
        self._position: int | None = None
        self._from_line = selection.from_line
        self._left = selection.limit
        self._search = Search(selection.grep) if selection.grep else None
        self._cleaner = selection.clean and Cleaner(selection.clean)
        self._to_skip = 0
        self._in_line = False  # the last line given is unfinished

    @property
    def exhausted(self) -> bool:
        return self._left == 0 and not self._in_line

    def text_between(self, log: Log, start: int, end: int) -> Iterator[bytes]:
        self._position = start
        return self.text(replace(log, size=end))

    def text(self, log: Log, last: bool = True) -> Iterator[bytes]:
        """The selected bytes.

        If the whole log is selected, blocks are only decompressed, and no timestamp is decoded.
        """
        if self._selection != Selection(marks_trim=self._selection.marks_trim and not log.trimmed):
            yield from (passage.lines.text for passage in self.passages(log, last))
            return
        with contextlib.closing(TextWalk(self._fetcher, log.id, self._position or 0, log.size, self._share)) as walk:
            while walk.position < walk.end:
                found = walk.step()
                self._position = walk.position
                if isinstance(found, Hole) and not found.is_trimmed:
                    self._on_hole(found)
                yield b"" if isinstance(found, Hole) else found

    def passages(self, log: Log, last: bool = True) -> Iterator[Passage]:
        """The selected lines. A block without any gives an empty passage, so that the caller has a chance to give up.

        Unless this call is the `last`, searching and cleaning wait for the rest of an unfinished line.
        """
        if self.exhausted:
            return
        for passage in self._found(log, last):
            if self._to_skip:
                skipped = min(self._to_skip, passage.lines.begun)
                self._to_skip -= skipped
                index = skipped + passage.lines.continues
                passage = Passage(passage.number + index, passage.lines.after(passage.lines.offset(index)))
            if passage.lines.continues and not self._in_line:  # the rest of a line that was left out
                passage = Passage(passage.number + 1, passage.lines.after(passage.lines.offset(1)))
            yield self._limit(passage)
            if self.exhausted:
                return

    def _found(self, log: Log, last: bool) -> Iterator[Passage]:
        selection = self._selection
        end = log.size
        first = None
        if self._position is None:
            if selection.grep and selection.tail is not None:  # counted first, so that no line needs to be kept
                count = 0
                counter = LogReader(
                    self._fetcher, replace(selection, tail=None, limit=None), self._share.step, on_hole=self._on_hole
                )
                for passage in counter.passages(log, last):
                    count += passage.lines.begun
                    yield _NOTHING
                self._to_skip = max(0, count - selection.tail)
            self._position, end, first = self._find_stretch(log)
        sieve = _Sieve(selection, self._search, self._from_line) if self._search else None
        with contextlib.closing(LineWalk(self._fetcher, log.id, self._position, end, self._share, sieve)) as walk:
            walk.hint(first, 1 if self._notes_skipped else self._from_line)
            while walk.position < end:
                passage = _NOTHING
                for selected in self._selected(walk.step()):
                    for passage in self._searched(self._cleaner.feed(selected) if self._cleaner else (selected,)):
                        yield passage
                if passage is _NOTHING:
                    yield _NOTHING
        self._position = log.size
        if self._cleaner and last:
            yield from self._searched(self._cleaner.finish())
        if self._search and last:
            yield from self._search.finish()

    def _selected(self, found: Passage | Hole | None) -> Iterator[Passage]:
        if isinstance(found, Hole):
            # The line that runs into the hole ends there, and the one that runs out of it is left out.
            passed = max(0, found.last_line - max(found.span.lines_before, self._from_line - 1))
            if not found.is_trimmed:
                self._on_hole(found)
                self.lost_lines += passed
            self._from_line = max(self._from_line, found.last_line + 1)
            line_end = self._line_end
            self._line_end = None
            yield from [line_end] if line_end else ()
            if found.is_trimmed and self._selection.marks_trim and passed:
                yield Passage(found.last_line, Lines(f"[archiver] {found.cause}\n".encode(), [found.span.min_stamp]))
        elif found:
            if self._notes_skipped and (skipped := self._from_line - found.number) > 0:
                self.newest_skipped = max(self.newest_skipped, max(found.lines.timestamps[:skipped], default=0))
            for passage in self._select(found, self._from_line):
                lines = passage.lines
                self._line_end = None
                if lines.unfinished:
                    self._line_end = Passage(
                        passage.number + len(lines.timestamps) - 1, Lines(b"\n", lines.timestamps[-1:], True)
                    )
                yield passage

    def _searched(self, passages: Iterable[Passage]) -> Iterable[Passage]:
        return chain.from_iterable(map(self._search.feed, passages)) if self._search else passages

    def _find_stretch(self, log: Log) -> tuple[int, int, StoredBlock | None]:
        """The range of positions to read, and the block of the first wanted line if that had to be looked up."""
        database = self._fetcher.database
        selection = self._selection
        start = 0
        end = log.size
        if selection.timed:
            start, end = stretch_in_time(database, log.id, selection.since, selection.until) or (end, end)
            start = min(start, log.size)
            end = min(end, log.size)
        if selection.tail is not None and not selection.grep:
            self._from_line = max(self._from_line, self._first_of_tail(log, selection.tail, start, end))
        if self._from_line > log.lines:
            return end, end, None
        first = None
        if self._from_line > 1:
            first = block_of_line(database, log.id, self._from_line)
            start = max(start, first.span.position if first else 0)
            if self._notes_skipped and start:
                self.newest_skipped = newest_timestamp_before(database, log.id, start)
        return min(start, end), end, first

    def _first_of_tail(self, log: Log, count: int, start: int, end: int) -> int:
        if not self._selection.timed or count == 0:
            first = log.lines - count + 1
            return first - log.trimmed.line_count if log.trimmed and first <= log.trimmed.last_line else first
        for part in self._fetcher.backward(log.id, start, end):
            if isinstance(part, Hole):
                if not part.is_trimmed:
                    self._on_hole(part)
                continue
            passage = cut(part, 0, end)
            end = part.span.position
            for selected in reversed(list(self._select(passage, 1))):
                if (count := count - selected.lines.begun) <= 0:
                    return selected.number + selected.lines.continues - count
        return 1

    def _select(self, passage: Passage, from_line: int) -> Iterator[Passage]:
        if from_line > passage.number:
            passage = Passage(from_line, passage.lines.after(passage.lines.offset(from_line - passage.number)))
        lines = passage.lines
        has_time = self._selection.has_time
        if not lines:
            return
        if not self._selection.timed or (has_time(min(lines.timestamps)) and has_time(max(lines.timestamps))):
            yield passage
            return
        stretches = []
        start = 0
        for wanted, group in groupby(lines.timestamps, key=has_time):
            end = start + len(list(group))
            if wanted:
                stretches.append((start, end))
            start = end
        yield from passage.picked(stretches)

    def _limit(self, passage: Passage) -> Passage:
        lines = passage.lines
        if self._left is not None:
            lines = lines.before(lines.offset(self._left + lines.continues))
            self._left -= lines.begun
        if lines:
            self._in_line = lines.unfinished
        return Passage(passage.number, lines)


@dataclass(frozen=True)
class _Sieve:
    """Lets a search skip the blocks that have no match, without decoding their timestamps."""

    selection: Selection
    search: Search
    from_line: int

    @property
    def needs_context(self) -> bool:
        return self.search.pattern.before > 0

    def has_no_match(self, stored: Block) -> bool:
        """Whether the block has no match, and has only whole lines, enough of them for any context."""
        pattern = self.search.pattern
        cleaning = self.selection.clean
        text = block.decode_text(stored)
        if block.continues(stored) or not text.endswith(b"\n") or stored.span.line_count < pattern.before:
            return False
        return not pattern.may_match(cleaning.of(text) if cleaning else text)

    def may_pass(self, span: Span) -> bool:
        in_time = self.selection.has_time(span.min_stamp) and self.selection.has_time(span.max_stamp)
        return in_time and span.lines_before >= self.from_line - 1 and not self.search.owes_context


def without_unfinished_line(fetcher: Fetcher, log: Log) -> Log:
    """Returns the log as it was before its last line began, if that line has no newline yet."""
    return up_to_line(fetcher, log, log.lines - 1) if log.unfinished else log


def up_to_line(fetcher: Fetcher, log: Log, last: int) -> Log:
    """Returns the log as it was when it had so many whole lines."""
    if last >= log.lines:
        return log
    located = block_of_line(fetcher.database, log.id, last + 1)
    stored = fetcher.block_at(log.id, located.span.position if located else 0, located)
    while stored.span.last_line <= last:  # sealing has joined blocks meanwhile
        stored = fetcher.block_at(log.id, stored.span.end)
    if isinstance(stored, Hole):  # a reader leaves out all of a line whose start is lost
        return replace(log, size=min(log.size, stored.span.end), lines=min(log.lines, stored.last_line))
    passage = cut(stored, 0, log.size)
    size = stored.span.position + passage.lines.offset(last + 1 - passage.number)
    return replace(log, size=size, lines=last, unfinished=False)


def line_head(fetcher: Fetcher, log_id: int, number: int, end: int) -> bytearray | Hole:
    """The part of this line that lies before the position. Of an overlong line, it is only the start."""
    head = bytearray()
    located = block_of_line(fetcher.database, log_id, number)
    position = located.span.position if located else 0
    for part in fetcher.forward(log_id, position, end, first=located):
        span = part.span
        if isinstance(part, Hole):
            return part
        text = block.decode_text(part)[: end - span.position]
        if span.lines_before < number:  # the line begins here or later, and is the last before the position
            head = bytearray(text[text.rfind(b"\n") + 1 :])
        else:
            head += text[max(0, position - span.position) :]
        position = span.end
        if len(head) >= LONGEST_LINE:
            break
    return head


def cut(stored: Block, start: int, end: int) -> Passage:
    """The block's lines between two byte positions of its log."""

    span = stored.span
    lines = block.decode(stored)
    number = span.lines_before + (not lines.continues)
    skipped = max(0, start - span.position)
    return Passage(number + lines.text.count(b"\n", 0, skipped), lines.before(end - span.position).after(skipped))


def last_lines(fetcher: Fetcher, log: Log, size: int, count: int, on_hole: OnHole) -> list[Row]:
    """The last `count` lines or so, cleaned, within the last `size` bytes and after the last hole.

    The first may lack its start.
    """
    cleaner = Cleaner(Cleaning.PLAIN)
    position = max(0, log.size - size)
    passages: list[Passage] = []
    for stored in fetcher.forward(log.id, position, log.size):
        if isinstance(stored, Hole):
            if not stored.is_trimmed:
                on_hole(stored)
            cleaner = Cleaner(Cleaning.PLAIN)
            passages = []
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
            zip(
                range(passage.number, passage.number + len(lines.timestamps)),
                lines.timestamps,
                lines.each(),
                strict=True,
            )
        )
        if lines.continues and rows:
            number, timestamp, text = rows.pop()
            found[0] = number, timestamp, text + found[0][2][:longest]
        rows += ((number, timestamp, text[:longest]) for number, timestamp, text in found)
    return rows
