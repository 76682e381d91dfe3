"""This route compares two pods, of one experiment or of two."""

from typing import Annotated, Any

from fastapi import APIRouter

from archiver.catalog.query.paging import page, read_cursor
from archiver.diagnosis.comparing import compare, read_side
from archiver_api import schemas
from archiver_api.access.visibility import Who, choose_run
from archiver_api.context import OpenArchive
from archiver_api.http.problems import documented
from archiver_api.parameters import OwnerUid, PageCursor, PageSize, RunNumber, text_query

router = APIRouter(tags=["diagnosis"])


@router.get("/diff", response_model=schemas.Diff, responses=documented(404, 409))
async def get_diff(
    archive: OpenArchive,
    caller: Who,
    a: Annotated[str, text_query("`ID/POD`, or `ID` for its leader.", "etl/etl-driver")],
    b: Annotated[str, text_query("The other pod.", "etl/etl-exec-1")],
    namespace: Annotated[str | None, text_query("Of both.")] = None,
    run: RunNumber = None,
    owner: OwnerUid = None,
    a_namespace: Annotated[str | None, text_query("Of `a` alone.")] = None,
    b_namespace: Annotated[str | None, text_query("Of `b` alone.")] = None,
    a_run: RunNumber = None,
    b_run: RunNumber = None,
    a_owner: OwnerUid = None,
    b_owner: OwnerUid = None,
    limit: PageSize = 100,
    cursor: PageCursor = None,
) -> Any:
    """Their differences in image and its digest, command, env, resources, volumes, service account and placement.

    Secrets are masked before they are stored, so a difference between two of them does not show. `masked` names those.
    """
    sides = []
    for address, own_namespace, own_run, own_owner in (
        (a, a_namespace, a_run, a_owner),
        (b, b_namespace, b_run, b_owner),
    ):
        name, _, pod = address.partition("/")
        which = (own_run, own_owner) if own_run or own_owner else (run, owner)
        chosen = await choose_run(archive, caller, name, own_namespace or namespace, *which)
        sides.append(await archive.query(read_side, chosen, pod))
    first, second = sides
    comparison = await archive.budget.queries.run(compare, first, second)
    found = comparison.differences
    start = max(0, read_cursor(cursor, int)[0]) if cursor else 0
    listed = page(range(start, len(found)), limit, lambda index: [index + 1], found.__getitem__)
    pods = {"a_pod": first.pod.name, "b_pod": second.pod.name}
    return vars(listed) | pods | {"masked": comparison.masked, "unmatched": comparison.unmatched}
