"""Files what is seen of owners, under the lock for filing, and tells capture which of them it must still watch."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict

import sqlalchemy as sa

from archiver.catalog.database import Database, in_groups, upsert
from archiver.catalog.ingest.run_choice import Newcomer, choose_run_for
from archiver.catalog.rows import build
from archiver.catalog.scope import Scope
from archiver.catalog.tables import experiments, owners
from archiver.model.pod import Owner, OwnerRecord, namespace_in


def add_owners(connection: sa.Connection, references: Iterable[tuple[int, Owner]]) -> set[int]:
    """Takes owners, each with the key of a run. Returns the runs that lacked one."""
    changed: set[int] = set()
    for group in in_groups(dict.fromkeys(references)):
        rows = [{**asdict(owner), "experiment_id": run_id, "version": 0} for run_id, owner in group]
        insert = upsert(connection, owners).on_conflict_do_nothing().returning(owners.c.experiment_id)
        changed.update(connection.scalars(insert, rows))
    return changed


def file_awaited_pods(connection: sa.Connection, cluster_id: int, records: Sequence[OwnerRecord]) -> set[int]:
    """Gives a run to each owner that has not created its pod, unless it is in one. Returns those runs."""
    changed = set()
    for record in records:
        if (pod := record.awaited) is None or record.namespace is None:
            continue
        known = sa.select(owners.c.uid).join(experiments).filter_by(namespace=record.namespace, cluster_id=cluster_id)
        if connection.execute(known.where(owners.c.uid == record.uid)).first() is None:
            newcomer = Newcomer(cluster_id, record.namespace, pod.membership, pod.owners, pod.labels, pod.since)
            run_id = choose_run_for(connection, newcomer)
            # An owner that was left waiting before the run's end reopens it only with a pod.
            if (connection.scalar(sa.select(experiments.c.finished_at).filter_by(id=run_id)) or 0) <= pod.since:
                changed.add(run_id)
                add_owners(connection, [(run_id, owner) for owner in pod.owners])
    return changed


def file_owners(connection: sa.Connection, cluster_id: int, records: Sequence[OwnerRecord]) -> set[int]:
    """Returns the runs that changed."""
    changed: set[int] = set()
    for record in records:
        # Any pod may name any UID as its owner. Only the runs where the object really is get to know of it.
        namespace = record.namespace or namespace_in(record.manifest)
        its_place = sa.exists().where(
            experiments.c.id == owners.c.experiment_id,
            experiments.c.cluster_id == cluster_id,
            experiments.c.namespace == namespace,
        )
        update = owners.update().where(owners.c.uid == record.uid, its_place).returning(owners.c.experiment_id)
        if record.manifest is not None:
            # The same version again brings back one that had only been out of sight.
            newer = owners.c.version < record.version if record.gone_at else owners.c.version <= record.version
            facts = "version", "phase", "reason", "manifest", "secret_hashes", "pod_count"
            values = {name: getattr(record, name) for name in facts}
            changed |= set(connection.scalars(update.where(newer).values(**values, gone_at=record.gone_at)))
        if record.gone_at:
            present = owners.c.gone_at.is_(None), owners.c.version > 0
            changed |= set(connection.scalars(update.where(*present).values(gone_at=record.gone_at)))
    return changed


def going_on(database: Database, scope: Scope) -> list[tuple[str, Owner]]:
    """The owners that have not ended, each with its namespace. They keep their runs open, so they must be watched."""
    query = sa.select(owners.c.uid, owners.c.api_version, owners.c.kind, owners.c.name, experiments.c.namespace)
    query = query.join(experiments).where(experiments.c.finished_at.is_(None), owners.c.gone_at.is_(None))
    keeps_it_open = sa.or_(owners.c.phase == "Running", experiments.c.pod_count == 0)
    with database.reading() as connection:
        rows = connection.execute(query.where(keeps_it_open, *scope.conditions())).all()
    return [(row.namespace, build(Owner, row)) for row in rows]
