"""Pods, their owners and their Events: as capture reports them, and as they are read back.

Times are nanoseconds since the epoch. The spool and the database keep the `…Record` types as JSON, so a field is never
renamed, and a new one needs a default.
"""

from dataclasses import dataclass, field, replace
from enum import StrEnum

from archiver.model import Json
from archiver.model.log import Append, Log

LIVE_PHASES = ("Pending", "Running")
FINAL_PHASES = ("Succeeded", "Failed")
LABEL_PLATFORM = "label"  # the platform of a pod that --experiment-label has matched
FOUND_DEAD = "Unknown"  # the reason that a runtime gives for a container which did not outlive a reboot
# The reason of a container that the kubelet has killed and removed, to restart all of the pod's containers in place.
RESTARTING_ALL = "RestartingAllContainers"
SKIP_ANNOTATION = "experiment-archiver/skip"
REPORTER = "experiment-archiver"


class Verdict(StrEnum):
    """The result of a pod according to the end of its log. Some launchers exit with 0 whatever has happened."""

    DUE = "due"  # it will be read once the pod has exited with 0 and its log is closed
    UNSAID = "unsaid"
    SUCCEEDED = "Succeeded"
    FAILED = "Failed"
    UNKNOWN = "Unknown"  # the log's end is missing


@dataclass(frozen=True)
class Attempt:
    """One start of a container. If `started_at` is None, no status has shown that it ran, but it may have."""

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
    """The experiment that a pod belongs to, and its role there. `settings/rules.py` explains the fields."""

    experiment: str
    platform: str
    main_container: str
    role: str | None = None
    index: int | None = None
    rank: int | None = None
    alias: str | None = None
    workflow: str | None = None
    same_start: int | None = None
    user: str | None = None
    group: int | None = None
    step: str | None = None
    try_number: int | None = None
    expendable: bool = False
    later_containers: tuple[str, ...] = ()  # each becomes the main one when the one before it has succeeded
    silent: bool = False
    verdict_patterns: tuple[str, str | None] | None = None  # one for a failure, and one for a success


@dataclass(frozen=True)
class Owner:
    """A reference to an object that owns a pod, as the pod gives it."""

    uid: str
    api_version: str
    kind: str
    name: str

    @property
    def group_kind(self) -> str:
        return f"{group_of(self.api_version)}/{self.kind}"


def namespace_in(manifest: Json | None) -> str | None:
    namespace: str | None = (manifest or {}).get("metadata", {}).get("namespace")
    return namespace


def labels_in(manifest: Json) -> dict[str, str]:
    """The labels that are no longer than the API server allows. Nothing checks those in a custom resource."""
    labels = (manifest.get("metadata", {}).get("labels") or {}).items()
    return {key: str(value) for key, value in labels if len(key) <= 317 and len(str(value)) <= 63}


def is_skipped(manifest: Json) -> bool:
    """Whether the pod asks not to be archived."""
    value = (manifest.get("metadata", {}).get("annotations") or {}).get(SKIP_ANNOTATION)
    return str(value).strip().lower() in ("true", "yes", "on", "1")


def group_of(api_version: str) -> str:
    return api_version.rpartition("/")[0]


@dataclass(frozen=True)
class UncreatedPod:
    """A pod that its owner has not created yet, because it cannot or because it waits in a queue."""

    membership: Membership
    owners: tuple[Owner, ...]  # the direct owner first, and the outermost last
    labels: dict[str, str]
    since: int


@dataclass(frozen=True)
class OwnerRecord:
    """One version of an owner's object, as capture saw it."""

    uid: str
    version: int
    phase: str | None
    gone_at: int | None  # when it was deleted, or could no longer be read
    manifest: Json | None
    namespace: str | None = None  # None in a spool of format 1
    reason: str | None = None  # for its phase
    awaited: UncreatedPod | None = None
    secret_hashes: str | None = None  # of what was masked in its manifest
    pod_count: int | None = None  # how many of its pods its status counts as ended

    @property
    def has_ended(self) -> bool:
        return self.gone_at is not None or self.phase not in (None, "Running")


@dataclass(frozen=True)
class PhaseStep:
    """One change of a pod's phase or of its reason. `version` is that of the status which showed it."""

    at: int
    phase: str
    reason: str | None
    version: int


def extend_history(history: tuple[PhaseStep, ...], step: PhaseStep) -> tuple[PhaseStep, ...]:
    """Adds a step, if it differs from the last.

    A crash loop never stops adding steps, so a long history keeps its start and its end.
    """
    if not history:
        return (step,)
    last = history[-1]
    if (last.phase, last.reason) == (step.phase, step.reason):
        return history
    kept = history if len(history) < 200 else history[:50] + history[51:]
    return (*kept, replace(step, at=max(step.at, last.at)))


@dataclass(frozen=True)
class PodRecord:
    """All that one worker knows of a pod. The database merges it with what is stored."""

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
    top_owner_uid: str | None = None  # of the outermost owner that stands for the experiment
    secret_hashes: str | None = None  # of what was masked in its manifest


@dataclass(frozen=True)
class EventRecord:
    """One version of a Kubernetes Event about a pod or an owner."""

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
    # the UID of the Workload or PodGroup, if the Event is about one. `object_uid` is then the job that it queues.
    entry_uid: str | None = None

    @property
    def own_uid(self) -> str:
        """The UID of the object that `object_kind` and `object_name` name."""
        return self.entry_uid or self.object_uid


@dataclass(frozen=True)
class PodName:
    """Identifies a pod in the database and in the cluster."""

    uid: str
    namespace: str
    name: str


@dataclass(frozen=True)
class Pod:
    """A stored pod as it is read back, with the metadata of its logs."""

    uid: str
    name: str
    namespace: str
    role: str | None
    index: int | None
    rank: int | None
    node: str | None
    phase: str
    reason: str | None
    ended_by_deletion: bool
    disrupted: bool
    created_at: int
    finished_at: int | None
    deletion_requested_at: int | None
    deleted_at: int | None
    owner_uid: str | None
    main_container: str
    containers: list[str]
    logs: list[Log]
    group: int | None = None
    step: str | None = None
    try_number: int | None = None
    expendable: bool = False
    verdict: str | None = None
    verdict_line: int | None = None

    def log(self, container: str, attempt: int | None = None) -> Log | None:
        """The log of one attempt. By default, that of the newest attempt which is known to have run."""
        entries = (log for log in self.logs if log.container == container and attempt in (None, log.attempt))
        return max(entries, key=lambda log: (log.has_run, log.attempt), default=None)


@dataclass(frozen=True)
class PodDetail:
    """The large parts of a stored pod, which lists leave out."""

    history: tuple[PhaseStep, ...]
    manifest: Json


@dataclass(frozen=True)
class OwnerView:
    """A stored owner as it is read back. It has no manifest if only its pods' references to it were seen."""

    uid: str
    api_version: str
    kind: str
    name: str
    phase: str | None
    gone_at: int | None
    manifest: Json | None


@dataclass(frozen=True)
class Neighbour:
    """Another archived pod that was on the same node at the same time."""

    uid: str
    name: str
    namespace: str
    experiment: str
    run: int
    experiment_id: int
    run_created_at: int
    resources: Json


class NodeReason(StrEnum):
    """The reasons of the Events in which the archiver records a node's trouble.

    The Events are attached to the pods that were on the node at the time. So they are shown, hidden from other tenants
    and removed together with those pods. Each message begins with its subject, such as `Ready=Unknown`.
    """

    CONDITION = "NodeCondition"
    RECOVERED = "NodeRecovered"
    TAINTED = "NodeTainted"
    DELETED = "NodeDeleted"
    EVENT = "NodeEvent"


@dataclass
class Batch:
    """What capture hands to the database at one time. Writing it twice does no harm."""

    pods: list[PodRecord] = field(default_factory=list)
    events: list[EventRecord] = field(default_factory=list)
    appends: list[Append] = field(default_factory=list)
    owners: list[OwnerRecord] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.pods) + len(self.events) + len(self.appends) + len(self.owners)

    def newest_pods(self) -> dict[str, int]:
        """For each namespace, when its newest pod was created, or was first waited for."""
        times = [(pod.created_at, pod.namespace) for pod in self.pods]
        times += [(owner.awaited.since, owner.namespace) for owner in self.owners if owner.awaited and owner.namespace]
        return {namespace: created_at for created_at, namespace in sorted(times)}

    def extend(self, later: "Batch") -> None:
        self.pods += later.pods
        self.events += later.events
        self.appends += later.appends
        self.owners += later.owners

    def halves(self) -> tuple["Batch", "Batch"]:
        """Splits the batch in two, in the order in which they must be written."""
        first = Batch()
        second = Batch()
        left = len(self) // 2
        for name in ("pods", "events", "appends", "owners"):
            items = getattr(self, name)
            setattr(first, name, items[:left])
            setattr(second, name, items[left:])
            left = max(0, left - len(items))
        return first, second
