"""Gets a stretch of a log's blocks, wherever each one lies, and checks each against the catalog."""

import contextlib
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from itertools import groupby
from typing import Generic, TypeVar

from archiver.catalog import Database
from archiver.catalog.ingest import lost_blocks
from archiver.catalog.maintenance import schema
from archiver.catalog.query.blocks import MOST_ROWS, covering, in_object, last_in_each_object
from archiver.errors import DamagedError, ObjectRefusedError, RejectedError, UnavailableError
from archiver.logs import block
from archiver.logs.layout import read, require_contents
from archiver.logs.reading.buffers import BufferPool
from archiver.logs.reading.losses import Hole
from archiver.model.log import Block, StoredBlock
from archiver.objects import Storage
from archiver.threads import begin_if_spare, stop_if_abandoned

T = TypeVar("T")

LONGEST_STRETCH = 8 << 20
_TEXT_STRETCH = 3 << 20  # a shorter stretch, for a reader that holds several as decompressed text
_AHEAD = 2
_ROW = 700  # bytes of Python's objects for each block, which outweigh the text of a slow log's young ones


class Fetcher:
    """Gets blocks from the database and the storage. Readers that share a fetcher also share its pool of memory."""

    def __init__(self, database: Database, storage: Storage, buffers: BufferPool | None = None) -> None:
        self.database, self.storage, self.buffers = database, storage, buffers or BufferPool()

    def forward(self, log_id: int, start: int, end: int, at_once: int = LONGEST_STRETCH) -> Iterator[Block | Hole]:
        """From the block that holds `start`. Sealing moves the borders, so a block may overlap the one before it."""
        stream: BlockStream[None] = BlockStream(self, log_id, start, end)
        while found := stream.next(at_once):
            yield found[0]

    def backward(self, log_id: int, start: int, end: int) -> Iterator[Block | Hole]:
        """From the block that holds the byte before `end`, back to the one that holds `start`."""
        while end > start:
            blocks = list(self.forward(log_id, max(start, end - (64 << 10)), end))
            yield from reversed(blocks)
            end = blocks[0].span.position

    def block_at(self, log_id: int, position: int) -> Block | Hole:
        return next(self.forward(log_id, position, position + 1))

    def again(self, log_id: int, position: int, known: StoredBlock | None) -> Block | Hole:
        """As `block_at`, but it first tries where a block was `known` to lie, which saves asking the catalog."""
        if known and 0 <= position - known.span.position < known.span.size:
            stop_if_abandoned()
            if isinstance(found := self._read([known])[0], Block):  # or else its object may have been replaced since
                return found
        return self.block_at(log_id, position)

    def locate(self, log_id: int, start: int, end: int, most: int) -> list[StoredBlock]:
        return covering(self.database, log_id, start, end, most)

    def salvage(self, rows: list[StoredBlock]) -> list[Block | Hole]:
        """Fetches blocks that lie in one object, or are all young, with a hole for each that cannot be read.

        A block that turns out to be lost, or to be back, is marked so in the catalog. An outage raises `StorageError`.
        """
        found = self._read(rows)
        if (lost := _lost_among(found)) is not None and lost != {row.span.position for row in rows if row.lost}:
            self._mark(rows)
        return found

    def probe(self, log_id: int) -> Iterator[Hole | None]:
        """Asks for the last byte of each of the log's objects, which finds those that are missing or cut short."""
        for row in last_in_each_object(self.database, log_id):
            stop_if_abandoned()
            try:
                is_there = bool(read(self.storage, row.key or "", row.offset + row.length - 1, 1))
            except ObjectRefusedError:
                is_there = False
            yield None if is_there else next((each for each in self.salvage([row]) if isinstance(each, Hole)), None)

    def _read(self, rows: list[StoredBlock]) -> list[Block | Hole]:
        if (key := rows[0].key) is None:
            return [_sound(row, row.data or b"") for row in rows]
        try:
            data = read(self.storage, key, *_range_of(rows))
        except ObjectRefusedError as error:
            return [Hole(row.span, str(error), is_damage=False) for row in rows]
        if data is None and not all(row.lost for row in rows) and schema.identity(self.database).paired:
            require_contents(self.storage)
        return _checked(rows, data)

    def _mark(self, rows: list[StoredBlock]) -> None:
        """Checks the whole object, so that the log's gaps show all that is lost with it."""
        with contextlib.suppress(UnavailableError, RejectedError):  # the reader is served, and the next one marks it
            checked = in_object(self.database, rows[0].key) if rows[0].key else rows
            if checked and (lost := _lost_among(self._read(checked))) is not None:
                lost_blocks.mark(self.database, checked, lost)


class BlockStream(Generic[T]):
    """Gives a log's blocks in order, and fetches them a stretch at a time. `size` is the memory that it holds.

    `prepare` is for a reader that will take it all: where there is room, threads fetch and prepare what follows.
    """

    def __init__(
        self,
        fetcher: Fetcher,
        log_id: int,
        start: int,
        end: int,
        prepare: Callable[[Block], T] | None = None,
        keeps_text: bool = False,
    ) -> None:
        self._fetcher, self._log_id, self._start, self._end = fetcher, log_id, start, end
        self._work = partial(_prepared, fetcher, prepare)
        self._takes_all, self._keeps_text = prepare is not None, keeps_text
        self._stretch = LONGEST_STRETCH if prepare else 1  # one block is all that most requests need
        self._located: deque[list[StoredBlock]] = deque()
        self._begun: deque[Callable[[], list[tuple[Block | Hole, T | None]]]] = deque()
        self._ready: deque[tuple[Block | Hole, T | None]] = deque()
        self._rows: deque[StoredBlock] = deque()  # of all the blocks that have been located and not yet given
        self.last_sealed: StoredBlock | None = None  # the row of the last block given, unless that was young
        self.size = 0

    def next(self, room: int) -> tuple[Block | Hole, T | None] | None:
        """The next block and what `prepare` made of it, or None at the end. It then holds about `room` at the most."""
        if not self._ready:
            stop_if_abandoned()
            longest = min(room, _TEXT_STRETCH if self._keeps_text else LONGEST_STRETCH)
            is_long = bool(self._begun) or self._end - self._start > longest
            ahead = _AHEAD if self._takes_all and is_long and room >= (_AHEAD + 1) * longest else 0
            while len(self._begun) <= ahead and (rows := self._next_rows(longest)):
                self._begun.append(begin_if_spare(self._work, rows) if ahead else partial(self._work, rows))
            if not self._begun:
                return None
            self._ready.extend(self._begun.popleft()())
        row = self._rows.popleft()
        self.size, self.last_sealed = self.size - self._size_of(row), row if row.key else None
        return self._ready.popleft()

    def _size_of(self, row: StoredBlock) -> int:
        return _ROW + row.length + row.span.size * self._keeps_text

    def _next_rows(self, longest: int) -> list[StoredBlock] | None:
        if not self._located and self._start < self._end:
            end = min(self._end, self._start + max(1, min(longest, self._stretch)))
            rows = self._fetcher.locate(self._log_id, self._start, end, min(MOST_ROWS, 1 + longest // _ROW))
            _check_contiguous(rows, self._start)
            self._located.extend(list(group) for _, group in groupby(rows, key=lambda row: row.key))
            self._rows.extend(rows)
            self.size += sum(map(self._size_of, rows))
            self._start = rows[-1].span.end
            self._stretch = min(LONGEST_STRETCH, max(block.BLOCK_SIZE, 2 * self._stretch))
        return self._located.popleft() if self._located else None


def _prepared(
    fetcher: Fetcher, prepare: Callable[[Block], T] | None, rows: list[StoredBlock]
) -> list[tuple[Block | Hole, T | None]]:
    return [(each, prepare(each) if prepare and isinstance(each, Block) else None) for each in fetcher.salvage(rows)]


def _lost_among(found: list[Block | Hole]) -> set[int] | None:
    """The positions of the blocks that are missing or damaged. None if the storage has refused to show them."""
    holes = [each for each in found if isinstance(each, Hole)]
    return {hole.span.position for hole in holes} if all(hole.is_damage for hole in holes) else None


def _range_of(rows: list[StoredBlock]) -> tuple[int, int]:
    return rows[0].offset, rows[-1].offset + rows[-1].length - rows[0].offset


def _checked(rows: list[StoredBlock], data: bytes | None) -> list[Block | Hole]:
    if data is None:
        return [_hole(row, "it is missing") for row in rows]
    first = rows[0].offset
    return [_sound(row, data[row.offset - first : row.offset - first + row.length]) for row in rows]


def _sound(row: StoredBlock, data: bytes) -> Block | Hole:
    try:
        block.check(stored := Block(row.span, data))
    except DamagedError as error:
        return _hole(row, str(error))
    return stored


def _hole(row: StoredBlock, fault: str) -> Hole:
    place = f"The object {row.key}" if row.key else f"The block at byte {row.span.position}, in the database,"
    return Hole(row.span, f"{place} cannot be read: {fault}. Restore it from a backup.")


def _check_contiguous(rows: list[StoredBlock], start: int) -> None:
    expected = rows[0].span.position if rows and rows[0].span.end > start else None
    for row in rows:
        expected = expected + row.span.size if row.span.position == expected else None
    if expected is None:
        raise DamagedError(
            f"The log's blocks from byte {start} are missing from the catalog. It may have been removed."
        )
