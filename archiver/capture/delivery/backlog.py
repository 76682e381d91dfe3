"""Batches in the order in which they must reach the database: in memory while it keeps up, else on disk."""

import asyncio
import logging
import time
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from archiver import metrics
from archiver.capture.delivery.refusals import Refusals
from archiver.capture.delivery.spool import Spool
from archiver.errors import StorageError, UnavailableError
from archiver.model.batch import Batch
from archiver.model.log import Append, LogKey
from archiver.tasks import Backoff, Outage, Signal
from archiver.threads import in_thread
from archiver.times import SECOND, now
from archiver.timings import Timings

logger = logging.getLogger(__name__)

_MEMORY = 32 << 20
_TRANSACTION_SIZE = 8 << 20
_RECORD_SIZE = 4096  # about what a pod, an Event or a log's state takes in memory
_PATIENCE = 2  # seconds for which a batch may wait in memory alone


@dataclass(eq=False)
class _Entry:
    content: Batch | Path
    size: int
    keys: list[LogKey]
    queued_at: float = field(default_factory=time.monotonic)
    written: bool = False


class Backlog:
    """The queue between the outbox and the database. It begins with what an earlier process left in the spool."""

    def __init__(self, spool: Spool, write: Callable[[Batch], list[Append]], timings: Timings) -> None:
        self._spool, self._refusals = spool, Refusals(spool, write, timings)
        self._entries = deque(
            _Entry(path, size, [], time.monotonic() - _PATIENCE) for path, size in spool.files.items()
        )
        self._inherited = len(self._entries)  # from an earlier process; their logs are not counted in `_keys`
        self._in_memory: deque[_Entry] = deque()
        self._keys: Counter[LogKey] = Counter()
        self._database = Outage(logger, "Writing to the database")
        self._disk = Outage(logger, "Spooling to disk")
        self._spilling = asyncio.Lock()
        self._stored_at = time.monotonic()
        self.changed = Signal()

    def __len__(self) -> int:
        return len(self._entries)

    @property
    def full(self) -> bool:
        return sum(entry.size for entry in self._in_memory) > _MEMORY

    @property
    def failing(self) -> bool:
        return self._database.ongoing

    @property
    def behind(self) -> bool:
        return bool(self._entries) and (self.failing or self.age() > _PATIENCE)

    @property
    def stuck_for(self) -> float:
        """For how long batches have waited with none being stored."""
        return min(self.age(), time.monotonic() - self._stored_at)

    def age(self) -> float:
        return time.monotonic() - self._entries[0].queued_at if self._entries else 0

    def holds(self, key: LogKey) -> bool:
        return bool(self._inherited) or key in self._keys or self._refusals.holds(key)

    def has_no_room_for(self, key: LogKey) -> bool:
        return self._refusals.has_no_room_for(key)

    def put(self, batch: Batch) -> None:
        size = _RECORD_SIZE * len(batch) + sum(len(append.block.data) for append in batch.appends if append.block)
        entry = _Entry(batch, size, [append.key for append in batch.appends])
        self._entries.append(entry)
        self._in_memory.append(entry)
        self._keys.update(entry.keys)
        self.changed.fire()

    async def flush(self) -> None:
        """Waits until the batches that it has now are written."""
        if self._entries:
            last = self._entries[-1]
            await self.changed.until(lambda: last.written)

    async def spill(self) -> bool:
        """Moves the batches in memory to the spool, and returns whether all are there.

        It goes oldest first and stops at a failure, so that a crash leaves no hole between two batches.
        """
        async with self._spilling:
            while self._in_memory:
                entry = self._in_memory[0]
                assert isinstance(entry.content, Batch)
                try:
                    path, size = await in_thread(self._spool.write, entry.content)
                except OSError as error:
                    remedy = "The busiest logs wait on their nodes until there is room."
                    self._disk.failed(StorageError(f"Cannot write to {self._spool.folder}: {error.strerror}. {remedy}"))
                    return False
                self._disk.worked()
                self._spool.added(path, size)
                if entry.written:
                    self._spool.remove(path)
                else:
                    self._in_memory.popleft().content = path
                    self.changed.fire()
            return True

    async def drain(self, on_refused: Callable[[Append], None]) -> None:
        backoff = Backoff(0.1, 2)
        while True:
            if not await self.changed.until(lambda: self._entries or self._refusals.due, 1):
                continue
            entries = self._oldest()
            try:
                refused = await in_thread(self._store, [entry.content for entry in entries])
            except UnavailableError as error:
                self._database.failed(error)
                self.changed.fire()
                await backoff.wait()
                continue
            self._database.worked()
            self._stored_at = time.monotonic()
            backoff.reset()
            for _ in entries:
                self._drop_oldest()
            for append in refused:
                on_refused(append)
            self.changed.fire()

    def _oldest(self) -> list[_Entry]:
        entries, size = [], 0
        for entry in self._entries:
            entries.append(entry)
            if (size := size + entry.size) >= _TRANSACTION_SIZE:
                break
        return entries

    def _drop_oldest(self) -> None:
        entry = self._entries.popleft()
        entry.written = True
        self._inherited = max(0, self._inherited - 1)
        for key in entry.keys:
            self._keys[key] -= 1
            if not self._keys[key]:
                del self._keys[key]
        if isinstance(entry.content, Path):
            self._spool.remove(entry.content)
        else:
            self._in_memory.popleft()

    def _store(self, contents: list[Batch | Path]) -> list[Append]:
        batch = Batch()
        for content in contents:
            batch.extend(self._spool.read(content) if isinstance(content, Path) else content)
        refused, committed_at = self._refusals.store(batch), now()
        for append in batch.appends:
            if append.block:
                metrics.CAPTURE_LAG.observe(max(0, committed_at - append.block.span.max_stamp) / SECOND)
        return refused
