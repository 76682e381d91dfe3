"""Gathers what the rules on identity need, to tell an attempt's lines from those of a later container."""

import time
from collections.abc import Callable

from archiver.capture.completeness import identity
from archiver.capture.completeness.identity import Whose
from archiver.capture.logapi.requests import READ_TIMEOUT, LogRequests
from archiver.capture.logapi.stream import LogStream
from archiver.capture.target import Target
from archiver.times import now

_FIRST_LINE_TIMEOUT = 1


class IdentityCheck:
    """Checks each new file of one attempt when it is opened, and the last one again when the log ends."""

    def __init__(self, target: Target, requests: LogRequests) -> None:
        self._target = target
        self._requests = requests
        self._own_head: int | None = None  # the first timestamp of the last file that the kubelet showed to be its own
        # When the newest file was opened. One that is taken over from another process was opened before now.
        self._opened_at = now()
        self._opened = time.monotonic()

    async def accepts(self, stream: LogStream, timeout: float) -> bool:
        """Whether a new stream reads this attempt, and not a later container of the same name.

        If the timestamps leave a doubt, the statuses get `timeout` seconds from the opening to catch up.
        """
        await self._target.feed.refresh()
        if self._target.observed().may_have_successor and not await self._seems_own(stream, timeout):
            return False
        self._opened_at = stream.opened_at
        self._opened = stream.opened
        return True

    async def doubts_last_file(self) -> bool:
        """Whether the last file may be a restart's. If the kubelet cannot tell, the statuses get time to show one."""
        target = self._target
        head = target.writer.file_head
        verdict = await self._ask_the_kubelet(head)
        if verdict is Whose.UNKNOWN and self._times_allow_a_restart():
            await self._wait_for_statuses(self._statuses_have_decided)
            if not (self._statuses_have_decided() and self._times_allow_a_restart()):
                return False
            if (verdict := await self._ask_the_kubelet(head)) is Whose.UNKNOWN:
                return True
        if verdict is Whose.PROBABLY_OWN and self._times_allow_a_restart():
            await self._wait_for_statuses(lambda: target.observed().second_restart_at is not None or target.pod.is_over)
            was_late = identity.was_opened_after_a_second_restart(target.observed(), self._opened_at)
            return was_late and self._times_allow_a_restart()
        return verdict is Whose.FOREIGN

    async def _wait_for_statuses(self, condition: Callable[[], bool]) -> None:
        target = self._target
        left = self._opened + target.timings.status_timeout_after_outage - time.monotonic()
        await target.feed.until(lambda: condition() or not self._times_allow_a_restart(), left)
        await target.feed.refresh()

    async def _seems_own(self, stream: LogStream, timeout: float) -> bool:
        target = self._target
        first = await stream.peek(_FIRST_LINE_TIMEOUT if stream.follows else READ_TIMEOUT)
        verdict = await self._whose(stream)
        # A quick restart looks just like this: text that was already there, and that began well after the start.
        if verdict is Whose.UNKNOWN and first and first.timestamps[0] < stream.opened_at:
            timeout = target.timings.status_timeout_after_outage
        if verdict in (Whose.PROBABLY_OWN, Whose.UNKNOWN):
            await target.feed.until(self._statuses_have_decided, stream.opened + timeout - time.monotonic())
        verdict = await self._whose(stream)
        is_still_previous = stream.previous and self._requests.reads_the_previous_log()
        is_likely = target.observed().successor_since is None or is_still_previous
        if verdict is Whose.FOREIGN or not (verdict is Whose.OWN or is_likely):
            return False
        timestamps = (await stream.peek(0)).timestamps
        verdict = await self._ask_the_kubelet(next(iter(timestamps), None))
        if timestamps and identity.looks_like_the_restart(target.observed(), timestamps[0], timestamps[-1]):
            return verdict is Whose.OWN
        return verdict is not Whose.FOREIGN

    async def _whose(self, stream: LogStream) -> Whose:
        if timestamps := (await stream.peek(0)).timestamps:
            return identity.whose(self._target.observed(), timestamps[0], timestamps[-1])
        return Whose.UNKNOWN

    async def _ask_the_kubelet(self, head: int | None) -> Whose:
        """Whose file begins at this timestamp. The kubelet's own status is ahead of the API server's."""
        seen = self._target.observed()  # taken first, because a restart may happen after the kubelet has answered
        if head is None or head == self._own_head or not identity.is_near_a_restart(seen, head):
            return Whose.OWN
        if seen.pod_is_gone or (heads := await self._requests.heads()) is None:
            return Whose.UNKNOWN
        verdict = identity.whose_by_the_kubelet(seen, self._target.writer.key.attempt, head, heads)
        if verdict is Whose.OWN:
            self._own_head = head
        return verdict

    def _statuses_have_decided(self) -> bool:
        """Whether they have shown a successor, or never will because the pod is over."""
        return self._target.observed().successor_since is not None or self._target.pod.is_over

    def _times_allow_a_restart(self) -> bool:
        return identity.times_allow_a_restart(
            self._target.observed(), self._target.writer.file_head or 0, self._opened_at
        )
