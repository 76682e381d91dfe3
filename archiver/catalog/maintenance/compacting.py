"""The catalog's part in joining a slow log's many small blocks into a few, while they wait to be sealed."""

from collections.abc import Sequence

import sqlalchemy as sa

from archiver.catalog.database import Database
from archiver.catalog.rows import BLOCK_BYTES, build
from archiver.catalog.tables import blocks, logs
from archiver.model.log import Block, Span
from archiver.times import now

MOST_LOOSE_BLOCKS = 200  # a log stays under 500 rows even if a crash costs it one turn

_IS_DUE = sa.text("to_compact")  # SQLite uses a partial index only for a condition in the very same words


def take_due(database: Database, count: int) -> list[int]:
    """Takes some logs out of the queue, so that no other process works on them too."""
    due = sa.select(logs.c.id).where(_IS_DUE).limit(count)
    with database.reading() as connection:
        if connection.scalar(due) is None:
            return []
    with database.writing() as connection:
        ids = list(connection.scalars(due.with_for_update(skip_locked=True, key_share=True)))
        connection.execute(logs.update().where(logs.c.id.in_(ids)), {"to_compact": False, "loose_blocks": 0})
    return ids


def small_blocks(database: Database, log_id: int, below: int, after: int, count: int) -> list[Block]:
    """Some of a log's young blocks that hold less than `below` bytes of text, from the position `after`."""
    query = blocks.select().filter_by(log_id=log_id, object_id=None).where(blocks.c.size < below)
    query = query.where(blocks.c.position >= after).order_by(blocks.c.position).limit(count)
    with database.reading() as connection:
        return [Block(build(Span, row), row.data) for row in connection.execute(query)]


def replace(database: Database, log_id: int, old: Sequence[Block], new: Sequence[Block]) -> bool:
    """Puts the new blocks in place of the old, which follow each other and hold the same text.

    It leaves alone a log that is due to be sealed. A sealer removes the rows that it has read by their positions, and
    would take with them a block that reaches further.
    """
    start, end = old[0].span.position, old[-1].span.end
    unsealed = logs.c.id == log_id, logs.c.seal_lease.is_(None), logs.c.seal_at > now(), logs.c.sealed_size <= start
    within = blocks.c.log_id == log_id, blocks.c.position >= start, blocks.c.position < end
    with database.writing() as connection:
        if connection.scalar(sa.select(logs.c.id).where(*unsealed).with_for_update(key_share=True)) is None:
            return False
        gone = connection.execute(blocks.delete().where(*within).returning(blocks.c.position, blocks.c.size))
        if sorted(map(tuple, gone)) != [(each.span.position, each.span.size) for each in old]:
            connection.rollback()  # another process has compacted them meanwhile
            return False
        rows = [{**vars(each.span), "data": each.data, "length": len(each.data)} for each in new]
        connection.execute(blocks.insert().values(log_id=log_id), rows)
        connection.execute(logs.update().filter_by(id=log_id).values(stored_bytes=BLOCK_BYTES.scalar_subquery()))
    return True
