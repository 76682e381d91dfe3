"""The container attempt that a follower reads, as the pod's statuses show it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from archiver.capture.delivery.writer import LogWriter
from archiver.capture.pods.history import TrackedPod
from archiver.records import Attempt
from archiver.tasks import Pulse


@dataclass(frozen=True)
class Target:
    pod: TrackedPod
    writer: LogWriter
    room: Callable[[], Awaitable[None]]
    prompt: bool  # the watch reported its start as it happened
    pulse: Pulse = field(default_factory=Pulse)

    def __str__(self) -> str:
        return f"{self.pod.namespace}/{self.pod.name}/{self.writer.key.container} (attempt {self.writer.key.attempt})"

    @property
    def attempt(self) -> Attempt:
        _, container, number = self.writer.key
        return self.pod.attempts.get((container, number)) or Attempt(container, number)

    @property
    def exited(self) -> bool:
        return self.attempt.exit_code is not None or self._next_attempt is not None

    @property
    def successor_since(self) -> int | None:
        """When another container began to answer to this one's name."""
        following = self._next_attempt
        if following is None:
            return self.pod.namesake_since
        return following.started_at or self.attempt.finished_at or 0

    @property
    def may_have_successor(self) -> bool:
        return self.may_have_restarted or self.pod.namesake_since is not None

    @property
    def may_have_restarted(self) -> bool:
        return self._next_attempt is not None or self.pod.may_have_restarted(self.writer.key.container)

    @property
    def may_have_restarted_unseen(self) -> bool:
        """The pod is gone, and no status showed this attempt's end. So another may have followed it."""
        return self.pod.deleted_at is not None and not self.exited and self.may_have_restarted

    @property
    def _next_attempt(self) -> Attempt | None:
        _, container, number = self.writer.key
        return self.pod.attempts.get((container, number + 1))
