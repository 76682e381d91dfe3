"""Pins and removal."""

import logging
from typing import Annotated

from fastapi import APIRouter, Depends

from archiver.catalog.maintenance import removal
from archiver.logs.storing.removing import Remover
from archiver.model.run import Run
from archiver_api.access.authorities import Action
from archiver_api.context import ChosenRun, OpenArchive, Who
from archiver_api.http.problems import documented

logger = logging.getLogger(__name__)

router = APIRouter(tags=["retention"], responses=documented(403, 404, 409))


async def _changeable(caller: Who, run: ChosenRun) -> Run:
    await caller.require(Action.CHANGE, run)
    return run


Changeable = Annotated[Run, Depends(_changeable)]


@router.put("/experiments/{id}/pin", status_code=204)
def pin(archive: OpenArchive, run: Changeable) -> None:
    """Exempts the run from retention and removal."""
    removal.set_pinned(archive.database, run, True)


@router.delete("/experiments/{id}/pin", status_code=204)
def unpin(archive: OpenArchive, run: Changeable) -> None:
    """Lets retention apply to the run again."""
    removal.set_pinned(archive.database, run, False)


@router.delete("/experiments/{id}", status_code=204)
def remove_experiment(archive: OpenArchive, run: Changeable) -> None:
    """Removes the run's rows and objects for good. It must have ended, and must not be pinned."""
    remover = Remover(archive.database, archive.fetcher.storage)
    removed = remover.remove_rows(run)
    logger.info("%s/%s (run %d) was removed on request", run.namespace, run.name, run.number)
    for key, error in remover.delete(removed.keys).items():
        logger.warning("The object %s is left for the next sweep. %s", key, error)
