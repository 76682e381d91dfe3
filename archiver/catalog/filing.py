"""Pods, their attempts and Events. Replicas and spool replays repeat these writes, so the newest version wins."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import sqlalchemy as sa

from archiver.catalog.database import Database, in_groups, lock, upsert
from archiver.catalog.runs import find_run
from archiver.catalog.summary import summarise
from archiver.catalog.tables import events, logs, owners, pods, removed_pods
from archiver.catalog.views import HISTORY, state_columns
from archiver.records import (
    FINAL_PHASES,
    LIVE_PHASES,
    Attempt,
    EventRecord,
    Gap,
    GapReason,
    Json,
    LogState,
    PhaseStep,
    PodRecord,
    Source,
    extend_history,
)
from archiver.times import now

_ATTEMPT_FACTS = ("container_id", "started_at", "finished_at", "exit_code", "reason", "message")
_NEVER_READ = LogState(gaps=(Gap(0, None, None, GapReason.NEVER_READ),), closed=True)
_STORED = sa.select(*(column for column in pods.c if column is not pods.c.manifest))


def file_pods(connection: sa.Connection, records: Sequence[PodRecord]) -> set[int]:
    """Returns the experiments that changed."""
    if not records:
        return set()
    lock(connection, "filing")
    removed = _known(connection, removed_pods, {record.uid for record in records})
    for record in records:
        if record.uid in removed and record.deleted_at:
            _note_departure(connection, record.uid)
    return {_file_pod(connection, record) for record in records if record.uid not in removed}


def file_events(connection: sa.Connection, records: Sequence[EventRecord]) -> set[int]:
    """Returns the experiments whose owner has news."""
    if not records:
        return set()
    lock(connection, "filing")
    involved = {record.object_uid for record in records}
    archived = _known(connection, pods, involved) | _known(connection, owners, involved)
    if not (records := [record for record in records if record.object_uid in archived]):
        return set()
    rows = {record.uid: {**asdict(record), "first_version": record.version} for record in records}
    insert = upsert(connection, events)
    repeats = {name: insert.excluded[name] for name in ("version", "message", "count", "last_at")}
    newer = insert.excluded.version > events.c.version
    connection.execute(
        insert.on_conflict_do_update(index_elements=["uid"], set_=repeats, where=newer),
        [rows[uid] for uid in sorted(rows)],
    )
    return {
        experiment
        for uids in in_groups({record.object_uid for record in records if record.object_kind != "Pod"})
        for experiment in connection.scalars(sa.select(owners.c.experiment_id).where(owners.c.uid.in_(uids)))
    }


def mark_vanished(database: Database, uid: str) -> None:
    """For a pod that left the cluster while nothing watched."""
    with database.writing() as connection:
        lock(connection, "filing")
        _note_departure(connection, uid)
        stored = connection.execute(_STORED.where(pods.c.uid == uid, pods.c.deleted_at.is_(None))).first()
        if stored is None:
            return
        values: Json = {"deleted_at": now()}
        if stored.phase in LIVE_PHASES:
            history = _history(stored, [PhaseStep(values["deleted_at"], "Unknown", None, stored.version)])
            values |= {"phase": "Unknown", "reason": None, "history": history}
        connection.execute(pods.update().where(pods.c.uid == uid).values(values))
        summarise(connection, {stored.experiment_id})


def _known(connection: sa.Connection, table: sa.Table, uids: set[str]) -> set[str]:
    return {
        uid
        for group in in_groups(uids)
        for uid in connection.scalars(sa.select(table.c.uid).where(table.c.uid.in_(group)))
    }


def _note_departure(connection: sa.Connection, removed_uid: str) -> None:
    connection.execute(removed_pods.update().filter_by(uid=removed_uid, deleted_at=None), {"deleted_at": now()})


def _file_pod(connection: sa.Connection, record: PodRecord) -> int:
    stored = connection.execute(_STORED.where(pods.c.uid == record.uid)).first()
    experiment: int = stored.experiment_id if stored else find_run(connection, record)
    if stored is None:
        connection.execute(pods.insert(), {**_identity(record), **_status(record), "experiment_id": experiment})
    elif record.version > stored.version or (record.version == stored.version and record.deleted_at):
        connection.execute(pods.update().where(pods.c.uid == record.uid), _merged_status(record, stored))
    if record.owners:
        rows = [{**asdict(owner), "experiment_id": experiment, "version": 0} for owner in record.owners]
        connection.execute(upsert(connection, owners).on_conflict_do_nothing(), rows)
    _file_attempts(connection, record.uid, record.attempts)
    return experiment


def _identity(record: PodRecord) -> Json:
    place = {name: getattr(record.membership, name) for name in ("role", "index", "rank", "main_container", "alias")}
    return {name: getattr(record, name) for name in ("uid", "namespace", "name", "created_at")} | place


def _status(record: PodRecord) -> Json:
    plain = ("version", "containers", "node", "phase", "reason", "ended_by_deletion", "disrupted", "manifest")
    times = ("finished_at", "deletion_requested_at", "deleted_at")
    return {name: getattr(record, name) for name in (*plain, *times)} | {
        "owner_uid": record.owners[0].uid if record.owners else None,
        "history": HISTORY.dump_python(record.history, mode="json"),
    }


def _merged_status(record: PodRecord, stored: sa.Row[Any]) -> Json:
    """The process that made the record may have seen less of the pod's past than the catalog has."""
    values = _status(record)
    values["history"] = _history(stored, [step for step in record.history if step.version >= stored.version])
    for name in ("owner_uid", "deletion_requested_at", "deleted_at"):
        values[name] = getattr(stored, name) or values[name]
    if stored.phase in FINAL_PHASES:
        values["ended_by_deletion"], values["disrupted"] = stored.ended_by_deletion, stored.disrupted
    if stored.deleted_at and not record.deleted_at and record.phase in LIVE_PHASES:
        values["phase"] = "Unknown"
    return values


def _history(stored: sa.Row[Any], steps: Sequence[PhaseStep]) -> Any:
    history = HISTORY.validate_python(stored.history)
    for step in steps:
        history = extend_history(history, step)
    return HISTORY.dump_python(history, mode="json")


def _file_attempts(connection: sa.Connection, pod_uid: str, attempts: Sequence[Attempt]) -> None:
    if not attempts:
        return
    known = sa.select(logs.c.id, logs.c.container, logs.c.attempt, *(logs.c[name] for name in _ATTEMPT_FACTS))
    stored = {(row.container, row.attempt): row for row in connection.execute(known.where(logs.c.pod_uid == pod_uid))}
    new = []
    for attempt in attempts:
        facts = {name: getattr(attempt, name) for name in _ATTEMPT_FACTS}
        if row := stored.get((attempt.container, attempt.number)):
            if news := {name: value for name, value in facts.items() if value not in (None, getattr(row, name))}:
                connection.execute(logs.update().where(logs.c.id == row.id), news)
        else:
            key = {"pod_uid": pod_uid, "container": attempt.container, "attempt": attempt.number}
            state = state_columns(LogState() if attempt.container_id else _NEVER_READ)
            new.append(key | facts | state)
    if new:
        connection.execute(logs.insert().values(source=Source.API, epoch=0, created_at=now(), sealed_size=0), new)
