"""Weighs the suspects by the kind of their evidence, the strongest first. docs/diagnosis.md has the order."""

from collections.abc import Sequence
from dataclasses import replace

from archiver.diagnosis.rules import deadlines, owners, queues
from archiver.diagnosis.rules.blame import blame, blame_none
from archiver.diagnosis.rules.case import Case, Cause, Diagnosis, Suspect, Tier, Victim, counted, shortened
from archiver.diagnosis.rules.peers.places import Places
from archiver.diagnosis.rules.peers.silence import by_complaints
from archiver.diagnosis.rules.pods.examining import examine
from archiver.diagnosis.rules.sifting import sift
from archiver.diagnosis.rules.ties import STAMP_LEAD, Tie, first_among
from archiver.diagnosis.rules.tries import Tries
from archiver.diagnosis.rules.unreadable import unless_in_doubt, with_unreadable
from archiver.diagnosis.rules.warnings import warnings_of
from archiver.diagnosis.signatures.table import OF_PEERS
from archiver.model.log import Completeness
from archiver.model.pod import LIVE_PHASES, Pod
from archiver.times import SECOND

_NOTHING = {
    "Succeeded": "The run succeeded",
    "Running": "The run is going on, and nothing has failed",
    "Pending": "The run is starting, and nothing holds it up so far",
    "Stopped": "Its pods were deleted while they ran, and nothing had failed before that",
}
_Outcome = Suspect | Tie | Diagnosis


def diagnose(case: Case) -> Diagnosis:
    tries = Tries(case, {pod.uid: examine(case, pod) for pod in case.pods})
    places = Places(case, tries.standing)
    suspects, victims = sift(case, tries, places)
    found = _weigh(case, tries.standing, places, suspects, victims)
    if isinstance(found, Suspect):
        found = unless_in_doubt(case, tries.standing, found, suspects, victims)
    if isinstance(found, Suspect):
        found = blame(case, tries, found, victims)
    if isinstance(found, Tie):
        found = blame_none(case, tries, found)
    summary = found.summary + ("" if found.cause is Cause.NONE else _caveats(case))
    return with_unreadable(case, replace(found, summary=summary, warnings=warnings_of(case, tries)))


def _caveats(case: Case) -> str:
    states = {log.completeness for pod in case.pods for log in pod.logs}
    hidden = "; Kubernetes took the run for a success" if case.phase == "Succeeded" else ""
    if case.unseen_pods:
        hidden += f"; {counted(case.unseen_pods, 'more pod')} may have come and gone unseen"
    return hidden + "; some of the logs may lack lines" * bool(states & {Completeness.PARTIAL, Completeness.UNVERIFIED})


def _weigh(
    case: Case, standing: Sequence[Pod], places: Places, suspects: Sequence[Suspect], victims: Sequence[Victim]
) -> _Outcome:
    firm = [each for each in suspects if each.tier < Tier.DOUBTFUL]
    # A network error that follows another pod's error is one more complaint.
    began = min((each.sign.began for each in victims), default=None)
    doubtful = [each for each in suspects if each.tier is Tier.DOUBTFUL]
    looping = [each for each in doubtful if each.sign and each.sign.about in OF_PEERS]
    doubtful = [each for each in doubtful if not (each.sign and each.sign.about in OF_PEERS)]
    early = [each for each in doubtful if began is None or each.cause is Cause.SIGNAL or each.at <= began + STAMP_LEAD]
    taken = owners.taken_back(case) if case.phase != "Succeeded" else None
    if taken and all(each.at >= (taken.evidence[0].time or 0) - 2 * SECOND for each in firm):
        return taken
    if firm:  # a doubtful error still comes first if its pod had ended on it by then
        return first_among([*firm, *(each for each in early if each.sign)], len(standing))
    if (case.phase not in ("Succeeded", "Stopped") or not case.pods) and (refusal := owners.refused_pods(case)):
        return Diagnosis(Cause.CONFIG, f"A pod of it cannot be created: {shortened(refusal[0].text)}", evidence=refusal)
    accused = by_complaints(case, places, standing, victims) if victims else None
    timed_out = accused is not None and accused.cause is Cause.HANG
    if case.phase != "Succeeded" and not timed_out and (late := deadlines.deadline(case, standing)):
        return late
    killed = [each for each in early if each.cause is Cause.SIGNAL and not timed_out]
    if isinstance(accused, Suspect) and not (killed or any(each.pod is accused.pod for each in early)):
        return accused
    if isinstance(accused, Suspect) and timed_out:
        return accused
    if early and not timed_out:
        return first_among(early, len(standing))
    if looping and accused and accused.cause is Cause.UNKNOWN:
        return _looping_over_peers(looping, accused, len(standing))
    if accused:
        return accused
    if beside := [each for each in suspects if each.tier is Tier.BESIDE and _matters(case, each)]:
        return first_among(beside, len(standing))
    return deadlines.never_ending(case, standing) or queues.waiting(case) or _unexplained(case)


def _looping_over_peers(looping: Sequence[Suspect], accused: Suspect | Diagnosis, pod_count: int) -> _Outcome:
    """A pod that keeps crashing for want of a peer is no culprit, unless it is the run's only one."""
    if pod_count == 1:
        return looping[0]
    summary = f"{looping[0].pod.name} {looping[0].deed.rstrip('.')}; nothing shows which pod is at fault"
    return Diagnosis(Cause.CRASH_LOOP, summary, evidence=list(dict.fromkeys([*looping[0].evidence, *accused.evidence])))


def _matters(case: Case, suspect: Suspect) -> bool:
    return case.phase not in LIVE_PHASES or suspect.log is None or suspect.is_looping


def _unexplained(case: Case) -> Diagnosis:
    if case.phase in _NOTHING:
        return Diagnosis(Cause.NONE, _NOTHING[case.phase])
    summary = "The run failed, and its pods' statuses, Events and last lines do not show why"
    if case.phase != "Failed":
        summary = "Its pods went without their end being seen"
    return Diagnosis(Cause.UNKNOWN, summary, evidence=list(owners.complaints(case))[:3])
