"""Sorts out the suspects and the victims that count, and puts each with the pod that it is about."""

from collections.abc import Sequence
from dataclasses import replace

from archiver.diagnosis.formats.errors import Weight
from archiver.diagnosis.rules.case import Case, Suspect, Tier, Victim
from archiver.diagnosis.rules.peers.hearsay import as_victim, placed_suspects, placed_victims
from archiver.diagnosis.rules.peers.places import Places
from archiver.diagnosis.rules.peers.spark import by_the_drivers_word, is_expendable
from archiver.diagnosis.rules.tries import Tries
from archiver.diagnosis.signatures.table import About


def sift(case: Case, tries: Tries, places: Places) -> tuple[list[Suspect], list[Victim]]:
    found = [(as_victim(places, each) or each) if isinstance(each, Suspect) else each for each in tries.findings()]
    suspects = [each for each in found if isinstance(each, Suspect)]
    stopped_at = _stopped_at(case, tries)
    victims = [each for each in found if isinstance(each, Victim) and _suffered(case, each, stopped_at)]
    if case.phase == "Succeeded" and not _hides_a_failure(tries, suspects, victims):
        return [], []
    if not victims:
        suspects = [each for each in suspects if not each.needs_victims]
    suspects = placed_suspects(case, places, by_the_drivers_word(case, suspects, victims))
    return _without_spares(case, suspects, victims), placed_victims(case, places, victims)


def _stopped_at(case: Case, tries: Tries) -> int | None:
    """When someone deleted or suspended the whole job, if they did."""
    is_suspended = case.phase == "Pending" and all(pod.ended_by_deletion for pod in tries.standing)
    if case.phase != "Stopped" and not is_suspended:
        return None
    return min((pod.deletion_requested_at or case.now for pod in tries.standing), default=None)


def _suffered(case: Case, victim: Victim, stopped_at: int | None) -> bool:
    """A warning in a log that goes on is no failure, and neither is what deleting a whole job makes its ranks print."""
    pod, sign = victim.pod, victim.sign
    if stopped_at is not None:
        return sign.began < stopped_at and (sign.weight >= Weight.CAUGHT or sign.about is About.WAIT)
    if victim.log.exit_code and not pod.ended_by_deletion:
        return True
    return sign.weight is Weight.FATAL or sign.about is About.WAIT or case.phase == "Failed"


def _hides_a_failure(tries: Tries, suspects: Sequence[Suspect], victims: Sequence[Victim]) -> bool:
    """The workers of a finished job fail as they are torn down. But a shell may have hidden the leader's failure."""
    leader = next(iter(tries.standing), None)
    hidden = (
        each
        for each in suspects
        if each.log and each.log.exit_code == 0 and each.tier < Tier.BESIDE
        if not (each.needs_victims or is_expendable(each.pod))
    )
    harmed = any(each.pod is leader and each.sign.weight is Weight.FATAL for each in victims)
    return harmed or any(each.pod is leader or each.tier is Tier.KILLED for each in hidden)


def _without_spares(case: Case, suspects: Sequence[Suspect], victims: Sequence[Victim]) -> list[Suspect]:
    """A pod that never started does not explain another's failure if the work went on without it, or it came later."""
    failures = [each.at for each in suspects if Tier.NEVER_STARTED < each.tier <= Tier.EXITED]
    if not failures:
        return list(suspects)
    first = min(failures)
    waited = any(each.sign.about is About.WAIT for each in victims)
    went_on = case.phase == "Failed" and not waited and case.last_progress > 0

    def is_spare(suspect: Suspect) -> bool:
        return suspect.tier is Tier.NEVER_STARTED and (suspect.pod.created_at > first or went_on)

    return [replace(each, tier=Tier.BESIDE) if is_spare(each) else each for each in suspects]
