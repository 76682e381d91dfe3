"""Words the diagnosis, once the ranking has found a suspect or a tie."""

from collections.abc import Sequence

from archiver.diagnosis.rules.advice import advice_for
from archiver.diagnosis.rules.case import Case, Culprit, Diagnosis, Suspect, Victim, counted, listed, named
from archiver.diagnosis.rules.ties import Tie
from archiver.diagnosis.rules.tries import Tries
from archiver.times import SECOND

_SHORTLY_BEFORE = 30 * SECOND  # a victim may end before the pod that harmed it


def blame(case: Case, tries: Tries, last: Suspect, victims: Sequence[Victim]) -> Diagnosis:
    # Where the last try has harmed others or points at a node, it is the one to look at.
    suspect = last if victims or last.node or last.is_unplaced else tries.first_alike(last)
    pod, log, deed = suspect.pod, suspect.log, suspect.deed.rstrip(".")
    quoted = [each.evidence for each in sorted(victims, key=lambda each: each.sign.began) if each.pod is not pod][:2]
    other_tries = [each.evidence[0] for each in (*tries.failures_before(last.pod)[:1], last) if each is not suspect]
    evidence = list(dict.fromkeys([*suspect.evidence, *other_tries, *quoted]))
    if suspect.is_unplaced:
        summary = f"A process that {pod.name} started {deed}; nothing singles out one of the other pods"
        return Diagnosis(suspect.cause, summary, evidence=evidence)
    consequences = _consequences(tries, [last], victims)
    who = named(pod)
    if suspect.container != pod.main_container:
        who = f"The container {suspect.container} of {who}"
    elif suspect.process_rank not in (None, pod.rank):
        who = f"{pod.name} (process rank {suspect.process_rank})"
    after = f"; {counted(len(consequences), 'other pod')} failed after it" if consequences else ""
    culprit = Culprit(
        pod.name, pod.uid, suspect.container, log.attempt if log else None, pod.rank, suspect.process_rank
    )
    summary, advice = f"{who} {deed}{tries.story(last)}{after}", advice_for(case, suspect, suspect.node)
    return Diagnosis(suspect.cause, summary, culprit, evidence, consequences, node=suspect.node, advice=advice)


def blame_none(case: Case, tries: Tries, tie: Tie) -> Diagnosis:
    first, *others = tie.suspects
    names = listed(each.pod.name for each in tie.suspects)
    summary = f"{names} failed at the same time; {named(first.pod)} {first.deed}"
    if tie.is_alike:
        summary = f"{names} each {first.deed}".replace(" each cannot ", " cannot ", 1)
        summary = summary.replace(" each was ", " were each ", 1).replace(" each keeps ", " each keep ", 1)
    node = first.node if all(each.node == first.node for each in others) else None
    return Diagnosis(
        first.cause,
        summary,
        evidence=list(dict.fromkeys([*first.evidence, *(each.evidence[0] for each in others[:4])])),
        consequences=_consequences(tries, tie.suspects),
        node=node,
        advice=advice_for(case, first, node) if tie.is_alike else None,
    )


def _consequences(tries: Tries, causes: Sequence[Suspect], victims: Sequence[Victim] = ()) -> list[str]:
    harmed, names = {each.pod.uid for each in victims}, {each.pod.name for each in causes}
    since = min(each.at for each in causes) - _SHORTLY_BEFORE
    failed = (
        pod
        for pod in tries.standing
        if pod.uid in harmed
        or (pod.phase == "Failed" and not pod.ended_by_deletion and (pod.finished_at or 0) >= since)
    )
    return list(dict.fromkeys(pod.name for pod in failed if pod.name not in names))
