"""The objects that own an experiment's pods."""

from collections.abc import Sequence

import sqlalchemy as sa

from archiver.catalog.database import Database, lock
from archiver.catalog.paging import page, read_cursor
from archiver.catalog.tables import experiments, owners
from archiver.catalog.views import Experiment, OwnerView, Page, build
from archiver.records import Owner, OwnerRecord


def file_owners(connection: sa.Connection, records: Sequence[OwnerRecord]) -> set[int]:
    """Returns the experiments that changed."""
    changed: set[int] = set()
    if records:
        lock(connection, "filing")
    for record in records:
        update = owners.update().where(owners.c.uid == record.uid).returning(owners.c.experiment_id)
        if record.manifest is not None:
            # The same version again brings back one that had only been out of sight.
            newer = owners.c.version < record.version if record.gone_at else owners.c.version <= record.version
            values = {"version": record.version, "phase": record.phase, "manifest": record.manifest}
            changed |= set(connection.scalars(update.where(newer).values(**values, gone_at=record.gone_at)))
        if record.gone_at:
            present = owners.c.gone_at.is_(None), owners.c.version > 0
            changed |= set(connection.scalars(update.where(*present).values(gone_at=record.gone_at)))
    return changed


def going_on(database: Database, namespaces: Sequence[str]) -> list[tuple[str, Owner]]:
    """Each with its namespace. They keep their experiments open, so someone must see them end."""
    query = sa.select(owners.c.uid, owners.c.api_version, owners.c.kind, owners.c.name, experiments.c.namespace)
    query = query.join(experiments).where(experiments.c.finished_at.is_(None), owners.c.gone_at.is_(None))
    with database.reading() as connection:
        rows = connection.execute(query.where(owners.c.phase == "Running")).all()
    return [(row.namespace, build(Owner, row)) for row in rows if not namespaces or row.namespace in namespaces]


def list_owners(database: Database, experiment: Experiment, limit: int, cursor: str | None) -> Page[OwnerView]:
    """The one that has the experiment's name comes first."""
    order = sa.case((owners.c.name == experiment.name, 0), else_=1).label("place"), owners.c.name, owners.c.uid
    query = sa.select(owners, order[0]).where(owners.c.experiment_id == experiment.id, owners.c.kind != "Pod")
    if cursor:
        query = query.where(sa.tuple_(*order) > sa.tuple_(*read_cursor(cursor, int, str, str)))
    with database.reading() as connection:
        rows = connection.execute(query.order_by(*order).limit(limit + 1)).all()
    return page(rows, limit, lambda row: (row.place, row.name, row.uid), lambda row: build(OwnerView, row))
