"""Picks the suspect in which the failure began. Time only breaks ties, and a wrong culprit is worse than none."""

from collections.abc import Sequence
from dataclasses import dataclass

from archiver.diagnosis.causes import TELLING
from archiver.diagnosis.patterns import Pattern
from archiver.diagnosis.rules.case import Cause, Suspect, Tier
from archiver.diagnosis.rules.peers.spark import is_expendable
from archiver.times import MINUTE, SECOND

STAMP_LEAD = SECOND // 4  # a line must lead by this much, since the clocks of two nodes differ a little
_STATUS_LEAD = 2 * SECOND  # a status must lead by this much, since its times are whole seconds
_LONG_AFTER = 30 * SECOND
_EXIT_LAG = 5 * SECOND  # between the death of a container's process and the time in its status
_NUMBERS = Pattern(r"0x[0-9a-f]+|\d+")


@dataclass(frozen=True)
class Tie:
    """Holds the suspects, of different pods, between which the evidence does not decide."""

    suspects: Sequence[Suspect]  # the earliest first
    is_alike: bool


def first_among(suspects: Sequence[Suspect], pod_count: int) -> Suspect | Tie:
    possible = _not_too_late(suspects) or suspects
    tier = min(each.tier for each in possible)
    best: dict[str, Suspect] = {}
    for each in sorted(possible, key=lambda each: (each.cause not in TELLING, each.at)):
        if each.tier is tier:
            best.setdefault(each.pod.uid, each)
    first, *others = sorted(best.values(), key=lambda each: each.at)
    if not others:
        return first
    alike = [each for each in others if likeness(each) == likeness(first)]
    stamped = all(each.evidence[0].kind == "log" and each.cause is not Cause.EXIT_CODE for each in (first, others[0]))
    # Ranks that each hit the same fault do so one after another, and the first is no more to blame than the last.
    is_shared = alike and (
        stamped or len(alike) + 1 == pod_count or is_expendable(first.pod) or _share_a_node(first, alike)
    )
    if tier is not Tier.NEVER_STARTED and not is_shared:
        is_odd_one = not alike and len(others) > 1 and len({likeness(each) for each in others}) == 1
        if others[0].at - first.at >= (STAMP_LEAD if stamped else _STATUS_LEAD) or (is_odd_one and stamped):
            return first
    return Tie([first, *(alike or others)], bool(alike))


def likeness(suspect: Suspect) -> tuple[Cause, str]:
    """What two suspects have in common if they failed in the same way."""
    if suspect.cause in TELLING and suspect.tier is not Tier.NEVER_STARTED:
        return suspect.cause, ""
    if suspect.cause is Cause.EXIT_CODE:
        return suspect.cause, suspect.deed
    words = (word for word in suspect.deed.split() if word.strip(".,:;'\"()[]") != suspect.pod.name)
    return suspect.cause, _NUMBERS.replace(" ".join(words), "")[:100]


def _share_a_node(first: Suspect, alike: Sequence[Suspect]) -> bool:
    return first.node is not None and any(each.node == first.node for each in alike)


def _not_too_late(suspects: Sequence[Suspect]) -> list[Suspect]:
    """Stronger evidence does not count if it is of something that came well after another pod's failure."""
    never = max(each.at for each in suspects)
    ends = {tier: min((_end(each) or never for each in suspects if each.tier > tier), default=never) for tier in Tier}
    raised = min((each.at for each in suspects if each.tier is Tier.RAISED), default=never)

    def is_too_late(suspect: Suspect) -> bool:
        if suspect.tier is Tier.NEVER_STARTED or suspect.is_looping:
            return False
        if suspect.tier is not Tier.KILLED:
            return ends[suspect.tier] + _STATUS_LEAD < suspect.at
        # A launcher takes up to half a minute to report a death, and the kernel's killing for memory tells of no peer.
        lag = _EXIT_LAG if suspect.cause is Cause.SIGNAL and suspect.sign is None else MINUTE
        return ends[suspect.tier] + _LONG_AFTER < suspect.at or raised + lag < suspect.at

    return [each for each in suspects if not is_too_late(each)]


def _end(suspect: Suspect) -> int | None:
    return suspect.log.finished_at if suspect.log and suspect.log.exit_code else None
