"""What a follower can observe, as plain values for the rules. Times are nanoseconds since the epoch."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto

from archiver.model.log import Gap, GapReason
from archiver.times import SECOND

ROUNDING = SECOND  # a status gives its times in whole seconds


@dataclass(frozen=True)
class Observed:
    """What is known of one attempt at one moment."""

    # From the pod's statuses.
    started_at: int | None = None
    finished_at: int | None = None
    exited: bool = False
    exit_noticed_at: int | None = None  # when the kubelet noticed the exit, unless this is before `finished_at`
    exit_was_untimed: bool = False  # no status gave its time, so `finished_at` is when it was first heard of
    clocks_disagree: bool = False  # the node's clock has been seen to differ from the one that this process goes by
    was_found_dead: bool = False  # the runtime did not see the exit, but found it out when it started again
    start_was_watched: bool = False  # a watch reported the start as it happened, and not a list some time later
    may_have_restarted: bool = False
    may_restart_at_once: bool = True  # its exit code allows a restart, and the status does not show it in back-off
    # since when a restart, or a new pod of the same name, answers requests for this log
    successor_since: int | None = None
    second_restart_at: int | None = None  # from then on, the previous log is a successor's too
    pod_is_gone: bool = False

    # From what is stored of the log so far.
    lines: int = 0
    file_head: int | None = None  # the first timestamp of the file that is being read
    last_timestamp: int | None = None
    empty_until: int | None = None  # the last moment at which the log was seen to be empty
    polled_empty_at: int | None = None  # when this process last polled the log, and found it empty
    has_gaps: bool = False

    @property
    def may_have_successor(self) -> bool:
        return self.may_have_restarted or self.successor_since is not None

    @property
    def unknown_since(self) -> int:
        """The earliest time at which the log's first line can have been written."""
        return max(self.started_at or 0, self.empty_until or 0)

    def gap(self, reason: GapReason, until: int | None, known_loss: bool = False) -> Gap:
        """A gap that begins after the last stored line."""
        return Gap(self.lines, self.last_timestamp, until, reason, known_loss)


@dataclass(frozen=True)
class FoundMark:
    """Where one of a log's marks was found in the node's files."""

    offset: int  # in their text, from the start of the oldest file
    # the previous mark's checksum, continued over the files' text up to here; None if the files lack that mark
    crc: int | None = None


@dataclass(frozen=True)
class Survey:
    """What the node's files hold of a stored log."""

    found_marks: tuple[FoundMark | None, ...]  # one for each mark
    first_timestamp: int | None  # of the oldest file


@dataclass(frozen=True)
class FolderHistory:
    """What an agent has seen of one container's attempts in its pod's folder."""

    is_removed: bool = False  # the kubelet removes the folder once it will start nothing more in the pod
    last_entered: int = -1  # the highest attempt that had a file, and is known to have a row in the database
    # the longest time between two scans in which the container's last file may have been removed
    blind_seconds: float = 0
    # For each attempt that had a file, the longest such time between the previous attempt and its own first file.
    blind_before: Mapping[int, float] = field(default_factory=dict)
    is_the_first: bool = False  # the pod is younger than the agent, so no reboot has wiped an earlier folder

    @property
    def last_attempt(self) -> int:
        """The highest attempt that had a file."""
        return max(self.blind_before, default=-1)


@dataclass(frozen=True)
class FolderSize:
    """What a kubelet says of the folder with the log files of a running container."""

    files: int
    size: int
    container_since: int


@dataclass(frozen=True)
class Heads:
    """The first timestamps of the two logs that a kubelet serves of a container. An empty or removed log has None."""

    newest: int | None
    previous: int | None
    has_previous: bool = True  # the kubelet knows of a container that has ended before the newest


class Ending(Enum):
    """How a stream of the log API has ended."""

    NOT_YET = auto()
    CLEAN = auto()  # as at the end of a log, but also as when the kubelet crashes
    # The kubelet says that a container or a folder is gone. It only looks for that at the end of a file.
    OWN_FILES_GONE = auto()
    OTHER_FILES_GONE = auto()
    FAILED = auto()  # the connection broke, or the kubelet gave any other error


@dataclass(frozen=True)
class Pace:
    """How a stream's last text arrived. Durations are seconds."""

    lag: float = 0  # from the last line's timestamp to its arrival
    silence: float = 0  # for how long the reader has waited in vain since then
    unattended: float = 0  # for how long since then nothing was reading
    burst: int = 0  # the bytes that had arrived without a pause
    total: int = 0


@dataclass(frozen=True)
class Arrival:
    """How a stream stood when its end reached this machine, which may be long before it was read."""

    at: int
    pace: Pace


@dataclass(frozen=True)
class StreamEnd:
    """All that is known of how a stream ended."""

    ending: Ending
    at: int | None = None
    pace: Pace = Pace()
    reader_was_steady: bool = True  # this process has not been paused since the last text, so `pace` can be trusted
    kubelet_was_steady: bool = False  # polls have shown that the kubelet answered all along
    arrival: Arrival | None = None  # None if the kernel does not say
    began_after_exit: bool = False  # a status had reported the exit before the stream was opened
    # The stream before it had ended cleanly, and this one ended too, at once and with no more text.
    repeats_an_end: bool = False
    refused_at: int | None = None  # when the log was first found gone, with the exit or the deletion known

    @property
    def earliest_at(self) -> int:
        """When the end reached this machine, or failing that when this process received it."""
        return self.arrival.at if self.arrival else self.at or 0


@dataclass(frozen=True)
class StalledRead:
    """The result of the plain read that was left waiting, to keep a file open through its rotation."""

    ending: Ending
    had_last_line: bool  # it had the last stored line; if not, it was opened on another file, or it ended too soon
    # It is larger than the buffers on the way, or it has a line that was written well after it was opened.
    did_stall: bool


class FileEnd(Enum):
    """What a stream did at the end of a file that has been rotated."""

    CROSSED = auto()  # it passed into a later file, at a known place
    CROSSED_SOMEWHERE = auto()  # it passed into a later file, and repeated text leaves the place in doubt
    CROSSED_FURTHER = auto()  # the same, into a file after the next, so a wrong guess cannot be made up for
    SILENT = auto()  # it is open and sends nothing
    ENDED = auto()


class LastFile(Enum):
    """The state of an attempt's newest file on the node, when the attempt ended."""

    SMALL = auto()
    FULL = auto()  # large enough to be rotated
    ROTATED = auto()  # it was found under a rotated file's name, so there has been a later one


class Border(Enum):
    """What the polls showed between one file and the next that was opened."""

    WATCHED = auto()  # they were too close together for another file to come and go
    UNWATCHED = auto()
    FILE_MISSED = auto()  # they showed a file that was gone at once; the old stream may have passed through it
    FILES_SKIPPED = auto()  # they showed files that could not be opened


class Polls(Enum):
    """What the polls for the live file's first timestamp can still tell."""

    ANSWERED = auto()  # the container runs, so more files may come
    ALL_FILES_KNOWN = auto()  # one was answered after the exit
    DONE = auto()  # the same, and no poll will be answered again
    BLIND = auto()  # no poll will be answered again, and there may be files that none has shown
