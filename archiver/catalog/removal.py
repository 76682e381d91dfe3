"""Pins, and the removal of runs. Rows go first and their objects afterwards, so that no row ever lacks its bytes."""

from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from archiver.catalog.database import Database, lock, upsert
from archiver.catalog.tables import (
    archive,
    blocks,
    events,
    experiments,
    logs,
    objects,
    owners,
    pods,
    removed_pods,
    removed_runs,
)
from archiver.catalog.views import Experiment, build
from archiver.errors import ConflictError, NotFoundError
from archiver.times import DAY, now

_TOMBSTONE_LIFE = 7 * DAY  # a spool may still hold writes for the pod


@dataclass(frozen=True)
class Removed:
    size: int
    keys: Sequence[str]


def set_pinned(database: Database, experiment: Experiment, pinned: bool) -> None:
    with database.writing() as connection:
        if not connection.execute(experiments.update().filter_by(id=experiment.id), {"pinned": pinned}).rowcount:
            raise _gone(experiment)


def ended_runs(database: Database, after: Experiment | None, count: int) -> list[Experiment]:
    """Those that are not pinned, in the order of their ends."""
    order = experiments.c.finished_at, experiments.c.id
    query = experiments.select().where(experiments.c.finished_at.is_not(None), ~experiments.c.pinned)
    if after:
        query = query.where(sa.tuple_(*order) > sa.tuple_(sa.literal(after.finished_at, sa.BigInteger), after.id))
    with database.reading() as connection:
        return [build(Experiment, row) for row in connection.execute(query.order_by(*order).limit(count))]


def stored_size(database: Database, experiment: Experiment | None = None) -> int:
    """Compressed, in objects and in young blocks. Without an experiment, of the whole archive."""
    with database.reading() as connection:
        return _size(connection, experiment)


def remove(database: Database, experiment: Experiment, if_unchanged: bool = False) -> Removed:
    """With `if_unchanged`, a run that has been reopened and has ended again since it was read is spared too."""
    own_pods, own_logs = _pods_of(experiment), _logs_of(experiment)
    with database.writing() as connection:
        # In the order in which capture takes them.
        lock(connection, "filing")
        connection.execute(own_logs.order_by(logs.c.pod_uid, logs.c.container, logs.c.attempt).with_for_update(of=logs))
        row = connection.execute(experiments.select().filter_by(id=experiment.id).with_for_update()).first()
        if row is None:
            raise _gone(experiment)
        if row.pinned:
            raise ConflictError(f"The experiment {experiment.name!r} is pinned. Unpin it first.")
        if row.finished_at is None or (if_unchanged and row.finished_at != experiment.finished_at):
            raise ConflictError(f"The experiment {experiment.name!r} has not ended. Wait for it, or delete its pods.")
        size = _size(connection, experiment)
        held = sa.select(blocks.c.object_id).where(blocks.c.log_id.in_(own_logs))
        doom = objects.update().where(objects.c.id.in_(held)).values(state="doomed", expires_at=now())
        keys = list(connection.scalars(doom.returning(objects.c.key)))
        _leave_tombstones(connection, experiment)
        owned = sa.select(owners.c.uid).where(owners.c.experiment_id == experiment.id)
        others = owners.alias()
        shared = sa.select(others.c.uid).where(
            others.c.experiment_id != experiment.id, others.c.uid == events.c.object_uid
        )
        for delete in (
            blocks.delete().where(blocks.c.log_id.in_(own_logs)),
            logs.delete().where(logs.c.pod_uid.in_(own_pods)),
            events.delete().where(
                events.c.object_uid.in_(own_pods.union(owned)),
                ~shared.exists(),
                ~sa.exists().where(pods.c.uid == events.c.object_uid, pods.c.experiment_id != experiment.id),
            ),
            owners.delete().filter_by(experiment_id=experiment.id),
            pods.delete().filter_by(experiment_id=experiment.id),
            experiments.delete().filter_by(id=experiment.id),
        ):
            connection.execute(delete)
    return Removed(size, keys)


def forget_old_tombstones(database: Database) -> None:
    with database.writing() as connection:
        connection.execute(removed_pods.delete().where(removed_pods.c.deleted_at < now() - _TOMBSTONE_LIFE))


def win_turn(database: Database, turn: int) -> bool:
    """Every replica asks for each scheduled pass, and one gets it."""
    unclaimed = sa.or_(archive.c.retention_turn.is_(None), archive.c.retention_turn < turn)
    with database.writing() as connection:
        return bool(connection.execute(archive.update().where(unclaimed), {"retention_turn": turn}).rowcount)


def _leave_tombstones(connection: sa.Connection, experiment: Experiment) -> None:
    left = sa.case((pods.c.deleted_at.is_not(None), sa.literal(now(), sa.BigInteger)))
    gone = sa.select(pods.c.uid, pods.c.namespace, pods.c.name, left).where(pods.c.experiment_id == experiment.id)
    connection.execute(removed_pods.insert().from_select(["uid", "namespace", "name", "deleted_at"], gone))
    insert = upsert(connection, removed_runs).values(
        name=experiment.name, namespace=experiment.namespace, run=experiment.run
    )
    higher = removed_runs.c.run < experiment.run
    connection.execute(
        insert.on_conflict_do_update(index_elements=["name", "namespace"], set_={"run": experiment.run}, where=higher)
    )


def _pods_of(experiment: Experiment) -> sa.Select[str]:
    return sa.select(pods.c.uid).where(pods.c.experiment_id == experiment.id).correlate(None)


def _logs_of(experiment: Experiment) -> sa.Select[int]:
    return sa.select(logs.c.id).where(logs.c.pod_uid.in_(_pods_of(experiment)))


def _size(connection: sa.Connection, experiment: Experiment | None) -> int:
    query = sa.select(sa.func.sum(blocks.c.length))
    return int(connection.scalar(query.where(blocks.c.log_id.in_(_logs_of(experiment))) if experiment else query) or 0)


def _gone(experiment: Experiment) -> NotFoundError:
    return NotFoundError(f"The experiment {experiment.name!r} has just been removed from the archive.")
