"""Finds the logs of many runs, and those of their sealed blocks whose filters allow a match."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from archiver.catalog.database import Database
from archiver.catalog.rows import columns
from archiver.catalog.tables import block_filters, blocks, logs, objects, pods
from archiver.model.log import Span, StoredBlock

# A block may match if its filter has all the bits of one of these sets.
Probes = Sequence[Collection[int]]


class SearchedLog(NamedTuple):
    """What a search needs to know of a log. The text before `sealed_size` lies in blocks that never change."""

    id: int
    run_id: int
    pod: str
    uid: str
    node: str | None
    container: str
    attempt: int
    sealed_size: int
    size: int


def logs_of_runs(database: Database, run_ids: Sequence[int]) -> dict[int, list[SearchedLog]]:
    """The logs that have any text, by run, in the order in which they were filed."""
    of_pod = pods.c.experiment_id, pods.c.name, pods.c.uid, pods.c.node
    query = sa.select(logs.c.id, *of_pod, logs.c.container, logs.c.attempt, logs.c.sealed_size, logs.c.size)
    query = query.join_from(pods, logs).where(pods.c.experiment_id.in_(run_ids), logs.c.size > 0)
    found = defaultdict(list)
    with database.reading() as connection:
        for log in sorted(map(SearchedLog._make, connection.execute(query))):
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
        # A copy, in a subquery that the offset keeps apart. Or a long filter is put together again for each bit.
        own = sa.select(sa.func.substr(block_filters.c.bits, 1).label("bits")).where(*same_block).correlate(blocks)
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
    """Written as text, which holds only numbers: hundreds of terms take SQLAlchemy longer than the database."""
    sets = (" AND ".join(f"get_bit(bits, {bit:d} % (8 * length(bits))) = 1" for bit in each) for each in probes)
    return sa.type_coerce(sa.text(f"({' OR '.join(sets)})"), sa.Boolean)
