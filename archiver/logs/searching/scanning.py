"""Searches one stretch of one log. A line is searched with the block in which it ends, so stretches stand alone."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from archiver.catalog.query.blocks import position_of_line
from archiver.catalog.query.candidates import SearchedLog
from archiver.errors import DamagedError
from archiver.logs import block
from archiver.logs.reading.fetching import Fetcher
from archiver.logs.reading.losses import Hole
from archiver.logs.reading.search import LONGEST_LINE, Pattern
from archiver.model.log import Block, StoredBlock

LONGEST_TEXT = 4 << 10  # of a hit; a progress bar's line may have megabytes
_BEFORE_THE_MATCH = 200


@dataclass(frozen=True)
class Stretch:
    """The bytes of a log between two positions. `blocks` lie in one object; without them they are looked up."""

    log: SearchedLog
    start: int
    end: int
    blocks: Sequence[StoredBlock] = ()


@dataclass(frozen=True)
class Match:
    """A matching line, and the position just after it."""

    line: int
    stamp: int
    text: str
    is_cut: bool
    end: int


@dataclass(frozen=True)
class Damage:
    """Says why the text before a position could not be searched."""

    cause: str
    end: int


@dataclass
class Findings:
    """What a stretch holds, in order, up to the position `reached`."""

    reached: int
    items: list[Match | Damage] = field(default_factory=list)


def scan(fetcher: Fetcher, pattern: Pattern, stretch: Stretch, most: int, is_over: Callable[[], bool]) -> Findings:
    """Searches at least one block. It stops early at `most` matches, or once `is_over` says so."""
    findings, scanner = Findings(stretch.start), _Scanner(fetcher, pattern, stretch.log)
    log_id = stretch.log.id
    try:
        stored = stretch.blocks and fetcher.salvage(list(stretch.blocks))
        for each in stored or fetcher.forward(log_id, stretch.start, stretch.end):
            start, end = findings.reached, min(stretch.end, each.span.end)
            if end <= start:  # sealing has moved the borders
                continue
            for item in scanner.search(each, start, end):
                findings.items.append(item)
                if isinstance(item, Match) and (most := most - 1) == 0:
                    findings.reached = item.end
                    return findings
            findings.reached = end
            if is_over():
                break
    except DamagedError as error:
        findings.items.append(Damage(str(error), stretch.end))
        findings.reached = stretch.end
    return findings


class _Scanner:
    """Searches consecutive blocks, and carries an unfinished line from one to the next."""

    def __init__(self, fetcher: Fetcher, pattern: Pattern, log: SearchedLog) -> None:
        self._fetcher, self._pattern, self._log = fetcher, pattern, log
        self._head: bytearray | None = None  # the unfinished line so far; None if its start has not been read

    def search(self, stored: Block | Hole, start: int, end: int) -> Iterator[Match | Damage]:
        """Searches the lines that end between two positions within the block."""
        if isinstance(stored, Hole):
            self._head = None
            yield Damage(stored.cause, end)
            return
        span, whole = stored.span, block.decode_text(stored)
        offset, continues = start - span.position, block.continues(stored)
        text, skipped = whole[offset : end - span.position], whole.count(b"\n", 0, offset)
        number = span.lines_before + (not continues) + skipped
        if not (whole[offset - 1] != ord("\n") if offset else continues):
            self._head = bytearray()
        finished = len(text) if end == self._log.size else text.rfind(b"\n") + 1
        if not finished:
            if self._head is not None and len(self._head) < LONGEST_LINE:
                self._head += text
            return
        head = self._head if self._head is not None else self._read_head(number, start)
        self._head = bytearray(text[finished:])
        if isinstance(head, Hole):
            yield Damage(head.cause, start)
        if isinstance(head, Hole) or len(head) >= LONGEST_LINE:  # the rest of that line is not searched
            first = text.find(b"\n") % (finished + 1)
            body = (b"" if isinstance(head, Hole) else bytes(head[:LONGEST_LINE])) + b"\n" + text[first + 1 : finished]
        else:
            body = bytes(head) + text[:finished]
        lines: list[bytes] = []
        for index in self._pattern.matches(body):
            if index == 0 and isinstance(head, Hole):
                continue
            if not lines:  # most blocks have no match, and are spared this
                lines, stamps = body.split(b"\n"), block.decode_parts(stored)[1]
                position, passed = start + (text.find(b"\n") + 1 or finished), 0
            position += sum(map(len, lines[passed + 1 : index + 1])) + index - passed
            passed = index
            shown, is_cut = self._excerpt(lines[index])
            yield Match(number + index, int(stamps[skipped + index]), shown, is_cut, min(position, end))

    def _read_head(self, number: int, end: int) -> bytearray | Hole:
        """The part of this line that lies before the position."""
        head = bytearray()
        position = position_of_line(self._fetcher.database, self._log.id, number)
        for each in self._fetcher.forward(self._log.id, position, end):
            span = each.span
            if isinstance(each, Hole):
                return each
            text = block.decode_text(each)[: end - span.position]
            if span.lines_before < number:  # the line begins here or later, and is the last before the position
                head = bytearray(text[text.rfind(b"\n") + 1 :])
            else:
                head += text[max(0, position - span.position) :]
            position = span.end
            if len(head) >= LONGEST_LINE:
                break
        return head

    def _excerpt(self, line: bytes) -> tuple[str, bool]:
        """A long line is cut to the part in which its first match begins."""
        is_cut = len(line) > LONGEST_TEXT
        start = max(0, min(self._pattern.place_in(line) - _BEFORE_THE_MATCH, len(line) - LONGEST_TEXT)) if is_cut else 0
        return line[start : start + LONGEST_TEXT].decode(errors="replace"), is_cut
