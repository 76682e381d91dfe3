"""Pods, their attempts and Events. Replicas and spool replays repeat these writes, so the newest version wins."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import sqlalchemy as sa

from archiver.catalog.database import Database, in_groups, lock, upsert
from archiver.catalog.ingest.closed_logs import Ending, report
from archiver.catalog.ingest.descriptions import index_labels
from archiver.catalog.ingest.owners import add_owners
from archiver.catalog.ingest.reviving import STAND_IN, reopen_logs, revive_run
from archiver.catalog.ingest.run_choice import Newcomer, choose_run_for, claim_run
from archiver.catalog.ingest.summary import summarise
from archiver.catalog.rows import HISTORY, build, state_columns
from archiver.catalog.tables import events, experiments, logs, owners, pods, removed_pods
from archiver.model import Json
from archiver.model.gpus import gpus_in
from archiver.model.log import NEVER_READ, LogState, Source
from archiver.model.pod import (
    FINAL_PHASES,
    LIVE_PHASES,
    Attempt,
    EventRecord,
    PhaseStep,
    PodName,
    PodRecord,
    extend_history,
    labels_in,
)
from archiver.times import now

_ATTEMPT_FACTS = ("container_id", "started_at", "finished_at", "exit_code", "reason", "message")
_STORED = sa.select(*(column for column in pods.c if column is not pods.c.manifest))


@dataclass
class Filed:
    """What filing some pods has left to do."""

    changed: set[int] = field(default_factory=set)  # runs
    relabelled: set[int] = field(default_factory=set)  # runs with a new pod, or with a pod that has new labels
    never_read: list[Ending] = field(default_factory=list)  # new logs that can never be read


def file_pods(connection: sa.Connection, cluster_id: int, records: Sequence[PodRecord]) -> Filed:
    filed = Filed()
    if not records:
        return filed
    lock(connection, "filing")
    removed = _known(connection, removed_pods, {record.uid for record in records})
    for record in records:
        if record.uid in removed:
            if record.deleted_at:
                _note_departure(connection, record.uid)
            continue
        stored = connection.execute(_STORED.where(pods.c.uid == record.uid)).first()
        _file_pod(connection, cluster_id, record, stored, filed)
        # What an outdated record only supposes, a later status has already settled.
        outdated = stored is not None and record.version < stored.version
        attempts = [each for each in record.attempts if each.container_id or not outdated]
        filed.never_read += _file_attempts(connection, PodName(record.uid, record.namespace, record.name), attempts)
    return filed


def file_events(connection: sa.Connection, cluster_id: int, records: Sequence[EventRecord]) -> set[int]:
    """Returns the runs whose owner has news, and the ended ones whose pods have, since a diagnosis reads Events."""
    if not records:
        return set()
    lock(connection, "filing")
    involved = {record.object_uid for record in records}
    of_pods, of_owners = (_runs_having(connection, cluster_id, table, involved) for table in (pods, owners))
    # An Event's author chooses the UID that it names, so it counts only in the Event's own namespace.
    kept = [each for each in records if any((each.namespace, each.object_uid) in runs for runs in (of_pods, of_owners))]
    if not kept:
        return set()
    rows = {each.uid: {**asdict(each), "first_version": each.version, "cluster_id": cluster_id} for each in kept}
    insert = upsert(connection, events)
    repeats = {name: insert.excluded[name] for name in ("version", "message", "count", "last_at")}
    newer = insert.excluded.version > events.c.version
    connection.execute(
        insert.on_conflict_do_update(index_elements=["uid"], set_=repeats, where=newer),
        [rows[uid] for uid in sorted(rows)],
    )
    changed = {run for each in kept for run in of_owners.get((each.namespace, each.object_uid), ())}
    return changed | _ended(connection, {run for runs in of_pods.values() for run in runs})


def mark_vanished(database: Database, uid: str, version: int | None = None, unseen: Sequence[Attempt] = ()) -> None:
    """Ends a pod that left the cluster while nothing watched.

    The `unseen` attempts may have run after the status `version`. If a newer one has been filed, nothing is done.
    """
    with database.writing() as connection:
        lock(connection, "filing")
        _note_departure(connection, uid)
        stored = connection.execute(_STORED.where(pods.c.uid == uid, pods.c.deleted_at.is_(None))).first()
        if stored is None or version not in (None, stored.version):
            return
        values: Json = {"deleted_at": now()}
        if stored.phase in LIVE_PHASES:
            history = _history(stored, [PhaseStep(values["deleted_at"], "Unknown", None, stored.version)])
            values |= {"phase": "Unknown", "reason": None, "history": history}
        connection.execute(pods.update().where(pods.c.uid == uid).values(values))
        never_read = _file_attempts(connection, build(PodName, stored), unseen)
        summarise(connection, {stored.experiment_id})
    for ending in never_read:
        report(ending)


def _runs_having(
    connection: sa.Connection, cluster_id: int, table: sa.Table, uids: set[str]
) -> dict[tuple[str, str], set[int]]:
    """The cluster's runs that have these pods or owners, by namespace and UID."""
    query = sa.select(experiments.c.namespace, table.c.uid, experiments.c.id, experiments.c.cluster_id)
    runs: dict[tuple[str, str], set[int]] = {}
    for group in in_groups(uids):
        for row in connection.execute(query.join_from(table, experiments).where(table.c.uid.in_(group))):
            if row.cluster_id == cluster_id:
                runs.setdefault((row.namespace, row.uid), set()).add(row.id)
    return runs


def _ended(connection: sa.Connection, run_ids: set[int]) -> set[int]:
    ended = sa.select(experiments.c.id).where(experiments.c.finished_at.is_not(None))
    return {key for group in in_groups(run_ids) for key in connection.scalars(ended.where(experiments.c.id.in_(group)))}


def _known(connection: sa.Connection, table: sa.Table, uids: set[str]) -> set[str]:
    return {
        uid
        for group in in_groups(uids)
        for uid in connection.scalars(sa.select(table.c.uid).where(table.c.uid.in_(group)))
    }


def _note_departure(connection: sa.Connection, removed_uid: str) -> None:
    connection.execute(removed_pods.update().filter_by(uid=removed_uid, deleted_at=None), {"deleted_at": now()})


def _file_pod(
    connection: sa.Connection, cluster_id: int, record: PodRecord, stored: sa.Row[Any] | None, filed: Filed
) -> None:
    labels = labels_in(record.manifest)
    if stored is None:
        newcomer = Newcomer(cluster_id, record.namespace, record.membership, record.owners, labels, record.created_at)
        run_id, is_news = choose_run_for(connection, newcomer), True
        connection.execute(pods.insert(), {**_identity(record), **_status(record), "experiment_id": run_id})
    elif stored.version == STAND_IN:
        run_id, is_news = stored.experiment_id, True
        connection.execute(pods.update().filter_by(uid=record.uid), {**_identity(record), **_status(record)})
        reopen_logs(connection, record.uid)
        revive_run(connection, run_id, cluster_id, record.membership.platform)
    else:
        run_id = stored.experiment_id
        claim_run(connection, cluster_id, run_id)
        if is_news := record.version > stored.version or (record.version == stored.version and bool(record.deleted_at)):
            connection.execute(pods.update().where(pods.c.uid == record.uid), _merged_status(record, stored))
    if stored is None or (is_news and (labels != stored.labels or (record.membership.user and not stored.user))):
        index_labels(connection, run_id, record.uid, labels, again=stored is not None)
        filed.relabelled.add(run_id)
    add_owners(connection, run_id, record.owners)
    filed.changed.add(run_id)


def _identity(record: PodRecord) -> Json:
    place = {name: getattr(record.membership, name) for name in ("role", "index", "group", "rank", "alias", "workflow")}
    return {name: getattr(record, name) for name in ("uid", "namespace", "name", "created_at")} | place


def _status(record: PodRecord) -> Json:
    plain = ("version", "containers", "node", "phase", "reason", "ended_by_deletion", "disrupted", "manifest")
    times = ("finished_at", "deletion_requested_at", "deleted_at")
    place = ("main_container", "user", "step", "try_number", "expendable")
    return {
        **{name: getattr(record, name) for name in (*plain, *times, "top_owner_uid")},
        **{name: getattr(record.membership, name) for name in place},
        "labels": labels_in(record.manifest),
        "gpus": gpus_in(record.manifest),
        "owner_uid": record.owners[0].uid if record.owners else None,
        "history": HISTORY.dump_python(record.history, mode="json"),
    }


def _merged_status(record: PodRecord, stored: sa.Row[Any]) -> Json:
    """Joins a new record with the stored row.

    The process that made the record may have seen less of the pod's past than the catalog has.
    """
    values = _status(record)
    values["history"] = _history(stored, [step for step in record.history if step.version >= stored.version])
    for name in ("owner_uid", "top_owner_uid", "user", "deletion_requested_at", "deleted_at"):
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


def _file_attempts(connection: sa.Connection, pod: PodName, attempts: Sequence[Attempt]) -> list[Ending]:
    """Returns the new logs that are closed at once, because no status shows their container."""
    if not attempts:
        return []
    known = sa.select(logs.c.id, logs.c.container, logs.c.attempt, *(logs.c[name] for name in _ATTEMPT_FACTS))
    stored = {(row.container, row.attempt): row for row in connection.execute(known.where(logs.c.pod_uid == pod.uid))}
    new, never_read = [], []
    for attempt in attempts:
        facts = {name: getattr(attempt, name) for name in _ATTEMPT_FACTS}
        if row := stored.get((attempt.container, attempt.number)):
            if news := {name: value for name, value in facts.items() if value not in (None, getattr(row, name))}:
                connection.execute(logs.update().where(logs.c.id == row.id), news)
        else:
            key = {"pod_uid": pod.uid, "container": attempt.container, "attempt": attempt.number}
            state = state_columns(LogState() if attempt.container_id else NEVER_READ)
            new.append(key | facts | state)
            if not attempt.container_id:
                never_read.append(Ending(pod.namespace, pod.name, attempt.container, attempt.number, NEVER_READ.gaps))
    if new:
        connection.execute(
            logs.insert().values(source=Source.API, epoch=0, created_at=now(), sealed_size=0, stored_bytes=0), new
        )
    return never_read
