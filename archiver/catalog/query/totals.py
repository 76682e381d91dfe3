"""Questions about the whole archive, for the metrics and for `verify`."""

from dataclasses import dataclass

import sqlalchemy as sa

from archiver.catalog.database import Database
from archiver.catalog.rows import build
from archiver.catalog.tables import experiments, logs, pods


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


def logs_by_completeness(database: Database) -> dict[str, int]:
    with database.reading() as connection:
        rows = connection.execute(sa.select(logs.c.completeness, sa.func.count()).group_by(logs.c.completeness))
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
