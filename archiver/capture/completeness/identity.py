"""The rules for whose lines a stream has: this attempt's, a restart's, or those of a new pod with the same name.

A request names only the pod and the container, and the kubelet may be many seconds ahead of the statuses.
"""

from enum import Enum, auto

from archiver.capture.completeness.facts import ROUNDING, Heads, Observed
from archiver.capture.completeness.middle import SHORTEST_FILE_LIFE
from archiver.model.log import Gap, GapReason
from archiver.times import SECOND

_LATE_TIMESTAMP = SECOND // 4  # a busy runtime gives a container's last lines a timestamp after its exit
_EARLY_PRINT = 2 * SECOND  # a container may print this long before its reported start
_SHORTEST_BACK_OFF = SECOND  # the least that a kubelet can be set to


class Whose(Enum):
    """Which container wrote some lines, as far as a rule can tell."""

    OWN = auto()
    PROBABLY_OWN = auto()  # unless a restart is yet to be reported
    UNKNOWN = auto()
    FOREIGN = auto()


def whose(seen: Observed, first: int, last: int) -> Whose:
    """I1: judges a part of one file by its first and last timestamps, against the times in the statuses."""
    started_at = seen.started_at or 0
    finished_at = seen.finished_at
    successor_since = seen.successor_since
    if first < started_at - ROUNDING:
        return Whose.FOREIGN
    if first < (successor_since or 0) - _EARLY_PRINT or first < (finished_at or 0) or not seen.may_have_successor:
        return Whose.OWN
    if finished_at is not None:
        if _outlives_the_exit(seen, first) or last >= finished_at + 2 * ROUNDING:
            return Whose.FOREIGN
        return Whose.OWN if first < (successor_since or 0) else Whose.PROBABLY_OWN
    if successor_since is not None:
        return Whose.OWN if first < successor_since else Whose.FOREIGN
    return Whose.PROBABLY_OWN if first < started_at + ROUNDING + _LATE_TIMESTAMP else Whose.UNKNOWN


def looks_like_the_restart(seen: Observed, first: int, last: int) -> bool:
    """I1: such lines are taken only if the kubelet shows them to be the attempt's own."""
    is_in_doubt = seen.successor_since is not None and whose(seen, first, last) is Whose.PROBABLY_OWN
    return is_in_doubt and _outlives_the_exit(seen, last)


def _outlives_the_exit(seen: Observed, timestamp: int) -> bool:
    return seen.finished_at is not None and timestamp >= seen.finished_at + ROUNDING + _LATE_TIMESTAMP


def whose_by_the_kubelet(seen: Observed, attempt: int, head: int, heads: Heads) -> Whose:
    """I4: judges the file that begins at `head` by the logs that the kubelet serves now."""
    if seen.second_restart_at is not None:
        return Whose.FOREIGN if head in (heads.newest, heads.previous) else Whose.UNKNOWN
    if heads.newest != head:
        # So soon after this file, the newest comes neither from a rotation nor from a restart after a back-off.
        if heads.newest is not None and 0 < heads.newest - head < SHORTEST_FILE_LIFE * SECOND:
            return Whose.OWN
        return Whose.PROBABLY_OWN if heads.previous == head else Whose.UNKNOWN
    if seen.successor_since is not None:
        return Whose.FOREIGN
    if not heads.has_previous:
        return Whose.OWN if attempt == 0 else Whose.UNKNOWN
    if (heads.previous or 0) >= head:  # in back-off, both logs are the newest container's
        return Whose.UNKNOWN
    if attempt == 0:
        return Whose.FOREIGN
    return Whose.OWN if heads.previous and heads.previous < (seen.started_at or 0) - _EARLY_PRINT else Whose.UNKNOWN


def is_near_a_restart(seen: Observed, head: int) -> bool:
    """Whether a file that begins then needs I4."""
    since = seen.successor_since
    if seen.finished_at is not None:
        return seen.may_have_successor and head >= seen.finished_at
    return since is not None and head >= since - _EARLY_PRINT


def times_allow_a_restart(seen: Observed, head: int, opened_at: int) -> bool:
    """I5: whether a restart can have had a log, both when this file began and when it was opened."""
    if not (seen.may_have_restarted and is_near_a_restart(seen, head)):
        return False
    after_exit = (seen.finished_at or 0) + (0 if seen.may_restart_at_once else _SHORTEST_BACK_OFF)
    soonest = max(after_exit, (seen.successor_since or 0) - _EARLY_PRINT)
    return head >= soonest and (seen.clocks_disagree or opened_at + ROUNDING >= soonest)


def was_opened_after_a_second_restart(seen: Observed, opened_at: int) -> bool:
    """I5: whether the previous log may already have been the first restart's when it was opened."""
    return seen.second_restart_at is not None and seen.second_restart_at <= opened_at + _EARLY_PRINT


def of_last_file(seen: Observed, read_a_successor: bool = False) -> Gap | None:
    """I2: the last statuses, I4 or I5 may show that a stream which was trusted had read a later container."""
    if not (seen.file_head and seen.last_timestamp and seen.may_have_restarted):
        return None
    verdict = whose(seen, seen.file_head, seen.last_timestamp)
    # I1 also needs a reported restart, because its mistake costs the lines. Here one costs only a warning.
    outlives_the_exit = verdict is Whose.PROBABLY_OWN and _outlives_the_exit(seen, seen.last_timestamp)
    is_foreign = verdict is Whose.FOREIGN or read_a_successor or outlives_the_exit
    if is_foreign or (verdict is Whose.UNKNOWN and not seen.has_gaps):
        return Gap(seen.lines, seen.file_head, seen.last_timestamp, GapReason.FOREIGN_LINES)
    return None


def as_unconfirmed(gaps: tuple[Gap, ...]) -> tuple[Gap, ...]:
    """I3: the gaps of a log whose pod only an agent has seen."""
    return Gap(0, None, None, GapReason.UNCONFIRMED), *(gap for gap in gaps if gap.reason != GapReason.UNCONFIRMED)
