"""Gets a stretch of a log's blocks, wherever each one lies, and checks that they leave no hole."""

import contextlib
from collections.abc import Callable, Iterator
from itertools import chain, groupby
from typing import TypeVar

from archiver.catalog import Database
from archiver.catalog.blocks import covering
from archiver.catalog.views import StoredBlock
from archiver.errors import DamagedError
from archiver.logs import block
from archiver.objects import Storage
from archiver.records import Block
from archiver.tasks import map_ahead

T = TypeVar("T")

_FIRST_STRETCH = 1  # the one block at the position, which is all that most requests need
LONGEST_STRETCH = 8 << 20
_AHEAD = 2


class Fetcher:
    def __init__(self, database: Database, storage: Storage) -> None:
        self.database, self.storage = database, storage

    def forward(self, log_id: int, start: int, end: int, longest: int = LONGEST_STRETCH) -> Iterator[Block]:
        """From the block that holds `start`. Sealing moves the borders, so a block may overlap the one before it."""
        for rows in self._places(log_id, start, end, _FIRST_STRETCH, longest):
            yield from self.load(rows)

    def prepared(
        self, log_id: int, start: int, end: int, longest: int, prepare: Callable[[Block], T]
    ) -> Iterator[tuple[Block, T]]:
        """As `forward`, for a reader that will take it all: threads fetch and prepare the stretches that follow."""

        def work(rows: list[StoredBlock]) -> list[tuple[Block, T]]:
            return [(each, prepare(each)) for each in self.load(rows)]

        ahead = min(_AHEAD, longest // block.BLOCK_SIZE) if end - start > longest else 0
        return chain.from_iterable(map_ahead(work, self._places(log_id, start, end, longest, longest), ahead))

    def backward(self, log_id: int, start: int, end: int) -> Iterator[Block]:
        """From the block that holds the byte before `end`, back to the one that holds `start`."""
        while end > start:
            blocks = list(self.forward(log_id, max(start, end - (64 << 10)), end))
            yield from reversed(blocks)
            end = blocks[0].span.position

    def load(self, rows: list[StoredBlock]) -> Iterator[Block]:
        """Of one object, or all young."""
        if (key := rows[0].key) is None:
            return (Block(row.span, row.data or b"") for row in rows)
        first = rows[0].offset
        data = self.storage.get(key, first, rows[-1].offset + rows[-1].length - first)
        with _naming(key):
            if data is None:
                raise DamagedError("it is missing")
            blocks = [Block(row.span, data[row.offset - first : row.offset - first + row.length]) for row in rows]
            for each in blocks:
                block.check(each)
        return iter(blocks)

    def locate(self, log_id: int, start: int, end: int) -> list[StoredBlock]:
        return covering(self.database, log_id, start, end)

    def _places(self, log_id: int, start: int, end: int, stretch: int, longest: int) -> Iterator[list[StoredBlock]]:
        while start < end:
            rows = self.locate(log_id, start, min(end, start + stretch))
            _check_run(rows, start)
            yield from (list(group) for _, group in groupby(rows, key=lambda row: row.key))
            start = rows[-1].span.position + rows[-1].span.size
            stretch = min(longest, max(block.BLOCK_SIZE, 2 * stretch))


def _check_run(rows: list[StoredBlock], start: int) -> None:
    expected = rows[0].span.position if rows and rows[0].span.position + rows[0].span.size > start else None
    for row in rows:
        expected = expected + row.span.size if row.span.position == expected else None
    if expected is None:
        raise DamagedError(
            f"The log's blocks from byte {start} are missing from the catalog. It may have been removed."
        )


@contextlib.contextmanager
def _naming(key: str) -> Iterator[None]:
    try:
        yield
    except DamagedError as error:
        raise DamagedError(f"The object {key} cannot be read: {error}. Restore it from a backup.") from None
