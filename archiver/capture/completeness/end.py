"""The rules for a log's end. It is whole if it was read after the container's last line had been written."""

from archiver.capture.completeness.facts import ROUNDING, Ending, FolderHistory, LastFile, Observed, Pace, StreamEnd
from archiver.model.log import Gap, GapReason
from archiver.times import SECOND

_CLOCK_SKEW = SECOND
_SHORTEST_REMOVAL = SECOND // 4  # from an exit until its pod or container is removed
_NOTICING = 2 * SECOND  # a running kubelet notices an exit this soon, and one that has crashed cannot
_IDLE = 0.9  # seconds; at the end of a file the kubelet looks once a second whether the container has exited
_NO_LAG = 0.25
LITTLE_LAG = 2.0
_LITTLE_TEXT = 32 << 10  # so much is sent at once
LONGEST_SCAN_PAUSE = 1.0  # seconds; in a longer time between two scans, a file can be made and removed
_SHORTEST_ATTEMPT = 0.5  # seconds from a container's start to the removal of its file, if it is stopped at once


def is_confirmed(began_after_exit: bool, ending: Ending, had_new_text: bool, last_ended_after_exit: bool) -> bool:
    """E1: a stream ended cleanly after the exit, and so did a later read, which had no more text.

    One read alone may have been cut by the kubelet's crash, even before its first byte.
    """
    return began_after_exit and ending is Ending.CLEAN and not had_new_text and last_ended_after_exit


def was_read_to_the_end(seen: Observed, stream: StreamEnd) -> bool:
    """E2 or E8: the stream read all of a file that can no longer be opened again.

    A kubelet that crashes, or cuts a request at its time limit, ends a stream cleanly too. So a clean end counts only
    if it came after the exit, and either the stream had nothing left to send or the kubelet is known to have been up.
    """
    if stream.ending is Ending.OWN_FILES_GONE or arrived_with_the_exit(seen, stream):
        return True
    return ended_after_exit(seen, stream) and (_had_nothing_left(stream) or stream.kubelet_was_steady)


def old_file_was_read_to_the_end(seen: Observed, stream: StreamEnd) -> bool:
    """E2 for a rotated file. It has stopped growing, so a stream that caught up may end just before the exit.

    M5 covers the one piece that the runtime may still write to it.
    """
    nothing_left = _had_nothing_left(stream) or _had_caught_up_on_arrival(seen, stream)
    return was_read_to_the_end(seen, stream) or (ended_near_exit(seen, stream) and nothing_left)


def ended_after_exit(seen: Observed, stream: StreamEnd) -> bool:
    """Whether the stream ended cleanly after the container's exit.

    The exit's time has whole seconds, so an end within that second may be a cut before the last lines. It counts only
    if the stream began after the exit, or if the next request showed at once that the container had stopped: its
    stream ended too, or the log was gone.
    """
    if not ended_near_exit(seen, stream):
        return False
    was_gone_at_once = stream.refused_at is not None and stream.refused_at <= stream.earliest_at + _SHORTEST_REMOVAL
    is_past_that_second = stream.earliest_at >= (seen.finished_at or 0) + ROUNDING
    return stream.began_after_exit or is_past_that_second or stream.repeats_an_end or was_gone_at_once


def ended_near_exit(seen: Observed, stream: StreamEnd) -> bool:
    """Whether the stream ended cleanly, and at most a moment before the container's exit.

    If the exit has no time, the time of its report is used: a kubelet that had crashed could not report so soon.
    """
    if stream.ending is not Ending.CLEAN or seen.finished_at is None or seen.clocks_disagree:
        return False
    return seen.finished_at <= stream.earliest_at + (_NOTICING if seen.exit_was_untimed else _CLOCK_SKEW)


def arrived_with_the_exit(seen: Observed, stream: StreamEnd) -> bool:
    """E8: the stream had caught up when its end arrived, after the exit, and the kubelet was running then.

    It holds however late the end is read.
    """
    return ended_after_exit(seen, stream) and _had_caught_up_on_arrival(seen, stream)


def _had_caught_up_on_arrival(seen: Observed, stream: StreamEnd) -> bool:
    arrival = stream.arrival
    noticed_at = seen.exit_noticed_at
    if arrival is None or noticed_at is None:
        return False
    return (seen.finished_at or 0) <= noticed_at <= arrival.at + _NOTICING and had_caught_up(arrival.pace)


def _had_nothing_left(stream: StreamEnd) -> bool:
    return had_caught_up(stream.pace) and stream.reader_was_steady


def had_caught_up(pace: Pace) -> bool:
    """The stream had been silent for a second, or its last line was fresh, or it was a trickle and nearly fresh."""
    if pace.silence >= _IDLE:
        return True
    if pace.unattended > LITTLE_LAG:  # the end may have come long before it was read
        return False
    trickled = pace.burst < _LITTLE_TEXT and (pace.lag <= LITTLE_LAG or pace.total < _LITTLE_TEXT)
    return pace.lag <= _NO_LAG or trickled


def of_lost_stream(seen: Observed, last: StreamEnd | None, was_opened: bool) -> Gap | None:
    """E2, E8 or E3, once no request can read the log. `last` is its last stream, if nothing has failed since."""
    if last and was_read_to_the_end(seen, last):
        return None
    if was_opened or seen.lines or seen.empty_until:
        return Gap(seen.lines, seen.last_timestamp or seen.unknown_since, seen.finished_at, GapReason.END_UNSEEN)
    return of_unreadable_log(seen)


def of_unreadable_log(seen: Observed) -> Gap:
    """E3: the rest of the log could not be read, or none of it."""
    reason = GapReason.END_UNSEEN if seen.lines else GapReason.NEVER_READ
    return Gap(seen.lines, seen.last_timestamp or seen.started_at, seen.finished_at, reason)


def of_node_files(seen: Observed, has_ended: bool, last_file: LastFile, seconds_unscanned: float) -> Gap | None:
    """E4: the last file was read after the exit.

    If it was full, no later file may have come and gone between two scans.
    """
    may_have_rotated = last_file is LastFile.FULL and seconds_unscanned > LONGEST_SCAN_PAUSE
    is_whole = has_ended and not may_have_rotated and last_file is not LastFile.ROTATED
    return None if is_whole else seen.gap(GapReason.END_UNSEEN, seen.finished_at)


def of_departed_pod(seen: Observed, attempt: int, folder: FolderHistory | None = None) -> Gap | None:
    """E5: if the pod left before a status showed this attempt's end, another attempt may have followed it unseen.

    An agent may know from the pod's folder that none did, or that the next attempt has a log of its own.
    """
    if folder and (folder.last_entered > attempt or never_ran(folder, attempt + 1)):
        return None
    if seen.pod_is_gone and seen.may_have_restarted and not (seen.exited or seen.has_gaps):
        return Gap(seen.lines, seen.last_timestamp or seen.started_at, seen.finished_at, GapReason.END_UNSEEN)
    return None


def never_ran(folder: FolderHistory, attempt: int) -> bool:
    """E6: the pod's folder was watched until its removal, and never had a file of this attempt or of a later one.

    The kubelet removes a container's older attempts first, so one can only be missed where none is left afterwards.
    """
    return folder.is_removed and folder.last_attempt < attempt and folder.blind_seconds <= _SHORTEST_ATTEMPT


def was_passed_over(folder: FolderHistory, attempt: int) -> bool:
    """E9: the folder was watched from before this attempt until a later one began, and never had a file of it.

    A kubelet that dies between creating a container and starting it continues with the next number.
    """
    seen = folder.blind_before
    if attempt in seen or folder.last_attempt < attempt or not (folder.is_the_first or min(seen) < attempt):
        return False
    return seen[min(number for number in seen if number > attempt)] <= _SHORTEST_ATTEMPT


def never_began(created_at: int, deleted_at: int, watched_since: int, newest_begun: int) -> bool:
    """E11: a pod has left without ever having a folder, and the node's folders were watched since its creation.

    The kubelet makes the folder before it starts anything in a pod. It hears of pods in order, so the folder of a later
    pod shows that it knows of the deletion, and that the agent is looking in the right place.
    """
    return watched_since < created_at + ROUNDING and deleted_at < newest_begun


def of_crashed_node(seen: Observed, file_predates_the_boot: bool = False) -> Gap | None:
    """E7: a runtime does not sync its files, so a node that has crashed may have lost their last lines.

    No status tells of the crash if the runtime has forgotten the container, if the pod was deleted while its node was
    down, or if the crash came just after the exit. The file's age does.
    """
    may_have_crashed = seen.was_found_dead or file_predates_the_boot
    if may_have_crashed and (seen.lines or not seen.has_gaps):
        return Gap(seen.lines, seen.last_timestamp or seen.started_at, seen.finished_at, GapReason.END_UNSEEN)
    return None


def of_skipped_log(seen: Observed) -> Gap:
    """E10: the pod has asked that the rest of its log be left out."""
    return Gap(seen.lines, seen.last_timestamp or seen.started_at, None, GapReason.SKIPPED, known_loss=True)
