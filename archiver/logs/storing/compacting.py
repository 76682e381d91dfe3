"""A slow log adds two rows a second, and is sealed after hours. Meanwhile its small blocks are joined in place."""

import logging
from collections.abc import Iterator

from archiver.catalog import Database
from archiver.catalog.maintenance import compacting
from archiver.errors import DamagedError, RejectedError
from archiver.logs.storing.repacking import fit_sizes, repacked
from archiver.model.log import Block

logger = logging.getLogger(__name__)

_LOGS_AT_ONCE = 16
_BLOCKS_AT_ONCE = 1000


def compact_all(database: Database) -> None:
    """Works until no log is due. Raises only if the database is away."""
    while due := compacting.take_due(database, _LOGS_AT_ONCE):
        for log_id in due:
            try:
                compact(database, log_id)
            except (DamagedError, RejectedError) as error:  # the sealer names such a log when its time has come
                logger.debug("The log %d stays as it is: %s", log_id, error)


def compact(database: Database, log_id: int) -> None:
    position = 0
    while small := compacting.small_blocks(database, log_id, fit_sizes().start, position, _BLOCKS_AT_ONCE):
        for old in _stretches(small):
            if len(old) > 1 and not compacting.replace(database, log_id, old, list(repacked(iter(old)))):
                return
        if len(small) < _BLOCKS_AT_ONCE:
            return
        position = small[-1].span.end


def _stretches(blocks: list[Block]) -> Iterator[list[Block]]:
    """Splits them where a larger block lies between two."""
    stretch = blocks[:1]
    for each in blocks[1:]:
        if each.span.position != stretch[-1].span.end:
            yield stretch
            stretch = []
        stretch.append(each)
    yield stretch
