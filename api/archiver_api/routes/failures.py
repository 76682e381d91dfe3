"""This route counts failures."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request

from archiver.catalog.query.failures import Grouping, count_failures
from archiver_api import schemas
from archiver_api.context import OpenArchive
from archiver_api.http.problems import documented
from archiver_api.parameters import PageCursor, PageSize
from archiver_api.run_filters import ChosenRuns

router = APIRouter(tags=["diagnosis"])


@router.get("/failures", response_model=schemas.Page[schemas.FailureCount], responses=documented(429))
async def list_failures(
    request: Request,
    archive: OpenArchive,
    runs: ChosenRuns,
    by: Annotated[Grouping, Query(description="What to count by. A day is that of a run's creation, in UTC.")] = (
        Grouping.CAUSE
    ),
    limit: PageSize = 100,
    cursor: PageCursor = None,
) -> Any:
    """The runs that pass the filters, and those of them that failed, for each key: the worst first."""
    async with archive.budget.lists.enter(request.receive) as reader:
        return await reader.run(count_failures, archive.database, runs, by, limit, cursor)
