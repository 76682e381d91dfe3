"""Spark's executors outlive their tasks' errors and are replaced when they die, so the driver says what matters."""

from collections.abc import Sequence
from dataclasses import replace

from archiver.diagnosis.rules.case import Case, Suspect, Tier, Victim, from_sign, main_log, shortened
from archiver.model.pod import Pod


def is_expendable(pod: Pod) -> bool:
    return pod.expendable or pod.role == "executor"


def by_the_drivers_word(case: Case, suspects: Sequence[Suspect], victims: Sequence[Victim]) -> list[Suspect]:
    is_missed = any(not is_expendable(each.pod) for each in victims)
    return [
        replace(each, tier=Tier.BESIDE) if is_expendable(each.pod) and not is_missed else _traced(case, each)
        for each in suspects
    ]


def _traced(case: Case, suspect: Suspect) -> Suspect:
    """A driver repeats its task's error. If one executor alone had it, it began there; if several did, in none."""
    if suspect.pod.role != "driver" or suspect.sign is None or suspect.tier is not Tier.RAISED:
        return suspect
    logs = ((pod, main_log(pod)) for pod in case.pods if pod.role == "executor")
    errors = ((pod, log, case.end_of(log).survived) for pod, log in logs if log)
    origins = [(pod, log, sign) for pod, log, sign in errors if sign and sign.words in suspect.sign.words]
    if len(origins) != 1:
        return replace(suspect, is_unplaced=True, sign=None) if origins else suspect
    pod, log, sign = origins[0]
    evidence = [*from_sign(pod, log, sign), suspect.evidence[0]]
    deed = f"had a task raise {shortened(sign.words)}"
    return replace(suspect, pod=pod, container=log.container, log=log, deed=deed, evidence=evidence, sign=sign)
