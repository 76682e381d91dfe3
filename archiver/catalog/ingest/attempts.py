"""Gives each attempt of a pod its log's row, and keeps there what the statuses say of it."""

from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from archiver.catalog.database import in_groups
from archiver.catalog.ingest.closed_logs import Ending
from archiver.catalog.ingest.news import News, RunNews
from archiver.catalog.rows import state_columns
from archiver.catalog.tables import logs
from archiver.model import Json
from archiver.model.log import NEVER_READ, LogKey, LogState, Source
from archiver.model.pod import Attempt, PodName
from archiver.times import now

_FACTS = ("container_id", "started_at", "finished_at", "exit_code", "reason", "message")
_KEY = logs.c.pod_uid, logs.c.container, logs.c.attempt
_STORED = sa.select(*_KEY, logs.c.id.label("log"), *(logs.c[name] for name in _FACTS))


@dataclass(frozen=True)
class PodAttempts:
    """The attempts that one record shows, with the pod and the run that they belong to."""

    run_id: int
    pod: PodName
    attempts: Sequence[Attempt]


def file_attempts(connection: sa.Connection, shown: Sequence[PodAttempts], news: News) -> list[Ending]:
    """Returns the new logs that are closed at once, because no status shows their container."""
    rows = _stored(connection, {each.pod.uid for each in shown if each.attempts})
    new: dict[LogKey, Json] = {}
    changed: set[LogKey] = set()
    never_read = []
    for each, attempt in ((one, attempt) for one in shown for attempt in one.attempts):
        key = LogKey(each.pod.uid, attempt.container, attempt.number)
        facts = {name: getattr(attempt, name) for name in _FACTS}
        if (row := rows.get(key)) is None:
            state = LogState() if attempt.container_id else NEVER_READ
            rows[key] = new[key] = key._asdict() | facts | state_columns(state)
            news[each.run_id].logs = True
            if state.closed:
                never_read.append(Ending(each.pod.namespace, each.pod.name, key.container, key.attempt, state.gaps))
        elif learnt := {name: value for name, value in facts.items() if value not in (None, row[name])}:
            row.update(learnt)
            changed.add(key)
            news.setdefault(each.run_id, RunNews())
    # In the order in which appends lock these rows, so that the two never wait for each other.
    if updates := [rows[key] for key in sorted(changed - new.keys())]:
        connection.execute(logs.update().where(logs.c.id == sa.bindparam("log")), updates)
    if new:
        connection.execute(logs.insert().values(unwritten_log()), list(new.values()))
    return never_read


def unwritten_log() -> Json:
    """The columns of a new row that no worker has written to."""
    return {"source": Source.API, "epoch": 0, "created_at": now(), "sealed_size": 0, "stored_bytes": 0}


def _stored(connection: sa.Connection, pod_uids: set[str]) -> dict[LogKey, Json]:
    found = (row for group in in_groups(pod_uids) for row in connection.execute(_STORED.where(_KEY[0].in_(group))))
    return {LogKey(*row[:3]): {name: getattr(row, name) for name in ("log", *_FACTS)} for row in found}
