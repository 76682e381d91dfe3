"""Reads runs and their Events."""

from collections.abc import Iterator
from dataclasses import replace

import sqlalchemy as sa

from archiver.catalog.database import Database
from archiver.catalog.query.lookup import EVERYTHING, Sight
from archiver.catalog.query.messages import masked_events
from archiver.catalog.query.paging import Page, as_literals, every, page, read_cursor
from archiver.catalog.query.run_filter import Choice, RunFilter, choose
from archiver.catalog.rows import RUNS, STORED_BYTES, UNSIZED_RUNS, build
from archiver.catalog.scope import event_of_run
from archiver.catalog.tables import events, experiments, owners
from archiver.model.pod import EventRecord
from archiver.model.run import Run
from archiver.times import SECOND


def list_runs(database: Database, wanted: RunFilter, limit: int, cursor: str | None) -> Page[Run]:
    found = newest_runs(
        database, choose(database, wanted), limit + 1, read_cursor(cursor, int, int) if cursor else None
    )
    return page(found, limit, lambda run: (run.created_at, run.id), lambda run: run)


def newest_runs(database: Database, chosen: Choice, count: int, before: tuple[int, int] | None) -> list[Run]:
    """`before` is a creation time and a key. The runs are picked first, so that only theirs of the sizes are summed."""
    query = RUNS.where(experiments.c.id.in_(chosen.newest(count, before)))
    with database.reading() as connection:
        found = [build(Run, row) for row in connection.execute(query)]
    return sorted(found, key=lambda run: (run.created_at, run.id), reverse=True)


def count_runs(database: Database, chosen: Choice, before: tuple[int, int] | None = None) -> int:
    with database.reading() as connection:
        return connection.scalar(chosen.count(before)) or 0


def _has_owner(uid: str) -> sa.ColumnElement[bool]:
    return experiments.c.id.in_(sa.select(owners.c.experiment_id).where(owners.c.uid == uid.strip().lower()))


def namespaces(
    database: Database, name: str | None = None, sight: Sight = EVERYTHING, owner: str | None = None
) -> list[str]:
    """The namespaces that have any run or, given `name`, a run of that experiment which is in sight."""
    namespace = experiments.c.namespace
    if name is None:
        # From each to the next through the index, where DISTINCT would read every row.
        first = sa.select(sa.func.min(namespace).label("name"))
        walk = first.cte(recursive=True)
        following = first.where(namespace > walk.c.name).scalar_subquery()
        walk = walk.union_all(sa.select(following).where(walk.c.name.is_not(None)))
        query = sa.select(walk.c.name).where(walk.c.name.is_not(None))
    else:
        query = sa.select(namespace).distinct().where(experiments.c.name == name, *sight.conditions())
        query = query.where(_has_owner(owner)) if owner else query
    with database.reading() as connection:
        return sorted(connection.scalars(query))


def find_run(
    database: Database, name: str, sight: Sight = EVERYTHING, owner: str | None = None, **exactly: str | int | None
) -> Run | None:
    """The newest run that has the given `namespace`, `run` or `id`, and an owner with this UID. See `with_size`."""
    query = UNSIZED_RUNS.filter_by(name=name, **{key: value for key, value in exactly.items() if value})
    query = query.where(*sight.conditions(), *([_has_owner(owner)] if owner else []))
    with database.reading() as connection:
        row = connection.execute(query.order_by(experiments.c.run.desc()).limit(1)).first()
    return build(Run, row) if row else None


def with_size(database: Database, run: Run) -> Run:
    """Adds its `stored_bytes`. That sum reads a row of each of its logs, and most requests have no use for it."""
    with database.reading() as connection:
        return replace(
            run, stored_bytes=connection.scalar(sa.select(STORED_BYTES).where(experiments.c.id == run.id)) or 0
        )


def list_events(database: Database, run: Run, limit: int, cursor: str | None) -> Page[EventRecord]:
    # The scheduler's times are exact and the kubelet's are whole seconds, so within a second the version decides.
    second = (events.c.first_at - events.c.first_at % sa.literal(SECOND, sa.BigInteger)).label("second")
    order = second, events.c.first_version, events.c.uid
    query = sa.select(events, second).where(event_of_run(run.id, run.namespace, run.cluster_id))
    if cursor:
        query = query.where(sa.tuple_(*order) > as_literals(read_cursor(cursor, int, int, str)))
    with database.reading() as connection:
        rows = connection.execute(query.order_by(*order).limit(limit + 1)).all()
    found = page(rows, limit, lambda row: (row.second, row.first_version, row.uid), lambda row: build(EventRecord, row))
    return replace(found, items=masked_events(database, found.items))


def all_events(database: Database, run: Run) -> Iterator[EventRecord]:
    return every(lambda cursor: list_events(database, run, 1000, cursor))
