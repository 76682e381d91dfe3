"""Tells followers when their logs have grown. Two queries ask for all of them, and a silent log costs nothing more."""

import asyncio
from collections.abc import Collection

from archiver.catalog import Database
from archiver.catalog.query import blocks, pods
from archiver.errors import ArchiverError, NotFoundError
from archiver.logs.reading.fetching import Fetcher
from archiver.model.log import Log, StoredBlock
from archiver.threads import in_thread

_INTERVAL = 0.2
_LONGEST_WAIT = 1  # a follower must also notice that its reader has gone
_LONGEST_BLOCK = 64 << 10  # a follower fetches a longer one itself

News = tuple[Log, StoredBlock | None]


class Followed(Fetcher):
    """One log's newest known entry, and a fetcher that has the block which came with it."""

    def __init__(self, fetcher: Fetcher, log: Log) -> None:
        super().__init__(fetcher.database, fetcher.storage, fetcher.buffers)
        self.log = log
        self.block: StoredBlock | None = None

    def locate(self, log_id: int, start: int, end: int, most: int) -> list[StoredBlock]:
        if self.block and self.block.span.position == start:
            return [self.block]
        return super().locate(log_id, start, end, most)


class LiveLogs:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: dict[asyncio.Future[News], Log] = {}
        self._poller: asyncio.Task[None] | None = None

    async def wait(self, followed: Followed) -> None:
        """Gives it its newer entry, if there is one soon."""
        news: asyncio.Future[News] = asyncio.get_running_loop().create_future()
        self._waiting[news] = followed.log
        if self._poller is None or self._poller.done():
            self._poller = asyncio.create_task(self._poll())
        try:
            await asyncio.wait([news], timeout=_LONGEST_WAIT)
        finally:
            del self._waiting[news]
        if news.done():
            followed.log, followed.block = news.result()

    async def _poll(self) -> None:
        while self._waiting:
            await asyncio.sleep(_INTERVAL)
            known = {log.id: log for log in self._waiting.values()}
            try:
                entries, following = await in_thread(self._look, known.values())
                failure: ArchiverError = NotFoundError("The log has just been removed from the archive.")
            except ArchiverError as error:
                entries, following, failure = {}, {}, error
            for news, old in self._waiting.items():
                if old.id not in known or news.done():
                    continue
                if (log := entries.get(old.id)) is None:
                    news.set_exception(failure)
                elif log.size > old.size or (log.size == old.size and log.completeness != old.completeness):
                    news.set_result((log, following.get(log.id)))

    def _look(self, known: Collection[Log]) -> tuple[dict[int, Log], dict[int, StoredBlock]]:
        entries = pods.logs_by_id(self._database, [log.id for log in known])
        ends = [(log.id, log.size) for log in known if entries.get(log.id, log).size > log.size]
        return entries, blocks.young_at(self._database, ends, _LONGEST_BLOCK) if ends else {}
