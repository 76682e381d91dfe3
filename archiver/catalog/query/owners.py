"""Reads the objects that own a run's pods."""

from typing import Any

import sqlalchemy as sa

from archiver.catalog.database import Database
from archiver.catalog.query.paging import Page, page, read_cursor
from archiver.catalog.rows import build
from archiver.catalog.tables import owners
from archiver.model.pod import OwnerView, namespace_in
from archiver.model.run import Run


def list_owners(database: Database, run: Run, limit: int, cursor: str | None) -> Page[OwnerView]:
    """A run's owners. The one that has the experiment's name comes first."""
    order = sa.case((owners.c.name == run.name, 0), else_=1).label("place"), owners.c.name, owners.c.uid
    query = sa.select(owners, order[0]).where(owners.c.experiment_id == run.id, owners.c.kind != "Pod")
    if cursor:
        query = query.where(sa.tuple_(*order) > sa.tuple_(*read_cursor(cursor, int, str, str)))
    with database.reading() as connection:
        rows = connection.execute(query.order_by(*order).limit(limit + 1)).all()
    return page(rows, limit, lambda row: (row.place, row.name, row.uid), lambda row: _view(database, row, run))


def _view(database: Database, row: sa.Row[Any], run: Run) -> OwnerView:
    # Format 1 could store another namespace's object here.
    if namespace_in(row.manifest) not in (None, run.namespace):
        return build(OwnerView, row, phase=None, gone_at=None, manifest=None)
    return build(OwnerView, row, manifest=row.manifest and database.masker.manifest(row.manifest))
