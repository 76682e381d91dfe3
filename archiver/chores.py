"""Runs periodic work. APScheduler keeps the time; a failure is logged once, and the next turn tries again."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime

from apscheduler.executors.debug import DebugExecutor
from apscheduler.schedulers.asyncio import AsyncIOScheduler
from apscheduler.triggers.base import BaseTrigger
from apscheduler.triggers.interval import IntervalTrigger

from archiver.errors import ArchiverError
from archiver.settings.cron import Cron
from archiver.tasks import Outage

logger = logging.getLogger(__name__)

Work = Callable[[], Awaitable[object]]


async def every(seconds: float, what: str, work: Work) -> None:
    """Does the work now, and then at this interval, until it is cancelled. `what` begins a sentence in the log."""
    await _repeat(IntervalTrigger(seconds=seconds, timezone=UTC), what, work, at_once=True)


async def on_schedule(cron: Cron, what: str, work: Work) -> None:
    await _repeat(trigger_of(cron), what, work, at_once=False)


def trigger_of(cron: Cron) -> BaseTrigger:
    return _CronTrigger(cron)


class _CronTrigger(BaseTrigger):  # type: ignore[misc]
    def __init__(self, cron: Cron) -> None:
        self._cron = cron

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> datetime | None:
        return self._cron.next_after(previous_fire_time or now)


async def _repeat(trigger: BaseTrigger, what: str, work: Work, at_once: bool) -> None:
    # The scheduler only rings. So turns never overlap, a bug is raised and not just logged, and work can be cancelled.
    due, outage = asyncio.Event(), Outage(logger, what)
    # This executor rings at once. The usual one starts a task, and logs an error if a stop cancels that.
    scheduler = AsyncIOScheduler(timezone=UTC, executors={"default": DebugExecutor()})
    # By default a turn that is a second late would be skipped.
    scheduler.add_job(due.set, trigger, misfire_grace_time=None, coalesce=True, max_instances=10)
    scheduler.start()
    if at_once:
        due.set()
    try:
        while True:
            await due.wait()
            due.clear()
            try:
                await work()
            except ArchiverError as error:
                outage.failed(error)
            else:
                outage.worked()
    finally:
        scheduler.shutdown(wait=False)
