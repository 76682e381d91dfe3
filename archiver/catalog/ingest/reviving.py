"""Brings a salvaged run back to life, when a watcher reports a pod of it that outlived the lost database."""

from dataclasses import replace

import sqlalchemy as sa

from archiver.catalog.rows import log_state, state_columns
from archiver.catalog.tables import experiments, logs
from archiver.model.log import GapReason

STAND_IN = -1  # the version of a pod that is known only from its objects' keys
SALVAGED = {"platform": "unknown", "superseded": True}  # marks the run of such pods, which no later launch joins


def salvaged_run_since(connection: sa.Connection, namespace: str, name: str, created_at: int) -> int | None:
    """The salvaged run of which a pod that is this old was a part, although it had no objects yet."""
    query = sa.select(experiments.c.id).filter_by(namespace=namespace, name=name, **SALVAGED)
    return connection.scalars(query.where(experiments.c.finished_at >= created_at)).first()


def revive_run(connection: sa.Connection, run_id: int, cluster_id: int, platform: str) -> None:
    known = {"cluster_id": cluster_id, "platform": platform, "superseded": False}
    connection.execute(experiments.update().filter_by(id=run_id, **SALVAGED).values(known))


def reopen_logs(connection: sa.Connection, pod_uid: str) -> None:
    """Leaves a stand-in's logs to be claimed. Their followers go on after the last line that the objects have."""
    own = logs.select().filter_by(pod_uid=pod_uid).order_by(logs.c.container, logs.c.attempt)
    for row in connection.execute(own.with_for_update(key_share=True)).all():
        state = log_state(row)
        gaps = tuple(gap for gap in state.gaps if gap.reason != GapReason.END_UNSEEN)
        connection.execute(logs.update().filter_by(id=row.id), state_columns(replace(state, gaps=gaps, closed=False)))
