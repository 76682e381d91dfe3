"""Adds to a diagnosis: warnings of divergence or restarts, doubts from unreadable logs, and a GPU's neighbours."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from archiver.diagnosis.rules.case import (
    Case,
    Cause,
    Diagnosis,
    Evidence,
    RunWarning,
    Suspect,
    Tier,
    Victim,
    WarningKind,
    counted,
    listed,
    main_log,
    named,
    shortened,
)
from archiver.diagnosis.rules.containers import Examination
from archiver.diagnosis.rules.launchers import is_expendable
from archiver.diagnosis.rules.tries import Tries
from archiver.model.log import Log
from archiver.model.manifest import Container
from archiver.model.pod import RESTARTING_ALL, Neighbour, Pod

_STAYED = 3  # readings; a single batch may give NaN, and mixed precision skips it


def warnings_of(case: Case, tries: Tries) -> list[RunWarning]:
    return list(filter(None, (_diverged(case, tries), _restarted(case, tries))))


def _diverged(case: Case, tries: Tries) -> RunWarning | None:
    """All ranks share one loss, so the pod that printed it first stands for them."""
    found = []
    for pod in tries.current:
        end = case.end_of(main_log(pod))
        gave_up = any(symptom and symptom.cause is Cause.DIVERGED for symptom in (end.symptom, end.hint))
        if end.divergence and (end.divergence.count >= _STAYED or gave_up):
            found.append((pod, end.divergence))
    if not found:
        return None
    pod, divergence = min(found, key=lambda pair: pair[1].first.timestamp)
    readings = counted(divergence.count, "reading")
    text = (
        f"The {divergence.name[:80]} of {named(pod)} became {divergence.value}, and stayed so for the last {readings}"
    )
    return RunWarning(WarningKind.DIVERGED, text, pod.name, divergence.first.number)


def _restarted(case: Case, tries: Tries) -> RunWarning | None:
    failures = sorted(_failures(case, tries), key=lambda pair: pair[0])
    if not failures:
        return None
    _, pod, description, line = failures[-1]
    which = (
        "1 attempt failed on the way:" if len(failures) == 1 else f"{len(failures)} attempts failed on the way. Last,"
    )
    return RunWarning(WarningKind.RESTARTED, f"{which} {named(pod)} {description.rstrip('.')}", pod.name, line)


def _failures(case: Case, tries: Tries) -> Iterator[tuple[int, Pod, str, int | None]]:
    """Each failed attempt that another followed: its time, its pod, what it did, and the line that shows it."""
    replaced = {suspect.pod.uid: suspect for suspect in tries.replaced_failures()}
    current = {pod.uid for pod in tries.current}
    for pod in case.pods:
        newest = {container: pod.log(container) for container in pod.containers}
        for log in pod.logs:
            is_replaced = pod.uid not in current or (is_expendable(pod) and case.phase != "Failed")
            ended_the_pod = is_replaced and log.container == pod.main_container and not pod.ended_by_deletion
            is_followed = log is not newest.get(log.container)
            has_failed = log.exit_code and log.has_run and log.reason != RESTARTING_ALL
            if has_failed and (is_followed or (ended_the_pod and pod.uid not in replaced)):
                reason = f" ({log.reason})" if log.reason not in (None, "Error") else ""
                description = f"had its container {log.container} exit with code {log.exit_code}{reason}"
                found = Examination(case, pod, log).findings() if log.id in case.ends else []
                errors = (
                    each.error or (each.symptom and each.symptom.words) for each in found if isinstance(each, Suspect)
                )
                error = next(filter(None, errors), None)
                yield log.finished_at or 0, pod, description + (f": {shortened(error, 160)}" if error else ""), None
        if failure := replaced.get(pod.uid):
            yield failure.at, pod, failure.description, failure.symptom.line.number if failure.symptom else None
        if restart := case.end_of(main_log(pod)).restart:
            yield restart.timestamp, pod, "had its launcher start the processes again", restart.number


def unless_in_doubt(
    case: Case, current: Sequence[Pod], chosen: Suspect, suspects: Sequence[Suspect], victims: Sequence[Victim]
) -> Suspect | Diagnosis:
    """Names no culprit if a log that could not be read might have shown another one."""
    if chosen.tier <= Tier.KILLED or chosen.cause is Cause.DEADLINE:  # Kubernetes, or its own log, says so
        return chosen
    logs = ((pod, pod.log(pod.main_container)) for pod in current if pod is not chosen.pod)
    in_doubt = any(log and case.is_hidden(log) and _may_have_begun(case, pod, log, chosen) for pod, log in logs)
    if chosen.log and case.is_hidden(chosen.log):
        in_doubt |= bool(victims) or any(
            suspect.pod is not chosen.pod and suspect.tier < Tier.BESIDE for suspect in suspects
        )
    if not in_doubt:
        return chosen
    summary = (
        f"{named(chosen.pod)} {chosen.description.rstrip('.')}, but that may have followed from another pod's failure"
    )
    cause = chosen.cause if chosen.tier is Tier.RAISED or chosen.cause is Cause.CRASH_LOOP else Cause.UNKNOWN
    return Diagnosis(cause, summary, evidence=chosen.evidence)


def _may_have_begun(case: Case, pod: Pod, log: Log, chosen: Suspect) -> bool:
    if chosen.tier is not Tier.RAISED:  # an error in that log would outrank this evidence
        return log.exit_code != 0 or chosen.tier is not Tier.EXITED
    # A pod's own error stands, unless the other pod had failed by then. A status has only whole seconds.
    failed = bool(log.exit_code) and not pod.ended_by_deletion
    return failed and (log.finished_at or case.now) <= chosen.at


def with_unreadable(case: Case, found: Diagnosis) -> Diagnosis:
    if not (lost := list(case.unreadable.values())):
        return found
    names = listed(dict.fromkeys(f"{unreadable.pod}/{unreadable.container}" for unreadable in lost))
    return replace(found, summary=f"{found.summary}; the log of {names} could not be read", unreadable=lost)


def with_neighbours(diagnosis: Diagnosis, node: str, neighbours: Sequence[Neighbour]) -> Diagnosis:
    holders = [(neighbour, gpus) for neighbour in neighbours if (gpus := _gpus(neighbour))]
    if not holders:
        return diagnosis
    evidence = [
        Evidence(
            "neighbour",
            f"{neighbour.namespace}/{neighbour.name}, of the experiment {neighbour.experiment}, held {gpus} on {node}.",
        )
        for neighbour, gpus in holders[:16]
    ]
    summary = f"{diagnosis.summary}; {listed(neighbour.name for neighbour, _ in holders)} also held GPUs on {node}"
    return replace(diagnosis, summary=summary, evidence=[*diagnosis.evidence, *evidence])


def _gpus(neighbour: Neighbour) -> str:
    containers = (Container({"resources": resources}) for resources in neighbour.resources.values())
    held = (item for container in containers for item in container.gpu_resources.items())
    return ", ".join(f"{amount} {name}" for name, amount in held if amount != "0")
