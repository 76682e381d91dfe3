"""Finds a log's blocks by position, line or time, and the blocks that a search must read.

Sealed and unsealed blocks come from one statement, so none is missed while a log is being sealed.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from archiver.db.engine import Database, in_groups
from archiver.db.rows import columns, span_from, stored_block
from archiver.db.tables import FILTER_VERSION, block_filters, blocks, logs, objects, pods
from archiver.model.log import Span, StoredBlock

MOST_ROWS = 1000
_PLACE = sa.tuple_(blocks.c.log_id, blocks.c.position)
# These queries are built once, because most reads of a log run them.
_OWN = blocks.c.log_id == sa.bindparam("log")
_FIRST = sa.select(sa.func.max(blocks.c.position)).where(_OWN, blocks.c.position <= sa.bindparam("start"))
_TRIMMED = sa.select(logs.c.trimmed).where(logs.c.id == sa.bindparam("log"))
_COVERING = (
    sa.select(blocks, objects.c.key, _TRIMMED.scalar_subquery().label("trimmed"))
    .outerjoin_from(blocks, objects)
    .where(_OWN, blocks.c.position >= _FIRST.correlate(None).scalar_subquery(), blocks.c.position < sa.bindparam("end"))
    .order_by(blocks.c.position)
    .limit(sa.bindparam("most", type_=sa.Integer))
)
_OF_LINE = (
    sa.select(blocks, objects.c.key)
    .outerjoin_from(blocks, objects)
    .where(_OWN, blocks.c.lines_before < sa.bindparam("line"))
    .order_by(blocks.c.lines_before.desc(), blocks.c.position.desc())
    .limit(1)
)
# A block may match if its filter has all the bits of one of these sets.
Probes = Sequence[Collection[int]]


def covering(database: Database, log_id: int, start: int, end: int, most: int = MOST_ROWS) -> list[StoredBlock]:
    """The blocks from the one that holds the byte at `start`, up to `end`. At most `most` are returned.

    Trimmed text has no rows, and is given as one made-up block.
    """
    with database.reading() as connection:
        rows = connection.execute(_COVERING, {"log": log_id, "start": start, "end": end, "most": most}).all()
    found = [stored_block(row, row.key) for row in rows]
    if rows and (trimmed := span_from(rows[0].trimmed)) and trimmed.end > start:
        before = [block for block in found if start < block.span.end <= trimmed.position]
        reached = before[-1].span.end if before else start
        if trimmed.position <= reached < end:
            after = [block for block in found if block.span.position >= trimmed.end]
            return [*before, StoredBlock.for_trimmed(log_id, trimmed), *after][:most]
    return found


def last_in_each_object(database: Database, log_id: int) -> list[StoredBlock]:
    own = blocks.c.log_id == log_id
    last = sa.select(sa.func.max(blocks.c.position)).where(own, blocks.c.object_id.is_not(None))
    query = sa.select(blocks, objects.c.key).join(objects).order_by(blocks.c.position)
    query = query.where(own, blocks.c.position.in_(last.group_by(blocks.c.object_id).correlate(None)))
    with database.reading() as connection:
        return [stored_block(row, row.key) for row in connection.execute(query)]


def in_object(database: Database, key: str) -> list[StoredBlock]:
    query = sa.select(blocks).join(objects).where(objects.c.key == key).order_by(blocks.c.position)
    with database.reading() as connection:
        return [stored_block(row, key) for row in connection.execute(query)]


def unsealed_at(database: Database, places: Iterable[tuple[int, int]], longest: int) -> dict[int, StoredBlock]:
    """The unsealed block that starts at each log id and position, unless it is longer than `longest` bytes."""
    found = {}
    with database.reading() as connection:
        for group in in_groups(places):
            # The plain condition on the log lets SQLite use its index.
            wanted = blocks.c.log_id.in_([log for log, _ in group]), _PLACE.in_(group)
            query = blocks.select().where(*wanted, blocks.c.object_id.is_(None), blocks.c.length <= longest)
            for row in connection.execute(query):
                found[row.log_id] = stored_block(row, None)
    return found


def spans(database: Database, log_id: int) -> list[Span]:
    query = sa.select(*columns(Span, blocks)).where(blocks.c.log_id == log_id).order_by(blocks.c.position)
    with database.reading() as connection:
        return [Span(*row) for row in connection.execute(query)]


def block_of_line(database: Database, log_id: int, line: int) -> StoredBlock | None:
    """The block in which the line begins. For a line that has been trimmed, it is the last block before that."""
    with database.reading() as connection:
        row = connection.execute(_OF_LINE, {"log": log_id, "line": line}).first()
    return stored_block(row, row.key) if row else None


def newest_timestamp_before(database: Database, log_id: int, position: int) -> int:
    """The newest timestamp in the blocks that end at the position or before it, or 0 if there are none."""
    query = sa.select(sa.func.max(blocks.c.max_stamp)).where(blocks.c.log_id == log_id, blocks.c.position < position)
    with database.reading() as connection:
        return connection.scalar(query.where(blocks.c.position + blocks.c.size <= position)) or 0


def stretch_in_time(database: Database, log_id: int, since: int | None, until: int | None) -> tuple[int, int] | None:
    """The range of positions that holds all the lines of a period.

    Timestamps may go backwards, so it may hold others too.
    """
    query = sa.select(sa.func.min(blocks.c.position), sa.func.max(blocks.c.position + blocks.c.size))
    query = query.where(blocks.c.log_id == log_id)
    if since is not None:
        query = query.where(blocks.c.max_stamp >= since)
    if until is not None:
        query = query.where(blocks.c.min_stamp < until)
    with database.reading() as connection:
        start, end = connection.execute(query).one()
    return None if start is None else (start, end)


class SearchedLog(NamedTuple):
    """What a search needs to know of a log. The text before `sealed_size` lies in blocks whose borders stay."""

    id: int
    run_id: int
    pod: str
    uid: str
    node: str | None
    container: str
    attempt: int
    sealed_size: int
    size: int
    trimmed: Span | None


def logs_of_runs(database: Database, run_ids: Sequence[int]) -> dict[int, list[SearchedLog]]:
    """The logs that have any text, by run, in the order in which they were stored."""
    of_pod = pods.c.experiment_id, pods.c.name, pods.c.uid, pods.c.node
    query = sa.select(logs.c.id, *of_pod, logs.c.container, logs.c.attempt, logs.c.sealed_size, logs.c.size)
    query = query.join_from(pods, logs).where(pods.c.experiment_id.in_(run_ids), logs.c.size > 0)
    found = defaultdict(list)
    with database.reading() as connection:
        for *known, trimmed in sorted(connection.execute(query.add_columns(logs.c.trimmed)), key=lambda row: row.id):
            log = SearchedLog._make([*known, span_from(trimmed)])
            found[log.run_id].append(log)
    return found


def possible_blocks(
    database: Database, log_ids: Sequence[int], probes: Probes, start: int, end: int
) -> dict[int, list[StoredBlock]]:
    """By log, the sealed blocks that begin between two positions and may match. One without a filter always may.

    The database tests the bits, so that no filter has to leave it.
    """
    between = blocks.c.position >= start, blocks.c.position < end
    key = sa.select(objects.c.key).where(objects.c.id == blocks.c.object_id).scalar_subquery()
    query = sa.select(blocks.c.log_id, key, blocks.c.offset, blocks.c.length, blocks.c.lost, *columns(Span, blocks))
    query = query.where(blocks.c.log_id.in_(log_ids), *between, blocks.c.object_id.is_not(None))
    if all(probes):
        same_block = block_filters.c.log_id == blocks.c.log_id, block_filters.c.position == blocks.c.position
        # The filter is copied once in a subquery, which the OFFSET keeps from being inlined. Otherwise PostgreSQL would
        # load a long filter again for each bit.
        own = sa.select(sa.func.substr(block_filters.c.bits, 1).label("bits")).where(*same_block).correlate(blocks)
        own = own.where(block_filters.c.version == FILTER_VERSION)
        verdict = sa.select(_allows(probes)).select_from(own.offset(0).subquery()).scalar_subquery()
        query = query.where(sa.func.coalesce(verdict, sa.true()))
    found = defaultdict(list)
    with database.reading() as connection:
        for log_id, name, offset, length, lost, *span in connection.execute(query.order_by(*blocks.primary_key)):
            found[log_id].append(StoredBlock(Span(*span), None, name, offset, length, log_id, lost))
    return found


def log_exists(database: Database, log_id: int) -> bool:
    with database.reading() as connection:
        return connection.scalar(sa.select(logs.c.id).filter_by(id=log_id)) is not None


def _allows(probes: Probes) -> sa.ColumnElement[bool]:
    """The test of the bits, as SQL text that holds only numbers.

    SQLAlchemy is too slow at building hundreds of terms.
    """
    sets = (" AND ".join(f"get_bit(bits, {bit:d} % (8 * length(bits))) = 1" for bit in probe) for probe in probes)
    return sa.type_coerce(sa.text(f"({' OR '.join(sets)})"), sa.Boolean)
