"""A scheduled pass. Every replica wakes for it, and of those that have the same scope one runs it."""

import logging

from archiver import metrics
from archiver.catalog import Database
from archiver.catalog.maintenance import removal
from archiver.catalog.scope import Scope
from archiver.errors import ArchiverError
from archiver.objects import Storage
from archiver.retention.clocks import agreed_time
from archiver.retention.policy import Policy
from archiver.retention.pruning import Oversized, Pruned, prune
from archiver.times import SECOND, now
from archiver.timings import Timings

logger = logging.getLogger(__name__)


def take_turn(database: Database, storage: Storage, policy: Policy, scope: Scope, timings: Timings) -> None:
    # A replica whose clock is a little behind must count this as the same turn.
    turn = int(now() / SECOND / timings.retention_turn + 1 / 4)
    metrics.OVERSIZED_RUN.clear()  # whoever wins this turn reports it anew
    try:
        agreed_time(database, storage)  # a replica whose clock is wrong leaves the turn to the others
        if not removal.win_turn(database, scope, turn):
            return
        for outcome in prune(database, storage, policy, scope):
            _report(outcome)
    except ArchiverError as error:
        logger.error("The retention pass failed, and the next one goes on from there. %s", error)
        metrics.RETENTION_PASSES.labels("failed").inc()
    else:
        metrics.RETENTION_PASSES.labels("done").inc()


def _report(outcome: Pruned | Oversized) -> None:
    run = outcome.run
    if isinstance(outcome, Oversized):
        logger.warning("%s", outcome)
        metrics.OVERSIZED_RUN.labels(run.cluster, run.namespace, run.name, run.number).set(outcome.size)
        return
    logger.info("Retention removed %s/%s (run %d) for its %s", run.namespace, run.name, run.number, outcome.why)
    metrics.RETENTION_REMOVED.inc()
    metrics.RETENTION_FREED.inc(outcome.size)
