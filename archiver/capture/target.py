"""What a follower is given: the pod to read from, the writer to give lines to, and a view of both for the rules."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from archiver.capture.completeness.facts import Observed
from archiver.capture.delivery.writer import LogWriter
from archiver.capture.pacer import Pacer
from archiver.capture.pods.snapshot import PodFeed, PodSnapshot
from archiver.capture.pods.statuses import CLOCK_TOLERANCE
from archiver.capture.start_burst import StartBurst
from archiver.model.log import Source
from archiver.model.pod import FOUND_DEAD, RESTARTING_ALL, Attempt
from archiver.runtime.retry import LoopLag
from archiver.runtime.timings import Timings
from archiver.times import now


@dataclass(frozen=True)
class Target:
    """The one container attempt that a follower reads."""

    feed: PodFeed
    writer: LogWriter
    room: Callable[[], Awaitable[None]]  # waits until the writer may take more lines
    timings: Timings
    start_was_watched: bool = False
    loop_lag: LoopLag = field(default_factory=LoopLag)
    burst: StartBurst = field(default_factory=StartBurst)
    pacer: Pacer | None = None
    began: float = field(default_factory=time.monotonic)

    def __str__(self) -> str:
        return f"{self.pod.namespace}/{self.pod.name}/{self.writer.key.container} (attempt {self.writer.key.attempt})"

    @property
    def pod(self) -> PodSnapshot:
        """The newest snapshot. Ask again after each `await`."""
        return self.feed.latest

    @property
    def attempt(self) -> Attempt:
        _, container, number = self.writer.key
        return self.pod.attempts.get((container, number)) or Attempt(container, number)

    @property
    def exited(self) -> bool:
        return self.attempt.exit_code is not None or self._next_attempt is not None

    @property
    def should_have_exited(self) -> bool:
        return self.exited or self.pod.should_have_stopped

    @property
    def may_collect(self) -> bool:
        """Whether its lines may wait until the pacer asks for them: nobody reads them, and no end is in sight."""
        pod = self.pod
        if (
            self.pacer is None
            or self.pacer.is_read(pod.uid)
            or time.monotonic() - self.began < self.timings.young_log_timeout
        ):
            return False
        return not (self.exited or pod.is_over or "deletionTimestamp" in pod.manifest["metadata"])

    def call_when_due(self, wake: Callable[[], None]) -> None:
        assert self.pacer is not None
        self.pacer.call_when_due(self.pod.uid, wake)

    def observed(self) -> Observed:
        """All that the rules of completeness may know, as of now."""
        pod = self.pod
        attempt = self.attempt
        following = self._next_attempt
        writer = self.writer
        is_from_the_future = (writer.last_timestamp or 0) > now() + CLOCK_TOLERANCE
        return Observed(
            started_at=attempt.started_at,
            finished_at=attempt.finished_at,
            exited=self.exited,
            exit_noticed_at=pod.unready_since,
            exit_was_untimed=attempt.reason == RESTARTING_ALL,
            clocks_disagree=writer.source is Source.API and (pod.clock_is_wrong or is_from_the_future),
            was_found_dead=attempt.reason == FOUND_DEAD,
            start_was_watched=self.start_was_watched,
            may_have_restarted=following is not None or pod.may_have_restarted(attempt.container),
            may_restart_at_once=following is not None or pod.may_restart_at_once(attempt),
            successor_since=(following.started_at or attempt.finished_at or 0) if following else pod.name_reused_at,
            second_restart_at=self._second_restart_at,
            pod_is_gone=pod.deleted_at is not None,
            lines=writer.lines,
            file_head=writer.file_head,
            last_timestamp=writer.last_timestamp,
            empty_until=writer.empty_until,
            polled_empty_at=writer.polled_empty_at,
            has_gaps=bool(writer.gaps),
        )

    @property
    def _second_restart_at(self) -> int | None:
        """When the attempt after the next began, or the soonest that it can have."""
        _, container, number = self.writer.key
        if (second := self.pod.attempts.get((container, number + 2))) is None:
            return None
        first = self._next_attempt or self.attempt
        return second.started_at or first.finished_at or first.started_at or 0

    @property
    def _next_attempt(self) -> Attempt | None:
        _, container, number = self.writer.key
        return self.pod.attempts.get((container, number + 1))
