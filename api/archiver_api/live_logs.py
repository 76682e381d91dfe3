"""Tells followers when their logs have grown. One query asks for all of them, and a silent log costs nothing more."""

import asyncio
from dataclasses import dataclass

from archiver.catalog import Database, pods
from archiver.catalog.views import Log
from archiver.errors import ArchiverError, NotFoundError
from archiver.tasks import in_thread

_INTERVAL = 0.2
_LONGEST_WAIT = 1  # a follower must also notice that its reader has gone


@dataclass(eq=False)
class Followed:
    log: Log


class LiveLogs:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: dict[asyncio.Future[Log], Log] = {}
        self._poller: asyncio.Task[None] | None = None

    async def wait(self, followed: Followed) -> None:
        """Gives it its newer entry, if there is one soon."""
        news: asyncio.Future[Log] = asyncio.get_running_loop().create_future()
        self._waiting[news] = followed.log
        if self._poller is None or self._poller.done():
            self._poller = asyncio.create_task(self._poll())
        try:
            await asyncio.wait([news], timeout=_LONGEST_WAIT)
        finally:
            del self._waiting[news]
        if news.done():
            followed.log = news.result()

    async def _poll(self) -> None:
        while self._waiting:
            await asyncio.sleep(_INTERVAL)
            ids = {log.id for log in self._waiting.values()}
            try:
                found = await in_thread(pods.logs_by_id, self._database, ids)
                failure: ArchiverError = NotFoundError("The log has just been removed from the archive.")
            except ArchiverError as error:
                found, failure = {}, error
            for news, known in self._waiting.items():
                if known.id not in ids or news.done():
                    continue
                if (log := found.get(known.id)) is None:
                    news.set_exception(failure)
                elif (log.size, log.completeness) != (known.size, known.completeness) and log.size >= known.size:
                    news.set_result(log)
