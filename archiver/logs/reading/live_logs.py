"""Tells follows when there is news. A few queries ask for all of them, so a silent log costs almost nothing."""

import asyncio
from collections.abc import Collection
from dataclasses import dataclass, replace

from archiver.catalog import Database
from archiver.catalog.query import blocks, pods
from archiver.catalog.query.run_logs import run_fingerprints
from archiver.errors import ArchiverError, NotFoundError
from archiver.model.log import Completeness, Log, PodLog, StoredBlock
from archiver.threads import in_thread

_INTERVAL = 0.2
_LONGEST_WAIT = 1  # a follow must also notice that its reader has gone
_LONGEST_BLOCK = 64 << 10  # a follow fetches a longer one itself


@dataclass(eq=False)
class Interest:
    """Holds what one follow knows and waits for. `LiveLogs.wait` brings it up to date."""

    logs: list[PodLog]
    run_id: int | None  # set while it also waits for logs to begin, or for the run to end
    run_changed: bool = False  # the follow must list its logs again
    fingerprint: int | None = None  # of the run, when it was last looked at
    block: StoredBlock | None = None  # the new block of a pod's log, which saves the follow a query

    @property
    def growing(self) -> list[Log]:
        return [each.log for each in self.logs if each.log.completeness == Completeness.CAPTURING]


@dataclass(frozen=True)
class _News:
    """What one look at the catalog has found, by the id of the run or the log."""

    fingerprints: dict[int, int]
    logs: dict[int, Log]
    blocks: dict[int, StoredBlock]

    def tell(self, interest: Interest) -> bool:
        """Updates the interest, and returns whether anything was new to it."""
        if interest.run_id is not None:
            fingerprint = self.fingerprints.get(interest.run_id)
            if fingerprint is None or fingerprint != interest.fingerprint:
                interest.fingerprint, interest.run_changed = fingerprint, True
                return True
        newer = {}
        for old in interest.growing:
            if (log := self.logs.get(old.id)) is None:
                raise NotFoundError("The log has just been removed from the archive.")
            if log.size > old.size or (log.size == old.size and log.completeness != old.completeness):
                newer[log.id] = log
                if interest.run_id is None:
                    interest.block = self.blocks.get(log.id)
        if newer:
            interest.logs = [replace(each, log=newer.get(each.log.id, each.log)) for each in interest.logs]
        return bool(newer)


class LiveLogs:
    """Polls the catalog for all the follows of a process, of a pod's log or of a merged one, while any waits."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: dict[Interest, asyncio.Future[None]] = {}
        self._poller: asyncio.Task[None] | None = None

    async def wait(self, interest: Interest) -> None:
        """Returns when the interest has been given news, or after a second without any."""
        told = self._waiting[interest] = asyncio.get_running_loop().create_future()
        if self._poller is None or self._poller.done():
            self._poller = asyncio.create_task(self._poll())
        try:
            await asyncio.wait([told], timeout=_LONGEST_WAIT)
        finally:
            del self._waiting[interest]
        if told.done():
            told.result()

    async def _poll(self) -> None:
        while self._waiting:
            await asyncio.sleep(_INTERVAL)
            # A follow that begins to wait during the look may know more than the look will, so it gets the next one.
            asked = list(self._waiting)
            news: _News | ArchiverError
            try:
                news = await in_thread(self._look, asked)
            except ArchiverError as error:
                news = error
            for interest in asked:
                if (told := self._waiting.get(interest)) and not told.done():
                    _answer(told, interest, news)

    def _look(self, asked: Collection[Interest]) -> _News:
        known = {log.id for interest in asked for log in interest.growing}
        entries = pods.logs_by_id(self._database, known) if known else {}
        run_ids = {interest.run_id for interest in asked if interest.run_id is not None}
        # A merged follow gets no blocks, because those of many logs would not fit into its share of the memory.
        alone = {log.id: log for interest in asked if interest.run_id is None for log in interest.growing}
        ends = [(log.id, log.size) for log in alone.values() if entries.get(log.id, log).size > log.size]
        return _News(
            run_fingerprints(self._database, run_ids) if run_ids else {},
            entries,
            blocks.young_at(self._database, ends, _LONGEST_BLOCK) if ends else {},
        )


def _answer(told: asyncio.Future[None], interest: Interest, news: _News | ArchiverError) -> None:
    if isinstance(news, ArchiverError):
        told.set_exception(news)
        return
    try:
        if news.tell(interest):
            told.set_result(None)
    except NotFoundError as error:
        told.set_exception(error)
