"""One reply of the log API, read as lines."""

import asyncio
import time
from collections import deque

from archiver import metrics
from archiver.capture.follow.logapi.pace import PaceMeter
from archiver.capture.follow.logapi.parser import StampedParser
from archiver.capture.follow.proof.facts import Arrival
from archiver.cluster import Reply
from archiver.errors import ClusterError
from archiver.logs.lines import NO_LINES, Lines, join
from archiver.times import now

_SILENCE = 1  # after this, the held end of an unfinished line is let through
# A busy stream is left alone for a moment after a small read, because a large one costs far less for each line.
_SMALL_READS = range(2 << 10, 96 << 10)
_GATHERING = 0.05


class LogStream:
    """An open request for a log. It can look ahead, and it remembers how it ended."""

    def __init__(self, reply: Reply, parser: StampedParser, follows: bool, previous: bool, own_mark: bytes) -> None:
        self._reply, self.parser, self._own_mark = reply, parser, own_mark
        self.follows, self.previous = follows, previous
        self.opened_at, self.opened = now(), time.monotonic()
        self.ended_at: int | None = None
        self.failure: ClusterError | None = None
        self.meter = PaceMeter()
        self._open, self._gathers_until = True, 0.0
        metrics.OPEN_STREAMS.inc()
        self._ahead: deque[Lines] = deque()

    @property
    def ended(self) -> bool:
        return self.ended_at is not None and not self._ahead

    @property
    def error(self) -> bytes | None:
        return self.parser.error

    @property
    def clean(self) -> bool:
        return self.ended_at is not None and self.failure is None and self.error is None

    @property
    def arrival(self) -> Arrival | None:
        """Only of a follow. A plain read begins after the exit, so its end's time says nothing of the kubelet."""
        arrived = self._reply.end_arrived
        return self.meter.on_arrival(arrived) if arrived and self.ended_at and self.follows else None

    def fault(self) -> ClusterError:
        """Why the stream has not ended cleanly. An error inside a reply of status 200 counts as a refusal."""
        if self.error:
            return ClusterError(f"The kubelet says {self.error[:200].decode(errors='replace')!r}.", 400)
        return self.failure or ClusterError("The kubelet does not answer.")

    async def read(self, timeout: float) -> Lines:
        """Returns the next lines. There are none if the time is up, or if the stream has ended."""
        return self._ahead.popleft() if self._ahead else await self._receive(timeout)

    async def peek(self, timeout: float, more: bool = False) -> Lines:
        """Returns what has been looked at and not yet read. It waits for text if there is none, or with `more`."""
        if (more or not self._ahead) and (lines := await self._receive(timeout)):
            self._ahead = deque([join([*self._ahead, lines])])
        return join(self._ahead)

    def unread(self, lines: Lines) -> None:
        if lines:
            self._ahead.appendleft(lines)

    def close(self) -> None:
        metrics.OPEN_STREAMS.dec(self._open)
        self._open = False
        self._reply.close()

    async def _receive(self, timeout: float) -> Lines:
        deadline = time.monotonic() + timeout
        while self.ended_at is None:
            if (pause := min(self._gathers_until, deadline) - time.monotonic()) > 0:
                await asyncio.sleep(pause)
            left = deadline - (asked := time.monotonic())
            try:
                async with asyncio.timeout(min(left, _SILENCE) if self.parser.holding else left):
                    data = await self._reply.read()
            except TimeoutError:
                self.meter.waited(asked)
                lines = self.parser.release() if time.monotonic() - self.meter.heard >= _SILENCE else NO_LINES
                if lines or time.monotonic() >= deadline:
                    return lines
                continue
            except ClusterError as error:
                self.failure, self.ended_at = error, now()
                break
            self.meter.waited(asked)
            # Only a read that follows meets the errors that do not name the pod's file.
            lines = self.parser.feed(data) if data else self.parser.finish(None if self.follows else self._own_mark)
            if data and self.error is None:
                self.meter.received(len(data), lines)
                self._gathers_until = time.monotonic() + _GATHERING * (len(data) in _SMALL_READS)
            if not data or self.error is not None:
                self.ended_at = now()
            if lines:
                return lines
        return NO_LINES
