"""List, then watch: one connection, resumed where it ended, and a new list when the server has forgotten that place."""

import asyncio
import contextlib
import logging
import random
import time
from collections.abc import Awaitable, Callable
from typing import Protocol

from archiver.cluster import kinds
from archiver.cluster.connection import Cluster, Query
from archiver.cluster.decoding import decode
from archiver.errors import ClusterError, SettingsError
from archiver.model import Json
from archiver.tasks import Backoff, Outage
from archiver.timings import Timings

logger = logging.getLogger(__name__)

_PAGE_SIZE = 500
_HANG_FACTOR = 1.5


class Observer(Protocol):
    """Is told of each object that a watch shows."""

    def changed(self, item: Json) -> None: ...

    def deleted(self, item: Json) -> None: ...

    def listed(self, namespace: str | None, uids: set[str]) -> None:
        """Is called after a complete list. Any other object that was known in this namespace has left unseen."""


class Watch:
    """Keeps an observer up to date with one resource, in one namespace or in all."""

    def __init__(
        self,
        cluster: Cluster,
        resource: str,
        namespace: str | None,
        query: Query,
        observer: Observer,
        timings: Timings,
        api_version: str = "v1",
        optional: bool = False,
        give_way: Callable[[], Awaitable[None]] | None = None,
    ):
        """An `optional` resource may be absent or forbidden, and is then tried now and again.

        `give_way` is awaited after each change, so that more urgent work comes first.
        """
        self._cluster, self._namespace, self._query, self._observer = cluster, namespace, query, observer
        self._path = f"{kinds.base_path(api_version)}{f'/namespaces/{namespace}' if namespace else ''}/{resource}"
        self._optional, self._renewal = optional, timings.watch_renewal
        self.name = f"The watch of {resource} in {namespace or 'all namespaces'}"
        self._give_way = give_way
        self.synced = False
        self._version: str | None = None
        self._heard = time.monotonic()
        self._outage = Outage(logger, self.name)
        # Short pauses: a pod that comes and goes during one is lost.
        self._backoff = Backoff(0.1, 1)

    @property
    def watching(self) -> bool:
        """Whether changes arrive as they happen, and not from a list."""
        return self._version is not None

    @property
    def is_interrupted(self) -> bool:
        """Whether its last request failed, and none has worked since."""
        return self._outage.ongoing

    @property
    def silence(self) -> float:
        return time.monotonic() - self._heard

    async def run(self) -> None:
        while True:
            try:
                if self._version is None:
                    await self._list()
                await self._watch()
            except ClusterError as error:
                if self._optional and error.status in (400, 403, 404, 405):
                    self._version = None
                    await asyncio.sleep(kinds.ABSENCE_LIFE)
                    continue
                if error.status == 400 and not self.synced:
                    raise SettingsError(f"{error} Correct --selector.") from error
                if error.status in (410, 504):
                    self._version = None
                else:
                    self._outage.failed(error)
                await self._backoff.wait(error.retry_after)

    async def _list(self) -> None:
        uids: set[str] = set()
        token = None
        while True:
            page = await self._cluster.get(self._path, {**self._query, "limit": _PAGE_SIZE, "continue": token})
            # Oldest first, so that runs are numbered in the order in which they began.
            for item in sorted(
                page.get("items") or (), key=lambda each: each["metadata"].get("creationTimestamp") or ""
            ):
                uids.add(item["metadata"]["uid"])
                self._tell(self._observer.changed, item)
            if not (token := page["metadata"].get("continue")):
                break
        self._observer.listed(self._namespace, uids)
        self._version, self.synced = page["metadata"]["resourceVersion"], True

    async def _watch(self) -> None:
        seconds = max(1, round(self._renewal * random.uniform(0.8, 1.2)))
        query = {"watch": True, "resourceVersion": self._version, "allowWatchBookmarks": True}
        reply = await self._cluster.open(self._path, {**self._query, **query, "timeoutSeconds": seconds})
        self._outage.worked()
        self._heard = time.monotonic()
        rest, heard = b"", False
        try:
            with contextlib.closing(reply):
                async with asyncio.timeout(self._renewal * _HANG_FACTOR):
                    while data := await reply.read():
                        *lines, rest = (rest + data).split(b"\n")
                        for line in filter(None, lines):
                            self._handle(line)
                            heard = True
                            if self._give_way:
                                await self._give_way()
        except TimeoutError:
            raise ClusterError("The connection hung.") from None
        if not heard:
            await self._backoff.wait()

    def _tell(self, observer: Callable[[Json], None], item: Json) -> None:
        """Calls the observer, and survives its failure.

        One odd object would come again after every restart, so it must not stop capture.
        """
        try:
            observer(item)
        except Exception:
            logger.exception("%s cannot make sense of %r, and passes it over", self.name, item["metadata"].get("name"))

    def _handle(self, line: bytes) -> None:
        try:
            change = decode(line)
            kind, item = change["type"], change["object"]
        except (ValueError, LookupError, TypeError):
            raise ClusterError("The API server sent something that is not a watch event.") from None
        if kind == "ERROR":
            retry_after = (item.get("details") or {}).get("retryAfterSeconds", 0)
            raise ClusterError(f"The API server ended it: {item.get('message')}.", item.get("code"), retry_after)
        if kind == "DELETED":
            self._tell(self._observer.deleted, item)
        elif kind != "BOOKMARK":
            self._tell(self._observer.changed, item)
        self._version = item["metadata"]["resourceVersion"]
        self._heard = time.monotonic()
        self._backoff.reset()
