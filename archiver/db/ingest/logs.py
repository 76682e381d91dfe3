"""Writes the rows of logs: it creates one for each attempt, appends blocks, and marks blocks as lost.

A log has one writer at a time. An append is a compare-and-set on the writer, its epoch and the log's size, so a
replayed or outdated append never doubles a line.
"""

import logging
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from archiver.db.engine import Database, in_groups
from archiver.db.ingest.descriptions import Changes
from archiver.db.ingest.summary import apply_changes
from archiver.db.rows import GAPS, build, columns, state_columns
from archiver.db.tables import blocks, logs, objects, pods
from archiver.model import Json
from archiver.model.log import (
    NEVER_READ,
    Append,
    Completeness,
    Gap,
    GapReason,
    LogKey,
    LogState,
    Source,
    Span,
    StoredBlock,
)
from archiver.model.pod import Attempt, PodName
from archiver.runtime.endings import Ending
from archiver.times import MINUTE, SECOND, now

logger = logging.getLogger(__name__)


SEAL_SIZE = 8 << 20

_SEAL_AGE = 10 * MINUTE
TRIM_DELAY = 5 * SECOND
_AT_ONCE = 0  # as a due time, this has passed whatever the clock says
MOST_LOOSE_BLOCKS = 200  # a log is compacted after this many appends
_FACTS = ("container_id", "started_at", "finished_at", "exit_code", "reason", "message")
_KEY = logs.c.pod_uid, logs.c.container, logs.c.attempt
_STORED = sa.select(*_KEY, logs.c.id.label("log"), *(logs.c[name] for name in _FACTS))


@dataclass
class _Head:
    id: int
    experiment_id: int
    worker: str | None
    epoch: int
    size: int
    completeness: str
    is_skipped: bool
    created_at: int
    sealed_size: int
    seal_at: int | None
    trim_at: int | None
    stored_bytes: int
    loose_blocks: int

    def is_written_by(self, worker: str, append: Append) -> bool:
        return (self.worker, self.epoch) == (worker, append.epoch)

    def has(self, worker: str, append: Append) -> bool:
        """Whether this append is stored already.

        A crash or a lost connection just after its commit makes it come again.
        """
        if not self.is_written_by(worker, append):
            return False
        closed = self.completeness != Completeness.CAPTURING
        return append.state.size <= self.size if append.block or closed else append.state.size < self.size

    def accepts(self, worker: str, append: Append) -> bool:
        if append.position != self.size:
            return False
        if self.epoch == 0:
            return True
        if self.completeness == Completeness.CAPTURING:
            return self.is_written_by(worker, append)
        if self.is_skipped:
            return False
        # Another worker closed the log with a gap, while the missing text was waiting in this worker's spool.
        brings_more = append.block is not None or append.state.completeness == Completeness.COMPLETE
        return self.completeness != Completeness.COMPLETE and brings_more


def append_all(
    connection: sa.Connection, appends: Sequence[tuple[str, Append]], trim_above: int | None
) -> tuple[list[Append], set[int]]:
    """Takes each append with its worker. Returns the refused ones, and the runs in which a log's completeness changed.

    A log that grows beyond `trim_above` bytes is queued for `controllers/trim.py`.
    """
    heads = _lock(connection, {append.key for _, append in appends})
    refused: dict[tuple[str, LogKey], Append] = {}
    accepted: dict[LogKey, Append] = {}
    rows = []
    changed = set()
    for worker, append in appends:
        head = heads.get(append.key)
        if head and head.has(worker, append):
            continue
        if head is None or not head.accepts(worker, append):
            refused[worker, append.key] = append
            continue
        if append.block:
            data = append.block.data
            rows.append({**vars(append.block.span), "log_id": head.id, "data": data, "length": len(data)})
            head.loose_blocks += 1
            head.stored_bytes += len(data)
        if head.completeness != append.state.completeness:
            changed.add(head.experiment_id)
        head.worker = worker
        head.epoch = append.epoch
        head.size = append.state.size
        head.completeness = append.state.completeness
        head.is_skipped = any(gap.reason == GapReason.SKIPPED for gap in append.state.gaps)
        accepted[append.key] = append
        refused.pop((worker, append.key), None)
    if rows:
        connection.execute(blocks.insert(), rows)
    if accepted:
        updates = [_update(heads[key], append, trim_above) for key, append in accepted.items()]
        connection.execute(logs.update().where(logs.c.id == sa.bindparam("log")), updates)
    return list(refused.values()), changed


def _lock(connection: sa.Connection, keys: set[LogKey]) -> dict[LogKey, _Head]:
    key_columns = (logs.c.pod_uid, logs.c.container, logs.c.attempt)
    head = (logs.c[name] for name in _Head.__annotations__ if name in logs.c)
    query = sa.select(*key_columns, *head, logs.c.gaps, pods.c.experiment_id).join(pods).order_by(*key_columns)
    heads = {}
    for group in in_groups(sorted(keys)):
        # The plain condition on the pod lets SQLite use its index.
        wanted = logs.c.pod_uid.in_({key.pod_uid for key in group}), sa.tuple_(*key_columns).in_(group)
        for row in connection.execute(query.where(*wanted).with_for_update(of=logs, key_share=True)):
            is_skipped = any(gap["reason"] == GapReason.SKIPPED for gap in row.gaps)
            heads[LogKey(row.pod_uid, row.container, row.attempt)] = build(_Head, row, is_skipped=is_skipped)
    return heads


def _update(head: _Head, last: Append, trim_above: int | None) -> dict[str, Any]:
    seal_at = seal_time(head.size - head.sealed_size, last.state.closed, head.created_at, head.seal_at)
    writer = {"worker": head.worker, "epoch": head.epoch, "source": last.source.value}
    trim_at = head.trim_at
    if trim_above is not None and head.size > trim_above:
        trim_at = _AT_ONCE if last.state.closed else trim_at or now() + TRIM_DELAY
    return {
        "log": head.id,
        "trim_at": trim_at,
        "seal_at": seal_at,
        "stored_bytes": head.stored_bytes,
        "loose_blocks": head.loose_blocks,
        "to_compact": head.loose_blocks >= MOST_LOOSE_BLOCKS,
        **writer,
        **state_columns(last.state),
    }


@dataclass(frozen=True)
class PodAttempts:
    """The attempts that one pod status shows, with the pod and the run that they belong to."""

    run_id: int
    pod: PodName
    attempts: Sequence[Attempt]


def upsert_attempts(connection: sa.Connection, shown: Sequence[PodAttempts], changes: Changes) -> list[Ending]:
    """Gives each attempt a log row, and updates it from the pod's status.

    Returns the new logs that can never be read, because no status has shown their container. Those are closed at once.
    """
    rows = _stored(connection, {attempts.pod.uid for attempts in shown if attempts.attempts})
    new: dict[LogKey, Json] = {}
    changed: set[LogKey] = set()
    never_read = []
    for attempts, attempt in ((one, attempt) for one in shown for attempt in one.attempts):
        key = LogKey(attempts.pod.uid, attempt.container, attempt.number)
        facts = {name: getattr(attempt, name) for name in _FACTS}
        if (row := rows.get(key)) is None:
            state = LogState() if attempt.container_id else NEVER_READ
            rows[key] = new[key] = key._asdict() | facts | state_columns(state)
            changes[attempts.run_id].logs = True
            if state.closed:
                never_read.append(
                    Ending(attempts.pod.namespace, attempts.pod.name, key.container, key.attempt, state.gaps)
                )
        elif learnt := {name: value for name, value in facts.items() if value not in (None, row[name])}:
            row.update(learnt)
            changed.add(key)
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


def mark(database: Database, checked: Sequence[StoredBlock], lost: Collection[int]) -> None:
    """Records which of the checked blocks are missing or damaged, so that their log and their run read `partial`.

    The blocks are of one log, and are all unsealed or all in one object. `lost` has the positions of the bad ones. A
    block that is intact again, as after a restore from a backup, loses its mark.
    """
    log_id = checked[0].log_id
    key = checked[0].key
    own = blocks.c.log_id == log_id
    # A block that has been sealed meanwhile is no longer the one that was checked.
    its_object = sa.select(objects.c.id).filter_by(key=key).scalar_subquery()
    in_place = blocks.c.object_id == its_object if key else blocks.c.object_id.is_(None)
    with database.writing() as connection:
        its_run = sa.select(pods.c.experiment_id).join(logs).where(logs.c.id == log_id)
        if (run_id := connection.scalar(its_run.with_for_update(of=logs, key_share=True))) is None:
            return
        flags = [{"start": block.span.position, "lost": block.span.position in lost} for block in checked]
        connection.execute(blocks.update().where(own, in_place, blocks.c.position == sa.bindparam("start")), flags)
        marked = sa.select(*columns(Span, blocks)).where(own, blocks.c.lost).order_by(blocks.c.position)
        gaps = _gaps(Span(*row) for row in connection.execute(marked))
        connection.execute(logs.update().filter_by(id=log_id), {"lost_gaps": GAPS.dump_python(gaps) or None})
        changes = Changes()
        changes[run_id].logs = True
        apply_changes(connection, changes)


def _gaps(spans: Iterable[Span]) -> tuple[Gap, ...]:
    """One gap for each series of adjacent lost blocks."""
    gaps: list[Gap] = []
    end = None
    for span in spans:
        after_line = span.lines_before
        start = span.min_stamp
        if span.position == end:
            before = gaps.pop()
            after_line = before.after_line
            start = before.start or start
        gaps.append(Gap(after_line, start, span.max_stamp, GapReason.OBJECT_LOST, known_loss=True))
        end = span.end
    return tuple(gaps)


def seal_time(unsealed_size: int, closed: bool, created_at: int, planned: int | None) -> int | None:
    """When a log is to be sealed, or None if it has no unsealed blocks.

    A slow log waits longer as it ages, so that the number of its objects grows only with the logarithm.
    """
    if not unsealed_size:
        return None
    at = now()
    if closed or unsealed_size >= SEAL_SIZE:
        return _AT_ONCE
    return at + max(_SEAL_AGE, (at - created_at) // 4) if planned is None else planned
