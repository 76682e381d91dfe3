"""Reads runs and their Events."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import sqlalchemy as sa

from archiver.catalog.database import Database
from archiver.catalog.query.lookup import EVERYTHING, Sight, in_clusters
from archiver.catalog.query.messages import masked_events
from archiver.catalog.query.paging import Page, every, page, read_cursor
from archiver.catalog.rows import RUNS, build
from archiver.catalog.tables import events, experiments, owners, pods
from archiver.model.ids import clues_in
from archiver.model.pod import EventRecord
from archiver.model.run import Run
from archiver.times import SECOND

_COMMON = 2000


@dataclass(frozen=True)
class RunFilter:
    """Which runs a list is to have. A field that is left out narrows nothing."""

    sight: Sight = field(default_factory=Sight)
    platform: str | None = None
    phase: str | None = None
    since: int | None = None
    until: int | None = None
    prefix: str | None = None
    cluster: str | None = None
    contains: str | None = None


def list_runs(database: Database, wanted: RunFilter, limit: int, cursor: str | None) -> Page[Run]:
    column = experiments.c
    equal = {name: value for name in ("platform", "phase") if (value := getattr(wanted, name))}
    query = RUNS.filter_by(**equal).order_by(column.created_at.desc(), column.id.desc())
    query = query.where(*wanted.sight.conditions())
    if wanted.cluster:
        query = query.where(in_clusters([wanted.cluster.lower()]))
    if wanted.since is not None:
        query = query.where(column.created_at >= wanted.since)
    if wanted.until is not None:
        query = query.where(column.created_at < wanted.until)
    if wanted.prefix:
        query = query.where(_has_prefix(database, wanted.prefix))
    if wanted.contains:
        query = query.where(_contains(wanted.contains))
    if cursor:
        query = query.where(sa.tuple_(column.created_at, column.id) < _after(cursor, int, int))
    with database.reading() as connection:
        rows = connection.execute(query.limit(limit + 1)).all()
    return page(rows, limit, lambda row: (row.created_at, row.id), lambda row: build(Run, row))


def _contains(text: str) -> sa.ColumnElement[bool]:
    """The condition that the experiment's id, or its launcher's own, contains the text in any case."""
    known_as = sa.func.coalesce(experiments.c.known_as, sa.func.lower(experiments.c.name))
    return sa.or_(*(known_as.contains(clue, autoescape=True) for clue in sorted(clues_in(text.strip()))))


def _has_prefix(database: Database, prefix: str) -> sa.ColumnElement[bool]:
    """The condition that an experiment's id starts with the prefix.

    SQLite would find a common prefix by its index and then sort all that have it, so it is kept from the index.
    """

    def within(name: sa.ColumnElement[str]) -> sa.ColumnElement[bool]:
        return sa.and_(name >= prefix, name < prefix + "\x7f")  # ids are ASCII

    name = experiments.c.name
    if database.file:
        with database.reading() as connection:
            if connection.scalar(sa.select(name).where(within(name)).offset(_COMMON).limit(1)):
                return within(name + "")
    return within(name)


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
    """The newest run that has the given `namespace`, `run` or `id`, and an owner with this UID."""
    query = RUNS.filter_by(name=name, **{key: value for key, value in exactly.items() if value})
    query = query.where(*sight.conditions(), *([_has_owner(owner)] if owner else []))
    with database.reading() as connection:
        row = connection.execute(query.order_by(experiments.c.run.desc()).limit(1)).first()
    return build(Run, row) if row else None


def list_events(database: Database, run: Run, limit: int, cursor: str | None) -> Page[EventRecord]:
    involved = sa.union(*(sa.select(each.c.uid).where(each.c.experiment_id == run.id) for each in (pods, owners)))
    # The scheduler's times are exact and the kubelet's are whole seconds, so within a second the version decides.
    second = (events.c.first_at - events.c.first_at % sa.literal(SECOND, sa.BigInteger)).label("second")
    order = second, events.c.first_version, events.c.uid
    # An Event's author chooses the UID that it names, so one from another namespace or cluster is not believed.
    query = sa.select(events, second).where(
        events.c.object_uid.in_(involved),
        events.c.namespace == run.namespace,
        events.c.cluster_id == run.cluster_id,
    )
    if cursor:
        query = query.where(sa.tuple_(*order) > _after(cursor, int, int, str))
    with database.reading() as connection:
        rows = connection.execute(query.order_by(*order).limit(limit + 1)).all()
    found = page(rows, limit, lambda row: (row.second, row.first_version, row.uid), lambda row: build(EventRecord, row))
    return replace(found, items=masked_events(database, found.items))


def all_events(database: Database, run: Run) -> Iterator[EventRecord]:
    return every(lambda cursor: list_events(database, run, 1000, cursor))


def _after(cursor: str, *types: type) -> sa.Tuple:
    key = read_cursor(cursor, *types)
    return sa.tuple_(*(sa.literal(part, sa.BigInteger if isinstance(part, int) else sa.Text) for part in key))
