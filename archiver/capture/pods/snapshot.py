"""The read-only view of a pod that the tracker publishes after each change."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field

from archiver.capture.pods import statuses
from archiver.capture.pods.statuses import ContainerView
from archiver.model import Json
from archiver.model.pod import FINAL_PHASES, Attempt, PodRecord
from archiver.runtime.retry import Signal
from archiver.times import now


@dataclass(frozen=True)
class PodSnapshot:
    """What was known of a pod at one moment. It never changes."""

    uid: str
    namespace: str
    name: str
    phase: str = "Unknown"
    manifest: Json = field(default_factory=lambda: {"metadata": {}, "spec": {}})
    secrets: frozenset[str] = field(default=frozenset(), repr=False)  # the values masked in its manifest
    attempts: Mapping[tuple[str, int], Attempt] = field(default_factory=dict)  # by container and number
    views: Mapping[str, ContainerView] = field(default_factory=dict)  # what its status says of each container
    deleted_at: int | None = None
    name_reused_at: int | None = None  # when a later pod took the same name
    settled: bool = True  # it is certain which experiment it belongs to, so it can be stored
    record: PodRecord | None = None  # None for a pod that was deleted before this process saw it
    clock_is_wrong: bool = False  # its node's clock differs from the API server's

    @property
    def path(self) -> str:
        return pod_path(self.namespace, self.name)

    @property
    def node(self) -> str | None:
        return self.record.node if self.record else None

    @property
    def created_at(self) -> int | None:
        return statuses.time_of(self.manifest["metadata"], "creationTimestamp")

    @property
    def is_static(self) -> bool:
        return any(owner.kind == "Node" for owner in statuses.owners_of(self.manifest))

    @property
    def is_over(self) -> bool:
        """Whether the pod was deleted or has a final phase, so that no later status will tell more."""
        return self.deleted_at is not None or self.phase in FINAL_PHASES

    @property
    def should_have_stopped(self) -> bool:
        """Whether Kubernetes expects its containers to have ended. On a dead node, no status will show their end."""
        deadline = statuses.time_of(self.manifest["metadata"], "deletionTimestamp")
        return self.phase in FINAL_PHASES or (deadline is not None and deadline < now())

    @property
    def unready_since(self) -> int | None:
        return statuses.unready_since(self.manifest)

    def may_have_restarted(self, container: str) -> bool:
        """Whether the container may have run again since the last status seen."""
        return self.phase not in FINAL_PHASES and statuses.restarts(self.manifest, container)

    def may_restart_at_once(self, attempt: Attempt) -> bool:
        """Whether the container's newest attempt may be followed by another without a back-off."""
        view = self.views.get(attempt.container)
        backs_off = view is not None and view.backs_off
        return not backs_off and statuses.restarts(self.manifest, attempt.container, attempt.exit_code)


class PodFeed:
    """Gives the newest snapshot of one pod, and lets a follower wait for the next. Only the tracker publishes."""

    def __init__(self, first: PodSnapshot, refetch: Callable[[], Awaitable[bool]] | None = None) -> None:
        self._latest = first
        self._refetch = refetch
        self._changed = Signal()

    @property
    def latest(self) -> PodSnapshot:
        return self._latest

    def publish(self, snapshot: PodSnapshot) -> None:
        self._latest = snapshot
        self._changed.fire()

    async def until(self, condition: Callable[[], object], timeout: float) -> bool:
        """Checks the condition after each new snapshot. Returns whether it came true in time."""
        return await self._changed.until(condition, timeout)

    async def refresh(self) -> bool:
        """Makes the tracker ask the API server, which is ahead of the watch. Returns whether the pod is still there."""
        return self._refetch is not None and await self._refetch()


def pod_path(namespace: str, name: str) -> str:
    return f"/api/v1/namespaces/{namespace}/pods/{name}"
