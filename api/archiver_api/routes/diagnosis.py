"""Gathers what the rules of diagnosis need, and serves their verdict."""

from typing import Any

from fastapi import APIRouter, Request

from archiver import diagnosis
from archiver.catalog.query import owners, pods, runs
from archiver.diagnosis import MOST_LINES, Case, Cause, Diagnosis, Unreadable
from archiver.logs.reading.excerpts import Row, last_lines
from archiver.logs.reading.fetching import Fetcher
from archiver.logs.reading.losses import Losses
from archiver.model.log import PodLog
from archiver.model.run import Run
from archiver.threads import map_ahead
from archiver.times import now
from archiver_api import schemas
from archiver_api.access.callers import Caller
from archiver_api.context import Archive, ChosenRun, OpenArchive, Who, visible_neighbours
from archiver_api.http.budget import Reader
from archiver_api.http.problems import documented

router = APIRouter(tags=["diagnosis"])

_TEXT = 64 << 20  # shared among the logs
_LEAST_END, _LONGEST_END = 64 << 10, 1 << 20
_AT_ONCE = 4


@router.get("/experiments/{id}/diagnosis", response_model=schemas.Diagnosis, responses=documented(404, 409, 429))
async def get_diagnosis(request: Request, archive: OpenArchive, caller: Who, run: ChosenRun) -> Any:
    """Why it failed, or why it does not start. A later version may judge the same run better."""
    async with archive.budget.reads.enter(request.receive) as reader:
        return await diagnose(archive, caller, run, reader, Losses())


async def diagnose(archive: Archive, caller: Caller, run: Run, reader: Reader, losses: Losses) -> Diagnosis:
    reader = archive.budget.for_long_work(reader, run.pod_count)
    case = await reader.run(gather_case, archive.fetcher, run, losses)
    found = await reader.run(diagnosis.diagnose, case)
    if found.cause is Cause.GPU_OUT_OF_MEMORY:
        first = found.evidence[0]
        pod = next(each for each in case.pods if each.uid == first.uid)
        beside = await visible_neighbours(archive, caller, pod, first.time)
        return diagnosis.with_neighbours(found, pod.node or "", beside)
    return found


def gather_case(fetcher: Fetcher, run: Run, losses: Losses) -> Case:
    database = fetcher.database
    members = list(pods.all_pods(database, run))
    details = {pod.uid: pods.pod_detail(database, pod) for pod in members}
    logs = [PodLog(pod.name, log) for pod in members for log in diagnosis.logs_to_read(pod)]
    size = min(_LONGEST_END, max(_LEAST_END, _TEXT // max(1, len(logs))))

    def read(entry: PodLog) -> tuple[int, list[Row]]:
        return entry.log.id, last_lines(fetcher, entry.log, size, MOST_LINES, losses.of(entry))

    # Only the fetching runs ahead. The rules need Python's lock, so more threads would just take it from capture.
    ends = {log_id: diagnosis.read_signs(rows) for log_id, rows in map_ahead(read, logs, _AT_ONCE)}
    events = list(runs.all_events(database, run))
    return Case(
        run.phase,
        members,
        details,
        ends,
        events,
        owners.list_owners(database, run, 100, None).items,
        now(),
        {
            id_: Unreadable(each.pod, each.uid, each.container, each.attempt, each.cause)
            for id_, each in sorted(losses.by_log.items())
        },
    )
