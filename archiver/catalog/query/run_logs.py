"""Lists the logs of a whole run, for the readers that merge or follow them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from archiver.catalog.database import Database, in_groups
from archiver.catalog.query.messages import masked_logs
from archiver.catalog.rows import IS_FINAL, LOG_COLUMNS, log_entry
from archiver.catalog.tables import experiments, logs, pods
from archiver.model.log import PodLog
from archiver.model.run import Run


@dataclass(frozen=True)
class LogFilter:
    """Chooses some of a run's logs. An empty field lets all through."""

    pods: Sequence[str] = ()  # names or UIDs
    roles: Sequence[str] = ()
    ranks: Sequence[int] = ()
    containers: Sequence[str] = ()
    attempts: Sequence[int] = ()
    indexes: Sequence[int] = ()


def logs_of_run(database: Database, run: Run, wanted: LogFilter) -> list[PodLog]:
    """In the order in which they were filed, so that a new one never changes the places of the others."""
    query = sa.select(*LOG_COLUMNS, pods.c.name).join(pods).where(pods.c.experiment_id == run.id)
    if wanted.pods:
        query = query.where(sa.or_(pods.c.name.in_(wanted.pods), pods.c.uid.in_(wanted.pods)))
    for column, values in (
        (pods.c.role, [role.lower() for role in wanted.roles]),
        (pods.c.rank, wanted.ranks),
        (pods.c["index"], wanted.indexes),
        (logs.c.container, wanted.containers),
        (logs.c.attempt, wanted.attempts),
    ):
        if values:
            query = query.where(column.in_(values))
    with database.reading() as connection:
        rows = connection.execute(query.order_by(logs.c.id)).all()
    entries = masked_logs(database, [log_entry(row) for row in rows])
    return [PodLog(row.name, log) for row, log in zip(rows, entries, strict=True)]


def run_fingerprints(database: Database, run_ids: Iterable[int]) -> dict[int, int]:
    """For each run that exists, a number that changes when the run ends or is final, or its pods or logs change.

    A log that only grows does not change it. The numbers mean nothing outside this process.
    """
    of_pods = pods.c.uid, pods.c.phase, pods.c.deleted_at, pods.c.role, pods.c.rank
    query = sa.select(experiments.c.id, experiments.c.finished_at, IS_FINAL, *of_pods, logs.c.id, logs.c.completeness)
    query = query.select_from(experiments.outerjoin(pods).outerjoin(logs))
    facts = defaultdict(set)
    with database.reading() as connection:
        for group in in_groups(run_ids):
            for row in connection.execute(query.where(experiments.c.id.in_(group))):
                facts[row[0]].add(tuple(row))
    return {run_id: hash(frozenset(rows)) for run_id, rows in facts.items()}
