"""These routes give the viewer what the public API lacks: who is signed in, and windows of lines."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import JSONResponse

from archiver.catalog.query.run_logs import logs_of_run
from archiver.errors import BadParameterError
from archiver.logs.reading.windows import Place, WindowLine, Windows
from archiver.model.log import PodLog
from archiver.times import format_stamp
from archiver_api import schemas
from archiver_api.access.visibility import ChosenRun, Who
from archiver_api.context import OpenArchive
from archiver_api.parameters import LARGEST, Moment, text_query
from archiver_api.routes.logs import ChosenLogs

router = APIRouter(prefix="/viewer/api", include_in_schema=False)

_MOST_LOGS = 1000  # a place has a count for each log, and must fit into an address
Count = Annotated[int, Query(ge=0, le=500)]
PlaceText = Annotated[str | None, Query(pattern=r"^([0-9a-f]{1,14}(\.[0-9a-f]{1,14})*)?$")]


@router.get("/caller")
async def get_caller(caller: Who) -> Any:
    return {"auth": caller.authority is not None, "signed_in": caller.identity is not None}


@router.get("/experiments/{id}/lines")
async def get_lines(
    request: Request,
    archive: OpenArchive,
    run: ChosenRun,
    wanted: ChosenLogs,
    place: PlaceText = None,
    limit: PlaceText = None,
    log: Annotated[str | None, text_query("UID/CONTAINER/ATTEMPT, which `line` is a line of.")] = None,
    line: Annotated[int, Query(ge=1, le=LARGEST)] = 1,
    time: Moment | None = None,
    index: Annotated[int, Query(ge=0, le=LARGEST)] = 0,
    before: Count = 0,
    after: Count = 0,
) -> Response:
    """The lines around a place, which is given as it came, as a line, as a time or as an index."""

    def reply() -> Response:
        entries = logs_of_run(archive.database, run, wanted)
        if len(entries) > _MOST_LOGS:
            raise BadParameterError(f"pod: the viewer merges {_MOST_LOGS} logs at the most. Choose a pod or a role.")
        windows = Windows(archive.fetcher, entries)
        keys = list(map(_key, entries))
        if place is not None:
            middle = _read(place, windows.end)
        elif log in keys:
            middle = windows.at_line(keys.index(log), line)
        else:
            middle = windows.at_index(index) if time is None else windows.at_time(time)
        earlier, start = windows.before(middle, before)
        later, end = windows.after(middle, after, None if limit is None else _read(limit, windows.end))
        anchor = len(earlier) + next(
            (n for n, each in enumerate(later) if (keys[each.log], each.number) == (log, line)), 0
        )
        places = {"start": _written(start), "end": _written(end), "index": sum(start), "anchor": anchor}
        lost = {f"{each.uid}/{each.container}/{each.attempt}": each.notice for each in windows.losses.all()}
        content = {"logs": list(map(_log_json, entries)), "lines": list(map(_line_json, earlier + later))}
        return JSONResponse({**content, **places, "live": run.finished_at is None, "unreadable": lost})

    async with archive.budget.reads.enter(request.receive) as reader:
        return await archive.budget.for_long_work(reader, len(wanted.pods) or run.pod_count).run(reply)


def _key(entry: PodLog) -> str:
    return f"{entry.log.pod_uid}/{entry.log.container}/{entry.log.attempt}"


def _log_json(entry: PodLog) -> dict[str, Any]:
    more = {"key": _key(entry), "pod": entry.pod, "uid": entry.log.pod_uid, "unfinished": entry.log.unfinished}
    return schemas.Log.model_validate(entry.log).model_dump(by_alias=True) | more


def _line_json(line: WindowLine) -> tuple[object, ...]:
    text = line.text.decode(errors="replace")
    return line.log, line.number, format_stamp(line.stamp), text, line.is_cut, line.is_lost


def _read(text: str, end: Place) -> Place:
    """Parses a place that `_written` gave. It has no count for a log that has begun since then, which gets 0."""
    counts = [int(count, 16) for count in text.split(".") if count]
    return [min(count, lines) for count, lines in zip(counts + [0] * len(end), end, strict=False)]


def _written(place: Place) -> str:
    return ".".join(f"{count:x}" for count in place)
