"""A log has one writer: an append is a compare-and-set on the writer, its epoch and the log's end."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from archiver.catalog.database import in_groups
from archiver.catalog.maintenance.compacting import MOST_LOOSE_BLOCKS
from archiver.catalog.maintenance.sealing import seal_time
from archiver.catalog.rows import build, state_columns
from archiver.catalog.tables import blocks, logs, pods
from archiver.model.log import Append, Completeness, LogKey


@dataclass
class _Head:
    id: int
    experiment_id: int
    worker: str | None
    epoch: int
    size: int
    completeness: str
    created_at: int
    sealed_size: int
    seal_at: int | None
    stored_bytes: int | None
    loose_blocks: int

    def is_written_by(self, worker: str, append: Append) -> bool:
        return (self.worker, self.epoch) == (worker, append.epoch)

    def has(self, worker: str, append: Append) -> bool:
        """Whether this append is stored already. It is replayed if a crash or a cut came just after its commit."""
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
        # Another gave the log up for lost, while its rest was waiting in this worker's spool.
        brings_more = append.block is not None or append.state.completeness == Completeness.COMPLETE
        return self.completeness != Completeness.COMPLETE and brings_more


def append_all(connection: sa.Connection, worker: str, appends: Sequence[Append]) -> tuple[list[Append], set[int]]:
    """Returns the refused appends, and the runs in which a log's completeness changed."""
    heads = _lock(connection, {append.key for append in appends})
    refused: dict[LogKey, Append] = {}
    accepted: dict[LogKey, Append] = {}
    rows, changed = [], set()
    for append in appends:
        head = heads.get(append.key)
        if head and head.has(worker, append):
            continue
        if head is None or not head.accepts(worker, append):
            refused[append.key] = append
            continue
        if append.block:
            data = append.block.data
            rows.append({**vars(append.block.span), "log_id": head.id, "data": data, "length": len(data)})
            head.loose_blocks += 1
            if head.stored_bytes is not None:
                head.stored_bytes += len(data)
        if head.completeness != append.state.completeness:
            changed.add(head.experiment_id)
        head.worker, head.epoch = worker, append.epoch
        head.size, head.completeness = append.state.size, append.state.completeness
        accepted[append.key] = append
        refused.pop(append.key, None)
    if rows:
        connection.execute(blocks.insert(), rows)
    if accepted:
        updates = [_update(heads[key], append) for key, append in accepted.items()]
        connection.execute(logs.update().where(logs.c.id == sa.bindparam("log")), updates)
    return list(refused.values()), changed


def _lock(connection: sa.Connection, keys: set[LogKey]) -> dict[LogKey, _Head]:
    key_columns = (logs.c.pod_uid, logs.c.container, logs.c.attempt)
    head = (logs.c[name] for name in _Head.__annotations__ if name in logs.c)
    query = sa.select(*key_columns, *head, pods.c.experiment_id).join(pods).order_by(*key_columns)
    heads = {}
    for group in in_groups(sorted(keys)):
        # The plain condition on the pod lets SQLite use its index.
        wanted = logs.c.pod_uid.in_({key.pod_uid for key in group}), sa.tuple_(*key_columns).in_(group)
        for row in connection.execute(query.where(*wanted).with_for_update(of=logs, key_share=True)):
            heads[LogKey(row.pod_uid, row.container, row.attempt)] = build(_Head, row)
    return heads


def _update(head: _Head, last: Append) -> dict[str, Any]:
    seal_at = seal_time(head.size - head.sealed_size, last.state.closed, head.created_at, head.seal_at)
    writer = {"worker": head.worker, "epoch": head.epoch, "source": last.source.value}
    return {
        "log": head.id,
        "seal_at": seal_at,
        "stored_bytes": head.stored_bytes,
        "loose_blocks": head.loose_blocks,
        "to_compact": head.loose_blocks >= MOST_LOOSE_BLOCKS,
        **writer,
        **state_columns(last.state),
    }
