"""This route searches the logs of every run."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from archiver.logs.reading.search import LONGEST_PATTERN
from archiver.logs.searching.across_runs import Question, search
from archiver_api import schemas
from archiver_api.context import OpenArchive
from archiver_api.http.problems import documented
from archiver_api.parameters import LARGEST_INT, PageCursor, PageSize
from archiver_api.run_filters import ChosenRuns

router = APIRouter(tags=["logs"])

_LONGEST_PAGE = 5  # seconds; well within the patience of any proxy


@router.get("/search", response_model=schemas.Hits, responses=documented(429))
async def search_runs(
    request: Request,
    archive: OpenArchive,
    runs: ChosenRuns,
    grep: Annotated[
        str, Query(min_length=1, max_length=LONGEST_PATTERN, description="An RE2 pattern.", examples=["NCCL WARN"])
    ],
    ignore_case: Annotated[bool, Query(description="For `grep`.")] = False,
    per_run: Annotated[int, Query(ge=1, le=LARGEST_INT, description="At most so many lines from each run.")] = 10,
    seconds: Annotated[
        float, Query(ge=0, le=_LONGEST_PAGE, description="End the page after about so much work.")
    ] = _LONGEST_PAGE,
    limit: PageSize = 100,
    cursor: PageCursor = None,
) -> Response:
    """The lines that match, in every run that passes the filters: the newest run first, and live logs included.

    A page may be empty and still have a cursor. The search is whole only if no page names anything in `unreadable`.
    """

    def rendered() -> str:
        found = search(archive.fetcher, Question(grep, ignore_case, runs, per_run), limit, cursor, seconds)
        return schemas.Hits.model_validate(found).model_dump_json()

    async with archive.budget.searches.enter(request.receive) as reader:
        return Response(await reader.run(rendered), media_type="application/json")
