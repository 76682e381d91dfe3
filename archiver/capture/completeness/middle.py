"""The rules for a log's middle. Each read must continue where the last stopped, and each file where the last ended."""

from itertools import pairwise

from archiver.capture.completeness import end
from archiver.capture.completeness.facts import Border, Ending, FileEnd, Observed, Polls, StalledRead, StreamEnd
from archiver.model.log import Gap, GapReason
from archiver.times import SECOND

SHORTEST_FILE_LIFE = 3  # seconds; the kubelet cannot be set to check sizes more often


def of_resumed_file(seen: Observed, heads: list[int | None]) -> Gap | None:
    """M1: the file that was being read is still there. `heads` are the first timestamps of the files, oldest first."""
    return None if seen.file_head is not None and seen.file_head in heads else seen.gap(GapReason.ROTATED, heads[0])


def of_resumed_line(seen: Observed, found: bool, next_timestamp: int | None) -> Gap | None:
    """M2: a new read of that file has the last stored line."""
    return None if found else seen.gap(GapReason.RESUME_FAILED, next_timestamp)


def of_file_end(seen: Observed, how: FileEnd, stream: StreamEnd, next_head: int | None) -> Gap | None:
    """M3: the stream has read its file to the end. The gap for a `SILENT` one may be taken back by M4."""
    if how is FileEnd.CROSSED or (how is FileEnd.ENDED and end.old_file_was_read_to_the_end(seen, stream)):
        return None
    broke = how is FileEnd.ENDED and stream.ending is not Ending.CLEAN
    return seen.gap(GapReason.ROTATED if broke or how is FileEnd.CROSSED_FURTHER else GapReason.END_UNSEEN, next_head)


def silence_was_the_end(ending: Ending, went_on_with_a_later_file: bool | None) -> bool:
    """M4: a silent stream stood at its file's end if it then sent the start of a later file, or ended with no text.

    The second argument is None if it sent nothing more.
    """
    if went_on_with_a_later_file is not None:
        return went_on_with_a_later_file
    return ending in (Ending.CLEAN, Ending.OWN_FILES_GONE, Ending.OTHER_FILES_GONE)


def of_late_flush(seen: Observed, was_behind: bool, stalled: StalledRead | None, next_head: int | None) -> Gap | None:
    """M5: any piece that the runtime wrote to the old file just after its rotation has been read.

    That holds if the kubelet was still reading the old file well after that, or if a stalled read went to its end.
    """
    is_read = stalled is not None and stalled.ending is Ending.CLEAN and stalled.had_last_line and stalled.did_stall
    return None if was_behind or is_read else seen.gap(GapReason.END_UNSEEN, next_head)


def of_border(seen: Observed, border: Border, next_head: int) -> Gap | None:
    """M6: no file came and went between two that were read. Polls show that, or the timestamps on both sides."""
    if border is Border.FILES_SKIPPED:
        return seen.gap(GapReason.LINES_SKIPPED, next_head, known_loss=True)
    if border is Border.FILE_MISSED:
        return seen.gap(GapReason.ROTATED, next_head)
    close_timestamps = (
        seen.last_timestamp is not None and abs(next_head - seen.last_timestamp) < SHORTEST_FILE_LIFE * SECOND
    )
    return None if border is Border.WATCHED or close_timestamps else seen.gap(GapReason.ROTATED, next_head)


def of_full_file(seen: Observed, polls: Polls, later_file_known: bool) -> Gap | None:
    """M7: a file that is large enough to be rotated needs a poll to tell whether it has been."""
    return seen.gap(GapReason.END_UNSEEN, None) if polls is Polls.BLIND and not later_file_known else None


def first_pause(timestamps: list[int]) -> int | None:
    """M7: the index of the first line that follows a pause in which a whole file can have come and gone."""
    pauses = (later - earlier for earlier, later in pairwise(timestamps))
    return next((index for index, pause in enumerate(pauses, 1) if pause >= SHORTEST_FILE_LIFE * SECOND), None)


def of_node_border(seen: Observed, found_previous_file: bool, next_head: int | None) -> Gap | None:
    """M8: each scan of the node's folder still finds the newest file of the scan before."""
    return None if found_previous_file else seen.gap(GapReason.ROTATED, next_head)


def of_left_node_file(seen_at_its_end: Observed, has_grown: bool, next_head: int | None) -> Gap | None:
    """M9: nothing was written to a file after it had been read and left."""
    return seen_at_its_end.gap(GapReason.LINES_SKIPPED, next_head, known_loss=True) if has_grown else None


def of_damaged_node_file(seen: Observed) -> Gap:
    """M10: bytes that are not in the runtime's log format were lines once."""
    return seen.gap(GapReason.DAMAGED_FILE, None, known_loss=True)
