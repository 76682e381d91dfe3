"""The proof of a log's start: no file can have filled and rotated away before the first one that was read."""

from archiver.capture.follow.target import Target
from archiver.records import Gap, GapReason
from archiver.times import SECOND

_ROUNDING = SECOND  # a container's start is reported in whole seconds
_NO_TIME = _ROUNDING + SECOND // 2
# A status takes a second or two to arrive, so nothing could be sooner than this.
_WATCHED_DELAY = 4 * SECOND


def unknown_since(target: Target) -> int:
    return max(target.attempt.started_at or 0, target.writer.empty_until or 0)


def opened_in_time(target: Target, opened_at: int) -> bool:
    finished_at = target.attempt.finished_at
    if finished_at and finished_at + _ROUNDING - unknown_since(target) <= 2 * _ROUNDING:
        return True
    watched = target.prompt or target.writer.empty_until is not None
    return opened_at - unknown_since(target) <= (_WATCHED_DELAY if watched else _NO_TIME)


def stamped_in_time(target: Target, first_stamp: int | None) -> bool:
    return first_stamp is not None and first_stamp - unknown_since(target) <= _NO_TIME


def judge_start(target: Target, opened_at: int, first_stamp: int | None) -> None:
    since = unknown_since(target)
    if opened_in_time(target, opened_at) or stamped_in_time(target, first_stamp):
        target.writer.unwatched = max(0, min(opened_at, first_stamp or opened_at) - since - _ROUNDING)
    else:
        admit_late_start(target, first_stamp or opened_at)


def judge_pace(target: Target, filled_at: int) -> None:
    """If the first file filled faster than capture arrived, one before it may have done so too."""
    writer = target.writer
    if writer.file_head is not None and filled_at - writer.file_head < writer.unwatched:
        admit_late_start(target, writer.file_head)
    writer.unwatched = 0


def admit_late_start(target: Target, until: int | None) -> None:
    target.writer.add_gap(Gap(0, unknown_since(target) or None, until, GapReason.LATE_START))
