"""Runs the pass on its schedule, once across the replicas that have the same scope."""

import asyncio
import logging
from collections.abc import Iterable
from datetime import UTC

from apscheduler.schedulers.asyncio import AsyncIOScheduler
from apscheduler.triggers.base import BaseTrigger
from apscheduler.triggers.combining import OrTrigger
from apscheduler.triggers.cron import CronTrigger

from archiver import metrics
from archiver.catalog import Database, removal
from archiver.catalog.scope import Scope
from archiver.errors import ArchiverError
from archiver.objects import Storage
from archiver.retention.policy import Policy
from archiver.retention.pruning import Oversized, Pruned, prune
from archiver.settings.cron import WEEKDAYS, Cron
from archiver.tasks import in_thread
from archiver.times import MINUTE, now

logger = logging.getLogger(__name__)


def trigger_of(cron: Cron) -> BaseTrigger:
    def listed(values: Iterable[object]) -> str:
        return ",".join(map(str, values))

    common = {"minute": listed(cron.minutes), "hour": listed(cron.hours), "month": listed(cron.months), "timezone": UTC}
    days = {"day": listed(cron.days)}, {"day_of_week": listed(WEEKDAYS[day] for day in cron.weekdays)}
    if cron.either_day:
        return OrTrigger([CronTrigger(**common, **each) for each in days])
    return CronTrigger(**common, **days[0], **days[1])


async def run_on_schedule(database: Database, storage: Storage, policy: Policy, scope: Scope, cron: Cron) -> None:
    due = asyncio.Event()

    async def ring() -> None:
        due.set()

    scheduler = AsyncIOScheduler(timezone=UTC)
    # By default a turn that is a second late would be skipped.
    scheduler.add_job(ring, trigger_of(cron), misfire_grace_time=None, coalesce=True)
    scheduler.start()
    try:
        while True:
            await due.wait()
            due.clear()
            await in_thread(take_turn, database, storage, policy, scope)
    finally:
        scheduler.shutdown(wait=False)


def take_turn(database: Database, storage: Storage, policy: Policy, scope: Scope) -> None:
    metrics.OVERSIZED_RUN.clear()  # whoever wins this turn reports it anew
    try:
        if not removal.win_turn(database, scope, (now() + MINUTE // 4) // MINUTE):
            return
        for outcome in prune(database, storage, policy, scope):
            _report(outcome)
    except ArchiverError as error:
        logger.error("The retention pass failed, and the next one goes on from there. %s", error)
        metrics.RETENTION_PASSES.labels("failed").inc()
    else:
        metrics.RETENTION_PASSES.labels("done").inc()


def _report(outcome: Pruned | Oversized) -> None:
    run = outcome.experiment
    if isinstance(outcome, Oversized):
        logger.warning("%s", outcome)
        metrics.OVERSIZED_RUN.labels(run.cluster, run.namespace, run.name, run.run).set(outcome.size)
        return
    logger.info("Retention removed %s/%s (run %d) for its %s", run.namespace, run.name, run.run, outcome.reason)
    metrics.RETENTION_REMOVED.inc()
    metrics.RETENTION_FREED.inc(outcome.size)
