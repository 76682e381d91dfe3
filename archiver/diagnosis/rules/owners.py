"""Finds what a run's owners say of its failure, in their statuses and their Events."""

from collections.abc import Iterator

from archiver.diagnosis.patterns import Pattern
from archiver.diagnosis.rules.case import (
    LONGEST_QUOTE,
    Case,
    Cause,
    Diagnosis,
    Evidence,
    from_event,
    from_status,
    shortened,
)
from archiver.model.owner_status import POD_REFUSALS

_DEADLINE = ("DeadlineExceeded", "longer than specified deadline", "exceeded its deadline")
_PREEMPTED = Pattern(r"(?i)\bpreempted\b|\bpreemption\b")
_EVICTED = Pattern(
    r"(?i)^(Stopped|Evicted\w*): .*(evict|PodsReady timeout|is stopped|deactivated|maximum execution time)"
)


def complaints(case: Case) -> Iterator[Evidence]:
    for owner in case.owners:
        status = (owner.manifest or {}).get("status")
        conditions = status.get("conditions") if isinstance(status, dict) else None
        for each in conditions if isinstance(conditions, list) else ():
            if isinstance(each, dict) and (each.get("type"), each.get("status")) == ("Failed", "True"):
                text = f"{owner.kind} {owner.name}: {each.get('reason')}: {each.get('message')}"
                yield Evidence("status", shortened(text, LONGEST_QUOTE))
    for event in reversed(case.events):
        if event.object_kind != "Pod" and (event.type == "Warning" or event.reason.endswith("Failed")):
            yield from_event(event)


def deadline(case: Case) -> list[Evidence]:
    """The evidence that a deadline has passed, be it the job's or that of any of its pods."""
    late = [pod for pod in case.pods if pod.reason == "DeadlineExceeded"][:3]
    statuses = ((pod, case.details[pod.uid].manifest.get("status") or {}) for pod in late)
    said = [each for each in complaints(case) if any(words in each.text for words in _DEADLINE)][:1]
    return [*said, *(from_status(pod, f"DeadlineExceeded: {status.get('message')}") for pod, status in statuses)]


def refused_pods(case: Case) -> list[Evidence]:
    """The evidence that a quota or a webhook refused to create a pod, unless a pod has been created since."""
    newest = max((pod.created_at for pod in case.pods), default=0)
    refusals = [each for each in case.events if each.reason in POD_REFUSALS and "already exists" not in each.message]
    return [from_event(each) for each in refusals if each.last_at >= newest and each.type == "Warning"][-1:]


def taken_back(case: Case) -> Diagnosis | None:
    """A queue, such as Kueue, stops a whole job, and says why only on its owner. It is over once new pods have come."""
    newest = max((pod.created_at for pod in case.pods), default=case.now)
    for event in reversed(case.events):
        if event.object_kind == "Pod" or event.last_at <= newest or "FailedScheduling" in event.reason:
            continue
        said = from_event(event)
        cause = Cause.PREEMPTED if _PREEMPTED.is_in(said.text) else Cause.EVICTED if _EVICTED.is_in(said.text) else None
        if cause and any(pod.ended_by_deletion for pod in case.pods):
            if "maximum execution time" in event.message:
                return Diagnosis(Cause.DEADLINE, "Its queue stopped the run at its time limit", evidence=[said])
            return Diagnosis(cause, f"The run was {cause}: {shortened(event.message).rstrip('.')}", evidence=[said])
    return None
