"""Sends the notices that wait in the catalog, again and again until each is taken or a day old."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Collection

from archiver import chores, metrics
from archiver.catalog import Database
from archiver.catalog.maintenance import notices
from archiver.catalog.scope import Scope
from archiver.errors import DatabaseError, RejectedError
from archiver.model.notice import Notice, NoticeType
from archiver.notices.webhook import NotTakenError, Webhook
from archiver.tasks import Backoff, Outage
from archiver.threads import in_thread
from archiver.times import SECOND, now
from archiver.timings import Timings

logger = logging.getLogger(__name__)

_AT_ONCE = 8
_SETTLING = 10  # seconds of a lease beyond the request's own, in which its result is written


class Sender:
    """Gives each notice a task of its own, so that one which the receiver refuses or sits on delays no other."""

    def __init__(
        self, database: Database, webhook: Webhook, scope: Scope, types: Collection[NoticeType], timings: Timings
    ) -> None:
        self._database, self._webhook, self._timings = database, webhook, timings
        self._scope, self._types = scope, types
        self._under_way = 0
        self._outage = Outage(logger, "Sending notices")

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            await chores.every(self._timings.sending, "Looking for notices to send", lambda: self._start_due(group))

    async def _start_due(self, group: asyncio.TaskGroup) -> None:
        count, oldest = await in_thread(notices.waiting, self._database, self._scope, self._types)
        metrics.WAITING_NOTICES.set(count)
        metrics.NOTICE_AGE.set(max(0, now() - oldest) / SECOND if oldest else 0)
        if count and (room := _AT_ONCE - self._under_way):
            lease = int((self._timings.webhook_answer + _SETTLING) * SECOND)
            for notice in await in_thread(notices.lease_due, self._database, self._scope, self._types, room, lease):
                self._under_way += 1
                group.create_task(self._send(notice))

    async def _send(self, notice: Notice) -> None:
        try:
            if now() - notice.created_at > self._timings.notice_life * SECOND:
                await self._give_up(notice)
            else:
                await self._try(notice)
        except (DatabaseError, RejectedError) as error:  # the lease runs out, and the notice is due again
            logger.debug("Cannot note what became of the notice %s. %s", notice.id, error)
        finally:
            self._under_way -= 1

    async def _try(self, notice: Notice) -> None:
        timings = self._timings
        try:
            await self._webhook.post(notice)
        except NotTakenError as error:
            metrics.NOTICES.labels(notice.type, "refused").inc()
            self._outage.failed(error)
            pause = min(max(timings.pause_after(notice.tries), error.retry_after), timings.longest_retry)
            await in_thread(notices.postpone, self._database, notice, int(pause * SECOND))
        else:
            metrics.NOTICES.labels(notice.type, "taken").inc()
            self._outage.worked()
            await self._close(notice)

    async def _close(self, notice: Notice) -> None:
        """Waits out a short outage of the database, after which the notice would be sent a second time."""
        backoff, deadline = Backoff(0.2, 2), time.monotonic() + self._timings.longest_retry
        while time.monotonic() < deadline:
            with contextlib.suppress(DatabaseError):
                await in_thread(notices.close, self._database, notice)
                return
            await backoff.wait()

    async def _give_up(self, notice: Notice) -> None:
        await in_thread(notices.close, self._database, notice)
        metrics.NOTICES.labels(notice.type, "given_up").inc()
        run = notice.body["experiment"]
        problem = "The notice %s about run %d of %s/%s was not taken within a day, and is given up"
        logger.error(problem, notice.type, run["run"], run["namespace"], run["id"])
