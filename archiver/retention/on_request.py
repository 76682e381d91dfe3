"""Removes one run because somebody asked for it, and not because a policy did."""

import logging

from archiver.catalog import Database
from archiver.errors import StorageError
from archiver.logs.storing.removing import Remover, note_removals
from archiver.model.run import Run
from archiver.objects import Storage

logger = logging.getLogger(__name__)


def remove_run(database: Database, storage: Storage, run: Run) -> None:
    """Removes its rows and then its objects. Raises `ConflictError` if the run is pinned or has not ended."""
    remover = Remover(database, storage)
    removed = remover.remove_rows(run)
    logger.info("%s/%s (run %d) was removed on request", run.namespace, run.name, run.number)
    try:
        note_removals(database, storage)
    except StorageError as refusal:
        logger.warning("%s", refusal)
    for key, error in remover.delete(removed.keys).items():
        logger.warning("The object %s is left for the next sweep. %s", key, error)
