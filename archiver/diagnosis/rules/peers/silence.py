"""Finds the culprit when every error is about a peer: the pod that they single out, or the one that said nothing."""

from collections.abc import Sequence
from dataclasses import replace

from archiver.diagnosis.formats.lines import is_progress
from archiver.diagnosis.patterns import Pattern
from archiver.diagnosis.rules.case import (
    Case,
    Cause,
    Diagnosis,
    Evidence,
    Suspect,
    Tier,
    Victim,
    counted,
    from_log,
    from_status,
    listed,
    main_log,
    shortened,
)
from archiver.diagnosis.rules.peers import pointing
from archiver.diagnosis.rules.peers.places import Places
from archiver.diagnosis.rules.pods.attempts import ending_in_words
from archiver.diagnosis.signatures.table import About
from archiver.model.log import Completeness, Log
from archiver.model.pod import Pod
from archiver.times import MINUTE, SECOND

_SILENT_BY_NATURE = ("ps", "evaluator", "tensorboard", "submitter", "launcher", "head")
_FAREWELL = Pattern(r"(?i)\b(finished|exiting|stopping|completed?)\b")
_TOGETHER = 2 * SECOND
_Silent = tuple[Pod, Log]


def by_complaints(
    case: Case, places: Places, standing: Sequence[Pod], victims: Sequence[Victim]
) -> Suspect | Diagnosis:
    victims = sorted(victims, key=lambda victim: (victim.sign.about is About.ASIDE, victim.sign.began))
    first = victims[0].sign.began
    earliest = [each for each in victims if each.sign.began <= first + _TOGETHER]
    cut_off = [each for each in victims if pointing.cannot_resolve(each)]
    cut_off += [each for each in earliest if each.sign.cause is Cause.NETWORK]
    timeouts = [] if cut_off else [each for each in earliest if each.sign.about is About.WAIT]
    spoke = {each.pod.uid for each in victims if each.sign.about is not About.ASIDE or not timeouts}
    since = min(each.log.started_at or 0 for each in victims)
    silent = [
        (pod, log)
        for pod in standing
        if pod.uid not in spoke and pod.role not in _SILENT_BY_NATURE and (log := main_log(pod))
        if (log.started_at or 0) <= first and (log.finished_at or first) >= since  # an earlier step is no peer
    ]
    # Once one pod has given up, the others complain of that, and of the pods that their operator then deletes.
    deletions = (pod.deletion_requested_at for pod in standing if (pod.deletion_requested_at or 0) >= first)
    until = min([first + MINUTE, *filter(None, deletions)])
    named = pointing.named_by_peers(case, places, timeouts or [v for v in victims if v.sign.began <= until], spoke)
    if named and named.log and case.is_hidden(named.log) and named.cause is Cause.UNKNOWN:
        named = None
    if (timeouts or cut_off) and (late := pointing.latecomer(case, places, victims[0])):
        return late
    if timeouts and not silent and (cut_off := [each for each in victims if pointing.cannot_connect(each)]):
        return pointing.cut_off_alone(places, victims) or _unknown(victims, cut_off)
    if timeouts:
        waited = [each for each in victims if each.sign.about is About.WAIT]
        odd = None if silent else pointing.out_of_step(waited) or pointing.missing_rank(case, places, waited)
        return named or odd or _hang(case, standing, silent, timeouts)
    left = [(pod, log) for pod, log in silent if _had_left(pod, log, first) and (not named or pod is named.pod)]
    if len(left) == 1 and _ends_whole(case, left[0][1]) and not (named and named.cause is Cause.NODE_LOST):
        return _leaver(case, *left[0])
    if len(standing) == 1 and len(case.end_of(victims[0].log).ranks) > 1:
        return _within(victims[0])
    return named or pointing.cut_off_alone(places, victims) or _unknown(victims, cut_off)


def _within(victim: Victim) -> Suspect:
    """The run's only pod holds all its ranks, so the peer is in there too."""
    pod, log, sign = victim.pod, victim.log, victim.sign
    cause = Cause.EXCEPTION if sign.cause is Cause.UNKNOWN else sign.cause
    deed = f"had its ranks fail over one another: {shortened(sign.words)}"
    return Suspect(pod, log.container, log, cause, Tier.DOUBTFUL, sign.began, deed, victim.all_evidence)


def _unknown(victims: Sequence[Victim], cut_off: Sequence[Victim]) -> Diagnosis:
    first = (cut_off or victims)[0]
    who = first.pod.name if len(victims) == 1 else counted(len(victims), "pod")
    summary = f"{who} lost contact with a peer, and nothing shows which pod began it"
    cause = Cause.NETWORK if cut_off else first.sign.cause
    if cause is not Cause.UNKNOWN:
        summary = f"{who} failed over a peer, and nothing shows which pod began it: {shortened(first.sign.words)}"
    return Diagnosis(cause, summary, evidence=_quotes(first, victims))


def _quotes(first: Victim, victims: Sequence[Victim]) -> list[Evidence]:
    return list(dict.fromkeys([*first.all_evidence, *(victim.evidence for victim in victims[:3])]))


def _hang(
    case: Case, standing: Sequence[Pod], silent: Sequence[_Silent], timeouts: Sequence[Victim]
) -> Suspect | Diagnosis:
    at, quoted = timeouts[0].sign.began, _quotes(timeouts[0], timeouts)
    # The error is raised first, and then printed.
    alive = [(pod, log) for pod, log in silent if (log.finished_at or at) + SECOND + _TOGETHER >= at]
    if len(silent) == 1 and not alive and _ends_whole(case, silent[0][1]):
        leaver = _leaver(case, *silent[0])
        if leaver.pod.ended_by_deletion or silent[0][1].unfinished:
            return leaver
        deed = "exited with code 0 while the others still waited for it, as when it has fewer batches than they do"
        return replace(leaver, cause=Cause.HANG, deed=deed)
    if len(alive) == 1 and _ends_whole(case, alive[0][1]):
        return _hung(case, *alive[0], at, quoted)
    if len(standing) == 1 and len(case.end_of(timeouts[0].log).ranks) > 1:
        return _within(timeouts[0])
    who = timeouts[0].pod.name if len(timeouts) == 1 else counted(len(timeouts), "pod")
    rest = "no pod stayed silent, so the network may be at fault, or a process inside one of them"
    if alive:
        rest = f"{listed(pod.name for pod, _ in alive)} reported nothing, and any of them may have hung"
    if len(alive) == 1:
        rest = f"{alive[0][0].name} reported nothing, but the end of its log may be missing"
    if any(case.is_hidden(log) for _, log in alive):
        rest = f"{listed(pod.name for pod, _ in alive)} may have hung"
    return Diagnosis(Cause.HANG, f"{who} timed out waiting for a peer; {rest}", evidence=quoted)


def _hung(case: Case, pod: Pod, log: Log, at: int, quoted: Sequence[Evidence]) -> Suspect:
    end = case.end_of(log)
    last = [line for line in end.last if line.stamp <= at][-2:] or end.last[-1:]
    evidence = [
        *(from_log(pod, log, line) for line in reversed(last)),
        from_status(pod, ending_in_words(pod, log), log),
    ]
    deed = "hung: it reported nothing while the others timed out waiting"
    if end.sign is None and last and last[-1].stamp > at - MINUTE > case.last_progress:
        deed = "was still busy with other work when the others timed out waiting"
    return Suspect(pod, log.container, log, Cause.HANG, Tier.DOUBTFUL, at, deed, [*evidence, *quoted])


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
    last = case.end_of(log).last[-1:]
    if pod.ended_by_deletion:
        cause, deed = Cause.SIGNAL, "was deleted while the others still needed it"
    elif log.unfinished or any(is_progress(line.text) and not _FAREWELL.is_in(line.text) for line in last):
        cause = Cause.SIGNAL
        deed = (
            "broke off its work without a word, as a killed process does; a shell or a pipe can make that exit code 0"
        )
    evidence = [from_status(pod, ending_in_words(pod, log), log), *(from_log(pod, log, line) for line in last)]
    return Suspect(pod, log.container, log, cause, Tier.DOUBTFUL, log.finished_at or case.now, deed, evidence)
