"""Picks the Events of archived pods and their owners out of all that the cluster has."""

import time
from collections import OrderedDict
from collections.abc import Callable, Iterable

from archiver.capture.redaction import plain
from archiver.capture.statuses import time_of
from archiver.records import EventRecord, Json

_MOST_WAITING = 20_000
_EVENT_LIFE = 2 * 3600


class EventMatcher:
    def __init__(self, on_event: Callable[[EventRecord], None]) -> None:
        self._on_event = on_event
        self._users: dict[str, set[str]] = {}  # an object's UID: the present pods that it is, or owns
        self._past: OrderedDict[str, float] = OrderedDict()  # objects of pods that are gone: since when
        # An Event can come before its pod.
        self._waiting: OrderedDict[str, dict[str, EventRecord]] = OrderedDict()
        self._waiting_count = 0

    def want(self, pod_uid: str, uids: Iterable[str]) -> None:
        for uid in uids:
            self._users.setdefault(uid, set()).add(pod_uid)
            for event in self._take_waiting(uid):
                self._on_event(event)

    def want_for_a_while(self, uids: Iterable[str], pod_uid: str = "") -> None:
        """An Event can also come after its pod."""
        at = time.monotonic()
        for uid in uids:
            users = self._users.get(uid, set())
            users.discard(pod_uid)
            if not users:
                self._users.pop(uid, None)
            self._past[uid] = at
            self._past.move_to_end(uid)
            for event in self._take_waiting(uid):
                self._on_event(event)
        while self._past and next(iter(self._past.values())) < at - _EVENT_LIFE:
            self._past.popitem(last=False)

    def changed(self, item: Json) -> None:
        event = _record(item)
        if event.object_uid in self._users or event.object_uid in self._past:
            self._on_event(event)
        elif event.object_uid:
            waiting = self._waiting.setdefault(event.object_uid, {})
            self._waiting_count += event.uid not in waiting
            waiting[event.uid] = event
            self._waiting.move_to_end(event.object_uid)
            while self._waiting_count > _MOST_WAITING:
                self._take_waiting(next(iter(self._waiting)))

    def deleted(self, item: Json) -> None:
        """Events expire in the cluster, and stay in the archive."""

    def listed(self, namespace: str | None, uids: set[str]) -> None:
        pass

    def _take_waiting(self, uid: str) -> Iterable[EventRecord]:
        events = self._waiting.pop(uid, {})
        self._waiting_count -= len(events)
        return events.values()


def _record(item: Json) -> EventRecord:
    metadata, involved, series = item["metadata"], item.get("involvedObject") or {}, item.get("series") or {}
    first_at = time_of(item, "firstTimestamp") or time_of(item, "eventTime") or time_of(metadata, "creationTimestamp")
    last_at = time_of(series, "lastObservedTime") or time_of(item, "lastTimestamp")
    reporter = item.get("reportingComponent") or (item.get("source") or {}).get("component")
    return EventRecord(
        uid=metadata["uid"],
        version=int(metadata["resourceVersion"]),
        namespace=metadata["namespace"],
        object_uid=plain(involved.get("uid", "")),
        object_kind=plain(involved.get("kind", "")),
        object_name=plain(involved.get("name", "")),
        field_path=plain(involved.get("fieldPath", "")) or None,
        type=plain(item.get("type") or "Normal"),
        reason=plain(item.get("reason") or ""),
        message=plain(item.get("message") or ""),
        reporter=plain(reporter or "") or None,
        count=series.get("count") or item.get("count") or 1,
        first_at=first_at or 0,
        last_at=max(last_at or 0, first_at or 0),
    )
