"""Keeps how far each watch of pods has got, and what is known of the pods that came and went when none was open."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import NamedTuple

import sqlalchemy as sa

from archiver.catalog.database import Database, lock, upsert
from archiver.catalog.ingest.summary import summarise
from archiver.catalog.scope import Scope
from archiver.catalog.tables import clusters, experiments, missed_pods, pods, watch_positions
from archiver.model.unseen import STEP_GAP, MissedPod
from archiver.times import DAY, now

_MEMORY = 7 * DAY


class Position(NamedTuple):
    """Every change up to this resource version, and up to this time, is stored. Only the time may be known."""

    version: str | None
    watched_at: int


def load(database: Database, scope: Scope, choice: str) -> dict[str, Position]:
    """By namespace, which is empty for all. One that was not watched in this way gets the cluster's last time."""
    stored = watch_positions.select().filter_by(cluster_id=scope.cluster_id, choice=choice)
    with database.reading() as connection:
        last = connection.scalar(sa.select(clusters.c.watched_at).filter_by(id=scope.cluster_id)) or now()
        found = {row.namespace: Position(row.version, row.watched_at) for row in connection.execute(stored)}
    return {namespace: found.get(namespace, Position(None, last)) for namespace in scope.namespaces or [""]}


def save(database: Database, scope: Scope, choice: str, positions: Mapping[str, Position]) -> None:
    """Of the replicas' positions the latest stands."""
    rows = [{"namespace": namespace, **position._asdict()} for namespace, position in sorted(positions.items())]
    with database.writing() as connection:
        insert = upsert(connection, watch_positions).values(cluster_id=scope.cluster_id, choice=choice)
        stored_at = watch_positions.c.watched_at
        update = insert.on_conflict_do_update(
            index_elements=list(watch_positions.primary_key),
            set_={name: insert.excluded[name] for name in Position._fields},
            where=sa.or_(stored_at <= insert.excluded.watched_at, stored_at > now() + STEP_GAP),
        )
        connection.execute(update, rows)


def departed_since(database: Database, scope: Scope, since: int) -> list[str]:
    """The UIDs of the pods that were seen to leave since then."""
    query = sa.select(pods.c.uid).where(pods.c.deleted_at >= since, pods.c.phase != "Unknown", *scope.pod_conditions())
    with database.reading() as connection:
        return list(connection.scalars(query))


def add_missed(database: Database, scope: Scope, missed: Sequence[MissedPod]) -> None:
    """Stores them, and counts anew in the runs that they may have belonged to."""
    since = min(pod.first_at for pod in missed) - STEP_GAP
    namespaces = {pod.namespace for pod in missed}
    is_open = experiments.c.finished_at.is_(None)
    runs = sa.select(experiments.c.id).where(sa.or_(is_open, experiments.c.finished_at >= since), *scope.conditions())
    oldest_open = sa.select(sa.func.min(experiments.c.created_at)).where(is_open)
    with database.writing() as connection:
        lock(connection, "filing")
        needed_from = min(connection.scalar(oldest_open) or since, since) - _MEMORY
        connection.execute(missed_pods.delete().where(missed_pods.c.last_at < needed_from))
        insert = upsert(connection, missed_pods).values(cluster_id=scope.cluster_id).on_conflict_do_nothing()
        connection.execute(insert, list(map(asdict, missed)))
        concerned = runs if "" in namespaces else runs.where(experiments.c.namespace.in_(namespaces))
        summarise(connection, connection.scalars(concerned).all())
