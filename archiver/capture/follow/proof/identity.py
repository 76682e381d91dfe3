"""Whether stamped lines are this attempt's, or those of a restart or of a new pod with the same name.

A request names only the pod and the container, and the kubelet may be many seconds ahead of the statuses.
"""

from enum import Enum, auto

from archiver.capture.follow.target import Target
from archiver.times import SECOND

_ROUNDING = SECOND  # a status has whole seconds
_LATE_STAMP = SECOND // 4  # a busy runtime stamps a container's last lines after its exit


class Whose(Enum):
    OWN = auto()
    PROBABLY_OWN = auto()  # unless a restart within a second is yet to be reported
    UNKNOWN = auto()
    FOREIGN = auto()


def whose(target: Target, first: int, last: int) -> Whose:
    """For a stretch of one file, by its first and last stamps."""
    started_at, finished_at = target.attempt.started_at or 0, target.attempt.finished_at
    successor_since = target.successor_since
    if first < started_at - _ROUNDING:
        return Whose.FOREIGN
    if first < (successor_since or 0) or first < (finished_at or 0) or not target.may_have_successor:
        return Whose.OWN
    if finished_at is not None:
        too_late = first >= finished_at + _ROUNDING + _LATE_STAMP or last >= finished_at + 2 * _ROUNDING
        return Whose.FOREIGN if too_late else Whose.PROBABLY_OWN
    if successor_since is not None:
        return Whose.FOREIGN
    return Whose.PROBABLY_OWN if first < started_at + _ROUNDING + _LATE_STAMP else Whose.UNKNOWN
