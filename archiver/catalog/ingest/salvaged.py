"""Files the text that a rebuild finds in objects and in no record.

Of a pod without a record, only its name and its UID are known. It gets a stand-in, in a salvaged run of its
experiment. If it is still in the cluster, its watcher's first report takes the stand-in's place: see `reviving.py`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import sqlalchemy as sa

from archiver.catalog.database import Database, in_pages, lock
from archiver.catalog.ingest.restoring import Rows
from archiver.catalog.ingest.reviving import SALVAGED, STAND_IN
from archiver.catalog.ingest.run_choice import next_number
from archiver.catalog.ingest.summary import summarise
from archiver.catalog.rows import BLOCK_BYTES, HISTORY, log_state, state_columns
from archiver.catalog.tables import FIRST_CLUSTER, blocks, clusters, experiments, logs, objects, pods
from archiver.model import Json
from archiver.model.log import FIRST_EPOCH, Gap, LogState, Source
from archiver.model.pod import LIVE_PHASES, PhaseStep
from archiver.model.record import IndexedBlock, LogName
from archiver.times import format_time

_UNKNOWN_CLUSTER = "unknown"


@dataclass(frozen=True)
class Unsettled:
    """A log whose entry has more text than its blocks, or less."""

    id: int
    state: LogState
    sealed_size: int


def listed_objects(database: Database, after: str, last: str | None) -> Iterator[tuple[str, int]]:
    """The keys and lengths of the objects that blocks need, in a range of keys."""
    query = sa.select(objects.c.key, objects.c.length).filter_by(state="live").where(objects.c.key > after)
    query = query if last is None else query.where(objects.c.key <= last)
    for rows in in_pages(database, query.order_by(objects.c.key), objects.c.key):
        yield from ((key, length) for key, length in rows)


def sealed_end(database: Database, name: LogName) -> tuple[int, int]:
    """How many bytes and lines of the log are in blocks."""
    ends = sa.select(blocks.c.position + blocks.c.size, blocks.c.lines_before + blocks.c.line_count).join(logs)
    with database.reading() as connection:
        row = connection.execute(ends.where(*_is_log(name)).order_by(blocks.c.position.desc()).limit(1)).first()
    return (row[0], row[1]) if row else (0, 0)


def add_text(
    database: Database, name: LogName, lengths: dict[str, int], index: Sequence[IndexedBlock], holes: Sequence[Gap]
) -> None:
    """Adds blocks at the log's end. If its entry does not expect just these, it is left unsettled."""
    first, last = min(each.span.min_stamp for each in index), max(each.span.max_stamp for each in index)
    with database.writing() as connection:
        lock(connection, "filing")
        rows = Rows(connection)
        pod = _pod_for(connection, rows, name, first, last)
        entry = logs.select().where(*_is_log(name))
        if connection.execute(entry).first() is None:
            state = LogState(closed=pod.deleted_at is not None or pod.phase not in LIVE_PHASES)
            key = {"id": rows.new_id(logs), "pod_uid": pod.uid, "container": name.container, "attempt": name.attempt}
            facts = {"source": Source.API, "epoch": FIRST_EPOCH, "created_at": first, "sealed_size": 0}
            connection.execute(logs.insert(), key | facts | state_columns(state))
        log = connection.execute(entry).one()
        rows.add_text(log.id, lengths, index)
        rows.insert()
        state = log_state(log)
        columns = state_columns(replace(state, gaps=(*state.gaps, *holes)))
        _update_log(connection, log.id, columns | {"sealed_size": index[-1].span.end})


def unsettled_logs(database: Database) -> Iterator[Unsettled]:
    query = logs.select().where(logs.c.size != logs.c.sealed_size).order_by(logs.c.id)
    for rows in in_pages(database, query, logs.c.id):
        yield from (Unsettled(row.id, log_state(row), row.sealed_size) for row in rows)


def settle(database: Database, log_id: int, state: LogState) -> None:
    with database.writing() as connection:
        _update_log(connection, log_id, state_columns(state) | {"given_up": False})


def _update_log(connection: sa.Connection, log_id: int, columns: Json) -> None:
    stored_bytes = sa.func.coalesce(BLOCK_BYTES.scalar_subquery(), 0)
    connection.execute(logs.update().filter_by(id=log_id).values(**columns, stored_bytes=stored_bytes))
    summarise(connection, connection.scalars(sa.select(pods.c.experiment_id).join(logs).filter_by(id=log_id)).all())


def _pod_for(connection: sa.Connection, rows: Rows, name: LogName, first: int, last: int) -> sa.Row[Any]:
    """The log's pod. A stand-in lives from the first stamp in its logs to the last."""
    this = pods.select().filter_by(uid=name.pod_uid)
    pod = connection.execute(this).first()
    if pod is None:
        identity = {"uid": name.pod_uid, "namespace": name.namespace, "name": name.pod, "version": STAND_IN}
        unknown = {"phase": "Unknown", "ended_by_deletion": False, "disrupted": False, "labels": {}}
        facts = _stand_in(name, [name.container], first, last) | {"main_container": name.container}
        run_id = _run_for(connection, rows, name, first)
        connection.execute(pods.insert(), identity | unknown | facts | {"experiment_id": run_id})
    elif pod.version == STAND_IN:
        containers = list(dict.fromkeys([*pod.containers, name.container]))
        facts = _stand_in(name, containers, min(first, pod.created_at), max(last, pod.deleted_at))
        main = name.container if last > pod.deleted_at else pod.main_container  # init containers end sooner
        connection.execute(pods.update().filter_by(uid=pod.uid), facts | {"main_container": main})
    return connection.execute(this).one()


def _stand_in(name: LogName, containers: list[str], first: int, last: int) -> Json:
    metadata = {"name": name.pod, "namespace": name.namespace, "uid": name.pod_uid}
    manifest = {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": metadata | {"creationTimestamp": format_time(first)[:19] + "Z"},
        "spec": {"containers": [{"name": each} for each in containers]},
        "status": {"phase": "Unknown"},
    }
    history = HISTORY.dump_python((PhaseStep(last, "Unknown", None, STAND_IN),), mode="json")
    return {"containers": containers, "created_at": first, "deleted_at": last, "history": history, "manifest": manifest}


def _run_for(connection: sa.Connection, rows: Rows, name: LogName, created_at: int) -> int:
    """One run takes all of an experiment's stand-ins, since nothing tells which of them belong together."""
    place = {"namespace": name.namespace, "name": name.experiment, **SALVAGED}
    if found := connection.scalar(sa.select(sa.func.max(experiments.c.id)).filter_by(**place)):
        return int(found)
    number = next_number(connection, name.namespace, name.experiment)
    facts = {"phase": "Unknown", "pinned": False, "pod_count": 0, "created_at": created_at}
    keys = {"id": (run_id := rows.new_id(experiments)), "run": number, "cluster_id": _cluster(connection)}
    connection.execute(experiments.insert(), place | facts | keys | {"known_as": name.experiment.lower()})
    return run_id


def _cluster(connection: sa.Connection) -> int:
    """A key does not name its cluster. To guess among several would show the logs to another cluster's users."""
    rows = connection.execute(clusters.select()).all()
    known, watched = {row.name: int(row.id) for row in rows}, [int(row.id) for row in rows if row.watched_at]
    if len(watched) < 2:
        return max(watched, default=FIRST_CLUSTER)
    if _UNKNOWN_CLUSTER not in known:
        known[_UNKNOWN_CLUSTER] = max(known.values()) + 1
        connection.execute(clusters.insert(), {"id": known[_UNKNOWN_CLUSTER], "name": _UNKNOWN_CLUSTER})
    return known[_UNKNOWN_CLUSTER]


def _is_log(name: LogName) -> list[sa.ColumnElement[bool]]:
    return [logs.c.pod_uid == name.pod_uid, logs.c.container == name.container, logs.c.attempt == name.attempt]
