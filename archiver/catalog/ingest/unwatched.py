"""Ends the open runs of a cluster that nothing watches any more, and reopens them when a watcher returns."""

import logging

import sqlalchemy as sa

from archiver.catalog.database import Database, clock, lock
from archiver.catalog.ingest.closed_logs import Ending, report
from archiver.catalog.ingest.summary import summarise
from archiver.catalog.maintenance.sealing import seal_time
from archiver.catalog.rows import HISTORY, log_state, state_columns
from archiver.catalog.scope import pod_in_cluster
from archiver.catalog.tables import IS_CAPTURING, clusters, experiments, logs, pods
from archiver.model.log import Gap, GapReason, LogState
from archiver.model.pod import LIVE_PHASES
from archiver.times import DAY, MINUTE, now

logger = logging.getLogger(__name__)

PATIENCE = 7 * DAY
# Watchers report often. A longer silence means that nothing at all was watched, which counts against nobody.
_LONGEST_STEP = 5 * MINUTE
_LOCK_ORDER = logs.c.pod_uid, logs.c.container, logs.c.attempt


def note_watched(database: Database, cluster_id: int) -> None:
    """Notes that this cluster is being watched, and gives up any other that has not been for too long.

    The time since any watcher's last report counts as unwatched for every other cluster.
    """
    with database.writing() as connection:
        lock(connection, "watching")
        reopen(connection, cluster_id)
        at = clock(connection)
        last_report = connection.scalar(sa.select(sa.func.max(clusters.c.watched_at))) or at
        step = sa.literal(max(0, min(at - last_report, _LONGEST_STEP)), sa.BigInteger)
        others = clusters.c.id != cluster_id
        connection.execute(clusters.update().where(others).values(unwatched_for=clusters.c.unwatched_for + step))
        connection.execute(clusters.update().filter_by(id=cluster_id), {"watched_at": at, "unwatched_for": 0})
        overdue = sa.select(clusters.c.id).where(others, clusters.c.unwatched_for >= PATIENCE, ~clusters.c.given_up)
        lost = connection.scalars(overdue).all()
    for each in lost:
        _give_up(database, each)


def reopen(connection: sa.Connection, cluster_id: int) -> None:
    """Undoes `_give_up`. It runs before every write from the cluster, so that no spooled line meets a closed log."""
    if not connection.scalar(sa.select(clusters.c.given_up).filter_by(id=cluster_id)):
        return
    lock(connection, "filing")
    connection.execute(clusters.update().filter_by(id=cluster_id), {"given_up": False, "unwatched_for": 0})
    ended = experiments.c.cluster_id == cluster_id, experiments.c.given_up_at.is_not(None)
    members = pods.c.experiment_id.in_(sa.select(experiments.c.id).where(*ended))
    closed = logs.select().join(pods).where(members, logs.c.given_up).order_by(*_LOCK_ORDER)
    for row in connection.execute(closed.with_for_update(of=logs, key_share=True)).all():
        state = log_state(row)
        columns = state_columns(LogState(state.size, state.lines, state.cursor, state.gaps[:-1]))
        connection.execute(logs.update().filter_by(id=row.id), {**columns, "given_up": False})
    hidden = sa.select(pods.c.uid, pods.c.history).where(
        members, pods.c.deleted_at.is_(None), pods.c.phase == "Unknown"
    )
    for uid, history in connection.execute(hidden).all():
        connection.execute(pods.update().filter_by(uid=uid), {"phase": HISTORY.validate_python(history)[-1].phase})
    reopened = experiments.update().where(*ended).values(given_up_at=None).returning(experiments.c.id)
    summarise(connection, connection.scalars(reopened).all())


def _give_up(database: Database, cluster_id: int) -> None:
    with database.writing() as connection:
        lock(connection, "filing")
        still_overdue = clusters.c.id == cluster_id, clusters.c.unwatched_for >= PATIENCE, ~clusters.c.given_up
        name = connection.scalar(
            clusters.update().where(*still_overdue).values(given_up=True).returning(clusters.c.name)
        )
        if name is None:
            return
        endings = _close_logs(connection, cluster_id)
        is_open = experiments.c.cluster_id == cluster_id, experiments.c.finished_at.is_(None)
        members = pods.c.experiment_id.in_(sa.select(experiments.c.id).where(*is_open))
        live = pods.c.deleted_at.is_(None), pods.c.phase.in_(LIVE_PHASES)
        # The history is left as it is, so that `reopen` finds the phase there.
        connection.execute(pods.update().where(members, *live), {"phase": "Unknown"})
        ended = experiments.update().where(*is_open).values(given_up_at=now()).returning(experiments.c.id)
        summarise(connection, runs := connection.scalars(ended).all())
    if runs:
        logger.warning("The cluster %s has not been watched for 7 days, so its %d open runs end", name, len(runs))
    for ending in endings:
        report(ending)


def _close_logs(connection: sa.Connection, cluster_id: int) -> list[Ending]:
    query = sa.select(logs, pods.c.namespace, pods.c.name).join(pods).where(IS_CAPTURING, pod_in_cluster(cluster_id))
    endings = []
    for row in connection.execute(query.order_by(*_LOCK_ORDER).with_for_update(of=logs, key_share=True)).all():
        state = log_state(row)
        last_seen = state.cursor.anchor.stamp if state.cursor.anchor else row.started_at
        gaps = (*state.gaps, Gap(state.lines, last_seen, None, GapReason.END_UNSEEN))
        columns = state_columns(LogState(state.size, state.lines, state.cursor, gaps, closed=True))
        seal_at = seal_time(row.size - row.sealed_size, True, row.created_at, row.seal_at)
        connection.execute(logs.update().filter_by(id=row.id), {**columns, "seal_at": seal_at, "given_up": True})
        endings.append(Ending(row.namespace, row.name, row.container, row.attempt, gaps))
    return endings
