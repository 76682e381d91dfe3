"""Reads one reply of the log API as lines.

The parser splits the timestamps from the text, and keeps the kubelet's own error messages out of the log. The meter
measures how the text arrives, for the rule that decides whether a stream had caught up when it ended.
"""

import asyncio
import math
import re
import time
from collections import deque
from operator import add

from archiver import metrics
from archiver.capture import timestamps
from archiver.capture.completeness.end import LITTLE_LAG
from archiver.capture.completeness.facts import Arrival, Pace
from archiver.capture.timestamps import Seconds
from archiver.errors import ClusterError
from archiver.kube.client import Reply
from archiver.logs.block import NO_LINES, Lines, join
from archiver.times import SECOND, now

_TIMESTAMP = rb"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)\.(\d{9})(Z|[+-]\d\d:\d\d) "
_FIRST_TIMESTAMP = re.compile(_TIMESTAMP)
_NEXT_TIMESTAMP = re.compile(rb"\n" + _TIMESTAMP)
_ERROR = re.compile(
    rb"unable to retrieve container logs for |failed to (?:create fsnotify watcher|watch directory|open log file"
    rb"|try resolving symlinks|get parse function|read log file)|rpc error: "
)
# An error comes last, with no timestamp and no newline. So this much of an unfinished line is held back, in case it is
# one.
_HELD = 2048
_LONGEST_TIMESTAMP = 36
_FULL_READ = 64 << 10  # a read gives at least so much while text is waiting
_PAUSE = 0.09  # seconds; a read that waits longer found the buffers empty
_SILENCE = 1  # after this, the held end of an unfinished line is let through
# A busy stream is left alone for a moment after a small read, because a large one costs far less for each line.
_SMALL_READS = range(2 << 10, 96 << 10)
_GATHERING = 0.05
_COLLECTED = 16 << 10  # so much wakes a stream whose lines collect, so a flood is never held up
_WAKING = 0.25  # seconds; what has collected is read this soon after it is asked for


def wall_time(monotonic: float) -> int:
    """The timestamp of a moment on the monotonic clock."""
    return now() - int((time.monotonic() - monotonic) * SECOND)


class LogApiParser:
    """Takes one stream's bytes in any pieces, and returns whole or partial lines with their timestamps."""

    def __init__(self, fragments_before: int | None = None) -> None:
        """`sinceTime` can cut a long line, so until `fragments_before` its rest may come without a timestamp."""
        self._fragments_before = fragments_before
        self._seconds = Seconds()
        self._rest = b""
        self._last_timestamp = 0
        self._in_line = self._in_fragment = False
        self.zone_width = 0
        self.error: bytes | None = None

    @property
    def holding(self) -> bool:
        return bool(self._rest)

    @property
    def began_unstamped(self) -> bool:
        """Whether the very first line has no timestamp, and is no kubelet's error.

        Those are short, and have no newline.
        """
        line = self.error or b""
        return not self._last_timestamp and (line.endswith(b"\n") or len(line) >= _HELD) and not _ERROR.match(line)

    def feed(self, data: bytes) -> Lines:
        if self.error is not None:
            return NO_LINES
        data = self._rest + data
        end = data.rfind(b"\n") + 1
        if len(data) - end > _HELD + _LONGEST_TIMESTAMP:
            end = len(data) - _HELD
        self._rest = data[end:]
        return self._parse(data[:end])

    def release(self) -> Lines:
        """Returns the held end of an unfinished line, after a silence. It stays held if it looks like an error."""
        if self.error is not None or _ERROR.search(self._rest) or self._text_start() is None:
            return NO_LINES
        data = self._rest
        self._rest = b""
        return self._parse(data)

    def finish(self, own_mark: bytes | None = None) -> Lines:
        """Parses the rest at a clean end.

        With `own_mark`, only an error that contains it is taken for the kubelet's.
        """
        if self.error is not None or not self._rest:
            return NO_LINES
        start = self._text_start()
        data = self._rest
        self._rest = b""
        errors = [found.start() for found in _ERROR.finditer(data, start or 0)]
        if start is None:
            # A replay's last fragment is no error. It is the end of a line from before the time asked for.
            if errors or not self._expects_fragments:
                self.error = data
            return NO_LINES
        if errors and (self._in_line or errors[-1] > start) and (own_mark is None or own_mark in data[errors[-1] :]):
            lines = self._parse(data[: errors[-1]])
            self.error = data[errors[-1] :]
            return lines
        return self._parse(data)

    @property
    def _expects_fragments(self) -> bool:
        return self._fragments_before is not None and self._last_timestamp < self._fragments_before

    def _text_start(self) -> int | None:
        if self._in_line:
            return 0
        timestamp = None if self._in_fragment else _FIRST_TIMESTAMP.match(self._rest)
        return timestamp.end() if timestamp and timestamp.end() < len(self._rest) else None

    def _parse(self, data: bytes) -> Lines:
        if not data:
            return NO_LINES
        if lines := self._parse_in_bulk(data):
            return lines
        parts = _NEXT_TIMESTAMP.split(data if self._in_line else b"\n" + data)
        texts = parts[0::4] if self._in_line else parts[4::4]
        text = b"\n".join(texts)
        if self._in_fragment or not (self._in_line or parts[0] == b"") or text.count(b"\n", 0, -1) + 1 != len(texts):
            return self._parse_singly(data)
        try:
            seconds = map(self._seconds.__getitem__, zip(parts[1::4], parts[3::4], strict=True))
            timestamps = list(map(add, seconds, map(int, parts[2::4])))
        except ValueError:
            self.error = data[:_HELD]
            return NO_LINES
        if timestamps:
            self.zone_width = len(parts[3]) - 1
        lines = Lines(text, [self._last_timestamp, *timestamps] if self._in_line else timestamps, self._in_line)
        self._last_timestamp = lines.timestamps[-1]
        self._in_line = lines.unfinished
        return lines

    def _parse_in_bulk(self, data: bytes) -> Lines | None:
        if len(data) < timestamps.LEAST_SIZE or self._in_line or self._in_fragment or not data.endswith(b"\n"):
            return None
        first = _FIRST_TIMESTAMP.match(data)
        if first and (lines := timestamps.split_timestamps(data, first[3], [b" "], least_digits=9)):
            self._last_timestamp = lines.timestamps[-1]
            self.zone_width = len(first[3]) - 1
            return lines
        return None

    def _parse_singly(self, data: bytes) -> Lines:
        """Parses line by line, which is needed when some line has no timestamp."""
        parsed = []
        for line in re.findall(rb"[^\n]*\n|[^\n]+", data):
            if self._in_line or (not self._in_fragment and _FIRST_TIMESTAMP.match(line)):
                parsed.append(self._parse(line))
            elif self._expects_fragments:
                self._in_fragment = not line.endswith(b"\n")
            else:
                self.error = line[:_HELD]
            if self.error is not None:
                break
        return join(parsed)


class PaceMeter:
    """Measures the reads of one stream. Its times are monotonic seconds."""

    def __init__(self) -> None:
        self.heard = time.monotonic()  # when text last arrived
        # the stream was open until at least this time; later text may have waited in a buffer
        self.known_open = self.heard
        self.waited_until = self.heard  # when the last read that had to wait returned
        self.written = self.heard  # when the last line was written, if that was after the opening
        self.is_drained = False  # the last read took all that the buffers on the way had
        self._timestamp_heard = 0.0  # when the line whose lag is known was read
        self._total = self._burst = 0
        self._lag = self._waited = self._unattended = 0.0

    @property
    def pace(self) -> Pace:
        return Pace(self._lag, self._waited, self._unattended, self._burst, self._total)

    def on_arrival(self, arrived: float) -> Arrival:
        """The stream's pace at the moment when its end reached this machine, however much later that was read."""
        lag = self._lag - max(0, self._timestamp_heard - arrived)
        pace = Pace(lag, max(0, arrived - self.heard), 0, self._burst, self._total)
        return Arrival(wall_time(arrived), pace)

    def waited(self, since: float) -> None:
        """Counts the time that one read has waited, whatever its result."""
        at = time.monotonic()
        self._waited += at - since
        self._unattended = at - self.heard - self._waited
        if at - since >= _PAUSE:
            self.known_open = since
            self.waited_until = at

    def received(self, size: int, lines: Lines, has_collected: bool = False) -> None:
        self._total += size
        self.is_drained = size < _FULL_READ
        self._burst = size + (self._burst if self._waited < _PAUSE else 0)
        if lines.begun:
            self._lag = (now() - lines.timestamps[-1]) / SECOND
            self._timestamp_heard = time.monotonic()
            self.written = max(self.written, self._timestamp_heard - max(0, self._lag))
            if has_collected and size < _COLLECTED // 2:  # they were left waiting; a kubelet that is behind sends more
                self._lag = min(self._lag, LITTLE_LAG / 2)
        elif self._burst == size:  # a piece of a long line has no timestamp, but the reader had to wait for it
            self._lag = min(self._lag, LITTLE_LAG / 2)
            self._timestamp_heard = 0
        self.heard = time.monotonic()
        self._waited = 0


class LogStream:
    """An open request for a log. It can look ahead, and it remembers how it ended."""

    def __init__(self, reply: Reply, parser: LogApiParser, follows: bool, previous: bool, own_mark: bytes) -> None:
        self._reply = reply
        self.parser = parser
        self._own_mark = own_mark
        self.follows = follows
        self.previous = previous
        self.opened_at = now()
        self.opened = time.monotonic()
        self.ended_at: int | None = None
        self.failure: ClusterError | None = None
        self.meter = PaceMeter()
        self._open = True
        self._gathers_until = 0.0
        self._is_collecting = False
        self._hurried = math.inf  # when the collecting was ended, on the monotonic clock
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
    def kubelet_lacks_inotify(self) -> bool:
        """Whether the kubelet cannot follow. It says so after the whole file, so the log can still be polled."""
        return (self.error or b"").startswith(b"failed to create fsnotify watcher")

    @property
    def arrival(self) -> Arrival | None:
        """When and how the end of a follow arrived. A plain read begins after the exit, so its end says nothing."""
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
        """Returns the next lines without consuming them. It waits for text if it has none, or with `more`."""
        if (more or not self._ahead) and (lines := await self._receive(timeout)):
            self._ahead = deque([join([*self._ahead, lines])])
        return join(self._ahead)

    def collect(self) -> bool:
        """Leaves the next lines in the socket until `hurry`. Returns False if the stream is not in a state for that."""
        if self._ahead or self.parser.holding or not (self.follows and self.meter.is_drained):
            return False
        self._is_collecting = True
        self._hurried = math.inf
        self._reply.wake_at(_COLLECTED)
        return True

    def hurry(self) -> None:
        if self._open:
            self._hurried = min(self._hurried, time.monotonic())
            self._reply.wake_at(1)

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
                self.meter.waited(asked)
                self.failure = error
                self.ended_at = now()
                break
            self.meter.waited(asked)
            if time.monotonic() - max(self._hurried, asked) > _WAKING:  # nothing had collected, so this is fresh
                self._is_collecting = False
            # Only a read that follows meets the errors that do not name the pod's file.
            lines = self.parser.feed(data) if data else self.parser.finish(None if self.follows else self._own_mark)
            if data and self.error is None:
                self.meter.received(len(data), lines, self._is_collecting)
                self._gathers_until = time.monotonic() + _GATHERING * (len(data) in _SMALL_READS)
            self._is_collecting = False
            if not data or self.error is not None:
                # A stream may be left unread for seconds, so a cut could otherwise seem to come after the exit.
                self.ended_at = wall_time(self._reply.end_received or time.monotonic())
            if lines:
                return lines
        return NO_LINES
