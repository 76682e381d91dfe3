"""Finds the culprit when every error is about a peer: it is the one pod that reported no error."""

from collections.abc import Sequence

from archiver.diagnosis.rules.case import (
    Case,
    Cause,
    Diagnosis,
    Suspect,
    Tier,
    Victim,
    counted,
    from_log,
    from_status,
    listed,
)
from archiver.diagnosis.rules.messages import Kind, is_progress
from archiver.diagnosis.rules.signs import LogEnd
from archiver.diagnosis.rules.suspects import ending_in_words
from archiver.model.log import Completeness, Log
from archiver.model.pod import Pod
from archiver.times import SECOND

_NO_RANKS = ("ps", "evaluator", "tensorboard", "submitter")  # these roles are silent even while all is well
_TOGETHER = 2 * SECOND


def silent_one(case: Case, victims: Sequence[Victim]) -> Suspect | Diagnosis:
    victims = sorted(victims, key=lambda victim: (victim.sign.kind is Kind.ASIDE, victim.sign.began))
    first = victims[0].sign.began
    timeouts = [each for each in victims if each.sign.kind is Kind.TIMEOUT and each.sign.began <= first + _TOGETHER]
    spoke = {each.pod.uid for each in victims if each.sign.kind is not Kind.ASIDE or not timeouts}
    silent = [
        (pod, log)
        for pod in case.pods
        if pod.uid not in spoke and pod.role not in _NO_RANKS and (log := pod.log(pod.main_container))
        if (log.started_at or 0) <= first
    ]
    if timeouts:
        return _hang(case, silent, timeouts)
    left = [(pod, log) for pod, log in silent if _had_left(pod, log, first)]
    if len(left) == 1 and _ends_whole(case, left[0][1]):
        return _leaver(case, *left[0])
    summary = f"{_lost(victims)} contact with a peer, and nothing shows which pod began it"
    return Diagnosis(Cause.UNKNOWN, summary, evidence=[victim.evidence for victim in victims[:3]])


def _lost(victims: Sequence[Victim]) -> str:
    return f"{victims[0].pod.name if len(victims) == 1 else counted(len(victims), 'pod')} lost"


def _hang(case: Case, silent: Sequence[tuple[Pod, Log]], timeouts: Sequence[Victim]) -> Suspect | Diagnosis:
    at, quoted = timeouts[0].sign.began, [victim.evidence for victim in timeouts[:3]]
    # The error is raised first, and then printed.
    alive = [(pod, log) for pod, log in silent if (log.finished_at or at) + SECOND + _TOGETHER >= at]
    if len(silent) == 1 and not alive and _ends_whole(case, silent[0][1]):
        return _leaver(case, *silent[0])
    if len(alive) == 1 and _ends_whole(case, alive[0][1]):
        pod, log = alive[0]
        last = case.ends.get(log.id, LogEnd()).last[-1:]
        evidence = [*(from_log(pod, log, line) for line in last), from_status(pod, ending_in_words(pod, log), log)]
        deed = "hung: it reported nothing while the others timed out waiting"
        return Suspect(pod, log.container, log, Cause.HANG, Tier.DOUBTFUL, at, deed, [*evidence, *quoted])
    who = timeouts[0].pod.name if len(timeouts) == 1 else counted(len(timeouts), "pod")
    rest = "no pod stayed silent, so the network may be at fault, or a process inside one of them"
    if alive:
        rest = f"{listed(pod.name for pod, _ in alive)} reported nothing, and any of them may have hung"
    if len(alive) == 1:
        rest = f"{alive[0][0].name} reported nothing, but the end of its log may be missing"
    if any(case.is_hidden(log) for _, log in alive):
        rest = f"{listed(pod.name for pod, _ in alive)} may have hung"
    return Diagnosis(Cause.HANG, f"{who} timed out waiting for a peer; {rest}", evidence=quoted)


def _had_left(pod: Pod, log: Log, at: int) -> bool:
    """A container ends a moment after the process whose sockets closed."""
    if pod.ended_by_deletion:
        asked = pod.deletion_requested_at or at
        return asked + SECOND <= at or (asked <= at and (log.finished_at or at) < at)
    return log.finished_at is not None and log.finished_at <= at + 3 * _TOGETHER


def _ends_whole(case: Case, log: Log) -> bool:
    """Whether the log's end is all there. Only then does the lack of an error in it mean anything."""
    if case.is_hidden(log):
        return False
    return log.completeness == Completeness.CAPTURING or all(gap.after_line < log.lines for gap in log.gaps)


def _leaver(case: Case, pod: Pod, log: Log) -> Suspect:
    cause, deed = Cause.UNKNOWN, "exited with code 0 while the others still needed it; a wrapper or a pipe may hide why"
    last = case.ends.get(log.id, LogEnd()).last[-1:]
    if pod.ended_by_deletion:
        cause, deed = Cause.SIGNAL, "was deleted while the others still needed it"
    elif log.unfinished or any(is_progress(line.text) for line in last):
        cause = Cause.SIGNAL
        deed = (
            "broke off its work without a word, as a killed process does; a shell or a pipe can make that exit code 0"
        )
    evidence = [from_status(pod, ending_in_words(pod, log), log), *(from_log(pod, log, line) for line in last)]
    return Suspect(pod, log.container, log, cause, Tier.DOUBTFUL, log.finished_at or case.now, deed, evidence)
