"""Steps through a range of one log, a few lines at a time.

Between steps a walk keeps everything in the shared `BufferPool`, which may drop it. So thousands of slow readers cannot
use more memory than the pool has.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from archiver.logs import block
from archiver.logs.block import Lines, Passage
from archiver.logs.fetcher import BlockStream, Buffer, Fetcher, Hole
from archiver.model.log import Block, Span, StoredBlock

# The memory that lines take on their way to the socket: copies of the text, and Python objects for each line.
PER_BYTE = 3
PER_LINE = 300
_TIMESTAMP = 8
_PIECE = 100  # bytes of Python's objects for each packed piece
_PIECES_IN_ROOM = 6  # smaller pieces compress worse, and a larger one takes more of the room while it is unpacked
_LEAST_PIECE = 2 << 10
STEP = 4 << 20  # most of a block of ordinary lines
_SHORT = 64 << 10  # a range this short, such as a follow's new lines, does not count towards the pool's shares
_LEAST_ROOM = 2 << 10


def cost_of(lines: Lines) -> int:
    """Estimates the memory that a reader needs for these lines."""
    return PER_BYTE * len(lines.text) + PER_LINE * len(lines.timestamps)


class Remainder:
    """The unread rest of a block, which gives out its lines a few at a time.

    If memory is short, only the next lines stay plain, and the later ones are compressed again in small pieces. That
    keeps about three times as many, so the block has to be fetched again that much less often.
    """

    def __init__(self, stored: Block, start: int, end: int, from_line: int) -> None:
        """It leaves out the lines before `from_line`, unless none would be left. `start` says where it then begins."""
        span = stored.span
        text, timestamps, continues = block.decode_parts(stored)
        self._text = text[: end - span.position]
        self._packed: list[tuple[bytes, int]] = []  # the text that follows, and each piece's plain size
        self._timestamps: NDArray[np.int64] = timestamps
        self._line_length = len(text) / len(timestamps)
        self._offset = start - span.position
        self._index = text.count(b"\n", 0, self._offset)
        first_number = span.lines_before + (not continues)
        index = from_line - first_number
        if index > self._index and (offset := block.offset_of_line(text, len(timestamps), index)) < len(self._text):
            self._offset = offset
            self._index = index
        self.start = span.position + self._offset
        self._number = first_number + self._index
        self._continues = text[self._offset - 1] != ord("\n") if self._offset else continues
        self.size = len(self._text) + timestamps.nbytes

    @property
    def is_left(self) -> bool:
        return self._offset < len(self._text) or bool(self._packed)

    def take(self, cost: int) -> Passage:
        if self._offset == len(self._text):
            self._text = block.decompress(*self._packed.pop(0))
            self._offset = 0
        end, count = self._fitting(self._offset, cost, PER_BYTE, PER_LINE)
        timestamps = self._timestamps[self._index : self._index + count].tolist()
        passage = Passage(self._number, Lines(self._text[self._offset : end], timestamps, self._continues))
        self._offset, self._continues = end, self._text[end - 1] != ord("\n")
        self._index += count - self._continues
        self._number += count - self._continues
        return passage

    def shrink_to(self, room: int) -> None:
        """Drops the end of what does not fit, which may leave nothing."""
        # Each new reader shrinks the others' room a little. Dropping pieces is much quicker than packing again each
        # time.
        while self.size > room and self._packed:
            self.size -= _PIECE + len(self._packed.pop()[0])
        if self.size > room and self.is_left:
            self._pack(room)

    def _pack(self, room: int) -> None:
        piece = max(room // _PIECES_IN_ROOM, min(room, _LEAST_PIECE))
        first, lines = self._fitting(self._offset, piece, 1, _TIMESTAMP)
        # each piece takes the place of the one before
        start = first
        self.size = min(room, piece + _TIMESTAMP * lines)
        while start < len(self._text):
            end, count = self._fitting(start, piece, 1, _TIMESTAMP)
            packed = block.compress(self._text[start:end])
            if (size := self.size + _PIECE + len(packed) + _TIMESTAMP * count) > room:
                break
            self._packed.append((packed, end - start))
            start = end
            lines = lines + count
            self.size = size
        self._text = self._text[self._offset : first]
        self._offset = 0
        self._timestamps = self._timestamps[self._index : self._index + lines].copy()
        self._index = 0

    def _fitting(self, start: int, cost: int, per_byte: int, per_line: int) -> tuple[int, int]:
        """Returns the end and the count of the lines that fit into `cost`.

        A line is cut only if it does not fit alone.
        """
        text = self._text
        size = max(1, int(cost / (per_byte + per_line / self._line_length)))
        while True:
            end = len(text) if start + size >= len(text) else text.rfind(b"\n", start, start + size) + 1 or start + size
            count = text.count(b"\n", start, end - 1) + 1
            if count == 1 or per_byte * (end - start) + per_line * count <= cost + cost // 4:
                return end, count
            size //= 2


@dataclass(frozen=True)
class Share:
    """Says how much of the memory the reader of one log may use."""

    step: int  # what the lines of one step may cost
    among: int  # how many logs its request reads side by side


class Sieve(Protocol):
    """Tells a walk which blocks a search can pass over."""

    @property
    def needs_context(self) -> bool:
        """Whether the block before a match must be read, too."""

    def has_no_match(self, stored: Block) -> bool:
        """Whether the block has no match. It is called ahead of the walk, in any thread."""

    def may_pass(self, span: Span) -> bool:
        """Whether the walk may skip this block, which has no match. It is called when the walk reaches it."""


class _Walk:
    def __init__(self, fetcher: Fetcher, log_id: int, start: int, end: int, share: Share) -> None:
        self._fetcher = fetcher
        self._log_id = log_id
        self._share = share
        self.position = start
        self.end = end
        self._streamed = start  # the stream has given the blocks up to here
        self._ahead = 0  # the memory that it holds for those that follow
        self._first: StoredBlock | None = None
        self._last_sealed: StoredBlock | None = None
        self._stream: Buffer[BlockStream[object]] = Buffer(fetcher.buffers)

    def close(self) -> None:
        self._stream.take()
        self._fetcher.buffers.leave(self)

    def _room(self) -> int:
        pool = self._fetcher.buffers
        among = self._share.among
        if self.end - self.position <= _SHORT:
            return max(_LEAST_ROOM, min(4 * _SHORT, pool.capacity // among))
        return max(_LEAST_ROOM, pool.share(self, among))

    def _next_block(
        self, room: int, prepare: Callable[[Block], object] | None, keeps_text: bool = False
    ) -> tuple[Block | Hole, object]:
        start = max(self._streamed, self.position)
        first, self._first = self._first, None
        stream = self._stream.take() or BlockStream(
            self._fetcher, self._log_id, start, self.end, prepare, keeps_text, first
        )
        found = stream.next(room // 4)
        assert found is not None
        self._streamed = self._end_of(found[0])
        if self._streamed < self.end:  # in a merge of thousands of short logs, spent streams would add up
            self._stream.put(stream, stream.size)
        self._ahead = stream.size
        self._last_sealed = stream.last_sealed
        return found

    def _block_again(self) -> Block | Hole:
        return self._fetcher.block_at(self._log_id, self.position, self._last_sealed)

    def _end_of(self, part: Block | Hole) -> int:
        return min(self.end, part.span.end)

    def _past(self, hole: Hole) -> Hole:
        self.position = self._end_of(hole)
        return hole


class TextWalk(_Walk):
    """Walks through a log's bytes alone, which only need to be decompressed."""

    def __init__(self, fetcher: Fetcher, log_id: int, start: int, end: int, share: Share) -> None:
        super().__init__(fetcher, log_id, start, end, share)
        self._text: Buffer[tuple[int, bytes]] = Buffer(fetcher.buffers)

    def close(self) -> None:
        super().close()
        self._text.take()

    def step(self) -> bytes | Hole:
        room = self._room()
        found = self._text.take()
        if found is None:
            if self.position < self._streamed:  # the pool has dropped the rest of this block
                fetched = self._block_again()
                whole = None
            else:
                fetched, whole = self._next_block(room, block.decode_text, keeps_text=True)
            if self._end_of(fetched) <= self.position:  # sealing has joined blocks meanwhile
                return b""
            if isinstance(fetched, Hole):
                return self._past(fetched)
            found = fetched.span.position, whole if isinstance(whole, bytes) else block.decode_text(fetched)
        start, text = found
        end = min(self.end, start + len(text))
        stop = min(end, self.position + max(1, self._share.step // PER_BYTE))
        piece = text[self.position - start : stop - start]
        self.position = stop
        if stop < end:
            if len(text) > room:
                start, text = stop, text[stop - start : stop - start + room]
            self._text.put((start, text), len(text))
        return piece


class LineWalk(_Walk):
    """Walks through a log's lines, with their timestamps and numbers."""

    def __init__(self, fetcher: Fetcher, log_id: int, start: int, end: int, share: Share, sieve: Sieve | None) -> None:
        super().__init__(fetcher, log_id, start, end, share)
        self._sieve = sieve
        self._due = start  # up to here no block is passed over
        self._remainder: Buffer[Remainder] = Buffer(fetcher.buffers)
        self._from_line = 1

    def hint(self, first: StoredBlock | None, from_line: int) -> None:
        """Saves work before the first step: the block that the caller has located, and the first line that it wants."""
        self._first = first if first and first.span.position == self.position else None
        self._from_line = from_line

    def close(self) -> None:
        super().close()
        self._remainder.take()

    def step(self) -> Passage | Hole | None:
        """The next lines, or a hole, or None if this step has only passed over a block."""
        room = self._room()
        remainder = self._remainder.take()
        if remainder is None:
            fetched = self._block(room)
            if fetched is None or self._end_of(fetched) <= self.position:  # sealing may have joined blocks
                return None
            if isinstance(fetched, Hole):
                return self._past(fetched)
            remainder = Remainder(fetched, self.position, self.end, self._from_line)
            self.position = remainder.start
        passage = remainder.take(self._share.step)
        self.position += len(passage.lines.text)
        remainder.shrink_to(room - min(self._ahead, room // 4))
        if remainder.is_left:
            self._remainder.put(remainder, remainder.size)
        return passage

    def _block(self, room: int) -> Block | Hole | None:
        if self.position < self._due or self._streamed >= self.end:
            # The rest of a block for which there was no room, or one that was passed over and has a match's context.
            return self._block_again()
        sieve = self._sieve
        start = max(self._streamed, self.position)
        fetched, has_no_match = self._next_block(room, sieve.has_no_match if sieve else None)
        span = fetched.span
        if sieve and has_no_match and start == span.position <= self.end - span.size and sieve.may_pass(span):
            self.position = start if sieve.needs_context else self._streamed
            return None
        self._due = self._streamed
        return fetched if self.position == start else None
