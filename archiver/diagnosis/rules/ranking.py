"""Weighs the suspects by the kind of their evidence. Time only breaks ties, and a wrong culprit is worse than none."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from operator import attrgetter

from archiver.diagnosis.rules import owners
from archiver.diagnosis.rules.case import (
    Case,
    Cause,
    Culprit,
    Diagnosis,
    Suspect,
    Tier,
    Victim,
    counted,
    listed,
    named,
    shortened,
)
from archiver.diagnosis.rules.messages import Kind
from archiver.diagnosis.rules.silence import silent_one
from archiver.diagnosis.rules.spark import by_the_drivers_word
from archiver.diagnosis.rules.suspects import examine
from archiver.diagnosis.rules.tracebacks import Weight
from archiver.diagnosis.rules.unreadable import unless_in_doubt, with_unreadable
from archiver.model.log import Completeness
from archiver.model.outcome import places_of
from archiver.model.pod import LIVE_PHASES, Pod
from archiver.times import SECOND

_NUMBERS = re.compile(r"0x[0-9a-f]+|\d+")
_STAMP_LEAD = SECOND // 4  # a line must lead by this much, since the clocks of two nodes differ a little
_STATUS_LEAD = 2 * SECOND  # a status must lead by this much, since its times are whole seconds
_LONG_AFTER = 30 * SECOND
_NOTHING = {
    "Succeeded": "The run succeeded",
    "Running": "The run is going on, and nothing has failed",
    "Pending": "The run is starting, and nothing holds it up so far",
    "Stopped": "Its pods were deleted while they ran, and nothing had failed before that",
}


def diagnose(case: Case) -> Diagnosis:
    return with_unreadable(case, _judge(case))


def _judge(case: Case) -> Diagnosis:
    standing, suspects, victims = _examine_all(case)
    found = _weigh(case, suspects, victims)
    if isinstance(found, Suspect):
        found = unless_in_doubt(case, standing, found, suspects, victims)
    if isinstance(found, Suspect):
        found = _blame(case, found, victims)
    if found.cause is Cause.NONE:
        return found
    summary = found.summary + ("; Kubernetes took the run for a success" if case.phase == "Succeeded" else "")
    if any(
        log.completeness in (Completeness.PARTIAL, Completeness.UNVERIFIED) for pod in case.pods for log in pod.logs
    ):
        summary += "; some of the logs may lack lines"
    return replace(found, summary=summary)


def _examine_all(case: Case) -> tuple[list[Pod], list[Suspect], list[Victim]]:
    events = defaultdict(list)
    for event in case.events:
        events[event.object_uid].append(event)
    findings = {pod.uid: list(examine(case, pod, events[pod.uid])) for pod in case.pods}
    standing = _standing(case, {uid for uid in findings if findings[uid]})
    found = [each for pod in standing for each in findings[pod.uid]]
    suspects = [each for each in found if isinstance(each, Suspect)]
    victims = [each for each in found if isinstance(each, Victim) and _suffered(case, each)]
    if case.phase == "Succeeded":
        # The workers of a finished job fail as they are torn down. But a shell may have hidden the leader's failure.
        leader = case.pods[0]
        hidden = [each for each in suspects if each.log and each.log.exit_code == 0 and not each.needs_victims]
        harmed = any(each.pod is leader and each.sign.weight is Weight.FATAL for each in victims)
        if not (harmed or any(each.pod is leader or each.tier is Tier.KILLED for each in hidden)):
            return standing, [], []
    if not victims:
        suspects = [each for each in suspects if not each.needs_victims]
    return standing, by_the_drivers_word(case, suspects, victims), victims


def _standing(case: Case, with_findings: set[str]) -> list[Pod]:
    """The pods that still count. One does not if its replacement has made its failure good, or has failed too."""
    newest: dict[object, Pod] = {}
    for pod in sorted(case.pods, key=attrgetter("created_at")):
        if pod.uid in with_findings or (pod.phase == "Succeeded" and not pod.ended_by_deletion) or _runs(pod):
            newest |= dict.fromkeys(places_of(pod), pod)

    def replaces(later: Pod, pod: Pod) -> bool:
        end = pod.deletion_requested_at or pod.finished_at or pod.deleted_at
        end = min(filter(None, (end, pod.finished_at)), default=None)
        return later is not pod and (later.name == pod.name or (end is not None and later.created_at >= end))

    return [pod for pod in case.pods if not any(replaces(newest.get(place, pod), pod) for place in places_of(pod))]


def _runs(pod: Pod) -> bool:
    return pod.phase == "Running" and pod.deletion_requested_at is None


def _suffered(case: Case, victim: Victim) -> bool:
    """A warning in a log that goes on is no failure, and neither is what deleting a whole job makes its ranks print."""
    pod, sign = victim.pod, victim.sign
    if case.phase == "Stopped":
        asked = min(each.deletion_requested_at or case.now for each in case.pods)
        return sign.began < asked and sign.weight is not Weight.MENTION
    if victim.log.exit_code and not pod.ended_by_deletion:
        return True
    return sign.weight is Weight.FATAL or sign.kind is Kind.TIMEOUT or case.phase == "Failed"


def _weigh(case: Case, suspects: Sequence[Suspect], victims: Sequence[Victim]) -> Suspect | Diagnosis:
    if firm := [each for each in suspects if each.tier < Tier.DOUBTFUL]:
        return _first_among(case, firm)
    if case.phase not in ("Succeeded", "Stopped") and (refusal := owners.refused_pods(case)):
        return Diagnosis(Cause.CONFIG, f"A pod of it cannot be created: {shortened(refusal[0].text)}", evidence=refusal)
    silent = silent_one(case, victims) if victims else None
    timed_out = silent is not None and silent.cause is Cause.HANG
    if case.phase != "Succeeded" and not timed_out and (late := _deadline(case)):
        return late
    # A network error that follows another pod's error is one more complaint.
    began = min((each.sign.began for each in victims), default=None)
    doubtful = [each for each in suspects if each.tier is Tier.DOUBTFUL]
    early = [each for each in doubtful if began is None or each.cause is Cause.SIGNAL or each.at <= began + _STAMP_LEAD]
    if isinstance(silent, Suspect) and not any(each.pod is silent.pod and not timed_out for each in early):
        return silent
    if (early or doubtful) and not timed_out and (early or all(each.cause is Cause.CRASH_LOOP for each in doubtful)):
        return _first_among(case, early or doubtful)
    if silent:
        return silent
    if beside := [each for each in suspects if each.tier is Tier.BESIDE and _matters(case, each)]:
        return _first_among(case, beside)
    return _unexplained(case)


def _matters(case: Case, suspect: Suspect) -> bool:
    return case.phase not in LIVE_PHASES or suspect.log is None or suspect.cause is Cause.CRASH_LOOP


def _first_among(case: Case, suspects: Sequence[Suspect]) -> Suspect | Diagnosis:
    possible = [each for each in suspects if not any(_ended_before(other, each) for other in suspects)] or suspects
    tier = min(each.tier for each in possible)
    first, *others = sorted((each for each in possible if each.tier is tier), key=attrgetter("at"))
    others = list({each.pod.uid: each for each in reversed(others) if each.pod is not first.pod}.values())[::-1]
    if not others:
        return first
    alike = [each for each in others if _likeness(each) == _likeness(first)]
    stamped = all(each.evidence[0].kind == "log" and each.cause is not Cause.EXIT_CODE for each in (first, others[0]))
    lead = others[0].at - first.at
    # Ranks that each hit the same fault do so one after another, and the first is no more to blame than the last.
    if tier is not Tier.NEVER_STARTED and not (alike and (stamped or len(alike) + 1 == len(case.pods))):
        is_odd_one = not alike and len(others) > 1 and len({_likeness(each) for each in others}) == 1
        if lead >= (_STAMP_LEAD if stamped else _STATUS_LEAD) or (is_odd_one and stamped):
            return first
    group = [first, *(alike or others)]
    names = listed(each.pod.name for each in group)
    summary = (
        f"{names} each {first.deed}" if alike else f"{names} failed at the same time; {named(first.pod)} {first.deed}"
    )
    summary = summary.replace(" each cannot ", " cannot ", 1).replace(" each was ", " were each ", 1)
    summary = summary.replace(" each keeps ", " each keep ", 1)
    evidence = [*first.evidence, *(each.evidence[0] for each in group[1:5])]
    return Diagnosis(first.cause, summary, evidence=evidence, consequences=_consequences(case, group))


def _ended_before(earlier: Suspect, suspect: Suspect) -> bool:
    """What happened after another container had failed and gone cannot have begun it."""
    end = earlier.log and earlier.log.exit_code and earlier.log.finished_at
    if (
        not end
        or suspect.tier is Tier.NEVER_STARTED
        or suspect.cause is Cause.CRASH_LOOP
        or earlier.tier <= suspect.tier
    ):
        return False
    return end + (_LONG_AFTER if suspect.tier is Tier.KILLED else _STATUS_LEAD) < suspect.at


def _likeness(suspect: Suspect) -> tuple[Cause, str]:
    exact = suspect.cause is Cause.EXIT_CODE
    return suspect.cause, suspect.deed if exact else _NUMBERS.sub("", suspect.deed)[:100]


def _deadline(case: Case) -> Suspect | Diagnosis | None:
    if not (evidence := owners.deadline(case)):
        return None
    late = [pod for pod in case.pods if pod.reason == "DeadlineExceeded"] or case.pods
    if len(late) > 1:
        return Diagnosis(Cause.DEADLINE, "The run was stopped because its deadline had passed", evidence=evidence)
    pod, deed = late[0], "was stopped because its deadline had passed"
    log = pod.log(pod.main_container)
    return Suspect(pod, pod.main_container, log, Cause.DEADLINE, Tier.KILLED, pod.finished_at or 0, deed, evidence)


def _unexplained(case: Case) -> Diagnosis:
    if case.phase in _NOTHING:
        return Diagnosis(Cause.NONE, _NOTHING[case.phase])
    summary = "The run failed, and its pods' statuses, Events and last lines do not show why"
    if case.phase != "Failed":
        summary = "Its pods went without their end being seen"
    return Diagnosis(Cause.UNKNOWN, summary, evidence=list(owners.complaints(case))[:3])


def _blame(case: Case, suspect: Suspect, victims: Sequence[Victim]) -> Diagnosis:
    pod, log = suspect.pod, suspect.log
    consequences = _consequences(case, [suspect], victims)
    who = (
        named(pod) if suspect.container == pod.main_container else f"The container {suspect.container} of {named(pod)}"
    )
    after = f"; {counted(len(consequences), 'other pod')} failed after it" if consequences else ""
    quoted = [each.evidence for each in sorted(victims, key=lambda each: each.sign.began) if each.pod is not pod][:2]
    culprit = Culprit(pod.name, pod.uid, suspect.container, log.attempt if log else None, pod.rank)
    evidence = list(dict.fromkeys([*suspect.evidence, *quoted]))
    return Diagnosis(suspect.cause, f"{who} {suspect.deed.rstrip('.')}{after}", culprit, evidence, consequences)


def _consequences(case: Case, causes: Sequence[Suspect], victims: Sequence[Victim] = ()) -> list[str]:
    harmed, names = {each.pod.uid for each in victims}, {each.pod.name for each in causes}
    since = min(each.at for each in causes) - _LONG_AFTER
    failed = (
        pod
        for pod in case.pods
        if pod.uid in harmed
        or (pod.phase == "Failed" and not pod.ended_by_deletion and (pod.finished_at or 0) >= since)
    )
    return list(dict.fromkeys(pod.name for pod in failed if pod.name not in names))
