"""What capture hands to the catalog. Times are nanoseconds since the epoch.

The spool and the database keep these as JSON, so a field is never renamed, and a new one needs a default.
"""

from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, NamedTuple

Json = dict[str, Any]

LIVE_PHASES = ("Pending", "Running")
FINAL_PHASES = ("Succeeded", "Failed")
FIRST_EPOCH = 1  # of a writer that starts a log without a claim; 0 stands for none yet

DEFAULT_CLUSTER = "default"


@dataclass(frozen=True)
class ClusterIdentity:
    """What a process knows of the cluster that it is connected to."""

    uid: str | None = None  # of the namespace kube-system; None if the process may not read it
    name: str | None = None  # from --cluster

    def is_same(self, other: "ClusterIdentity") -> bool:
        if self.uid and other.uid:
            return self.uid == other.uid
        return (self.name or DEFAULT_CLUSTER) == (other.name or DEFAULT_CLUSTER)


class Completeness(StrEnum):
    CAPTURING = "capturing"
    COMPLETE = "complete"
    UNVERIFIED = "unverified"
    PARTIAL = "partial"


class Source(StrEnum):
    API = "api"
    NODE = "node"


class GapReason(StrEnum):
    NEVER_READ = "never_read"
    LATE_START = "late_start"
    ROTATED = "rotated"
    LINES_SKIPPED = "lines_skipped"
    RESUME_FAILED = "resume_failed"
    END_UNSEEN = "end_unseen"
    FOREIGN_LINES = "foreign_lines"
    DAMAGED_FILE = "damaged_file"


@dataclass(frozen=True)
class Gap:
    after_line: int
    start: int | None
    end: int | None
    reason: str
    known_loss: bool = False


class LogKey(NamedTuple):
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
class Cursor:
    """Where capture stands in the node's files, so that any writer can go on from here."""

    file_head: int | None = None  # the stamp of the file's first record, which identifies the file
    file_size: int = 0  # an upper estimate of how much of it is stored
    anchor: Anchor | None = None
    empty_until: int | None = None  # the last time that the file was known to have no record
    unwatched: int = 0  # for how long before its first record nothing was reading
    open_line: int | None = None  # the stamp of the log's last line, while that lacks its newline


@dataclass(frozen=True)
class LogState:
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


@dataclass(frozen=True)
class Span:
    """The part of a log that one block holds."""

    position: int
    size: int
    lines_before: int  # lines that begin in earlier blocks
    line_count: int  # lines that begin in this one
    min_stamp: int
    max_stamp: int


@dataclass(frozen=True)
class Block:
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
class Attempt:
    """One start of a container. Without `started_at`, only a later restart count shows that it ran."""

    container: str
    number: int
    started_at: int | None = None
    finished_at: int | None = None
    exit_code: int | None = None
    reason: str | None = None
    message: str | None = None
    container_id: str | None = None


@dataclass(frozen=True)
class Membership:
    """The experiment that a pod belongs to, and its place there."""

    experiment: str
    platform: str
    main_container: str
    role: str | None = None
    index: int | None = None
    rank: int | None = None
    alias: str | None = None
    top_owner: str | None = None  # GROUP/KIND of the object to look for above the pod's owner


@dataclass(frozen=True)
class Owner:
    uid: str
    api_version: str
    kind: str
    name: str

    @property
    def group_kind(self) -> str:
        return f"{group_of(self.api_version)}/{self.kind}"


def group_of(api_version: str) -> str:
    return api_version.rpartition("/")[0]


@dataclass(frozen=True)
class OwnerRecord:
    uid: str
    version: int
    phase: str | None
    gone_at: int | None  # deleted, or no longer to be seen
    manifest: Json | None
    namespace: str | None = None  # None in a spool of format 1


@dataclass(frozen=True)
class PhaseStep:
    at: int
    phase: str
    reason: str | None
    version: int


def extend_history(history: tuple[PhaseStep, ...], step: PhaseStep) -> tuple[PhaseStep, ...]:
    """A crash loop never stops adding steps, so a long history keeps its start and its end."""
    if not history:
        return (step,)
    last = history[-1]
    if (last.phase, last.reason) == (step.phase, step.reason):
        return history
    kept = history if len(history) < 200 else history[:50] + history[51:]
    return (*kept, replace(step, at=max(step.at, last.at)))


@dataclass(frozen=True)
class PodRecord:
    uid: str
    namespace: str
    name: str
    version: int
    membership: Membership
    owners: tuple[Owner, ...]  # the controller first
    containers: tuple[str, ...]
    node: str | None
    phase: str
    reason: str | None
    created_at: int
    finished_at: int | None
    deletion_requested_at: int | None
    deleted_at: int | None
    ended_by_deletion: bool
    disrupted: bool  # evicted or preempted
    history: tuple[PhaseStep, ...]
    attempts: tuple[Attempt, ...]
    manifest: Json


@dataclass(frozen=True)
class EventRecord:
    uid: str
    version: int
    namespace: str
    object_uid: str
    object_kind: str
    object_name: str
    field_path: str | None
    type: str
    reason: str
    message: str
    reporter: str | None
    count: int
    first_at: int
    last_at: int


@dataclass
class Batch:
    """What one transaction writes. Writing it twice does no harm."""

    pods: list[PodRecord] = field(default_factory=list)
    events: list[EventRecord] = field(default_factory=list)
    appends: list[Append] = field(default_factory=list)
    owners: list[OwnerRecord] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.pods) + len(self.events) + len(self.appends) + len(self.owners)

    def extend(self, later: "Batch") -> None:
        self.pods += later.pods
        self.events += later.events
        self.appends += later.appends
        self.owners += later.owners

    def halves(self) -> tuple["Batch", "Batch"]:
        """In the order in which they must be written."""
        first, second, left = Batch(), Batch(), len(self) // 2
        for name in ("pods", "events", "appends", "owners"):
            items = getattr(self, name)
            setattr(first, name, items[:left])
            setattr(second, name, items[left:])
            left = max(0, left - len(items))
        return first, second
