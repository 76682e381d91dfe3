"""Reads what a page shows around its runs: an experiment's other runs, values to filter by, and unwatched clusters."""

from collections import Counter

import sqlalchemy as sa

from archiver.catalog.database import Database, clock
from archiver.catalog.query.lookup import Sight
from archiver.catalog.query.run_filter import RunFilter, choose
from archiver.catalog.tables import clusters, experiments, pods
from archiver.model.run import Run

_RUN = experiments.c
_MOST_RUNS = 100
_SAMPLE = 2000  # of the newest runs, whose values are offered
_MOST_VALUES = 500


def other_runs(database: Database, sight: Sight, run: Run) -> dict[int, str]:
    """The phases of the experiment's other runs by their numbers, newest first.

    They are the newest hundred, and the last that succeeded before this one.
    """
    query = sa.select(_RUN.run, _RUN.phase).order_by(_RUN.run.desc())
    query = query.where(_RUN.name == run.name, _RUN.namespace == run.namespace, _RUN.id != run.id, *sight.conditions())
    worked = query.where(_RUN.phase == "Succeeded", _RUN.run < run.number)
    with database.reading() as connection:
        rows = [*connection.execute(query.limit(_MOST_RUNS)), *connection.execute(worked.limit(1))]
    return {row.run: row.phase for row in rows}


def unwatched_clusters(database: Database, wanted: RunFilter, silence: int) -> dict[str, int]:
    """When each cluster was last watched, if that is longer ago than `silence` and it has such a run that is open."""
    with database.reading() as connection:
        silent = connection.execute(clusters.select().where(clusters.c.watched_at < clock(connection) - silence)).all()
    if not silent:
        return {}
    open_runs = sa.select(_RUN.cluster_id).where(_RUN.finished_at.is_(None), *choose(database, wanted).conditions)
    with database.reading() as connection:
        concerned = set(connection.scalars(open_runs.distinct()))
    return {row.name: row.watched_at for row in silent if row.id in concerned}


def known_values(database: Database, wanted: RunFilter) -> dict[str, list[str]]:
    """For each filter, the values that the newest of these runs have."""
    newest = choose(database, wanted).newest(_SAMPLE)
    fields = _RUN.namespace, _RUN.platform, _RUN.user, clusters.c.name.label("cluster")
    of_runs = sa.select(*fields, _RUN.labels).join(clusters, clusters.c.id == _RUN.cluster_id)
    nodes = sa.select(pods.c.node).distinct().where(pods.c.experiment_id.in_(newest), pods.c.node.is_not(None))
    with database.reading() as connection:
        rows = connection.execute(of_runs.where(_RUN.id.in_(newest))).all()
        found = {"node": sorted(connection.scalars(nodes))}
    found |= {each.name: sorted({getattr(row, each.name) for row in rows} - {None}) for each in fields}
    labels = Counter(f"{key}={value}" for row in rows for key, value in row.labels.items())
    return found | {"label": sorted(label for label, _ in labels.most_common(_MOST_VALUES))}
