"""Finds the pod that the others' complaints single out: they name it, or it is the one that is out of step."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from archiver.diagnosis.patterns import Pattern
from archiver.diagnosis.rules.case import (
    Case,
    Cause,
    Suspect,
    Tier,
    Victim,
    counted,
    from_event,
    from_log,
    main_log,
    shortened,
)
from archiver.diagnosis.rules.peers.places import Places
from archiver.diagnosis.signatures.table import About
from archiver.model.pod import Pod

_OF_A_NAME = Pattern(r"(?i)gai error|name resolution|service not known|host not found|gaierror|resolve")
_DEEDS = {
    Cause.HANG: "kept the others waiting",
    Cause.NETWORK: "could not be reached",
    Cause.NODE_LOST: "stopped answering",
    Cause.SIGNAL: "had a process die",
    Cause.EXCEPTION: "was out of step with the others",
}


def named_by_peers(case: Case, places: Places, victims: Sequence[Victim], complaining: set[str]) -> Suspect | None:
    """Complaints pass from pod to pod, so a pod that is named and complains too may only be a link in the chain.

    It counts only if two or more pods name it, none names another, and they say more than that it went away.
    """
    votes = [(victim, pod) for victim in victims for pod in _named(places, victim)]
    quiet = {pod.uid: pod for _, pod in votes if pod.uid not in complaining}
    if len(quiet) == 1:
        (pod,) = quiet.values()
        voters = [victim for victim, named in votes if named is pod]
        # One pod that cannot reach another does not show whose end of the link is broken.
        is_enough = voters[0].sign.cause is not Cause.NETWORK or _pods(voters) > 1
        return _accused(case, places, pod, voters) if is_enough else None
    votes = [(victim, pod) for victim, pod in votes if victim.sign.cause is not Cause.UNKNOWN]
    if quiet or not votes:
        return None
    uid, _ = Counter(pod.uid for _, pod in votes).most_common(1)[0]
    others = [(victim, pod) for victim, pod in votes if victim.pod.uid != uid]
    voters = [victim for victim, _ in others]
    is_unanimous = all(pod.uid == uid for _, pod in others) and _pods(voters) > 1
    return _accused(case, places, others[0][1], voters) if is_unanimous else None


def out_of_step(timeouts: Sequence[Victim]) -> Suspect | None:
    """The one pod that timed out in other work than all the rest, as when it skipped a collective."""
    timeouts = [each for each in timeouts if each.speaker is None]
    works = Counter(each.sign.meaning.groups.get("work") for each in timeouts)
    if len(works) != 2 or None in works:
        return None
    (usual, most), (odd, fewest) = works.most_common()
    if most < 2 or fewest != 1:
        return None
    victim = next(each for each in timeouts if each.sign.meaning.groups["work"] == odd)
    deed = f"was out of step: it waited with {odd}, and the others with {usual}"
    return _itself(victim, Cause.HANG, deed)


def missing_rank(case: Case, places: Places, timeouts: Sequence[Victim]) -> Suspect | None:
    """The one rank that did not time out, where pods run several, so that none of them is silent as a whole."""
    waited = {rank for victim in timeouts for rank in case.end_of(victim.log).waiting}
    per_pod = places.per_pod
    if per_pod is None and len(places.ranked) == 1:
        per_pod = max(waited, default=0) + 1
    missing = set(range(len(places.ranked) * (per_pod or 0))) - waited
    if per_pod is None or per_pod == 1 or len(missing) != 1 or not waited:
        return None
    rank = missing.pop()
    pod, first = places.ranked[rank // per_pod], timeouts[0]
    deed = f"hung: its rank {rank} reported nothing while {counted(len(waited), 'other rank')} timed out waiting"
    suspect = Suspect(
        pod, pod.main_container, main_log(pod), Cause.HANG, Tier.DOUBTFUL, first.sign.began, deed, [first.evidence]
    )
    return replace(suspect, process_rank=rank)


def cannot_resolve(victim: Victim) -> bool:
    lines = (victim.sign.line, *victim.sign.detail)
    return victim.sign.cause is Cause.NETWORK and any(_OF_A_NAME.is_in(line.text) for line in lines)


def cannot_connect(victim: Victim) -> bool:
    """Whether it never got through to the pod at which the ranks meet."""
    return cannot_resolve(victim) or "client socket has timed out" in victim.sign.words


def cut_off_alone(places: Places, victims: Sequence[Victim]) -> Suspect | None:
    """The one pod that cannot reach the meeting point, among at least two others that can."""
    cut_off = [each for each in victims if cannot_connect(each)]
    if len(cut_off) != 1 or len(places.ranked) < 3 or places.is_launcher(cut_off[0].pod):
        return None
    return _itself(cut_off[0], Cause.NETWORK, f"alone could not reach its peer: {shortened(cut_off[0].sign.words)}")


def latecomer(case: Case, places: Places, first: Victim) -> Suspect | None:
    """The one pod of the same owner that had not started yet when the others gave up on it."""
    at, logs = first.sign.began, ((pod, main_log(pod)) for pod in places.ranked)
    late = [
        (pod, log)
        for pod, log in logs
        if pod.owner_uid and pod.owner_uid == first.pod.owner_uid and pod.created_at < at and not pod.step
        if not any(each.container == pod.main_container and (each.started_at or at) < at for each in pod.logs)
    ]
    if len(late) != 1 or case.last_progress or late[0][0].phase == "Unknown":
        return None
    pod, log = late[0]
    evidence = [*first.all_evidence, *map(from_event, [e for e in case.events_of(pod) if e.last_at <= at][-1:])]
    deed = "had not started yet when the others gave up waiting for it"
    return Suspect(pod, pod.main_container, log, Cause.HANG, Tier.DOUBTFUL, at, deed, evidence)


def _named(places: Places, victim: Victim) -> list[Pod]:
    sign = victim.sign
    pods = (places.find(process, victim.speaker or victim.pod, sign.began) for process in sign.named)
    return list({pod.uid: pod for pod in pods if pod and pod is not victim.pod}.values())


def _pods(victims: Sequence[Victim]) -> int:
    """How many pods these are. A launcher that only passes a complaint on is not one more."""
    speakers = {each.speaker.uid for each in victims if each.speaker}
    return len({each.pod.uid for each in victims} - speakers)


def _accused(case: Case, places: Places, pod: Pod, voters: Sequence[Victim]) -> Suspect:
    first, log = voters[0], main_log(pod)
    cause, who = first.sign.cause, first.pod.name if len(voters) == 1 else counted(len(voters), "pod")
    deed = f"{_DEEDS.get(cause, 'went away without a word')}, as {who} reported: {shortened(first.sign.words, 160)}"
    last = [from_log(pod, log, line) for line in case.end_of(log).last[-1:]] if log else []
    evidence = [*first.all_evidence, *(each.evidence for each in voters[1:3]), *last]
    suspect = Suspect(pod, pod.main_container, log, cause, Tier.DOUBTFUL, first.sign.began, deed, evidence)
    ranks = [each.rank for each in first.sign.named if places.find(each, first.pod, first.sign.began) is pod]
    is_fabric = cause is Cause.NETWORK and first.sign.about is About.PEER and not cannot_resolve(first)
    node = pod.node if cause is Cause.NODE_LOST or is_fabric else None
    return replace(suspect, node=node, process_rank=ranks[0] if len(ranks) == 1 else None)


def _itself(victim: Victim, cause: Cause, deed: str) -> Suspect:
    pod, log, sign = victim.pod, victim.log, victim.sign
    suspect = Suspect(pod, log.container, log, cause, Tier.DOUBTFUL, sign.began, deed, victim.all_evidence)
    return replace(suspect, process_rank=sign.process.rank)
