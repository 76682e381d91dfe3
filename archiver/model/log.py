"""A log: its key, its state, its gaps and its blocks. Times are nanoseconds since the epoch.

The spool and the database keep most of these as JSON, so a field is never renamed, and a new one needs a default.
"""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

FIRST_EPOCH = 1  # of a writer that starts a log without a claim; 0 stands for none yet


class Completeness(StrEnum):
    """Whether a log is whole. docs/completeness.md says what each word promises."""

    CAPTURING = "capturing"
    COMPLETE = "complete"
    UNVERIFIED = "unverified"
    PARTIAL = "partial"


class Source(StrEnum):
    """From where a worker reads a log: the log API, or the node's files."""

    API = "api"
    NODE = "node"


class GapReason(StrEnum):
    """Why lines are missing, or may be."""

    NEVER_READ = "never_read"
    LATE_START = "late_start"
    ROTATED = "rotated"
    LINES_SKIPPED = "lines_skipped"
    RESUME_FAILED = "resume_failed"
    END_UNSEEN = "end_unseen"
    FOREIGN_LINES = "foreign_lines"
    DAMAGED_FILE = "damaged_file"
    REBUILT = "rebuilt"
    OBJECT_LOST = "object_lost"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Gap:
    """A place in a log where lines may be missing: after this many lines, and between these two times."""

    after_line: int
    start: int | None
    end: int | None
    reason: str
    known_loss: bool = False


class LogKey(NamedTuple):
    """Names one log. It has the pod's UID, because pods' names are used again."""

    pod_uid: str
    container: str
    attempt: int


@dataclass(frozen=True)
class Anchor:
    """The last stored line, as a new read of its node file will show it."""

    stamp: int
    ordinal: int  # among the file's lines with this very stamp, from 1
    length: int
    crc: int


@dataclass(frozen=True)
class Mark:
    """One place, both in the stored log and in the node's files. Two marks let an agent compare the text between."""

    size: int = 0
    lines: int = 0
    crc: int = 0  # the cursor's, at this place
    file_head: int | None = None
    anchor: Anchor | None = None


@dataclass(frozen=True)
class Cursor:
    """Where capture stands in the node's files, so that any writer can go on from here."""

    file_head: int | None = None  # the stamp of the file's first record, which identifies the file
    file_size: int = 0  # an upper estimate of how much of it is stored
    anchor: Anchor | None = None
    empty_until: int | None = None  # the last time that the file was known to have no record
    unwatched: int = 0  # for how long before its first record nothing was reading
    open_line: int | None = None  # the stamp of the log's last line, while that lacks its newline
    crc: int = 0  # runs over the text that is stored while the log has a gap, or may yet get one at its start
    marks: tuple[Mark, ...] = ()  # where the gaps lie, but for one at the start


@dataclass(frozen=True)
class LogState:
    """All that a writer needs to go on with a log, and all that says whether the log is whole."""

    size: int = 0
    lines: int = 0
    cursor: Cursor = Cursor()
    gaps: tuple[Gap, ...] = ()
    closed: bool = False

    @property
    def completeness(self) -> Completeness:
        if not self.closed:
            return Completeness.CAPTURING
        if any(gap.known_loss for gap in self.gaps):
            return Completeness.PARTIAL
        return Completeness.UNVERIFIED if self.gaps else Completeness.COMPLETE


NEVER_READ = LogState(gaps=(Gap(0, None, None, GapReason.NEVER_READ),), closed=True)  # of an attempt that nobody saw


@dataclass(frozen=True)
class Span:
    """The part of a log that one block holds."""

    position: int
    size: int
    lines_before: int  # lines that begin in earlier blocks
    line_count: int  # lines that begin in this one
    min_stamp: int
    max_stamp: int

    @property
    def end(self) -> int:
        """The position just after its last byte."""
        return self.position + self.size


@dataclass(frozen=True)
class Block:
    """A compressed piece of a log, with its place in it."""

    span: Span
    data: bytes


@dataclass(frozen=True)
class Append:
    """One step of a log's writer: perhaps a block, and the state that the log is in after it."""

    key: LogKey
    epoch: int
    source: Source
    state: LogState
    block: Block | None = None

    @property
    def position(self) -> int:
        return self.block.span.position if self.block else self.state.size


@dataclass(frozen=True)
class Log:
    """A log's entry as it is read back: its attempt, its size and its completeness."""

    id: int
    pod_uid: str
    container: str
    attempt: int
    source: str
    exit_code: int | None
    reason: str | None
    message: str | None
    started_at: int | None
    finished_at: int | None
    lines: int
    size: int
    completeness: Completeness
    gaps: tuple[Gap, ...]
    unfinished: bool  # its last line lacks a newline

    @property
    def has_run(self) -> bool:
        """Whether a status or its text shows that the attempt ran. Otherwise it only may have."""
        return self.started_at is not None or self.size > 0


@dataclass(frozen=True)
class PodLog:
    """A log's entry together with its pod's name, for readers of several logs."""

    pod: str
    log: Log


@dataclass(frozen=True)
class StoredBlock:
    """Either `data` is there, or the block lies in the object `key`."""

    span: Span
    data: bytes | None
    key: str | None
    offset: int
    length: int
    log_id: int
    lost: bool  # it was missing or damaged when it was last read
