"""Questions about the whole archive, for the metrics and for `verify`."""

from dataclasses import dataclass

import sqlalchemy as sa

from archiver.catalog.database import Database
from archiver.catalog.rows import build
from archiver.catalog.tables import COMPLETENESS, blocks, clusters, experiments, logs, pods


@dataclass(frozen=True)
class NamedLog:
    """A log with the names by which a report refers to it."""

    id: int
    namespace: str
    experiment: str
    run: int
    pod: str
    container: str
    attempt: int
    size: int
    lines: int

    def __str__(self) -> str:
        return (
            f"{self.namespace}/{self.experiment} (run {self.run}) {self.pod}/{self.container} (attempt {self.attempt})"
        )


@dataclass
class Usage:
    """What the runs of one namespace in one cluster take."""

    runs: int = 0
    stored_bytes: int = 0
    pinned_bytes: int = 0


def usage_by_namespace(database: Database) -> dict[tuple[str, str], Usage]:
    """By the names of the cluster and the namespace."""
    place = clusters.c.name, experiments.c.namespace
    runs = experiments.join(clusters, clusters.c.id == experiments.c.cluster_id)
    counts = sa.select(*place, sa.func.count()).select_from(runs).group_by(*place)
    groups = sa.select(*place, experiments.c.pinned).group_by(*place, experiments.c.pinned)
    with_logs = runs.join(pods).join(logs)
    summed = groups.add_columns(sa.func.sum(logs.c.stored_bytes)).select_from(with_logs)
    # A log of format 1 has no sum, so its blocks are added up.
    unsummed = groups.add_columns(sa.func.sum(blocks.c.length)).select_from(with_logs.join(blocks))
    sizes = summed.union_all(unsummed.where(logs.c.stored_bytes.is_(None)))
    with database.reading() as connection:
        found = {(cluster, namespace): Usage(count) for cluster, namespace, count in connection.execute(counts)}
        for cluster, namespace, pinned, taken in connection.execute(sizes):
            usage = found.setdefault((cluster, namespace), Usage())
            usage.stored_bytes += int(taken or 0)
            usage.pinned_bytes += int(taken or 0) * pinned
    return found


def logs_by_completeness(database: Database) -> dict[str, int]:
    with database.reading() as connection:
        rows = connection.execute(sa.select(COMPLETENESS, sa.func.count()).group_by(COMPLETENESS))
        return {row[0]: row[1] for row in rows}


def text_size(database: Database, unsealed: bool = False) -> int:
    young = sa.select(sa.func.sum(logs.c.size - logs.c.sealed_size)).where(logs.c.seal_at.is_not(None))
    with database.reading() as connection:
        return int(connection.scalar(young if unsealed else sa.select(sa.func.sum(logs.c.size))) or 0)


def logs_after(database: Database, log_id: int, count: int) -> list[NamedLog]:
    own = (logs.c[name] for name in NamedLog.__annotations__ if name in logs.c)
    names = pods.c.namespace, pods.c.name.label("pod"), experiments.c.name.label("experiment"), experiments.c.run
    query = sa.select(*own, *names).select_from(logs.join(pods).join(experiments)).where(logs.c.id > log_id)
    with database.reading() as connection:
        return [build(NamedLog, row) for row in connection.execute(query.order_by(logs.c.id).limit(count))]
