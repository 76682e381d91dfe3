"""Joins small blocks into large ones with the same text and stamps, which compress far better."""

from collections.abc import Iterable, Iterator
from itertools import chain

from archiver.logs import block
from archiver.logs.lines import Lines, join
from archiver.model.log import Block


def fit_sizes() -> range:
    """Compressing a block with so much text again would gain next to nothing."""
    return range(block.BLOCK_SIZE // 4, 2 * block.BLOCK_SIZE)


def repacked(group: Iterator[Block]) -> Iterator[Block]:
    """Takes blocks that follow each other. Raises `DamagedError` if one cannot be read."""
    first = next(group)
    position, lines_before = first.span.position, first.span.lines_before
    for piece in _regrouped(map(block.decode, chain([first], group))):
        yield block.encode(piece, position, lines_before)
        position, lines_before = position + len(piece.text), lines_before + piece.begun


def _regrouped(parts: Iterable[Lines]) -> Iterator[Lines]:
    gathered, size = [], 0
    for part in parts:
        gathered.append(part)
        if (size := size + len(part.text)) >= block.BLOCK_SIZE:
            *full, rest = join(gathered).pieces(block.BLOCK_SIZE)
            yield from full
            gathered, size = [rest], len(rest.text)
    yield join(gathered)
