"""Finds the pods whose logs must tell how they ended, and stores what is read there."""

from typing import NamedTuple

import sqlalchemy as sa

from archiver.catalog.database import Database, lock_filing
from archiver.catalog.ingest.news import News
from archiver.catalog.ingest.summary import take_in
from archiver.catalog.tables import IS_CAPTURING, logs, pods
from archiver.model.pod import Verdict

_IS_DUE = pods.c.verdict == Verdict.DUE.value, pods.c.phase == "Succeeded"


class Unjudged(NamedTuple):
    """A pod that has exited with 0, with the last attempt of its main container."""

    uid: str
    patterns: tuple[str, str | None]
    log_id: int | None


def unjudged(database: Database, run_id: int | None = None) -> list[Unjudged]:
    """Those whose main logs are closed, in one run or in all."""
    main = sa.select(logs.c.id).where(logs.c.pod_uid == pods.c.uid, logs.c.container == pods.c.main_container)
    last = main.order_by(logs.c.exit_code.is_(None), logs.c.attempt.desc()).limit(1).scalar_subquery()
    is_open = main.where(IS_CAPTURING).exists()
    query = sa.select(pods.c.uid, pods.c.verdict_patterns, last).where(*_IS_DUE, ~is_open)
    with database.reading() as connection:
        rows = connection.execute(query.where(pods.c.experiment_id == run_id) if run_id else query)
        return list(map(Unjudged._make, rows))


def store_verdict(database: Database, uid: str, verdict: Verdict, line: int | None) -> None:
    update = pods.update().filter_by(uid=uid).where(*_IS_DUE).values(verdict=verdict.value, verdict_line=line)
    with database.writing() as connection:
        lock_filing(connection, connection.scalars(sa.select(pods.c.namespace).filter_by(uid=uid)))
        news = News()
        news.note_standing(connection.scalars(update.returning(pods.c.experiment_id)))
        take_in(connection, news)
