"""Pins and removal."""

import logging
from typing import Annotated

from fastapi import APIRouter, Depends

from archiver.catalog import views
from archiver.catalog.maintenance import removal
from archiver.logs.storing.removing import Remover
from archiver_api.access.authorities import Action
from archiver_api.context import ChosenExperiment, OpenArchive, Who
from archiver_api.http.problems import documented

logger = logging.getLogger(__name__)

router = APIRouter(tags=["retention"], responses=documented(403, 404, 409))


async def _changeable(caller: Who, experiment: ChosenExperiment) -> views.Experiment:
    await caller.require(Action.CHANGE, experiment)
    return experiment


Changeable = Annotated[views.Experiment, Depends(_changeable)]


@router.put("/experiments/{id}/pin", status_code=204)
def pin(archive: OpenArchive, experiment: Changeable) -> None:
    """Exempts the run from retention and removal."""
    removal.set_pinned(archive.database, experiment, True)


@router.delete("/experiments/{id}/pin", status_code=204)
def unpin(archive: OpenArchive, experiment: Changeable) -> None:
    """Lets retention apply to the run again."""
    removal.set_pinned(archive.database, experiment, False)


@router.delete("/experiments/{id}", status_code=204)
def remove_experiment(archive: OpenArchive, experiment: Changeable) -> None:
    """Removes the run's rows and objects for good. It must have ended, and must not be pinned."""
    remover = Remover(archive.database, archive.fetcher.storage)
    removed = remover.remove_rows(experiment)
    logger.info("%s/%s (run %d) was removed on request", experiment.namespace, experiment.name, experiment.run)
    for key, error in remover.delete(removed.keys).items():
        logger.warning("The object %s is left for the next sweep. %s", key, error)
