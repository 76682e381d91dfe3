"""A pod's log."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response

from archiver.catalog import pods, views
from archiver.errors import NotFoundError
from archiver.logs.reader import LogReader, Selection
from archiver.logs.rendering import JsonLines, with_stamps
from archiver.logs.search import LONGEST_PATTERN, MOST_CONTEXT, Pattern
from archiver.records import LIVE_PHASES, Completeness
from archiver_api.context import (
    LARGEST,
    MOMENT_HELP,
    Archive,
    ChosenExperiment,
    Moment,
    OpenArchive,
    PodName,
    text_query,
)
from archiver_api.problems import documented
from archiver_api.streaming import WAIT, Source, Stream

router = APIRouter(tags=["logs"])

_MEDIA_TYPES = {"text": "text/plain", "ndjson": "application/x-ndjson"}
_LINE = (
    '{"time":"2026-04-01T07:33:04.120000517Z","pod":"train-0","uid":"6f1c2b9e-58a3-4c1d-9a57-0e8f4d7b3c21",'
    '"container":"pytorch","attempt":0,"line":1,"text":"epoch 1 loss 0.693"}\n'
)
_LOG_REPLY: dict[str, Any] = {
    "description": "The log, streamed. A reply that cannot be finished is aborted, never ended cleanly.",
    "headers": {
        "Log-Completeness": {
            "description": "The log's verdict when the reply began. Absent if the container never started.",
            "schema": {"type": "string", "enum": list(Completeness)},
        }
    },
    "content": {
        "text/plain": {"schema": {"type": "string"}, "example": "epoch 1 loss 0.693\nepoch 2 loss 0.541\n"},
        "application/x-ndjson": {"example": _LINE},
    },
}


@dataclass(frozen=True)
class _Request:
    archive: Archive
    experiment: views.Experiment
    pod: views.Pod
    container: str
    attempt: int | None
    selection: Selection
    timestamps: bool
    follow: bool
    as_json: bool


@router.get(
    "/experiments/{id}/pods/{pod}/logs",
    response_class=Response,
    responses={200: _LOG_REPLY, **documented(404, 409, 429)},
)
def get_pod_log(
    archive: OpenArchive,
    experiment: ChosenExperiment,
    pod: PodName,
    container: Annotated[str | None, text_query("Default: the main container.")] = None,
    attempt: Annotated[int | None, Query(ge=0, le=LARGEST, description="Default: the newest.")] = None,
    from_line: Annotated[int, Query(ge=1, le=LARGEST, description="Start at this stored line.")] = 1,
    since: Annotated[Moment | None, Query(description=f"Lines stamped at this time or later. {MOMENT_HELP}")] = None,
    until: Annotated[Moment | None, Query(description="Lines stamped before this time.")] = None,
    grep: Annotated[
        str | None, Query(max_length=LONGEST_PATTERN, description="Only lines that match this RE2 pattern.")
    ] = None,
    ignore_case: Annotated[bool, Query(description="For `grep`.")] = False,
    context: Annotated[int, Query(ge=0, le=MOST_CONTEXT, description="Lines before and after each match.")] = 0,
    tail: Annotated[int | None, Query(ge=0, description="The last so many lines.", examples=[100])] = None,
    limit: Annotated[int | None, Query(ge=0, description="At most so many lines.")] = None,
    timestamps: Annotated[bool, Query(description="Start each line with its stamp and a space.")] = False,
    follow: Annotated[bool, Query(description="Keep streaming until the log ends.")] = False,
    format: Annotated[Literal["text", "ndjson"], Query(description="Bytes, or JSON for each line.")] = "text",  # noqa: A002
) -> Response:
    """One attempt of one container, byte for byte.

    The parameters apply in this order: `from_line`, `since` and `until`, `grep` with `context`, `tail`, `limit`.
    """
    found = pods.find_pod(archive.database, experiment, pod)
    container = container or found.main_container
    if container not in found.containers:
        raise NotFoundError(
            f"The pod {found.name} has no container {container!r}. It has {', '.join(found.containers)}."
        )
    selection = Selection(from_line, since, until, tail, limit, Pattern(grep, ignore_case, context) if grep else None)
    request = _Request(
        archive, experiment, found, container, attempt, selection, timestamps, follow, format == "ndjson"
    )
    log = _entry(request, found)
    if log is None and attempt:
        raise NotFoundError(f"The container {container} has no attempt {attempt}. The pod's `logs` lists its attempts.")
    verdict = log.completeness if log else Completeness.CAPTURING if _may_start(found) else None
    headers = {"Log-Completeness": verdict} if verdict else {}
    with contextlib.ExitStack() as held:
        if follow and verdict == Completeness.CAPTURING:
            held.enter_context(archive.follows.taken())
        if grep:
            held.enter_context(archive.searches.taken())
        return Stream(_content(request, log), _MEDIA_TYPES[format], headers, archive.status.is_stopping, held)


def _entry(request: _Request, pod: views.Pod) -> views.Log | None:
    entries = (log for log in pod.logs if log.container == request.container and request.attempt in (None, log.attempt))
    return max(entries, key=lambda log: log.attempt, default=None)


def _may_start(pod: views.Pod) -> bool:
    return pod.phase in LIVE_PHASES and pod.deleted_at is None


def _content(request: _Request, log: views.Log | None) -> Source:
    database, pod = request.archive.database, request.pod
    while log is None and request.follow and _may_start(pod):
        yield WAIT
        pod = pods.find_pod(database, request.experiment, pod.uid)
        log = _entry(request, pod)
    if log is None:
        return
    reader = LogReader(request.archive.fetcher, request.selection)
    objects = JsonLines({"pod": pod.name, "uid": pod.uid, "container": log.container, "attempt": log.attempt})
    while True:
        last = not request.follow or log.completeness != Completeness.CAPTURING
        yield from _rendered(request, reader, log, last, objects)
        if last or reader.exhausted:
            break
        yield WAIT
        log = pods.refresh_log(database, log)
    yield objects.finish()


def _rendered(request: _Request, reader: LogReader, log: views.Log, last: bool, objects: JsonLines) -> Iterator[bytes]:
    if request.as_json:
        return map(objects.render, reader.runs(log, last))
    return map(with_stamps, reader.runs(log, last)) if request.timestamps else reader.text(log, last)
