"""Finds a log's blocks by position, line or time. Young and sealed ones come from one statement, so none is missed."""

from collections.abc import Iterable

import sqlalchemy as sa

from archiver.catalog.database import Database, in_groups
from archiver.catalog.rows import columns, stored_block
from archiver.catalog.tables import blocks, objects
from archiver.model.log import Span, StoredBlock

MOST_ROWS = 1000
_PLACE = sa.tuple_(blocks.c.log_id, blocks.c.position)

# Built once: every read of a log asks it.
_OWN = blocks.c.log_id == sa.bindparam("log")
_FIRST = sa.select(sa.func.max(blocks.c.position)).where(_OWN, blocks.c.position <= sa.bindparam("start"))
_COVERING = (
    sa.select(blocks, objects.c.key)
    .outerjoin(objects)
    .where(_OWN, blocks.c.position >= _FIRST.correlate(None).scalar_subquery(), blocks.c.position < sa.bindparam("end"))
    .order_by(blocks.c.position)
    .limit(sa.bindparam("most", type_=sa.Integer))
)


def covering(database: Database, log_id: int, start: int, end: int, most: int = MOST_ROWS) -> list[StoredBlock]:
    """The blocks from the one that holds the byte at `start`, and up to `end`. A long stretch is cut short."""
    with database.reading() as connection:
        rows = connection.execute(_COVERING, {"log": log_id, "start": start, "end": end, "most": most}).all()
    return [stored_block(row, row.key) for row in rows]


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


def young_at(database: Database, places: Iterable[tuple[int, int]], longest: int) -> dict[int, StoredBlock]:
    """For each log's id and position, the young block that starts there, unless it is longer."""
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


def position_of_line(database: Database, log_id: int, line: int) -> int:
    """The start of the block in which the line begins."""
    query = (
        sa.select(blocks.c.position)
        .where(blocks.c.log_id == log_id, blocks.c.lines_before < line)
        .order_by(blocks.c.lines_before.desc(), blocks.c.position.desc())
        .limit(1)
    )
    with database.reading() as connection:
        return connection.scalar(query) or 0


def newest_stamp_before(database: Database, log_id: int, position: int) -> int:
    """The newest stamp in the blocks that end at the position or before it, or 0 if there are none."""
    query = sa.select(sa.func.max(blocks.c.max_stamp)).where(blocks.c.log_id == log_id, blocks.c.position < position)
    with database.reading() as connection:
        return connection.scalar(query.where(blocks.c.position + blocks.c.size <= position)) or 0


def stretch_in_time(database: Database, log_id: int, since: int | None, until: int | None) -> tuple[int, int] | None:
    """The positions outside which no line is stamped in the period. Stamps may go backwards, so it is no more exact."""
    query = sa.select(sa.func.min(blocks.c.position), sa.func.max(blocks.c.position + blocks.c.size))
    query = query.where(blocks.c.log_id == log_id)
    if since is not None:
        query = query.where(blocks.c.max_stamp >= since)
    if until is not None:
        query = query.where(blocks.c.min_stamp < until)
    with database.reading() as connection:
        start, end = connection.execute(query).one()
    return None if start is None else (start, end)
