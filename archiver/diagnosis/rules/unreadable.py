"""Allows for logs that cannot be read. One may hold the first error, or only a complaint about a peer."""

from collections.abc import Sequence
from dataclasses import replace

from archiver.diagnosis.rules.case import Case, Cause, Diagnosis, Suspect, Tier, Victim, listed, named
from archiver.model.log import Log
from archiver.model.pod import Pod


def unless_in_doubt(
    case: Case, standing: Sequence[Pod], chosen: Suspect, suspects: Sequence[Suspect], victims: Sequence[Victim]
) -> Suspect | Diagnosis:
    """Withholds the blame where what could not be read might have put it elsewhere."""
    if chosen.tier <= Tier.KILLED or chosen.cause is Cause.DEADLINE:  # Kubernetes, or its own log, says so
        return chosen
    logs = ((pod, pod.log(pod.main_container)) for pod in standing if pod is not chosen.pod)
    in_doubt = any(log and case.is_hidden(log) and _may_have_begun(case, pod, log, chosen) for pod, log in logs)
    if chosen.log and case.is_hidden(chosen.log):
        in_doubt |= bool(victims) or any(each.pod is not chosen.pod and each.tier < Tier.BESIDE for each in suspects)
    if not in_doubt:
        return chosen
    summary = f"{named(chosen.pod)} {chosen.deed.rstrip('.')}, but that may have followed from another pod's failure"
    cause = chosen.cause if chosen.tier is Tier.RAISED or chosen.cause is Cause.CRASH_LOOP else Cause.UNKNOWN
    return Diagnosis(cause, summary, evidence=chosen.evidence)


def _may_have_begun(case: Case, pod: Pod, log: Log, chosen: Suspect) -> bool:
    if chosen.tier is not Tier.RAISED:  # an error in that log would outrank this evidence
        return log.exit_code != 0 or chosen.tier is not Tier.EXITED
    # An error of a pod's own stands, unless the other had failed by then: a status has only whole seconds.
    failed = bool(log.exit_code) and not pod.ended_by_deletion
    return failed and (log.finished_at or case.now) <= chosen.at


def with_unreadable(case: Case, found: Diagnosis) -> Diagnosis:
    if not (lost := list(case.unreadable.values())):
        return found
    names = listed(dict.fromkeys(f"{each.pod}/{each.container}" for each in lost))
    return replace(found, summary=f"{found.summary}; the log of {names} could not be read", unreadable=lost)
