"""Reading experiments and their Events."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import sqlalchemy as sa

from archiver.catalog.database import Database
from archiver.catalog.query.lookup import EVERYTHING, Sight, in_clusters
from archiver.catalog.query.messages import masked_events
from archiver.catalog.query.paging import page, read_cursor
from archiver.catalog.tables import events, experiments, owners, pods
from archiver.catalog.views import EXPERIMENTS, Experiment, Page, build, every
from archiver.records import EventRecord
from archiver.times import SECOND

_COMMON = 2000


@dataclass(frozen=True)
class ExperimentFilter:
    sight: Sight = field(default_factory=Sight)
    platform: str | None = None
    phase: str | None = None
    since: int | None = None
    until: int | None = None
    prefix: str | None = None
    cluster: str | None = None


def list_experiments(database: Database, wanted: ExperimentFilter, limit: int, cursor: str | None) -> Page[Experiment]:
    column = experiments.c
    equal = {name: value for name in ("platform", "phase") if (value := getattr(wanted, name))}
    query = EXPERIMENTS.filter_by(**equal).order_by(column.created_at.desc(), column.id.desc())
    query = query.where(*wanted.sight.conditions())
    if wanted.cluster:
        query = query.where(in_clusters([wanted.cluster.lower()]))
    if wanted.since is not None:
        query = query.where(column.created_at >= wanted.since)
    if wanted.until is not None:
        query = query.where(column.created_at < wanted.until)
    if wanted.prefix:
        query = query.where(_has_prefix(database, wanted.prefix))
    if cursor:
        query = query.where(sa.tuple_(column.created_at, column.id) < _after(cursor, int, int))
    with database.reading() as connection:
        rows = connection.execute(query.limit(limit + 1)).all()
    return page(rows, limit, lambda row: (row.created_at, row.id), lambda row: build(Experiment, row))


def _has_prefix(database: Database, prefix: str) -> sa.ColumnElement[bool]:
    """SQLite would find a common prefix by its index and then sort all that have it, so it is kept from the index."""

    def within(name: sa.ColumnElement[str]) -> sa.ColumnElement[bool]:
        return sa.and_(name >= prefix, name < prefix + "\x7f")  # ids are ASCII

    name = experiments.c.name
    if database.file:
        with database.reading() as connection:
            if connection.scalar(sa.select(name).where(within(name)).offset(_COMMON).limit(1)):
                return within(name + "")
    return within(name)


def namespaces(database: Database, name: str | None = None, sight: Sight = EVERYTHING) -> list[str]:
    """Those that have an experiment, or one with this id that is in sight."""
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
    with database.reading() as connection:
        return sorted(connection.scalars(query))


def find_experiment(
    database: Database, name: str, sight: Sight = EVERYTHING, **exactly: str | int | None
) -> Experiment | None:
    """The newest run that has the given `namespace`, `run` or `id`."""
    query = EXPERIMENTS.filter_by(name=name, **{key: value for key, value in exactly.items() if value})
    query = query.where(*sight.conditions())
    with database.reading() as connection:
        row = connection.execute(query.order_by(experiments.c.run.desc()).limit(1)).first()
    return build(Experiment, row) if row else None


def list_events(database: Database, experiment: Experiment, limit: int, cursor: str | None) -> Page[EventRecord]:
    involved = sa.union(
        *(sa.select(each.c.uid).where(each.c.experiment_id == experiment.id) for each in (pods, owners))
    )
    # The scheduler's times are exact and the kubelet's are whole seconds, so within a second the version decides.
    second = (events.c.first_at - events.c.first_at % sa.literal(SECOND, sa.BigInteger)).label("second")
    order = second, events.c.first_version, events.c.uid
    # An Event's author chooses the UID that it names, so one from another namespace or cluster is not believed.
    query = sa.select(events, second).where(
        events.c.object_uid.in_(involved),
        events.c.namespace == experiment.namespace,
        events.c.cluster_id == experiment.cluster_id,
    )
    if cursor:
        query = query.where(sa.tuple_(*order) > _after(cursor, int, int, str))
    with database.reading() as connection:
        rows = connection.execute(query.order_by(*order).limit(limit + 1)).all()
    found = page(rows, limit, lambda row: (row.second, row.first_version, row.uid), lambda row: build(EventRecord, row))
    return replace(found, items=masked_events(database, found.items))


def all_events(database: Database, experiment: Experiment) -> Iterator[EventRecord]:
    return every(lambda cursor: list_events(database, experiment, 1000, cursor))


def _after(cursor: str, *types: type) -> sa.Tuple:
    key = read_cursor(cursor, *types)
    return sa.tuple_(*(sa.literal(part, sa.BigInteger if isinstance(part, int) else sa.Text) for part in key))
