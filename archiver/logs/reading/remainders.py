"""Holds what a reader has not yet used of a block, in no more memory than it has room for."""

from collections import deque

import numpy as np
from numpy.typing import NDArray

from archiver.logs import block
from archiver.logs.lines import Lines, Passage
from archiver.model.log import Block

# What a step's lines cost on their way to the socket: copies of the text, and each line's objects, stamp and prefix.
PER_BYTE, PER_LINE = 3, 300
_STAMP = 8
_PIECE = 100  # bytes of Python's objects for each packed piece
_PIECES_IN_ROOM = 6  # smaller pieces compress worse, and a larger one takes more of the room while it is unpacked
_LEAST_PIECE = 2 << 10


def cost_of(lines: Lines) -> int:
    """The memory that a reader is taken to need for them."""
    return PER_BYTE * len(lines.text) + PER_LINE * len(lines.stamps)


class Remainder:
    """Gives a block's lines a few at a time.

    Where room is short, only the next lines stay plain, and those after them are compressed in small pieces. That
    keeps about three times as many, so the block is fetched again that much less often.
    """

    def __init__(self, stored: Block, start: int, end: int) -> None:
        span = stored.span
        text, stamps, continues = block.decode_parts(stored)
        self._text = text[: end - span.position]
        self._packed: deque[tuple[bytes, int]] = deque()  # the text that follows, and each piece's plain size
        self._stamps: NDArray[np.int64] = stamps
        self._line_length = len(text) / len(stamps)
        self._offset = start - span.position
        self._index = text.count(b"\n", 0, self._offset)
        self._number = span.lines_before + (not continues) + self._index
        self._continues = text[self._offset - 1] != ord("\n") if self._offset else continues
        self.size = len(self._text) + stamps.nbytes

    @property
    def is_left(self) -> bool:
        return self._offset < len(self._text) or bool(self._packed)

    def take(self, cost: int) -> Passage:
        if self._offset == len(self._text):
            self._text, self._offset = block.decompress(*self._packed.popleft()), 0
        end, count = self._fitting(self._offset, cost, PER_BYTE, PER_LINE)
        stamps = self._stamps[self._index : self._index + count].tolist()
        passage = Passage(self._number, Lines(self._text[self._offset : end], stamps, self._continues))
        self._offset, self._continues = end, self._text[end - 1] != ord("\n")
        self._index += count - self._continues
        self._number += count - self._continues
        return passage

    def shrink_to(self, room: int) -> None:
        """Drops the end of what does not fit, which may leave nothing."""
        # As readers come, each one's room shrinks a little at a time, and packing anew for each would take long.
        while self.size > room and self._packed:
            self.size -= _PIECE + len(self._packed.pop()[0])
        if self.size > room and self.is_left:
            self._pack(room)

    def _pack(self, room: int) -> None:
        piece = max(room // _PIECES_IN_ROOM, min(room, _LEAST_PIECE))
        first, lines = self._fitting(self._offset, piece, 1, _STAMP)
        start, self.size = first, min(room, piece + _STAMP * lines)  # each piece takes the place of the one before
        while start < len(self._text):
            end, count = self._fitting(start, piece, 1, _STAMP)
            packed = block.compress(self._text[start:end])
            if (size := self.size + _PIECE + len(packed) + _STAMP * count) > room:
                break
            self._packed.append((packed, end - start))
            start, lines, self.size = end, lines + count, size
        self._text, self._offset = self._text[self._offset : first], 0
        self._stamps, self._index = self._stamps[self._index : self._index + lines].copy(), 0

    def _fitting(self, start: int, cost: int, per_byte: int, per_line: int) -> tuple[int, int]:
        """Where the lines end that cost about so much, and how many they are. Only one that costs more is cut."""
        text, size = self._text, max(1, int(cost / (per_byte + per_line / self._line_length)))
        while True:
            end = len(text) if start + size >= len(text) else text.rfind(b"\n", start, start + size) + 1 or start + size
            count = text.count(b"\n", start, end - 1) + 1
            if count == 1 or per_byte * (end - start) + per_line * count <= cost + cost // 4:
                return end, count
            size //= 2
