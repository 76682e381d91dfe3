"""The rules for whose lines a stream has: this attempt's, a restart's, or those of a new pod with the same name.

A request names only the pod and the container, and the kubelet may be many seconds ahead of the statuses.
"""

from collections.abc import Mapping
from enum import Enum, auto

from archiver.capture.completeness.facts import ROUNDING, Observed
from archiver.model.log import Gap, GapReason
from archiver.times import SECOND

_LATE_TIMESTAMP = SECOND // 4  # a busy runtime gives a container's last lines a timestamp after its exit


class Whose(Enum):
    """Which container wrote some lines, as far as their timestamps tell."""

    OWN = auto()
    PROBABLY_OWN = auto()  # unless a restart within a second is yet to be reported
    UNKNOWN = auto()
    FOREIGN = auto()


def whose(seen: Observed, first: int, last: int) -> Whose:
    """I1: judges a part of one file by its first and last timestamps, against the times in the statuses."""
    started_at = seen.started_at or 0
    finished_at = seen.finished_at
    successor_since = seen.successor_since
    if first < started_at - ROUNDING:
        return Whose.FOREIGN
    if first < (successor_since or 0) or first < (finished_at or 0) or not seen.may_have_successor:
        return Whose.OWN
    if finished_at is not None:
        too_late = first >= finished_at + ROUNDING + _LATE_TIMESTAMP or last >= finished_at + 2 * ROUNDING
        return Whose.FOREIGN if too_late else Whose.PROBABLY_OWN
    if successor_since is not None:
        return Whose.FOREIGN
    return Whose.PROBABLY_OWN if first < started_at + ROUNDING + _LATE_TIMESTAMP else Whose.UNKNOWN


def belongs_to_successor(seen: Observed, attempt: int, head: int, heads: Mapping[bool, int | None]) -> bool:
    """I4: whether the file that begins at `head` is the newest container's, while this attempt is not the newest.

    `heads` has the first timestamps of the logs that the kubelet serves now, by the value of `previous`. That of an
    empty log is None, and one that is refused is left out.
    """
    has_older_log = attempt == 0 and True in heads and (heads[True] or 0) < head
    return heads.get(False) == head and (seen.successor_since is not None or has_older_log)


def is_near_a_restart(seen: Observed, head: int) -> bool:
    """Whether a file that begins then needs I4. A restart may print before its reported start."""
    since = seen.successor_since
    if seen.finished_at is not None:
        return seen.may_have_successor and head >= seen.finished_at
    return since is not None and head >= since - 2 * ROUNDING


def of_last_file(seen: Observed, read_a_successor: bool = False) -> Gap | None:
    """I2: the last statuses, or I4, may show that a stream which was trusted had read a later container."""
    if not (seen.file_head and seen.last_timestamp and seen.may_have_restarted):
        return None
    writer = whose(seen, seen.file_head, seen.last_timestamp)
    exited_by = seen.finished_at and seen.finished_at + ROUNDING + _LATE_TIMESTAMP
    outlives_the_exit = writer is Whose.PROBABLY_OWN and exited_by and seen.last_timestamp >= exited_by
    is_foreign = writer is Whose.FOREIGN or read_a_successor or outlives_the_exit
    if is_foreign or (writer is Whose.UNKNOWN and not seen.has_gaps):
        return Gap(seen.lines, seen.file_head, seen.last_timestamp, GapReason.FOREIGN_LINES)
    return None


def as_unconfirmed(gaps: tuple[Gap, ...]) -> tuple[Gap, ...]:
    """I3: the gaps of a log whose pod only an agent has seen."""
    return Gap(0, None, None, GapReason.UNCONFIRMED), *(gap for gap in gaps if gap.reason != GapReason.UNCONFIRMED)
