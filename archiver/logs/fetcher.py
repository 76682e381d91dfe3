"""Fetches a range of a log's blocks from the database or the storage, and verifies each one.

A block that cannot be read becomes a `Hole`, so that a reader can serve the rest and say what is missing. Blocks that
are fetched ahead wait in a `BufferPool`, which bounds the memory of all the readers of a process together.
"""

import contextlib
import logging
import threading
import time
from collections import OrderedDict, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import Any, Generic, NoReturn, TypeVar

from archiver.db import schema
from archiver.db.engine import Database
from archiver.db.ingest import logs
from archiver.db.queries.blocks import MOST_ROWS, covering, in_object, last_in_each_object
from archiver.errors import DamagedError, ObjectRefusedError, RejectedError, UnavailableError
from archiver.logs import block
from archiver.logs.cache import BlockCache
from archiver.logs.layout import read, require_contents
from archiver.model.log import Block, Log, PodLog, Span, StoredBlock
from archiver.objects import Storage
from archiver.runtime.threads import begin_if_spare, stop_if_abandoned

logger = logging.getLogger(__name__)

T = TypeVar("T")
CAPACITY = 96 << 20  # a lone reader can keep a whole block of each of 64 logs
# Seconds after which an inactive reader leaves its share of the pool to the others. It is long because, under load, a
# merge of many logs takes many seconds to return to each of them.
_BUSY_FOR = 30.0
LONGEST_STRETCH = 8 << 20
_TEXT_STRETCH = 3 << 20  # a shorter stretch, for a reader that holds several as decompressed text
_AHEAD = 2
_ROW = 700  # bytes of Python objects for each block, which outweigh the text of a slow log's small blocks


@dataclass(frozen=True)
class Hole:
    """Takes the place of a block that cannot be read. The database still knows its size, its lines and their times."""

    span: Span
    cause: str
    is_damage: bool = True  # if not, the storage refuses access, and the block may well be intact
    is_trimmed: bool = False  # it was dropped on purpose, so readers pass over it

    @property
    def last_line(self) -> int:
        return self.span.last_line

    def timestamp_of(self, line: int) -> int:
        """A guess, as if its lines had come at an even pace."""
        span = self.span
        steps = max(0, line - span.lines_before - 1)
        return span.min_stamp + (span.max_stamp - span.min_stamp) * steps // max(1, span.line_count - 1)


OnHole = Callable[[Hole], None]
BlockFilter = Callable[[int, Block], Block]  # takes a log's id and a block, and keeps the block's size and lines


def refuse(hole: Hole) -> NoReturn:
    """Raises at a hole, for a reader that must give all or nothing."""
    raise (DamagedError if hole.is_damage else ObjectRefusedError)(hole.cause)


def readable(part: Block | Hole) -> Block:
    return part if isinstance(part, Block) else refuse(part)


@dataclass(frozen=True)
class Loss:
    """Names a log of which some part could not be read, and says why."""

    pod: str
    uid: str
    container: str
    attempt: int
    line: int  # the first that was found to be lost
    cause: str

    @property
    def notice(self) -> str:
        return (
            f"The log of {self.pod}/{self.container} (attempt {self.attempt}) lacks lines from line {self.line}. "
            f"{self.cause}"
        )


class Losses:
    """Gathers the losses of one request, one for each log."""

    def __init__(self) -> None:
        self.by_log: dict[int, Loss] = {}

    def of(self, entry: PodLog) -> OnHole:
        return partial(self.add, entry)

    def add(self, entry: PodLog, hole: Hole) -> None:
        log = entry.log
        line = min(hole.span.lines_before + 1, hole.last_line)
        loss = Loss(entry.pod, log.pod_uid, log.container, log.attempt, line, hole.cause)
        if (known := self.by_log.setdefault(log.id, loss)) is loss:
            logger.error("%s", hole.cause)
        elif line < known.line:
            self.by_log[log.id] = loss

    def all(self) -> list[Loss]:
        return list(self.by_log.values())


class BufferPool:
    """Keeps readers' buffers between their steps. When it is full, it drops the least recently stored one.

    A reader can fetch again whatever it keeps here. So a stalled reader costs the others nothing, and itself only one
    more fetch.
    """

    def __init__(self, capacity: int = CAPACITY) -> None:
        self.capacity = capacity
        self.size = 0
        self._kept: OrderedDict[object, tuple[Any, int]] = OrderedDict()
        self._busy: OrderedDict[int, float] = OrderedDict()
        self._lock = threading.RLock()  # the garbage collector may close a reader while its thread holds this

    def share(self, reader: object, among: int) -> int:
        """How many bytes the reader of one log may keep. All busy readers, and at least `among`, get equal parts."""
        with self._lock:
            self._busy[id(reader)] = at = time.monotonic()
            self._busy.move_to_end(id(reader))
            while next(iter(self._busy.values())) < at - _BUSY_FOR:
                self._busy.popitem(last=False)
            return self.capacity // max(among, len(self._busy))

    def leave(self, reader: object) -> None:
        with self._lock:
            self._busy.pop(id(reader), None)

    def put(self, key: object, value: object, size: int) -> None:
        with self._lock:
            self._kept[key] = value, size
            self.size += size
            while self.size > self.capacity:
                self.take(next(iter(self._kept)))

    def take(self, key: object) -> Any:
        with self._lock:
            value, size = self._kept.pop(key, (None, 0))
            self.size -= size
            return value


class Buffer(Generic[T]):
    """One reader's slot in the pool. What was put there may have been dropped by the time it is wanted."""

    def __init__(self, pool: BufferPool) -> None:
        self._pool = pool

    def put(self, value: T, size: int) -> None:
        self._pool.put(self, value, size)

    def take(self) -> T | None:
        value: T | None = self._pool.take(self)
        return value


class Fetcher:
    """Gets blocks from the database and the storage. Readers that share a fetcher also share its pool of memory."""

    def __init__(
        self,
        database: Database,
        storage: Storage,
        buffers: BufferPool | None = None,
        block_filter: BlockFilter | None = None,
        cache: BlockCache | None = None,
    ) -> None:
        """Every block that it gives has passed through `block_filter`."""
        self.database = database
        self.storage = storage
        self.buffers = buffers or BufferPool()
        self.block_filter = block_filter
        self.cache = cache

    def with_filter(self, block_filter: BlockFilter) -> "Fetcher":
        return Fetcher(self.database, self.storage, self.buffers, block_filter, self.cache)

    def forward(
        self, log_id: int, start: int, end: int, at_once: int = LONGEST_STRETCH, first: StoredBlock | None = None
    ) -> Iterator[Block | Hole]:
        """Yields blocks from the one that holds byte `start`, which is `first` if the caller has located it.

        Sealing joins blocks, so one may overlap the one before it.
        """
        stream: BlockStream[None] = BlockStream(self, log_id, start, end, first=first)
        while found := stream.next(at_once):
            yield found[0]

    def backward(self, log_id: int, start: int, end: int) -> Iterator[Block | Hole]:
        """From the block that holds the byte before `end`, back to the one that holds `start`."""
        while end > start:
            blocks = list(self.forward(log_id, max(start, end - (64 << 10)), end))
            yield from reversed(blocks)
            end = blocks[0].span.position

    def block_at(self, log_id: int, position: int, located: StoredBlock | None = None) -> Block | Hole:
        """If the block that the caller has `located` holds the position, that saves a query."""
        if located and located.span.position <= position < located.span.end:
            found = next(self.forward(log_id, position, position + 1, first=located))
            if isinstance(found, Block):  # or else a trim may have split it since, and kept this part
                return found
        return next(self.forward(log_id, position, position + 1))

    def ends_within_a_line(self, log_id: int, size: int) -> bool:
        found = self.block_at(log_id, size - 1)
        return isinstance(found, Block) and block.decode_text(found)[size - 1 - found.span.position] != ord("\n")

    def locate(self, log_id: int, start: int, end: int, most: int) -> list[StoredBlock]:
        return covering(self.database, log_id, start, end, most)

    def salvage(self, rows: list[StoredBlock]) -> list[Block | Hole]:
        """Fetches blocks that are in one object, or are all unsealed, with a hole for each that cannot be read.

        A block that turns out to be lost, or readable again, is marked so in the database. An outage raises
        `StorageError`.
        """
        found = self._cached(rows)
        if rows[0].key and isinstance(found[0], Hole) and (moved := self._read_if_moved(rows)):
            return moved
        if (lost := _lost_among(found)) is not None and lost != {row.span.position for row in rows if row.lost}:
            self._mark(rows)
        return [self._filtered(rows[0].log_id, part) if isinstance(part, Block) else part for part in found]

    def _filtered(self, log_id: int, found: Block) -> Block:
        return self.block_filter(log_id, found) if self.block_filter else found

    def _read_if_moved(self, rows: list[StoredBlock]) -> list[Block | Hole] | None:
        """Reads the blocks from their new objects, if a redaction or a trim has replaced the one that they were in."""
        current = covering(self.database, rows[0].log_id, rows[0].span.position, rows[-1].span.end, 2 * len(rows))
        if not current or any(row.key == rows[0].key for row in current):
            return None
        by_span = {row.span: row for row in current}
        cause = "This part of the log has just been dropped, because the log is over its limit. Read it again."
        return [
            self.salvage([by_span[row.span]])[0] if row.span in by_span else Hole(row.span, cause, is_damage=False)
            for row in rows
        ]

    def probe(self, log_id: int) -> Iterator[Hole | None]:
        """Asks for the last byte of each of the log's objects, which finds those that are missing or cut short."""
        for row in last_in_each_object(self.database, log_id):
            stop_if_abandoned()
            try:
                is_there = bool(read(self.storage, row.key or "", row.offset + row.length - 1, 1))
            except ObjectRefusedError:
                is_there = False
            yield None if is_there else next((found for found in self.salvage([row]) if isinstance(found, Hole)), None)

    def read_ahead(self, log: Log) -> None:
        """Brings the log's first block into the cache. An outage is left for its reader to meet."""
        if self.cache and log.size:
            with contextlib.suppress(UnavailableError, DamagedError):
                self.block_at(log.id, 0)

    def _cached(self, rows: list[StoredBlock]) -> list[Block | Hole]:
        if self.cache is None or rows[0].key is None:
            return self._read(rows)
        if kept := self.cache.get(rows):
            return list(kept)
        self.cache.put(rows, found := self._read(rows))
        return found

    def _read(self, rows: list[StoredBlock]) -> list[Block | Hole]:
        if rows[0].is_trimmed:
            return [trimmed_hole(rows[0].span)]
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
        with contextlib.suppress(UnavailableError, RejectedError):  # the read still succeeds, and the next one marks it
            checked = in_object(self.database, rows[0].key) if rows[0].key else rows
            if checked and (lost := _lost_among(self._read(checked))) is not None:
                logs.mark(self.database, checked, lost)


class BlockStream(Generic[T]):
    """Yields a log's blocks in order, and fetches several at a time. `size` is the memory that it holds.

    A reader that will consume every block passes `prepare`. Threads then fetch the following blocks ahead and apply
    `prepare` to them, as far as memory allows.
    """

    def __init__(
        self,
        fetcher: Fetcher,
        log_id: int,
        start: int,
        end: int,
        prepare: Callable[[Block], T] | None = None,
        keeps_text: bool = False,
        first: StoredBlock | None = None,
    ) -> None:
        """`first` is the block that holds `start`, if the caller has located it."""
        self._first = first
        self._fetcher = fetcher
        self._log_id = log_id
        self._start = start
        self._end = end
        self._work = partial(_prepared, fetcher, prepare)
        self._takes_all = prepare is not None
        self._keeps_text = keeps_text
        self._stretch = LONGEST_STRETCH if prepare else 1  # one block is all that most requests need
        self._located: deque[list[StoredBlock]] = deque()
        self._begun: deque[Callable[[], list[tuple[Block | Hole, T | None]]]] = deque()
        self._ready: deque[tuple[Block | Hole, T | None]] = deque()
        self._rows: deque[StoredBlock] = deque()  # of all the blocks that have been located and not yet given
        self.last_sealed: StoredBlock | None = None  # the row of the last block given, unless that was unsealed
        self.size = 0

    def next(self, room: int) -> tuple[Block | Hole, T | None] | None:
        """Returns the next block with its `prepare` result, or None at the end. It keeps about `room` bytes at most."""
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
        self.size = self.size - self._size_of(row)
        self.last_sealed = row if row.key else None
        return self._ready.popleft()

    def _size_of(self, row: StoredBlock) -> int:
        return _ROW + row.length + (row.span.size if self._keeps_text and not row.is_trimmed else 0)

    def _next_rows(self, longest: int) -> list[StoredBlock] | None:
        if not self._located and self._start < self._end:
            end = min(self._end, self._start + max(1, min(longest, self._stretch)))
            most = min(MOST_ROWS, 1 + longest // _ROW)
            rows = [self._first] if self._first else self._fetcher.locate(self._log_id, self._start, end, most)
            self._first = None
            _check_contiguous(rows, self._start)
            self._located.extend(by_object(rows))
            self._rows.extend(rows)
            self.size += sum(map(self._size_of, rows))
            self._start = rows[-1].span.end
            self._stretch = min(LONGEST_STRETCH, max(block.BLOCK_SIZE, 2 * self._stretch))
        return self._located.popleft() if self._located else None


def by_object(rows: Iterable[StoredBlock]) -> Iterator[list[StoredBlock]]:
    """Groups neighbours that `Fetcher.salvage` can read together."""
    return (list(group) for _, group in groupby(rows, key=lambda row: (row.key, row.is_trimmed)))


def trimmed_hole(span: Span) -> Hole:
    cause = (
        f"{span.size:,} bytes in {span.line_count:,} lines were dropped after line {span.lines_before}, "
        "because the log was over its size limit."
    )
    return Hole(span, cause, is_damage=False, is_trimmed=True)


def _prepared(
    fetcher: Fetcher, prepare: Callable[[Block], T] | None, rows: list[StoredBlock]
) -> list[tuple[Block | Hole, T | None]]:
    return [(part, prepare(part) if prepare and isinstance(part, Block) else None) for part in fetcher.salvage(rows)]


def _lost_among(found: list[Block | Hole]) -> set[int] | None:
    """The positions of the blocks that are missing or damaged. None if the storage has refused to show them."""
    holes = [part for part in found if isinstance(part, Hole)]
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
            f"The log's blocks from byte {start} are missing from the database. It may have been removed."
        )
