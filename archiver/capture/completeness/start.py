"""The rules for a log's start.

It is whole if no file can have filled and been rotated away before the first one read.
"""

from dataclasses import replace

from archiver.capture.completeness.facts import ROUNDING, FolderSize, Observed
from archiver.capture.completeness.middle import SHORTEST_FILE_LIFE
from archiver.model.log import Gap, GapReason
from archiver.times import SECOND

_NO_TIME = ROUNDING + SECOND // 2
# A status takes a second or two to arrive, so no reader could be much sooner than this.
_WATCHED_DELAY = 4 * SECOND


def of_stream(seen: Observed, opened_at: int, first_timestamp: int | None) -> Gap | None:
    """S1 to S3: any one of them proves the start."""
    seen = _without_false_silence(seen, opened_at, first_timestamp)
    if timestamped_in_time(seen, first_timestamp) or opened_in_time(seen, opened_at):
        return None
    return _late_start(seen, first_timestamp or opened_at)


def timestamped_in_time(seen: Observed, first_timestamp: int | None) -> bool:
    """S1: the first line was written right after the start. One from before the start shows a clock that was set."""
    if first_timestamp is None or first_timestamp < (seen.started_at or 0) - _NO_TIME:
        return False
    return first_timestamp - seen.unknown_since <= _NO_TIME


def opened_in_time(seen: Observed, opened_at: int) -> bool:
    """S2: reading began right after the start. S3: or the container had no time to fill a file."""
    watched = seen.start_was_watched or seen.empty_until is not None
    soon = opened_at - seen.unknown_since <= (_WATCHED_DELAY if watched else _NO_TIME) and not seen.clocks_disagree
    return soon or (seen.finished_at is not None and seen.finished_at - seen.unknown_since <= ROUNDING)


def unwatched_time(seen: Observed, opened_at: int, first_timestamp: int | None) -> int:
    """For how long the container may have written before the first line that was read. S4 needs it later."""
    seen = _without_false_silence(seen, opened_at, first_timestamp)
    return max(0, min(opened_at, first_timestamp or opened_at) - seen.unknown_since - ROUNDING)


def of_full_first_file(seen: Observed, filled_at: int, unwatched: int) -> Gap | None:
    """S4: if the first file filled in less than the unwatched time, a file before it may have done so too."""
    if seen.file_head is not None and filled_at - seen.file_head < unwatched:
        return _late_start(seen, seen.file_head)
    return None


def of_node_files(
    seen: Observed, opened_at: int, first_timestamp: int | None, files: int, max_files: int, live_is_full: bool
) -> Gap | None:
    """S1 to S3, or S5: the kubelet removes the oldest file only to make room, and it has not needed any yet.

    `max_files` is how many files the node is known to keep, at the least.
    """
    none_removed = files < max_files - 1 or (files == max_files - 1 and not live_is_full)
    seen = _without_false_silence(seen, opened_at, first_timestamp)
    if none_removed or timestamped_in_time(seen, first_timestamp) or opened_in_time(seen, opened_at):
        return None
    return _late_start(seen, first_timestamp)


def never_rotated(seen: Observed, folder: FolderSize | None, max_size: int) -> bool:
    """S6: at some time after the stream was opened, this attempt's folder held one file, and that was not full.

    Every rotation leaves a second file. One can be alone while the kubelet is removing files, but it is then full.
    """
    if folder is None or seen.started_at is None or seen.successor_since is not None:
        return False
    return folder.files == 1 and folder.size < max_size and folder.container_since <= seen.started_at + ROUNDING


def of_unstamped_log(seen: Observed) -> Gap:
    """No rule can hold without timestamps. The gap has no end, because it covers the whole log."""
    return _late_start(seen, None)


def _without_false_silence(seen: Observed, opened_at: int, first_timestamp: int | None) -> Observed:
    """S7: if a line is older than the stream that brings it, the silent stream before may have hung.

    Then only a poll shows that the file was empty. A line from the first seconds is exempt, because no file can have
    been rotated by then.
    """
    if first_timestamp is None or first_timestamp >= opened_at:
        return seen
    if -_NO_TIME <= first_timestamp - (seen.started_at or 0) <= SHORTEST_FILE_LIFE * SECOND:
        return seen
    follows_the_poll = (seen.polled_empty_at or 0) <= first_timestamp + _NO_TIME  # the node's clock may be slow
    return replace(seen, empty_until=seen.polled_empty_at if follows_the_poll else None)


def _late_start(seen: Observed, until: int | None) -> Gap:
    return Gap(0, seen.unknown_since or None, until, GapReason.LATE_START)
