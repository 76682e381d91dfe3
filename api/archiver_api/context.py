"""What the routes work on, and the parameters that several of them share."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Protocol

from fastapi import Depends, Path, Query, Request
from fastapi.security import APIKeyCookie, APIKeyQuery, HTTPBearer
from pydantic import BeforeValidator, Field, WithJsonSchema
from starlette.concurrency import run_in_threadpool

from archiver.catalog import Database
from archiver.catalog.query import pods, runs
from archiver.catalog.query.lookup import Sight
from archiver.errors import ConflictError, DatabaseError, NotFoundError, UnauthorizedError
from archiver.logs.reading.fetching import Fetcher
from archiver.model.pod import Neighbour, Pod
from archiver.model.run import Run
from archiver.times import parse_moment
from archiver_api.access.callers import SIGN_IN, Caller
from archiver_api.access.gate import COOKIE, LINK, Gate
from archiver_api.http.budget import Budget
from archiver_api.http.live_logs import LiveLogs

LARGEST, LARGEST_INT = 2**53, 2**31 - 1
_TEXT: dict[str, Any] = {"max_length": 512, "pattern": r"^[^\x00]*$"}
Text = Annotated[str, Field(**_TEXT)]


class Status(Protocol):
    def unready(self) -> str | None:
        """What the process is still waiting for."""

    def is_open(self) -> bool:
        """Whether the schema is current."""

    def is_stopping(self) -> bool: ...


@dataclass(frozen=True)
class Archive:
    database: Database
    fetcher: Fetcher
    live_logs: LiveLogs
    gate: Gate
    status: Status
    budget: Budget


def text_query(description: str, example: str | None = None) -> Any:
    return Query(description=description, examples=[example] if example else None, **_TEXT)


def text_path(description: str, example: str) -> Any:
    return Path(description=description, examples=[example], **_TEXT)


async def _archive(request: Request) -> Archive:
    archive: Archive = request.app.state.archive
    if not archive.status.is_open():
        raise DatabaseError(
            "The database is away, or its schema is not current yet. Try again, or run `archiver migrate`."
        )
    return archive


OpenArchive = Annotated[Archive, Depends(_archive)]
Moment = Annotated[int, BeforeValidator(parse_moment), WithJsonSchema({"type": "string"})]
MOMENT_HELP = "RFC 3339, epoch seconds or, above 10^11, milliseconds."
PageSize = Annotated[int, Query(ge=1, le=1000, description="Items in one page.")]
PageCursor = Annotated[str | None, Query(max_length=2048, description="The `next_cursor` of the page before.")]
RunNumber = Annotated[int | None, Query(ge=1, le=LARGEST_INT, description="Default: the newest run.")]
PodName = Annotated[
    str, text_path("A pod's UID, or its name, which means the newest pod that had it.", "train-worker-1")
]


async def admit(
    request: Request,
    archive: OpenArchive,
    _token: Annotated[object, Depends(HTTPBearer(scheme_name="token", auto_error=False))],
    _link: Annotated[object, Depends(APIKeyQuery(name=LINK, scheme_name="link", auto_error=False))],
    _cookie: Annotated[object, Depends(APIKeyCookie(name=COOKIE, scheme_name="cookie", auto_error=False))],
) -> Caller:
    """Runs before every route that is not open. The last three parameters are there for the OpenAPI document."""
    return await archive.gate.admit(request)


Who = Annotated[Caller, Depends(admit)]


async def visible_namespaces(archive: Archive, caller: Caller, asked: str | None, name: str | None = None) -> list[str]:
    if asked and caller.is_anonymous and asked not in caller.open_namespaces:
        raise UnauthorizedError(f"The namespace {asked!r} needs credentials. {SIGN_IN}")
    in_clusters = Sight(clusters=await caller.clusters())
    return await caller.readable(
        [asked] if asked else await run_in_threadpool(runs.namespaces, archive.database, name, in_clusters)
    )


async def sight_of(archive: Archive, caller: Caller, namespace: str | None) -> Sight:
    everywhere = not namespace and await caller.reads_everywhere()
    namespaces = None if everywhere else await visible_namespaces(archive, caller, namespace)
    return Sight(namespaces, caller.only_run, await caller.clusters())


async def visible_neighbours(archive: Archive, caller: Caller, pod: Pod, at: int | None = None) -> list[Neighbour]:
    found = await run_in_threadpool(pods.neighbours, archive.database, pod, at)
    readable = await caller.readable({each.namespace for each in found})
    return [each for each in found if each.namespace in readable and caller.only_run in (None, each.experiment_id)]


async def choose_run(
    archive: OpenArchive,
    caller: Who,
    id: Annotated[str, text_path("The experiment's id.", "experiment-1680334381873-0006")],  # noqa: A002
    namespace: Annotated[str | None, text_query("Needed when several namespaces have this id.")] = None,
    run: RunNumber = None,
) -> Run:
    """What the caller may not read gets the same answer as what does not exist."""
    places = [namespace] if caller.only_run else await visible_namespaces(archive, caller, namespace, id)
    if len(places) > 1:
        names = ", ".join(map(str, places))
        raise ConflictError(f"The experiment {id!r} exists in several namespaces: {names}. Name the namespace.")
    sight = Sight(only_run=caller.only_run, clusters=await caller.clusters())
    find = partial(runs.find_run, archive.database, id, sight, run=run)
    if places and (found := await run_in_threadpool(find, namespace=places[0])):
        return found
    what = f"run {run} of the experiment {id!r}" if run else f"experiment {id!r}"
    where = f" in the namespace {namespace!r}" if namespace else ""
    raise NotFoundError(f"There is no {what}{where}. List the experiments to see what is archived.")


ChosenRun = Annotated[Run, Depends(choose_run)]
