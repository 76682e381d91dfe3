"""Hands each route the archive that it works on."""

from dataclasses import dataclass
from typing import Annotated, Protocol

from fastapi import Depends, Request

from archiver.catalog import Database
from archiver.errors import DatabaseError
from archiver.logs.reading.fetching import Fetcher
from archiver_api.access.gate import Gate
from archiver_api.http.budget import Budget
from archiver_api.http.live_logs import LiveLogs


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


async def _archive(request: Request) -> Archive:
    archive: Archive = request.app.state.archive
    if not archive.status.is_open():
        raise DatabaseError(
            "The database is away, or its schema is not current yet. Try again, or run `archiver migrate`."
        )
    return archive


OpenArchive = Annotated[Archive, Depends(_archive)]
