"""Explains a run that has no live pod because it waits: in a queue, while suspended, or for its operator."""

from archiver.diagnosis.causes import Cause
from archiver.diagnosis.rules.case import Case, Diagnosis, from_event, shortened
from archiver.model.owner_status import SUSPENDED
from archiver.model.pod import LIVE_PHASES, EventRecord

_ADMISSIONS = ("Admitted", "Scheduled")
_WAITS = ("Pending", "Unschedulable", "WaitingForQuota")
_QUEUE_LABEL = "kueue.x-k8s.io/queue-name"


def waiting(case: Case) -> Diagnosis | None:
    if case.phase != "Pending" or any(pod.phase in LIVE_PHASES and not pod.deletion_requested_at for pod in case.pods):
        return None
    if holds := _holds(case):
        # Volcano repeats that the gang is not ready, which says less than its word on the quota.
        why = max(holds, key=lambda each: ("quota" in each.message, each.last_at))
        evidence = list(map(from_event, dict.fromkeys([why, *reversed(holds)])))[:3]
        return Diagnosis(Cause.UNSCHEDULABLE, f"It waits in its queue: {shortened(why.message)}", evidence=evidence)
    if case.reason == SUSPENDED.reason:
        labels = ((owner.manifest or {}).get("metadata", {}).get("labels") or {} for owner in case.owners)
        queue = next(filter(None, (each.get(_QUEUE_LABEL) for each in labels)), None)
        until = f"the queue {shortened(str(queue))} admits it" if queue else "it is resumed"
        return Diagnosis(Cause.NONE, f"The run is suspended, and gets no pod until {until}")
    return None if case.pods else Diagnosis(Cause.NONE, "Its operator has made no pod yet, and has not said why")


def _holds(case: Case) -> list[EventRecord]:
    """What the queue has said against the job since it last let it in, the newest last."""
    admissions = [each.last_at for each in case.queue_events if each.reason in _ADMISSIONS]
    since = max([*admissions, *(pod.created_at for pod in case.pods)], default=-1)
    said = [each for each in case.queue_events if each.type == "Warning" or each.reason in _WAITS]
    said += [each for each in case.events if each.reason == "PodGroupPending"]
    return sorted((each for each in said if each.last_at > since), key=lambda each: each.last_at)
