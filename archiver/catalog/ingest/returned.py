"""Takes back the end of a pod that was marked as gone, and is there after all.

That happens when a process has taken another cluster for this one, or when a namespace was out of reach for a week.
"""

from collections.abc import Iterable
from dataclasses import replace

import sqlalchemy as sa

from archiver.catalog.database import Database, in_groups, lock_filing
from archiver.catalog.ingest.summary import summarise
from archiver.catalog.rows import HISTORY, columns, log_state, state_columns
from archiver.catalog.tables import logs, pods
from archiver.model.log import GapReason
from archiver.model.pod import PodName

_OF_THE_END = (GapReason.END_UNSEEN, GapReason.NEVER_READ)


def taken_for_gone(database: Database, uids: Iterable[str]) -> list[PodName]:
    query = sa.select(*columns(PodName, pods)).where(pods.c.deleted_at.is_not(None), pods.c.version >= 0)
    with database.reading() as connection:
        groups = (connection.execute(query.where(pods.c.uid.in_(group))) for group in in_groups(uids))
        return [PodName(*row) for rows in groups for row in rows]


def take_back(database: Database, pod: PodName) -> None:
    """Leaves the logs whose end was not seen to be claimed again. Their followers prove the rest anew."""
    with database.writing() as connection:
        lock_filing(connection, [pod.namespace])
        stored = sa.select(pods.c.experiment_id, pods.c.history).where(pods.c.deleted_at.is_not(None))
        if (row := connection.execute(stored.filter_by(uid=pod.uid)).first()) is None:
            return
        steps = HISTORY.validate_python(row.history)
        history = tuple(step for step in steps if step.phase != "Unknown") or steps
        values = {"phase": history[-1].phase, "history": HISTORY.dump_python(history, mode="json"), "deleted_at": None}
        connection.execute(pods.update().filter_by(uid=pod.uid), values)
        # The attempts that were only supposed to have followed.
        later = logs.alias()
        has_later = sa.exists().where(
            later.c.pod_uid == pod.uid,
            later.c.container == logs.c.container,
            later.c.attempt > logs.c.attempt,
            later.c.container_id.is_not(None),
        )
        connection.execute(logs.delete().filter_by(pod_uid=pod.uid, epoch=0, container_id=None).where(~has_later))
        own = logs.select().filter_by(pod_uid=pod.uid).where(logs.c.container_id.is_not(None))
        for log in connection.execute(own.order_by(logs.c.container, logs.c.attempt).with_for_update()).all():
            state = log_state(log)
            gaps = tuple(gap for gap in state.gaps if gap.after_line < state.lines or gap.reason not in _OF_THE_END)
            if state.closed and gaps != state.gaps:
                reopened = state_columns(replace(state, gaps=gaps, closed=False))
                writer = {"worker": None, "epoch": log.epoch and log.epoch + 1}
                connection.execute(logs.update().filter_by(id=log.id), reopened | writer)
        summarise(connection, [row.experiment_id])
