"""Reads from a Node, or from an Event about one, what is wrong with it."""

from collections.abc import Iterator
from dataclasses import dataclass

import re2

from archiver.capture.cleaning import cut, storable
from archiver.capture.pods.statuses import time_of
from archiver.model import Json
from archiver.model.node import NodeReason
from archiver.times import now

_LONGEST = 500  # of a message
_GOOD_WHEN_TRUE = re2.compile(r"(Ready|Healthy|Health)$")
_BAD_WHEN_TRUE = re2.compile(
    r"(?i)pressure|unavailable|unhealthy|notready|problem|error|fail|fault|deadlock|readonly|missing|lost|down|xid|ecc"
)
_OF_ITS_END = re2.compile(r"impending-node-termination|spot-itn|/out-of-service$|/shutdown$")
# Others, such as the kernel's killing for memory, would tell one tenant of another's processes.
_TELLING_EVENT = re2.compile(r"(?i)xid|gpu|ecc|nvlink|nvidia|spot|preempt|^Rebooted$|^Shutdown$")
_EVENTS_NAMESPACE = "default"  # where Events about objects without a namespace go, and where tenants should not write


@dataclass(frozen=True)
class NodeReport:
    """Holds one thing that happened to a node."""

    reason: NodeReason
    subject: str  # a condition's type, a taint's key, or an Event's UID
    message: str
    since: int
    version: int
    is_timed: bool = True  # `since` is the cluster's, so every watcher has the same

    @property
    def key(self) -> tuple[str, str, int]:
        return self.reason, self.subject, self.since if self.is_timed else 0


def reports_of(node: Json) -> Iterator[NodeReport]:
    """A report of each condition, good or bad, and of each taint that announces the node's end."""
    version = int(node["metadata"]["resourceVersion"])
    for each in storable({"items": (node.get("status") or {}).get("conditions") or []})["items"]:
        kind, status, since = cut(each["type"]), each.get("status"), time_of(each, "lastTransitionTime")
        reason = NodeReason.CONDITION if _is_bad(kind, status) else NodeReason.RECOVERED
        said = ": ".join(filter(None, (f"{kind}={status}", each.get("reason"), each.get("message"))))
        yield NodeReport(reason, kind, cut(said, _LONGEST), since or now(), version, since is not None)
    for taint in (node.get("spec") or {}).get("taints") or ():
        if _OF_ITS_END.search(key := taint["key"]):
            since = time_of(taint, "timeAdded")
            yield NodeReport(NodeReason.TAINTED, key, f"{key} was set", since or now(), version, since is not None)


def report_of_deletion(node: Json) -> NodeReport:
    version = int(node["metadata"]["resourceVersion"])
    return NodeReport(NodeReason.DELETED, node["metadata"]["uid"], "The node was deleted", now(), version, False)


def report_of_event(event: Json) -> NodeReport | None:
    metadata = event["metadata"]
    said = storable({"reason": event.get("reason") or "", "message": event.get("message") or ""})
    if metadata.get("namespace") != _EVENTS_NAMESPACE or not _TELLING_EVENT.search(said["reason"]):
        return None
    at = time_of(event, "lastTimestamp") or time_of(event, "eventTime") or now()
    message = cut(f"{said['reason']}: {said['message']}", _LONGEST)
    return NodeReport(NodeReason.EVENT, metadata["uid"], message, at, int(metadata["resourceVersion"]))


def _is_bad(kind: str, status: str | None) -> bool:
    """Detectors name their conditions freely, some after the fault and some after the health."""
    if _BAD_WHEN_TRUE.search(kind):
        return status == "True"
    if kind == "Ready":
        return status != "True"
    return status == "False" and _GOOD_WHEN_TRUE.search(kind) is not None
