"""This route says why a run failed."""

from typing import Any

from fastapi import APIRouter, Request

from archiver.diagnosis import Diagnosis
from archiver.diagnosis.neighbourhood import with_neighbourhood
from archiver.logs.reading.losses import Losses
from archiver.model.run import Run
from archiver_api import schemas
from archiver_api.access.callers import Caller
from archiver_api.access.visibility import ChosenRun, Who, visible_neighbours
from archiver_api.context import Archive, OpenArchive
from archiver_api.http.budget import Reader
from archiver_api.http.problems import documented

router = APIRouter(tags=["diagnosis"])


@router.get("/experiments/{id}/diagnosis", response_model=schemas.Diagnosis, responses=documented(404, 409, 429))
async def get_diagnosis(request: Request, archive: OpenArchive, caller: Who, run: ChosenRun) -> Any:
    """Why it failed, or why it does not start. A later version may judge the same run better."""
    async with archive.budget.reads.enter(request.receive) as reader:
        return await diagnose(archive, caller, run, reader, Losses())


async def diagnose(archive: Archive, caller: Caller, run: Run, reader: Reader, losses: Losses) -> Diagnosis:
    """The run's diagnosis, which names only the neighbours that the caller may read."""
    own = await archive.budget.for_long_work(reader, run.pod_count).run(archive.diagnoser.diagnosis, run, losses)
    found = await archive.query(with_neighbourhood, run, own)
    return found.naming(await visible_neighbours(caller, found.neighbours))
