"""What the routes work on, and the parameters that several of them share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, Path, Query, Request
from pydantic import BeforeValidator, WithJsonSchema

from archiver.catalog import Database, experiments, views
from archiver.errors import DatabaseError
from archiver.logs.fetching import Fetcher
from archiver.times import parse_moment

LARGEST = 2**53
_TEXT: dict[str, Any] = {"max_length": 512, "pattern": r"^[^\x00]*$"}


@dataclass(frozen=True)
class Archive:
    database: Database
    fetcher: Fetcher
    is_open: Callable[[], bool]  # the schema is current
    is_stopping: Callable[[], bool]


def text_query(description: str, example: str | None = None) -> Any:
    return Query(description=description, examples=[example] if example else None, **_TEXT)


def text_path(description: str, example: str) -> Any:
    return Path(description=description, examples=[example], **_TEXT)


async def _archive(request: Request) -> Archive:
    archive: Archive = request.app.state.archive
    if not archive.is_open():
        raise DatabaseError(
            "The database is away, or its schema is not current yet. Try again, or run `archiver migrate`."
        )
    return archive


OpenArchive = Annotated[Archive, Depends(_archive)]
Moment = Annotated[int, BeforeValidator(parse_moment), WithJsonSchema({"type": "string"})]
MOMENT_HELP = "RFC 3339, epoch seconds or, above 10^11, milliseconds."
PageSize = Annotated[int, Query(ge=1, le=1000, description="Items in one page.")]
PageCursor = Annotated[str | None, Query(max_length=2048, description="The `next_cursor` of the page before.")]
PodName = Annotated[
    str, text_path("A pod's UID, or its name, which means the newest pod that had it.", "train-worker-1")
]


def _experiment(
    archive: OpenArchive,
    id: Annotated[str, text_path("The experiment's id.", "experiment-1680334381873-0006")],  # noqa: A002
    namespace: Annotated[str | None, text_query("Needed when several namespaces have this id.")] = None,
    run: Annotated[int | None, Query(ge=1, le=2**31 - 1, description="Default: the newest run.")] = None,
) -> views.Experiment:
    return experiments.find_experiment(archive.database, id, namespace, run)


ChosenExperiment = Annotated[views.Experiment, Depends(_experiment)]
