"""Explains a run that ran out of time, or never will end because a sidecar outlives its work."""

from collections.abc import Sequence

from archiver.diagnosis.rules import owners
from archiver.diagnosis.rules.advice import SIDECAR_ADVICE
from archiver.diagnosis.rules.case import (
    Case,
    Cause,
    Diagnosis,
    Evidence,
    Suspect,
    Tier,
    from_log,
    from_status,
    listed,
    main_log,
)
from archiver.diagnosis.rules.pods.attempts import ending_in_words
from archiver.diagnosis.rules.pods.manifests import is_native_sidecar, specs
from archiver.model.log import Log
from archiver.model.pod import Pod
from archiver.times import MINUTE

_LINGERING = 10 * MINUTE  # a sidecar that uploads the results may need some time after the main container's end


def deadline(case: Case, standing: Sequence[Pod]) -> Suspect | Diagnosis | None:
    if not (evidence := owners.deadline(case)):
        return None
    stopped = [pod for pod in standing if pod.ended_by_deletion or pod.phase != "Succeeded" or _holders(case, pod)]
    late = [pod for pod in standing if pod.reason == "DeadlineExceeded"] or stopped or standing
    if held := _held_open(case, late, Cause.DEADLINE, evidence):
        return held
    logs = [(pod, log) for pod in late[:1] if (log := main_log(pod))]
    evidence += [from_log(pod, log, line) for pod, log in logs for line in case.end_of(log).last[-1:]]
    if len(late) != 1:
        return Diagnosis(Cause.DEADLINE, "The run was stopped because its deadline had passed", evidence=evidence)
    pod, deed = late[0], "was stopped because its deadline had passed"
    return Suspect(
        pod, pod.main_container, main_log(pod), Cause.DEADLINE, Tier.KILLED, pod.finished_at or 0, deed, evidence
    )


def never_ending(case: Case, standing: Sequence[Pod]) -> Suspect | Diagnosis | None:
    running = [pod for pod in standing if pod.phase == "Running" and pod.deletion_requested_at is None]
    ends = [(log and log.finished_at) or case.now for log in map(main_log, running)]
    is_over = case.phase == "Running" and case.now - max(ends, default=case.now) > _LINGERING
    return _held_open(case, running, Cause.HANG, []) if is_over else None


def _held_open(case: Case, pods: Sequence[Pod], cause: Cause, said: list[Evidence]) -> Suspect | Diagnosis | None:
    held = [(pod, _holders(case, pod)) for pod in pods]
    if not held or not all(holders for _, holders in held):
        return None
    pod, holders = held[0]
    statuses = [from_status(pod, ending_in_words(pod, log), log) for log in (*holders, main_log(pod)) if log]
    until = " until the deadline passed" if cause is Cause.DEADLINE else ""
    if len(held) > 1:
        summary = f"The work was done, but {listed(log.container for log in holders)} kept the pods running{until}"
        return Diagnosis(cause, summary, evidence=[*said, *statuses], advice=SIDECAR_ADVICE)
    deed = f"kept the pod running{until}, although {pod.main_container} had finished"
    return Suspect(pod, holders[0].container, holders[0], cause, Tier.KILLED, case.now, deed, [*said, *statuses])


def _holders(case: Case, pod: Pod) -> list[Log]:
    """The ordinary sidecars that ran on for over a minute after the main container had succeeded."""
    main = main_log(pod)
    if not (main and main.exit_code == 0 and main.finished_at):
        return []
    logs = (pod.log(each["name"]) for each in specs(case.details[pod.uid].manifest) if not is_native_sidecar(each))
    outliving = [log for log in logs if log and (log.finished_at or case.now) > main.finished_at + MINUTE]
    was_ended = pod.deletion_requested_at is not None or pod.reason == "DeadlineExceeded"
    return [log for log in outliving if log.finished_at is None or was_ended]
