"""Opens a stream that continues exactly after the last stored byte, or records a gap if that cannot be done."""

import contextlib
from collections.abc import Iterator

from archiver.capture.completeness import identity, middle
from archiver.capture.logapi.identity_check import IdentityCheck
from archiver.capture.logapi.requests import LogGoneError, LogRequests
from archiver.capture.logapi.stream import LogStream
from archiver.capture.target import Target
from archiver.errors import ClusterError
from archiver.logs.anchor import DISORDER, Seeker
from archiver.model.log import Anchor

_SHORT_FILE = 256 << 10  # a file this short is read again from its start, so its timestamps need not be trusted
_NEVER_ROTATED = 64 << 10  # no node is set to rotate a smaller file
_ONE_CRI_LINE = 16_000
_TAIL_TIMEOUT = 3
_BURST_PAUSE = 1


class ForeignLogError(ClusterError):
    """A later container has answered. The attempt's own file may still be there, as the previous log."""


class Resumer:
    """Opens a log's next stream. `open` also returns whether that stream is at the start of a file not read before."""

    def __init__(self, target: Target, requests: LogRequests, check: IdentityCheck, early: LogStream | None) -> None:
        self._early = early
        self._target = target
        self._writer = target.writer
        self._requests = requests
        self._check = check
        self._missed = False
        self._is_first = True

    async def open(self, follow: bool, timeout: float, likely_at_end: bool) -> tuple[LogStream, bool]:
        anchor = self._writer.anchor
        if anchor is None:
            return await self._open_own(follow, timeout), True
        if likely_at_end and (stream := await self._at_tail(follow, anchor)):
            with _closed_on_failure(stream):
                # A node that rotates sooner than the settings say may have done so since the last poll.
                if self._writer.file_size < _NEVER_ROTATED or await self._is_same_file():
                    return stream, False
            stream.close()
        whole = self._missed or self._writer.file_size < _SHORT_FILE
        since = None if whole else anchor.stamp - DISORDER
        stream = await self._requests.open(follow, since, fragments_before=since and anchor.stamp)
        with _closed_on_failure(stream):
            if await self._is_same_file():
                await self._replay(stream, anchor)
                return stream, False
        stream.close()
        return await self._after_rotation(follow, anchor)

    async def _is_same_file(self) -> bool:
        try:
            return await self._requests.head() == self._writer.file_head
        except LogGoneError:  # the open stream is the last there will be, and the anchor will tell
            return True

    async def _open_own(self, follow: bool, timeout: float) -> LogStream:
        target = self._target
        if is_first_open := follow and self._writer.anchor is None and self._is_first:
            self._is_first = False
            target.burst.note_step()
        early = self._early
        self._early = None
        stream = early or await self._requests.open(follow)
        with _closed_on_failure(stream):
            if is_first_open:
                await self._let_others_open()
            if not await self._check.accepts(stream, timeout):
                raise ForeignLogError("The log's name has passed to another container.", 400)
        return stream

    async def _let_others_open(self) -> None:
        """Pauses during a burst of starts. The open stream keeps its file alive, but only until the container exits."""
        target = self._target
        target.burst.note_step()
        while target.burst.is_active and not await target.feed.until(lambda: target.exited, _BURST_PAUSE):
            pass

    async def _at_tail(self, follow: bool, anchor: Anchor) -> LogStream | None:
        """Resumes from the file's last two lines, which is cheap. It works only if the last of them is the anchor."""
        if anchor.ordinal > 1 or anchor.length > _ONE_CRI_LINE:
            return None
        stream = await self._requests.open(follow, tailLines=2)
        with _closed_on_failure(stream):
            seeker = Seeker(anchor)
            finished = 0
            while not seeker.done and finished < 2 and (lines := await stream.read(_TAIL_TIMEOUT)):
                finished += lines.text.count(b"\n")
                stream.unread(seeker.feed(lines))
            # The line before it shows that it is the first with its timestamp.
            if seeker.found and (seeker.skipped_lines == 2 or anchor.stamp == self._writer.file_head):
                return stream
        stream.close()
        return None

    async def _replay(self, stream: LogStream, anchor: Anchor) -> None:
        seeker = await self._seek(stream, anchor)
        if not (seeker.found or self._missed):
            self._missed = True  # the next try replays the whole file
            # This is no refusal: the file is still there, so the stream before this one cannot prove the log's end.
            raise ClusterError("The last stored line was not replayed.")
        following = None if seeker.found else next(iter((await stream.peek(0)).timestamps), None)
        self._writer.add_gap(middle.of_resumed_line(self._target.observed(), seeker.found, following))
        # If the file ends without the last stored line, the next replay lacks it too, and must not start over.
        self._missed = not seeker.found and stream.ended
        self._continue(stream, seeker)

    async def _after_rotation(self, follow: bool, anchor: Anchor) -> tuple[LogStream, bool]:
        """Opens the new live file.

        A restart looks the same and may be reported late, so the statuses get the longest wait.
        """
        stream = await self._open_own(follow, self._target.timings.status_timeout_after_outage)
        with _closed_on_failure(stream):
            head = next(iter((await stream.peek(_TAIL_TIMEOUT)).timestamps), None)
            if head is None and (stream.error or stream.failure):
                raise stream.fault()
            if (gap := middle.of_resumed_file(self._target.observed(), [head])) is None:
                # the probe had read a later container's file, and this is the right one
                await self._replay(stream, anchor)
                return stream, False
            self._writer.add_gap(gap)
            # What was read so far may prove to be a later container's, and this the attempt's own file.
            self._writer.add_gap(foreign := identity.of_last_file(self._target.observed()))
            if head is None or head > anchor.stamp or foreign:
                return stream, True
            # A stream may have passed into this file unnoticed, and then its start is stored already.
            seeker = await self._seek(stream, anchor)
            self._continue(stream, seeker, head)
            return stream, False

    def _continue(self, stream: LogStream, seeker: Seeker, file_head: int | None = None) -> None:
        """Continues after the seeker, unless the read ended early.

        It may have been cut, and continuing would double lines.
        """
        if seeker.found or not stream.ended:
            self._writer.continue_after(seeker, file_head)

    async def _seek(self, stream: LogStream, anchor: Anchor) -> Seeker:
        seeker = Seeker(anchor)
        while not seeker.done:
            if lines := await stream.read(self._target.timings.stream_silence_timeout):
                stream.unread(seeker.feed(lines))
            elif stream.clean and (self._target.exited or not stream.follows):  # any other clean end is a cut
                stream.unread(seeker.give_up())
            else:
                raise stream.fault()
        return seeker


@contextlib.contextmanager
def _closed_on_failure(stream: LogStream) -> Iterator[None]:
    try:
        yield
    except BaseException:
        stream.close()
        raise
