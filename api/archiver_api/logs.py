"""A pod's log."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response

from archiver.catalog import pods
from archiver.logs.reader import Selection
from archiver.logs.search import LONGEST_PATTERN, MOST_CONTEXT, Pattern
from archiver.records import Completeness
from archiver_api.context import (
    LARGEST,
    MOMENT_HELP,
    ChosenExperiment,
    Moment,
    OpenArchive,
    PodName,
    text_query,
)
from archiver_api.log_replies import LogRequest, log_reply
from archiver_api.problems import documented

router = APIRouter(tags=["logs"])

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
    selection = Selection(from_line, since, until, tail, limit, Pattern(grep, ignore_case, context) if grep else None)
    container = container or found.main_container
    return log_reply(
        LogRequest(archive, experiment, found, container, attempt, selection, timestamps, follow, format == "ndjson")
    )
