"""Finds the pods that the cluster took away: by preemption, by eviction, or with their nodes."""

from collections.abc import Sequence

from archiver.diagnosis.patterns import Pattern
from archiver.diagnosis.rules.case import (
    Case,
    Cause,
    Evidence,
    Suspect,
    Tier,
    from_event,
    from_log,
    from_status,
    main_log,
    shortened,
)
from archiver.diagnosis.rules.pods.manifests import condition
from archiver.diagnosis.rules.pods.nodes import Trouble, troubles
from archiver.model import Json
from archiver.model.pod import Pod
from archiver.times import MINUTE, SECOND, parse_time

_TOLD = ("Evicted", "Evict", "Preempted", "Preempting", "TaintManagerEviction")
_NODE_WENT = ("NodeLost", "Shutdown", "NodeShutdown", "Terminated", "DeletionByPodGC")
_UNSEEN_ENDS = ("ContainerStatusUnknown", "Unknown")
_PREEMPTION = Pattern(r"(?i)preempt|reclaim|\bspot|interrupt")
_SHUTDOWN = Pattern(r"(?i)node shutdown|node is shutting|no longer exists")
_PRESSURE = Pattern(r"The node (was low on resource|had condition)")
_ON_SPOT = Pattern(r"(?i)spot|preemptible")
_NOTICED_AFTER = 50 * SECOND  # the control plane waits this long for a node's heartbeat
_DEEDS = {Cause.PREEMPTED: "was preempted", Cause.EVICTED: "was evicted", Cause.NODE_LOST: "was lost with its node"}


def disruption(case: Case, pod: Pod) -> Suspect | None:
    log = main_log(pod)
    end = log.finished_at if log and log.finished_at and log.reason not in _UNSEEN_ENDS else case.now
    standing = (each for each in troubles(case, pod) if not each.until and each.since <= end)
    gone = [each for each in standing if each.cause in (Cause.NODE_LOST, Cause.PREEMPTED)]
    return _taken(case, pod, gone) or _fallen_silent(case, pod, gone)


def _taken(case: Case, pod: Pod, gone: Sequence[Trouble]) -> Suspect | None:
    """The pod's status or its Events say that it was taken away."""
    detail, log = case.details[pod.uid], main_log(pod)
    status, target = (
        detail.manifest.get("status") or {},
        condition(detail.manifest, "DisruptionTarget", "TerminationTarget"),
    )
    told = [each for each in case.events_of(pod) if each.reason in _TOLD and "Cancelling" not in each.message][-2:]
    warned = any(each.cause is Cause.PREEMPTED for each in gone)
    if not (pod.disrupted or target or pod.reason in _NODE_WENT or (pod.ended_by_deletion and (told or warned))):
        return None
    times = (_time(target), pod.deletion_requested_at, *(each.first_at for each in told), pod.finished_at)
    at = min(filter(None, times), default=detail.history[-1].at)
    had_ended = log and log.finished_at and log.finished_at + 2 * SECOND < (_time(target) or 0)
    if had_ended and pod.reason not in ("Evicted", *_NODE_WENT):  # the kubelet reports its own deeds only afterwards
        return None
    reason = status.get("reason") or target.get("reason") or pod.reason
    message = (status.get("message") or target.get("message") or (told[-1].message if told else "")).strip()
    evidence = [from_status(pod, f"{reason}: {message}".rstrip(": "))] if reason else []
    evidence += map(from_event, (*told, *(each.event for each in gone[:2])))
    never_ended = not (log and log.exit_code is not None)
    node_went = reason in _NODE_WENT or _SHUTDOWN.is_in(message) or (reason == "DeletionByTaintManager" and never_ended)
    is_lost = node_went or any(each.cause is Cause.NODE_LOST for each in gone)
    node = pod.node if is_lost or _PRESSURE.is_in(message) else None
    cause = Cause.NODE_LOST if is_lost and not _PRESSURE.is_in(message) else Cause.EVICTED
    if warned or _PREEMPTION.is_in(f"{reason} {message}") or (node_went and _is_on_spot(detail.manifest)):
        cause = Cause.PREEMPTED
    at = min([at, *(each.since - _NOTICED_AFTER for each in gone if each.cause is Cause.NODE_LOST)])
    return _suspect(case, pod, cause, at, message, evidence, node)


def _fallen_silent(case: Case, pod: Pod, gone: Sequence[Trouble]) -> Suspect | None:
    """A pod on a node that no longer answers stays `Running` for minutes, or for ever."""
    log = main_log(pod)
    lost = next((each for each in gone if each.cause is Cause.NODE_LOST), None)
    if lost is None or (log and log.exit_code is not None and log.reason not in _UNSEEN_ENDS):
        return None
    is_ready_again = (_time(condition(case.details[pod.uid].manifest, "Ready")) or 0) > lost.event.last_at
    last_heard = max(case.end_of(log).last_stamp or 0, (log and log.started_at) or 0)
    if is_ready_again or last_heard > lost.event.last_at + MINUTE:
        return None
    cause = Cause.PREEMPTED if any(each.cause is Cause.PREEMPTED for each in gone) else Cause.NODE_LOST
    evidence = [from_event(each.event) for each in gone[:3]]
    return _suspect(case, pod, cause, lost.since - _NOTICED_AFTER, lost.event.message, evidence, pod.node)


def _suspect(
    case: Case, pod: Pod, cause: Cause, at: int, message: str, evidence: list[Evidence], node: str | None
) -> Suspect:
    log = main_log(pod)
    last = [from_log(pod, log, line) for line in case.end_of(log).last[-1:]] if log else []
    where = f" {pod.node}" if cause is Cause.NODE_LOST and pod.node else ""
    deed = f"{_DEEDS[cause]}{where}: {shortened(message)}".rstrip(": ")
    quoted = evidence or [from_status(pod, "Evicted")]
    return Suspect(pod, pod.main_container, log, cause, Tier.KILLED, at, deed, [*quoted, *last], node=node)


def _is_on_spot(manifest: Json) -> bool:
    """Whether the pod asked for a node that its cloud may take back."""
    return _ON_SPOT.is_in(repr((manifest.get("spec") or {}).get("nodeSelector")))


def _time(of_condition: Json) -> int | None:
    try:
        return parse_time(of_condition.get("lastTransitionTime") or "")
    except ValueError:
        return None
