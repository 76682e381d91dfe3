"""Attaches the Events of a job's Workload or PodGroup to the job. Kueue and Volcano say only there why it waits."""

import asyncio
from collections.abc import Callable
from dataclasses import replace

from archiver.capture.cleaning import storable
from archiver.capture.pods.events import EventMatcher, event_record, object_of
from archiver.capture.pods.lineage import Lineage
from archiver.model import Json
from archiver.model.owner_status import QUEUE_ENTRIES
from archiver.model.pod import EventRecord, Owner
from archiver.tasks import Signal

_MOST_WAITING = 10_000


class WithQueueEntries:
    """Passes Events on to the matcher. Those of an entry wait until one fetch of the entry has shown its owner."""

    def __init__(self, matcher: EventMatcher, lineage: Lineage, on_queued: Callable[[str, Owner, bool], None]) -> None:
        self._matcher, self._lineage, self._on_queued = matcher, lineage, on_queued
        self._waiting: dict[tuple[str, Owner], dict[str, EventRecord]] = {}
        self._arrived = Signal()

    def changed(self, item: Json) -> None:
        if (item.get("involvedObject") or {}).get("kind") not in QUEUE_ENTRIES:
            self._matcher.changed(item)
        elif len(self._waiting) < _MOST_WAITING:
            event = event_record(storable(item))
            self._waiting.setdefault((event.namespace, object_of(item)), {})[event.uid] = event
            self._arrived.fire()

    def deleted(self, item: Json) -> None:
        self._matcher.deleted(item)

    def listed(self, namespace: str | None, uids: set[str]) -> None:
        self._matcher.listed(namespace, uids)

    async def run(self) -> None:
        while True:
            await self._arrived.until(lambda: self._waiting)
            namespace, entry = key = next(iter(self._waiting))
            job = await self._lineage.owner_of(namespace, entry)
            for event in self._waiting.pop(key).values():
                if job and not self._matcher.offer(replace(event, object_uid=job.uid, entry_uid=entry.uid)):
                    self._on_queued(namespace, job, False)
            await asyncio.sleep(0)
