"""Spark's executors outlive their tasks' errors and are replaced when they die, so the driver says what matters."""

from collections.abc import Sequence
from dataclasses import replace

from archiver.diagnosis.rules.case import Case, Cause, Suspect, Tier, Victim, from_log, shortened


def by_the_drivers_word(case: Case, suspects: Sequence[Suspect], victims: Sequence[Victim]) -> list[Suspect]:
    return [
        replace(each, tier=Tier.BESIDE) if each.pod.role == "executor" and not victims else _traced(case, each)
        for each in suspects
    ]


def _traced(case: Case, suspect: Suspect) -> Suspect:
    """A driver repeats its task's error. If one executor alone had it, it began there."""
    if suspect.pod.role != "driver" or suspect.cause not in (Cause.EXCEPTION, Cause.GPU_OUT_OF_MEMORY):
        return suspect
    logs = ((pod, pod.log(pod.main_container)) for pod in case.pods if pod.role == "executor")
    errors = ((pod, log, case.ends[log.id].survived) for pod, log in logs if log)
    origins = [(pod, log, sign) for pod, log, sign in errors if sign and sign.words in suspect.evidence[0].text]
    if len(origins) != 1:
        return suspect
    pod, log, sign = origins[0]
    evidence = [*(from_log(pod, log, line) for line in (sign.line, *sign.detail)), suspect.evidence[0]]
    deed = f"had a task raise {shortened(sign.words)}"
    return replace(suspect, pod=pod, container=log.container, log=log, deed=deed, evidence=evidence)
