"""Merges a log's young blocks into large ones, and moves them from the database to an object."""

import asyncio
import logging
import time
from collections.abc import Iterable, Iterator
from itertools import chain, groupby

from archiver.catalog import Database, removal, sealing
from archiver.catalog.blocks import covering
from archiver.catalog.sealing import DueLog
from archiver.errors import DamagedError, StorageError, UnavailableError
from archiver.logs import block
from archiver.logs.layout import object_key, pair
from archiver.logs.lines import Lines, join
from archiver.logs.sweeping import sweep
from archiver.objects import Storage
from archiver.records import Block
from archiver.tasks import Backoff, Outage, in_thread

logger = logging.getLogger(__name__)

_INTERVAL = 0.25
_AT_ONCE = 4
_LARGEST_OBJECT = 4 * sealing.SEAL_SIZE
_SWEEP_INTERVAL = 600


class Sealer:
    def __init__(self, database: Database, storage: Storage) -> None:
        self._database, self._storage = database, storage

    async def run(self) -> None:
        outage, backoff = Outage(logger, "Sealing"), Backoff(0.5, 10)
        paired, next_sweep = False, 0.0
        while True:
            try:
                if not paired:
                    await in_thread(pair, self._database, self._storage)
                    paired = True
                due = await in_thread(sealing.lease_due, self._database, _AT_ONCE)
                results = await asyncio.gather(*(in_thread(self.seal, log) for log in due), return_exceptions=True)
                if failure := next((each for each in results if each is not None), None):
                    raise failure
                if time.monotonic() > next_sweep:
                    next_sweep = time.monotonic() + _SWEEP_INTERVAL
                    await in_thread(self._tidy)
            except UnavailableError as error:
                outage.failed(error)
                paired = False  # what comes back at the same address may be another storage
                await backoff.wait()
                continue
            outage.worked()
            backoff.reset()
            if not due:
                await asyncio.sleep(_INTERVAL)

    def seal(self, log: DueLog) -> None:
        try:
            blocks = list(self._merged(log))
        except DamagedError as error:
            logger.error("The log of %s/%s/%s cannot be sealed: %s", log.namespace, log.pod, log.container, error)
            return
        if not blocks:
            return
        key, data = object_key(log), b"".join(each.data for each in blocks)
        object_id = sealing.announce(self._database, key, len(data))
        try:
            self._storage.put(key, data)
        except StorageError:
            sealing.release(self._database, log)
            raise
        sealing.swap(self._database, log, object_id, blocks)

    def _tidy(self) -> None:
        """Deletes what an interrupted sealer or removal left behind."""
        pair(self._database, self._storage)
        removal.forget_old_tombstones(self._database)
        sweep(self._database, self._storage)

    def _merged(self, log: DueLog) -> Iterator[Block]:
        fit = range(block.BLOCK_SIZE // 4, 2 * block.BLOCK_SIZE)  # compressing these again would gain next to nothing
        for is_fit, run in groupby(self._young(log), key=lambda young: young.span.size in fit):
            yield from (_checked if is_fit else _repacked)(run)

    def _young(self, log: DueLog) -> Iterator[Block]:
        position, end = log.sealed_size, min(log.size, log.sealed_size + _LARGEST_OBJECT)
        while position < end:
            rows = covering(self._database, log.id, position, min(end, position + sealing.SEAL_SIZE))
            if not rows:
                return
            for row in rows:
                if row.data is None:  # another sealer came first, and the swap will say so
                    return
                if row.span.position != position:
                    raise DamagedError(f"no block starts at byte {position}")
                position += row.span.size
                yield Block(row.span, row.data)


def _checked(run: Iterator[Block]) -> Iterator[Block]:
    for young in run:
        block.check(young)
        yield young


def _repacked(run: Iterator[Block]) -> Iterator[Block]:
    first = next(run)
    position, lines_before = first.span.position, first.span.lines_before
    for piece in _regrouped(map(block.decode, chain([first], run))):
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
