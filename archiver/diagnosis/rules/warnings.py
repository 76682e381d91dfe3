"""Finds the trouble that a run may have had without failing: a loss that diverged, and attempts that failed."""

from collections.abc import Iterator

from archiver.diagnosis.rules.case import Case, Cause, RunWarning, WarningKind, counted, main_log, named
from archiver.diagnosis.rules.peers.spark import is_expendable
from archiver.diagnosis.rules.tries import Tries
from archiver.model.pod import RESTARTING_ALL, Pod

_STAYED = 3  # readings; a single batch may give NaN, and mixed precision skips it


def warnings_of(case: Case, tries: Tries) -> list[RunWarning]:
    return list(filter(None, (_diverged(case, tries), _restarted(case, tries))))


def _diverged(case: Case, tries: Tries) -> RunWarning | None:
    """All ranks share one loss, so the pod that printed it first stands for them."""
    found = []
    for pod in tries.standing:
        end = case.end_of(main_log(pod))
        gave_up = any(sign and sign.cause is Cause.DIVERGED for sign in (end.sign, end.hint))
        if end.divergence and (end.divergence.count >= _STAYED or gave_up):
            found.append((pod, end.divergence))
    if not found:
        return None
    pod, divergence = min(found, key=lambda each: each[1].first.stamp)
    readings = counted(divergence.count, "reading")
    text = (
        f"The {divergence.name[:80]} of {named(pod)} became {divergence.value}, and stayed so for the last {readings}"
    )
    return RunWarning(WarningKind.DIVERGED, text, pod.name, divergence.first.number)


def _restarted(case: Case, tries: Tries) -> RunWarning | None:
    failures = sorted(_failures(case, tries), key=lambda each: each[0])
    if not failures:
        return None
    _, pod, deed, line = failures[-1]
    which = (
        "1 attempt failed on the way:" if len(failures) == 1 else f"{len(failures)} attempts failed on the way. Last,"
    )
    return RunWarning(WarningKind.RESTARTED, f"{which} {named(pod)} {deed.rstrip('.')}", pod.name, line)


def _failures(case: Case, tries: Tries) -> Iterator[tuple[int, Pod, str, int | None]]:
    """Each failed attempt that another followed: its time, its pod, what it did, and the line that shows it."""
    replaced = {each.pod.uid: each for each in tries.replaced_failures()}
    standing = {pod.uid for pod in tries.standing}
    for pod in case.pods:
        newest = {container: pod.log(container) for container in pod.containers}
        for log in pod.logs:
            is_replaced = pod.uid not in standing or (is_expendable(pod) and case.phase != "Failed")
            ended_the_pod = is_replaced and log.container == pod.main_container and not pod.ended_by_deletion
            is_followed = log is not newest.get(log.container)
            has_failed = log.exit_code and log.started_at and log.reason != RESTARTING_ALL
            if has_failed and (is_followed or (ended_the_pod and pod.uid not in replaced)):
                reason = f" ({log.reason})" if log.reason not in (None, "Error") else ""
                deed = f"had its container {log.container} exit with code {log.exit_code}{reason}"
                yield log.finished_at or 0, pod, deed, None
        if failure := replaced.get(pod.uid):
            yield failure.at, pod, failure.deed, failure.sign.line.number if failure.sign else None
        if restart := case.end_of(main_log(pod)).restart:
            yield restart.stamp, pod, "had its launcher start the processes again", restart.number
