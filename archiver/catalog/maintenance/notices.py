"""Finds the events that nobody has told yet, and keeps each notice until the receiver has taken it.

An event has one row, whichever replica finds it first, and a lease on that row gives it one sender at a time.
"""

import secrets
from collections.abc import Collection
from dataclasses import dataclass

import sqlalchemy as sa

from archiver.catalog.database import Database, upsert
from archiver.catalog.label_selection import selected_by
from archiver.catalog.rows import IS_FINAL, build
from archiver.catalog.scope import Scope
from archiver.catalog.tables import experiments, notices, pods, subscriptions
from archiver.model import Json
from archiver.model.notice import Notice, NoticeType
from archiver.times import now

PHASES = {NoticeType.FAILED: "Failed", NoticeType.SUCCEEDED: "Succeeded"}


@dataclass(frozen=True)
class Untold:
    """An event that has no notice yet."""

    run_id: int
    type: NoticeType
    at: int


def subscribe(database: Database, scope: Scope, types: Collection[NoticeType], at: int) -> dict[NoticeType, int]:
    """Notes which events the scope's watchers now tell, and returns since when they have told each without a break."""
    own = subscriptions.c.scope == scope.key
    with database.writing() as connection:
        connection.execute(subscriptions.delete().where(own, subscriptions.c.type.not_in([*map(str, types)])))
        for each in sorted(types):
            insert = upsert(connection, subscriptions).values(scope=scope.key, type=each.value, since=at)
            connection.execute(insert.on_conflict_do_nothing())
        return {NoticeType(row.type): row.since for row in connection.execute(subscriptions.select().where(own))}


def untold_ends(database: Database, scope: Scope, kind: NoticeType, since: int) -> list[Untold]:
    """The runs that have failed, or succeeded, since then, and are final. Some pods of them may stay on."""
    facts = (experiments.c[name] for name in ("id", "namespace", "cluster_id", "phase", "created_at", "finished_at"))
    every = sa.select(*facts, experiments.c.decided_at)
    # What an earlier release has stored may yet be corrected, and a correction is no news.
    every = every.where(IS_FINAL, experiments.c.reviewed, experiments.c.corrected_at.is_(None), *selected_by(scope))
    # Materialised, or SQLite would start from the phase and read every run that has ever had it.
    recent = (
        every.where(experiments.c.finished_at >= since)
        .union_all(every.where(experiments.c.finished_at.is_(None)))
        .cte("recent")
        .prefix_with("MATERIALIZED")
    )
    last_end = sa.select(sa.func.max(pods.c.finished_at)).where(pods.c.experiment_id == recent.c.id).scalar_subquery()
    # Where no pod has ended, the verdict may be much older than its first sight, unless the run itself is young.
    verdict = sa.case((recent.c.created_at >= since, recent.c.decided_at))
    query = sa.select(recent.c.id, sa.func.coalesce(recent.c.finished_at, last_end, verdict))
    is_told = _is_told(recent.c.id, kind, sa.literal(0))
    with database.reading() as connection:
        rows = connection.execute(query.where(recent.c.phase == PHASES[kind], *scope.conditions(recent), ~is_told))
        return [Untold(key, kind, at) for key, at in rows if (at or 0) >= since]


def untold_stalls(database: Database, scope: Scope) -> list[Untold]:
    stalled = experiments.c.stalled_since
    query = sa.select(experiments.c.id, stalled).where(stalled.is_not(None), *scope.checks(), *selected_by(scope))
    with database.reading() as connection:
        rows = connection.execute(query.where(~_is_told(experiments.c.id, NoticeType.STALLED, stalled)))
        return [Untold(key, NoticeType.STALLED, at) for key, at in rows]


def add(database: Database, event: Untold, body: Json) -> None:
    """Does nothing if another replica came first. A run's end is told once, even if it reopens and ends again."""
    occasion = event.at if event.type is NoticeType.STALLED else 0
    values = {"experiment_id": event.run_id, "type": event.type.value, "occasion": occasion, "body": body}
    with database.writing() as connection:
        insert = upsert(connection, notices).values(
            **values, id=f"msg_{secrets.token_hex(16)}", created_at=now(), send_at=now(), tries=0
        )
        connection.execute(insert.on_conflict_do_nothing())


def lease_due(
    database: Database, scope: Scope, types: Collection[NoticeType], count: int, duration: int
) -> list[Notice]:
    """Takes some notices to send. Those that a process has taken and not settled are due again after `duration`."""
    at = now()
    due = _waiting(scope, types).with_only_columns(notices.c.id).where(notices.c.send_at <= at)
    due = due.order_by(notices.c.send_at).limit(count)
    with database.reading() as connection:
        if connection.scalar(due) is None:
            return []
    with database.writing() as connection:
        ids = connection.scalars(due.with_for_update(of=notices, skip_locked=True)).all()
        lease = notices.update().where(notices.c.id.in_(ids)).values(send_at=at + duration, tries=notices.c.tries + 1)
        return [build(Notice, row) for row in connection.execute(lease.returning(notices))]


def postpone(database: Database, notice: Notice, pause: int) -> None:
    still_mine = notices.update().filter_by(id=notice.id, tries=notice.tries).where(notices.c.send_at.is_not(None))
    with database.writing() as connection:
        connection.execute(still_mine, {"send_at": now() + pause})


def close(database: Database, notice: Notice) -> None:
    with database.writing() as connection:
        connection.execute(notices.update().filter_by(id=notice.id).values(send_at=None, body=sa.null()))


def waiting(database: Database, scope: Scope, types: Collection[NoticeType]) -> tuple[int, int | None]:
    """How many notices the receiver has yet to take, and when the oldest was made."""
    query = _waiting(scope, types).with_only_columns(sa.func.count(notices.c.id), sa.func.min(notices.c.created_at))
    with database.reading() as connection:
        count, oldest = connection.execute(query).one()
    return count, oldest


def _waiting(scope: Scope, types: Collection[NoticeType]) -> sa.Select[str]:
    in_scope = sa.exists().where(experiments.c.id == notices.c.experiment_id, *scope.conditions(), *selected_by(scope))
    wanted = notices.c.type.in_([each.value for each in types])
    return sa.select(notices.c.id).where(notices.c.send_at.is_not(None), wanted, in_scope)


def _is_told(run_id: sa.ColumnElement[int], kind: NoticeType, occasion: sa.ColumnElement[int]) -> sa.Exists:
    its_own = notices.c.experiment_id == run_id, notices.c.type == kind.value, notices.c.occasion == occasion
    return sa.exists().where(*its_own)
