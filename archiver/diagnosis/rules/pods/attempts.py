"""Tells a container's attempts apart: which are worth reading, which Kubernetes stopped, and which are a crash loop."""

import signal
from collections.abc import Sequence
from itertools import dropwhile, takewhile

from archiver.diagnosis.rules.case import Case
from archiver.diagnosis.rules.pods.manifests import waits
from archiver.model.log import Log
from archiver.model.pod import RESTARTING_ALL, Pod
from archiver.times import MINUTE

STOP_CODES = (128 + signal.SIGKILL, 128 + signal.SIGTERM)


def logs_to_read(pod: Pod) -> list[Log]:
    """Each container's newest attempt, and the last and the first of those that failed in a row up to it."""
    chosen: dict[int, Log] = {}
    for container in pod.containers:
        if attempts := newest_first(pod, container):
            under_way = attempts[0].exit_code is None or was_stopped(pod, attempts[0])
            failed = list(takewhile(lambda each: each.exit_code != 0, attempts[under_way:]))
            chosen |= {log.id: log for log in (*attempts[: 1 + under_way], *failed[-1:])}
    return list(chosen.values())


def newest_first(pod: Pod, container: str) -> list[Log]:
    """The container's attempts, without the newest ones that neither a status nor any text has shown.

    Such an attempt may never have run, and must not hide how the one before it ended. An earlier one that the
    kubelet killed for another container's exit is left out too.
    """
    attempts = sorted((each for each in pod.logs if each.container == container), key=lambda each: -each.attempt)
    ran = list(dropwhile(lambda each: not each.has_run, attempts))
    return [*ran[:1], *(log for log in ran[1:] if log.reason != RESTARTING_ALL)]


def was_stopped(pod: Pod, log: Log) -> bool:
    """Whether Kubernetes stopped the container, in which case its exit code says nothing."""
    if log is not pod.log(log.container):
        return False
    if pod.reason == "DeadlineExceeded" and log.exit_code in (*STOP_CODES, None):
        return True
    if log.reason in ("ContainerStatusUnknown", RESTARTING_ALL):
        return True
    asked = pod.deletion_requested_at
    if log.container == pod.main_container and not pod.ended_by_deletion:
        return False
    return asked is not None and (log.finished_at is None or log.finished_at >= asked)


def crash_loop(case: Case, pod: Pod, newest: Log) -> list[Log]:
    """The attempts that have failed in a row, newest first, unless the container has got over them."""
    under_way = newest.exit_code is None or was_stopped(pod, newest)
    status = case.details[pod.uid].manifest.get("status") or {}
    backing_off = newest.container in dict(waits(status, "CrashLoopBackOff"))
    attempts = newest_first(pod, newest.container)[under_way:]
    crashes = list(takewhile(lambda each: bool(each.exit_code != 0 or backing_off), attempts))
    if under_way and has_outlived(newest, crashes, newest.finished_at or pod.deleted_at or case.now):
        return []
    # An operator gives up on a job as soon as a restart passes its limit.
    given_up = under_way and case.phase == "Failed"
    return crashes if len(crashes) > 1 or backing_off or given_up else []


def has_outlived(log: Log, crashes: Sequence[Log], until: int) -> bool:
    """Whether an attempt has run so much longer than those that crashed before it that it has got over their fault."""
    lives = [each.finished_at - each.started_at for each in crashes[:3] if each.finished_at and each.started_at]
    return until - (log.started_at or until) > min(10 * MINUTE, max(MINUTE, 2 * max(lives, default=0)))


def ending_in_words(pod: Pod, log: Log) -> str:
    if was_stopped(pod, log):
        how = "its deadline passed" if pod.reason == "DeadlineExceeded" else "the pod was deleted"
        how = "the pod's containers were all restarted" if log.reason == RESTARTING_ALL else how
        return f"The container {log.container} was still running when {how}."
    if log.exit_code is None:
        state = "had not been seen to end when the pod went" if pod.deleted_at else "is still running"
        return f"The container {log.container} {state}."
    reason = f" ({log.reason})" if log.reason not in (None, "Error", "Completed") else ""
    message = f": {log.message.strip()}" if log.message else "."
    return f"The container {log.container} exited with code {log.exit_code}{reason}{message}"
