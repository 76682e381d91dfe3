"""Reads what was wrong with a pod's node, from the Events that Kubernetes and capture have left on the pod."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from archiver.diagnosis.patterns import Pattern
from archiver.diagnosis.rules.case import (
    LONGEST_WAIT,
    Case,
    Cause,
    Suspect,
    Tier,
    Victim,
    from_event,
    main_log,
    shortened,
)
from archiver.model.node import NodeReason
from archiver.model.pod import EventRecord, Pod
from archiver.times import MINUTE

_REASONS = (NodeReason.CONDITION, NodeReason.TAINTED, NodeReason.DELETED, NodeReason.EVENT, "NodeNotReady")
# The first that matches counts.
_KINDS = (
    (None, Pattern(r"(?i)xid\D{0,3}(?:\(PCI:[^)]*\)\D{0,3})?(13|31|43|45)\b|rebalance")),  # a program's own mistakes
    (Cause.PREEMPTED, Pattern(r"(?i)spot|preempt|impending-node-termination")),
    (Cause.NODE_LOST, Pattern(r"^Node(NotReady|Deleted|Tainted)|^\w+: (Ready=|Rebooted|Shutdown|KernelDeadlock)")),
    (Cause.DISK_FULL, Pattern(r"^\w+: DiskPressure")),
    (Cause.STORAGE, Pattern(r"(?i)^\w+: \w*(readonly|filesystem|storage)")),
    (Cause.NETWORK, Pattern(r"(?i)^\w+: (\w*(network|infiniband|rdma)|ib|efa)")),
    (Cause.HARDWARE, Pattern(r"(?i)gpu|xid|\becc|nvlink|nvidia|accelerat|neuron|hardware")),
)
_OF_A_GPU = Pattern(r"(?i)cuda|cublas|cudnn|nccl|nvml|\bgpu|\bhip\b")
_VAGUE = (Cause.SIGNAL, Cause.EXIT_CODE, Cause.CRASH_LOOP)
_LATE = 5 * MINUTE  # a detector reports a fault up to this long after it happened


@dataclass(frozen=True)
class Trouble:
    """Describes one thing that was wrong with a node."""

    cause: Cause
    event: EventRecord
    until: int | None  # when the node recovered from it

    @property
    def since(self) -> int:
        return self.event.first_at


def troubles(case: Case, pod: Pod) -> list[Trouble]:
    events = case.events_of(pod)
    recoveries = {_subject(each): each.last_at for each in events if each.reason == NodeReason.RECOVERED}
    found = []
    for event in (each for each in events if each.reason in _REASONS):
        text = f"{event.reason}: {event.message}"
        if cause := next((cause for cause, words in _KINDS if words.is_in(text)), None):
            until = recoveries.get(_subject(event), 0)
            found.append(Trouble(cause, event, until if until >= event.last_at else None))
    return found


def with_node_faults(case: Case, pod: Pod, findings: list[Suspect | Victim]) -> list[Suspect | Victim]:
    """A node's own report of a fault explains a vague failure on it, or a wait that nothing else explains."""
    faults = [each for each in troubles(case, pod) if each.cause not in (Cause.NODE_LOST, Cause.PREEMPTED)]
    if not faults:
        return findings
    if any(isinstance(each, Suspect) and not each.needs_victims for each in findings):
        return [_explained(each, faults) if isinstance(each, Suspect) else each for each in findings]
    if (log := main_log(pod)) is None:
        return findings
    for fault in faults:
        is_near_its_end = -_LATE <= (log.finished_at or fault.since) - fault.since <= LONGEST_WAIT
        began_here = (log.started_at or case.now) < fault.since and is_near_its_end
        if began_here and fault.cause is not Cause.DISK_FULL and case.last_progress <= fault.since + MINUTE:
            deed = f"stopped working when its node reported {shortened(fault.event.message)}"
            suspect = Suspect(
                pod, pod.main_container, log, fault.cause, Tier.WARNED, fault.since, deed, [from_event(fault.event)]
            )
            return [*findings, replace(suspect, needs_victims=True, node=pod.node)]
    return findings


def _explained(suspect: Suspect, faults: Sequence[Trouble]) -> Suspect:
    for fault in faults:
        if fault.since > suspect.at + _LATE or (fault.until or suspect.at) < suspect.at - _LATE:
            continue
        is_new = fault.since >= suspect.at - _LATE
        is_of_a_gpu = suspect.cause is Cause.EXCEPTION and _OF_A_GPU.is_in(suspect.deed)
        is_open = fault.cause is Cause.HARDWARE and (is_of_a_gpu or (is_new and suspect.cause in _VAGUE))
        if is_open or fault.cause is suspect.cause:
            deed = f"{suspect.deed.rstrip('.')}; its node reported {shortened(fault.event.message, 160)}"
            evidence = [*suspect.evidence, from_event(fault.event)]
            return replace(suspect, cause=fault.cause, deed=deed, evidence=evidence, node=suspect.pod.node)
    return suspect


def _subject(event: EventRecord) -> str:
    return "Ready" if event.reason == "NodeNotReady" else event.message.partition("=")[0]
