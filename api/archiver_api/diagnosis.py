"""Gathers what the rules of diagnosis need, and serves their verdict."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

from fastapi import APIRouter
from starlette.concurrency import run_in_threadpool

from archiver import diagnosis
from archiver.catalog import experiments, owners, pods, views
from archiver.diagnosis import Case, Cause, Diagnosis
from archiver.logs.excerpts import last_lines
from archiver.logs.fetching import Fetcher
from archiver.times import now
from archiver_api import schemas
from archiver_api.access.callers import Caller
from archiver_api.context import Archive, ChosenExperiment, OpenArchive, Who, visible_neighbours
from archiver_api.problems import documented

router = APIRouter(tags=["diagnosis"])

_TEXT = 64 << 20  # shared among the logs
_LEAST_END, _LONGEST_END = 64 << 10, 1 << 20
_AT_ONCE = 4


@router.get("/experiments/{id}/diagnosis", response_model=schemas.Diagnosis, responses=documented(404, 409))
async def get_diagnosis(archive: OpenArchive, caller: Who, experiment: ChosenExperiment) -> Any:
    """Why it failed, or why it does not start. A later version may judge the same run better."""
    return await diagnose(archive, caller, experiment)


async def diagnose(archive: Archive, caller: Caller, experiment: views.Experiment) -> Diagnosis:
    case = await run_in_threadpool(gather_case, archive.fetcher, experiment)
    found = await run_in_threadpool(diagnosis.diagnose, case)
    if found.cause is Cause.GPU_OUT_OF_MEMORY:
        first = found.evidence[0]
        pod = next(each for each in case.pods if each.uid == first.uid)
        beside = await visible_neighbours(archive, caller, pod, first.time)
        return diagnosis.with_neighbours(found, pod.node or "", beside)
    return found


def gather_case(fetcher: Fetcher, experiment: views.Experiment) -> Case:
    database = fetcher.database
    members = list(pods.all_pods(database, experiment))
    details = {pod.uid: pods.pod_detail(database, pod) for pod in members}
    logs = [log for pod in members for log in diagnosis.logs_to_read(pod)]
    size = min(_LONGEST_END, max(_LEAST_END, _TEXT // max(1, len(logs))))
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        read = pool.map(lambda log: diagnosis.read_signs(last_lines(fetcher, log, size)), logs)
        ends = dict(zip((log.id for log in logs), read, strict=True))
    events = list(experiments.all_events(database, experiment))
    return Case(
        experiment.phase,
        members,
        details,
        ends,
        events,
        owners.list_owners(database, experiment, 100, None).items,
        now(),
    )
