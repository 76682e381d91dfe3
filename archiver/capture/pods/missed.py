"""Finds in the Events which pods came and went in a time of which the API server has forgotten the changes."""

import re
from collections.abc import AsyncIterator, Collection
from dataclasses import replace

from archiver.capture.cleaning import storable
from archiver.capture.pods.events import event_record
from archiver.capture.pods.tracker import fetch_pod
from archiver.cluster import Cluster
from archiver.model.pod import EventRecord
from archiver.model.unseen import MissedPod
from archiver.times import HOUR, SECOND

_PAGE_SIZE = 500
_EVENT_LIFE = HOUR  # the API server's default
# As Jobs, ReplicaSets, StatefulSets and the operators of Kubeflow and Ray word it. A CronJob reports its Jobs alike.
_CREATION = re.compile(r"\bcreated? (?:\w+ )?(pod|job):? (?:[\w-]+/)?([a-z0-9][-a-z0-9.]*)", re.IGNORECASE)
_NO_LAUNCHERS = ("ReplicaSet", "DaemonSet", "StatefulSet")


async def missed_pods(
    cluster: Cluster, namespace: str | None, since: int, until: int, present: Collection[str], selective: bool
) -> list[MissedPod]:
    """`present` are the UIDs of the pods that are there now. With `selective`, only of those that a selector shows."""
    pods: dict[str, MissedPod] = {}
    creators: dict[tuple[str, str, str], EventRecord] = {}  # by the namespace, the kind and the name of what was made
    async for event in _events(cluster, namespace):
        if event.object_kind == "Pod" and event.object_uid and event.object_uid not in present:
            new = MissedPod(event.namespace, event.object_uid, event.object_name, None, event.first_at, event.last_at)
            known = pods.get(new.uid, new)
            pods[new.uid] = replace(
                known, first_at=min(known.first_at, new.first_at), last_at=max(known.last_at, new.last_at)
            )
        elif made := _CREATION.search(event.message):
            creators[event.namespace, made[1].lower(), made[2]] = event
    found = []
    for pod in pods.values():
        if not since - since % SECOND <= pod.first_at <= until or not pod.name:
            continue
        if selective and await _is_there(cluster, pod):
            continue
        if creator := creators.get((pod.namespace, "pod", pod.name)):
            is_scheduled = (pod.namespace, "job", creator.object_name) in creators
            is_routine = creator.object_kind in _NO_LAUNCHERS or is_scheduled
            found.append(replace(pod, owner_uid=creator.object_uid, is_routine=is_routine))
        else:
            found.append(pod)
    if since < until - _EVENT_LIFE:
        found.append(MissedPod(namespace or "", f"expired-{since}", "", None, since, until - _EVENT_LIFE))
    return found


async def _is_there(cluster: Cluster, pod: MissedPod) -> bool:
    item = await fetch_pod(cluster, pod.namespace, pod.name)
    return item is not None and item["metadata"]["uid"] == pod.uid


async def _events(cluster: Cluster, namespace: str | None) -> AsyncIterator[EventRecord]:
    path = f"/api/v1/namespaces/{namespace}/events" if namespace else "/api/v1/events"
    token: str | None = ""
    while token is not None:
        page = await cluster.get(path, {"limit": _PAGE_SIZE, "continue": token})
        for item in page.get("items") or ():
            yield event_record(storable(item))
        token = page["metadata"].get("continue") or None
