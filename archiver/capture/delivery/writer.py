"""Holds one log on its way to the database: its newest lines, its cursor and its gaps."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace

from archiver.logs import block
from archiver.logs.anchor import Seeker, Trail
from archiver.logs.block import Lines, join
from archiver.model.log import (
    LINE_OVERHEAD,
    Anchor,
    Append,
    Gap,
    GapReason,
    LogKey,
    LogState,
    Mark,
    Source,
    size_on_node,
)

_MOST_GAPS = 1000
# After these, the next text is not the rest of an unfinished line.
_BREAKS = (GapReason.ROTATED, GapReason.LINES_SKIPPED, GapReason.RESUME_FAILED, GapReason.DAMAGED_FILE)


@dataclass(frozen=True)
class Step:
    """An append whose block has not been compressed yet."""

    append: Append
    parts: list[Lines]

    def encode(self) -> Append:
        if not self.parts:
            return self.append
        lines = join(self.parts)
        state = self.append.state
        return replace(self.append, block=block.encode(lines, state.size - len(lines.text), state.lines - lines.begun))


class LogWriter:
    """Holds a log's state and its newest lines, until the outbox takes them for the next batch."""

    def __init__(
        self, key: LogKey, epoch: int, source: Source, state: LogState, on_change: Callable[["LogWriter", int], None]
    ) -> None:
        self.key = key
        self.epoch = epoch
        self.source = source
        self._on_change = on_change
        self.size = state.size
        self.lines = state.lines
        self.gaps = state.gaps
        self.closed = state.closed
        cursor = state.cursor
        self.file_head = cursor.file_head
        self.file_size = cursor.file_size
        self.empty_until = cursor.empty_until
        self.polled_empty_at: int | None = None  # this is not stored
        self.unwatched = cursor.unwatched
        self._cursor = cursor
        self._open_line = cursor.open_line
        self._open_at = cursor.open_at
        self._crc = cursor.crc
        self._marks = cursor.marks
        self._trail: Trail | None = None if cursor.anchor else Trail()
        self._parts: list[Lines] = []
        self.pending_size = 0

    @property
    def anchor(self) -> Anchor | None:
        return self._trail.anchor() if self._trail else self._cursor.anchor

    @property
    def last_timestamp(self) -> int | None:
        anchor = self.anchor
        return anchor.stamp if anchor else None

    @property
    def marks(self) -> tuple[Mark, ...]:
        """The marks of the log's start, of each of its gaps, and of its present end."""
        return Mark(), *self._marks, Mark(self.size, self.lines, self._crc, self.file_head, self.anchor)

    def add(self, lines: Lines, zone_width: int = 0) -> None:
        """Takes the next lines of the file that is being read."""
        if not lines:
            return
        assert self._trail is not None, "a resumed log must find its place first"
        self._trail.add(lines)
        if self.file_head is None:
            self.file_head = lines.timestamps[0]
        self.file_size += size_on_node(len(lines.text), lines.begun, zone_width)
        if self._open_line is not None and not lines.continues and self._follows_a_break:
            self._store(Lines(b"\n", [self._open_line], continues=True))
        # a rotation may have split this line, and the new file gives its rest a new timestamp
        if self._open_line is not None:
            lines = Lines(lines.text, [self._open_line, *lines.timestamps[1:]], continues=True)
        elif lines.continues:
            lines = replace(lines, continues=False)
        self._store(lines)

    def begin_file(self) -> None:
        """Moves the cursor to a new file. Add its first lines at once: until then, the cursor points nowhere."""
        self.file_head = None
        self.file_size = 0
        self._trail = Trail()

    def continue_after(self, seeker: Seeker, file_head: int | None = None) -> None:
        """Continues from where the seeker stands. With `file_head`, the seeker has read that file from its start."""
        if seeker.trail.anchor():
            self._trail = seeker.trail
        elif self._trail is None:
            self._trail = Trail()
        if file_head not in (None, self.file_head):
            self.file_head = file_head
            self.file_size = size_on_node(seeker.skipped_size, seeker.skipped_lines)

    def note_empty(self, at: int) -> None:
        self.empty_until = at
        self.touch()

    def add_retractable_gap(self, gap: Gap) -> bool:
        """Adds a gap, and returns whether `retract` can remove it again.

        It cannot if another gap is at the same place.
        """
        if self.gaps and self.gaps[-1].after_line == gap.after_line:
            return False
        self.add_gap(gap)
        return len(self.gaps) < _MOST_GAPS

    def add_gap(self, gap: Gap | None) -> None:
        """Records the gap that a rule of completeness has returned. None means that nothing is missing."""
        if gap is None:
            return
        if len(self.gaps) >= _MOST_GAPS:  # the last one then stands for all that follow
            last = self.gaps[-1]
            self.gaps = (*self.gaps[:-1], replace(last, end=gap.end, known_loss=last.known_loss or gap.known_loss))
        else:
            # A line can have several gaps. The mark of the first covers them all.
            if 0 < gap.after_line == self.lines and all(gap.after_line != self.lines for gap in self.gaps):
                self._marks = self.marks[1:]
            others = (known for known in self.gaps if (known.after_line, known.reason) != (gap.after_line, gap.reason))
            self.gaps = tuple(sorted((*others, gap), key=lambda gap: gap.after_line))
        self.touch()

    def retract(self, gap: Gap) -> None:
        self.revise_gaps(tuple(other for other in self.gaps if other is not gap))

    def revise_gaps(self, gaps: tuple[Gap, ...]) -> None:
        """Replaces the gaps with those that a rule of completeness has left."""
        places = {gap.after_line for gap in gaps}
        self.gaps, self._marks = gaps, tuple(mark for mark in self._marks if mark.lines in places)
        self.touch()

    def close(self) -> None:
        self.closed = True
        self.touch()

    def disown(self) -> None:
        """Drops whatever still comes, because another worker has taken the log."""
        self._on_change = lambda writer, size: None

    def touch(self) -> None:
        """Has the log's state written with the next batch, even if there are no new lines."""
        self._on_change(self, 0)

    def take(self) -> Step:
        self._cursor = replace(
            self._cursor,
            file_head=self.file_head,
            file_size=self.file_size,
            anchor=self.anchor or self._cursor.anchor,
            empty_until=self.empty_until,
            unwatched=self.unwatched,
            open_line=self._open_line,
            open_at=self._open_at if self._open_line else 0,
            crc=self._crc,
            marks=self._marks,
        )
        state = LogState(self.size, self.lines, self._cursor, self.gaps, self.closed)
        parts = self._parts
        self._parts = []
        self.pending_size = 0
        return Step(Append(self.key, self.epoch, self.source, state), parts)

    @property
    def _follows_a_break(self) -> bool:
        return any(gap.after_line == self.lines and gap.reason in _BREAKS for gap in self.gaps)

    def _store(self, lines: Lines) -> None:
        self._parts.append(lines)
        if self.gaps or self.unwatched:  # only such text is ever compared with the node's files
            self._crc = zlib.crc32(lines.text, self._crc)
        if lines.unfinished and lines.begun:
            self._open_at = self.size + lines.text.rfind(b"\n") + 1
        self.size += len(lines.text)
        self.lines += lines.begun
        self._open_line = lines.timestamps[-1] if lines.unfinished else None
        self.pending_size += weight(lines)
        self._on_change(self, weight(lines))


def weight(lines: Lines) -> int:
    """About how many bytes the lines take, in memory as in a node file."""
    return len(lines.text) + LINE_OVERHEAD * len(lines.timestamps)
