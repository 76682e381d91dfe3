"""Renders archived pods and Events as Kubernetes objects, and as the rows that kubectl prints."""

from archiver.catalog.query.lookup import LastSeen
from archiver.model import Json
from archiver.model.pod import EventRecord
from archiver.times import SECOND, format_time, now, parse_time

POD_COLUMNS = ("Name", "Ready", "Status", "Restarts", "Age", "IP", "Node", "Deleted")
EVENT_COLUMNS = ("Last Seen", "Type", "Reason", "Object", "Message", "Count")
WIDE_COLUMNS = ("IP", "Node", "Deleted", "Count")
POD_FIELDS = ("metadata.name", "metadata.namespace", "spec.nodeName", "status.phase")
EVENT_FIELDS = (*(f"involvedObject.{name}" for name in ("uid", "name", "namespace", "kind")), "type", "reason")

_DELETED_AT = "experiment-archiver/deleted-at"


def pod_object(pod: LastSeen) -> Json:
    metadata = dict(pod.manifest["metadata"])
    if pod.deleted_at:  # or kubectl would show it as Terminating for ever
        metadata = {name: value for name, value in metadata.items() if not name.startswith("deletion")}
        metadata["annotations"] = {**(metadata.get("annotations") or {}), _DELETED_AT: _seconds(pod.deleted_at)}
    return {**pod.manifest, "metadata": metadata, "status": {**(pod.manifest.get("status") or {}), "phase": pod.phase}}


def event_object(event: EventRecord) -> Json:
    involved = {"kind": event.object_kind, "name": event.object_name, "uid": event.own_uid}
    return {
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {
            "name": f"{event.object_name}.{event.uid[:8]}",
            "namespace": event.namespace,
            "uid": event.uid,
            "creationTimestamp": _seconds(event.first_at),
        },
        "involvedObject": {**involved, "namespace": event.namespace, "fieldPath": event.field_path},
        "type": event.type,
        "reason": event.reason,
        "message": event.message,
        "source": {"component": event.reporter},
        "count": min(event.count, 2**31 - 1),
        "firstTimestamp": _seconds(event.first_at),
        "lastTimestamp": _seconds(event.last_at),
    }


def fields_of(item: Json, names: tuple[str, ...]) -> dict[str, str]:
    paths = ((name, *name.partition(".")) for name in names)
    return {name: (item[first].get(second) if second else item[first]) or "" for name, first, _, second in paths}


def pod_cells(pod: Json) -> list[object]:
    metadata, status = pod["metadata"], pod["status"]
    containers = status.get("containerStatuses") or ()
    deleted_at = (metadata.get("annotations") or {}).get(_DELETED_AT)
    ready = 0 if deleted_at else sum(bool(each.get("ready")) for each in containers)
    reasons = (state.get("reason") for each in containers for state in (each.get("state") or {}).values())
    word = (
        status.get("reason") or (status["phase"] != "Unknown" and next(filter(None, reasons), None)) or status["phase"]
    )
    restarts = sum(each.get("restartCount", 0) for each in containers)
    wide = status.get("podIP"), pod["spec"].get("nodeName"), deleted_at
    age = _age(metadata["creationTimestamp"])
    return [
        metadata["name"],
        f"{ready}/{len(pod['spec']['containers'])}",
        word,
        restarts,
        age,
        *(each or "<none>" for each in wide),
    ]


def event_cells(event: Json) -> list[object]:
    involved = f"{event['involvedObject']['kind'].lower()}/{event['involvedObject']['name']}"
    return [_age(event["lastTimestamp"]), event["type"], event["reason"], involved, event["message"], event["count"]]


def _seconds(at: int) -> str:
    return format_time(at - at % SECOND)


def _age(stamp: str) -> str:
    seconds = max(0, now() - parse_time(stamp)) // SECOND
    unit, size = next((each for each in (("d", 86400), ("h", 3600), ("m", 60)) if seconds >= 2 * each[1]), ("s", 1))
    return f"{seconds // size}{unit}"
