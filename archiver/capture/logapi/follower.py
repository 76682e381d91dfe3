"""Follows one attempt through the log API, connection after connection, until its end is proved or given up."""

import asyncio
import contextlib
import logging
import time
from dataclasses import replace

from archiver.capture.completeness import end, identity, middle, start
from archiver.capture.completeness.facts import Ending, FileEnd, StalledRead, StreamEnd
from archiver.capture.logapi.identity_check import IdentityCheck
from archiver.capture.logapi.reader import FileReader, ending_of, stream_end, stream_end_after_status
from archiver.capture.logapi.requests import FolderSizes, LogGoneError, LogRequests
from archiver.capture.logapi.resume import ForeignLogError, Resumer
from archiver.capture.logapi.rotation import Crossing, RotationWatch, Stage, find_crossing
from archiver.capture.logapi.stream import LogStream
from archiver.capture.target import Target
from archiver.errors import ClusterError
from archiver.kube.client import Cluster
from archiver.logs.anchor import Seeker
from archiver.logs.block import BLOCK_SIZE, Lines
from archiver.model.log import Gap, GapReason
from archiver.runtime.retry import Backoff, cancel
from archiver.times import SECOND, now

logger = logging.getLogger(__name__)

_STALL_SIZE = 7_500_000  # the buffers between the kubelet and a stalled read were measured to hold 7.3 MB
_READING_TIME = 5 * SECOND  # a read that does not stall has reached its file's end by then
_STATUS_DELAY = 1
_OVERLAP = 4096  # so many bytes of the stored end are used to find its place in the next reply
_MOST_KEPT = 32 << 20  # bytes of one reply's end
_READ_RATE = 1 << 20  # bytes a second; a long log is fetched less often
_TRIES_AFTER_EXIT = 10
_TRIES_TO_ASK = 5
_POLL_INTERVAL = 1
_AT_ONCE = 1  # seconds; the kubelet needs far less to end a follow of a container that has exited
_WITNESS_TIMEOUT = 10


class Session:
    """Reads a log for as long as one connection lasts: its first file, and then each file that rotation makes.

    The rules of completeness judge the end of each file, and its border with the next.
    """

    def __init__(
        self,
        target: Target,
        requests: LogRequests,
        check: IdentityCheck,
        max_size: int,
        witnesses: set[asyncio.Task[None]],
    ):
        self._target = target
        self._writer = target.writer
        self._requests = requests
        self._check = check
        self._witnesses = witnesses
        self._watch = RotationWatch(target, requests, max_size)
        self.reached_the_logs_end = False  # the last file was read to its end, and the live one has stayed empty

    async def run(self, stream: LogStream, is_new: bool) -> LogStream:
        """Returns the last stream, once it has ended or hangs."""
        watch = self._watch
        with contextlib.closing(watch):
            while True:
                with contextlib.ExitStack() as unless_witness:
                    unless_witness.callback(stream.close)
                    file = FileReader(self._target, self._requests, watch, stream, is_new)
                    if (crossing := await file.run()) is None:
                        return stream
                    stalled = await self._finish_stalled_read(file)
                    if not crossing.reached:
                        await self._drop_successors()
                    self._writer.add_gap(self._prove_late_flush(file, stalled, crossing))
                    if gap := await self._prove_file_end(stream, crossing):
                        unless_witness.pop_all()
                        self._keep_as_witness(stream, gap)
                if not watch.later:
                    return stream
                following = watch.later[0]
                self._writer.add_gap(middle.of_border(self._target.observed(), following.border, following.head))
                stream = watch.next_file()
                is_new = True

    async def _finish_stalled_read(self, file: FileReader) -> StalledRead | None:
        """Stores any text that the runtime wrote to the old file after the stream had left it."""
        stalled = self._watch.take_stalled_read()
        anchor = self._writer.anchor
        if stalled is None:
            return None
        with contextlib.closing(stalled):
            if anchor is None or self._watch.stage is not Stage.ROTATED or file.was_behind:
                return None
            seeker = Seeker(anchor)
            while not seeker.missed and (lines := await stalled.read(self._target.timings.stream_silence_timeout)):
                if (lines := seeker.feed(lines)) and seeker.found:
                    await file.store(lines)
            did_stall = stalled.meter.pace.total > _STALL_SIZE or anchor.stamp > stalled.opened_at + _READING_TIME
            return StalledRead(ending_of(self._target, stalled), seeker.found, did_stall)

    def _prove_late_flush(self, file: FileReader, stalled: StalledRead | None, crossing: Crossing) -> Gap | None:
        """Checks that no text was written to the file after its rotation, and missed."""
        watch = self._watch
        if not (self._target.timings.late_flush_timeout and (crossing.reached or watch.later or watch.live_is_empty)):
            return None
        if self._writer.anchor is None:
            return None
        next_head = watch.later[0].head if watch.later else None
        return middle.of_late_flush(self._target.observed(), file.was_behind, stalled, next_head)

    async def _drop_successors(self) -> None:
        """Drops the later files that belong to a restarted container. A restart looks like one more rotation."""
        backoff = Backoff(0.1, 2)
        while self._watch.later:
            try:
                if await self._check.accepts(self._watch.later[0].stream, _STATUS_DELAY):
                    return
                self._watch.drop_next_file()
            except ClusterError as error:
                await backoff.wait(error.retry_after)

    async def _prove_file_end(self, stream: LogStream, crossing: Crossing) -> Gap | None:
        """Records a gap if the file may not have been read to its end.

        Returns the gap if the stream may yet disprove it.
        """
        target = self._target
        watch = self._watch
        next_head = watch.later[0].head if watch.later else None
        if crossing.reached:
            guessed = FileEnd.CROSSED_SOMEWHERE if crossing.into_next else FileEnd.CROSSED_FURTHER
            how = FileEnd.CROSSED if crossing.sure else guessed
            ended = stream_end(target, stream)
        elif next_head is None:  # this may be the end of the log, which the follower proves
            if watch.live_is_empty:
                ended = await self._observe_end(stream)
                self.reached_the_logs_end = end.old_file_was_read_to_the_end(target.observed(), ended)
            return None
        elif stream.ended:
            how, ended = FileEnd.ENDED, await self._observe_end(stream)
        else:
            how = FileEnd.SILENT
            ended = stream_end(target, stream)
        gap = middle.of_file_end(target.observed(), how, ended, next_head)
        if gap and how is FileEnd.SILENT:
            return gap if self._writer.add_retractable_gap(gap) else None
        self._writer.add_gap(gap)
        return None

    async def _observe_end(self, stream: LogStream) -> StreamEnd:
        """How the stream ended. It polls the kubelet's health only where that can change the result."""
        ended = await stream_end_after_status(self._target, stream)
        seen = self._target.observed()
        if end.ended_after_exit(seen, ended) and not end.old_file_was_read_to_the_end(seen, ended):
            return replace(ended, kubelet_was_steady=await self._watch.kubelet_was_steady(stream))
        return ended

    def _keep_as_witness(self, stream: LogStream, gap: Gap) -> None:
        self._witnesses.add(task := asyncio.create_task(self._witness(stream, gap)))
        task.add_done_callback(self._witnesses.discard)
        task.add_done_callback(lambda _: stream.close())

    async def _witness(self, stream: LogStream, gap: Gap) -> None:
        """Keeps reading a silent stream.

        If what it does next shows that it was at its file's end, the gap is removed.
        """
        while not (lines := await stream.peek(self._target.timings.stream_silence_timeout)) and not stream.ended:
            pass
        went_on = await self._begins_later_file(stream, lines) if lines else None
        if middle.silence_was_the_end(ending_of(self._target, stream), went_on):
            self._writer.retract(gap)

    async def _begins_later_file(self, stream: LogStream, lines: Lines) -> bool:
        await self._watch.poll_once_more()
        if len(lines.timestamps) < 2:
            lines = await stream.peek(1, more=True)
        beginnings = (file.beginning for file in self._watch.recent)
        return any(
            find_crossing(lines, [beginning], ended=False) == Crossing(0, reached=True) for beginning in beginnings
        )


def may_lack_timestamps(target: Target) -> bool:
    """Whether nothing stored so far shows that the log's server gives timestamps."""
    writer = target.writer
    return writer.size == 0 or any(gap.reason == GapReason.LATE_START and gap.end is None for gap in writer.gaps)


class PollingFollower:
    """Polls a log whose server ignores `timestamps`, as some virtual kubelets do, until the container has exited.

    Without timestamps nothing can be proved, so the log always has a gap. It is fetched whole again and again, and its
    new end is stored with the time of its arrival.
    """

    def __init__(self, target: Target, requests: LogRequests) -> None:
        self._target = target
        self._writer = target.writer
        self._requests = requests
        # Where the last reply ended, and its last bytes.
        self._position = target.writer.size
        self._overlap = b""

    async def run(self) -> None:
        target = self._target
        failures = 0
        logger.warning("The log of %s comes without timestamps. It is polled, and cannot be proved whole", target)
        self._writer.add_gap(start.of_unstamped_log(target.observed()))
        while failures < _TRIES_AFTER_EXIT:
            exited = target.exited
            try:
                await self._store(*await self._fetch())
                if exited:
                    return
            except LogGoneError:
                break
            except (ClusterError, TimeoutError):
                failures += exited
            await target.feed.until(lambda: target.exited != exited, 1 + self._position / _READ_RATE)  # noqa: B023
        self._writer.add_gap(end.of_unreadable_log(target.observed()))

    async def _fetch(self) -> tuple[int, bytes]:
        """Returns how many bytes of the reply's start were dropped, and the rest of it."""
        dropped = 0
        text = bytearray()
        with contextlib.closing(await self._requests.open_plain()) as reply:
            while data := await asyncio.wait_for(reply.read(), self._target.timings.stream_silence_timeout):
                text += data
                if (excess := len(text) - _MOST_KEPT) > 0:
                    dropped += excess
                    del text[:excess]
        return dropped, bytes(text)

    async def _store(self, dropped: int, text: bytes) -> None:
        if not text:
            return
        writer = self._writer
        offset = self._position - dropped
        if not (0 <= offset <= len(text) and text.endswith(self._overlap, 0, offset)):
            # The server keeps only the log's end, so the text has moved.
            found = text.find(self._overlap) if self._overlap else -1
            offset = found + len(self._overlap) if found >= 0 else 0
            writer.add_gap(middle.of_resumed_line(self._target.observed(), found >= 0, now()))
        self._position = dropped + len(text)
        self._overlap = text[-_OVERLAP:]
        if new := text[offset:]:
            writer.begin_file()
            lines = Lines(new, [now()] * (new.count(b"\n", 0, -1) + 1))
            for piece in lines.pieces(BLOCK_SIZE):
                writer.add(piece)
                await self._target.room()


class ApiFollower:
    """Opens a stream after the last stored line, lets a session read it, and decides whether another is needed."""

    def __init__(
        self, target: Target, cluster: Cluster, folders: FolderSizes, max_size: int, early: LogStream | None
    ) -> None:
        """`early` is a stream that was opened before any status showed the attempt."""
        self._target = target
        self._writer = target.writer
        self._max_size = max_size
        self._requests = LogRequests(cluster, target, folders)
        self._check = IdentityCheck(target, self._requests)
        self._resumer = Resumer(target, self._requests, self._check, early)
        self._witnesses: set[asyncio.Task[None]] = set()  # these keep silent streams open, to disprove a gap
        self._backoff = Backoff(0.05, 2)
        self._last: LogStream | None = None  # the last stream that ended, unless a request has failed since
        self._last_repeats_an_end = False
        self._last_refused_at: int | None = None  # when the log was first found unreadable after that stream
        self._was_opened = False
        self._was_interrupted = self._writer.size > 0 or self._writer.empty_until is not None
        self._refused_since: float | None = None
        self._failing_since: float | None = None

    async def run(self) -> None:
        try:
            try:
                while not await self._read():
                    if (
                        self._refused_since
                        and may_lack_timestamps(self._target)
                        and await self._requests.lacks_timestamps()
                    ):
                        await PollingFollower(self._target, self._requests).run()
                        return
            except LogGoneError:
                await self._end_without_confirmation()
            read_a_successor = await self._may_have_read_a_successor()
            self._writer.add_gap(identity.of_last_file(self._target.observed(), read_a_successor))
            if self._witnesses:
                await asyncio.wait(self._witnesses, timeout=_WITNESS_TIMEOUT)
            self._writer.add_gap(end.of_departed_pod(self._target.observed(), self._writer.key.attempt))
        finally:
            await cancel(*self._witnesses)

    async def _may_have_read_a_successor(self) -> bool:
        """If the kubelet cannot be asked, the doubt stays."""
        for _ in range(_TRIES_TO_ASK):
            try:
                return await self._check.doubts_last_file()
            except ClusterError as error:
                await self._backoff.wait(error.retry_after)
        return True

    async def _read(self) -> bool:
        """Reads through one connection. Returns whether the log's end is now proved."""
        target = self._target
        writer = self._writer
        exited = target.exited
        size = writer.size
        at_end = self._last is not None and self._last.clean
        try:
            stream, is_new = await self._resumer.open(not exited, self._status_delay, at_end)
        except ClusterError as error:
            await self._wait_after(error)
            return False
        session = Session(target, self._requests, self._check, self._max_size, self._witnesses)
        stream = await session.run(stream, is_new)
        grew = writer.size > size
        ending = ending_of(target, stream)
        if stream.error and not (grew or stream.kubelet_lacks_inotify or ending is Ending.OWN_FILES_GONE):
            await self._wait_after(stream.fault())
            return False
        is_confirmed = end.is_confirmed(exited, ending, grew, self._last_ended_after_exit())
        self._was_opened = True
        self._refused_since = None
        self._failing_since = None
        if session.reached_the_logs_end or is_confirmed:
            self._prove_start_if_empty(stream)
            return True
        self._last = stream if stream.ended else None
        self._last_repeats_an_end = at_end and not grew and time.monotonic() - stream.opened < _AT_ONCE
        self._last_refused_at = None
        self._was_interrupted |= not stream.clean
        if grew:
            self._backoff.reset()
        if stream.failure:
            await self._backoff.wait()
        elif stream.ended and (stream.error or (self._last_repeats_an_end and not exited)):
            # The node is out of inotify instances, or the stream is ahead of the exit's status.
            await target.feed.until(lambda: target.exited != exited or target.pod.deleted_at, _POLL_INTERVAL)
        return False

    @property
    def _status_delay(self) -> float:
        """How long to wait for a status that would show the new stream to belong to a later container."""
        timings = self._target.timings
        if self._was_interrupted or not self._target.start_was_watched:
            return timings.status_timeout_after_outage
        if self._was_opened:
            return timings.status_timeout
        if self._target.exited:
            return timings.status_timeout_after_exit
        # A status that reports the start so late may well lag behind a restart too.
        return 0 if start.opened_in_time(self._target.observed(), now()) else timings.status_timeout_after_outage

    async def _wait_after(self, error: ClusterError) -> None:
        """Pauses before the next try, or raises `LogGoneError` if there is no point in one."""
        target = self._target
        timings = self._target.timings
        logger.debug("Cannot read the log of %s. %s", target, error)
        if target.should_have_exited and await self._api_server_is_there(error):
            self._failing_since = self._failing_since or time.monotonic()
            if time.monotonic() - self._failing_since > timings.kubelet_unavailable_timeout:
                raise LogGoneError
        if error.status in (400, 404):
            if target.exited:  # before that, a kubelet that has just started may not know the pod yet
                self._last_refused_at = self._last_refused_at or now()
            self._refused_since = self._refused_since or time.monotonic()
            expired = time.monotonic() - self._refused_since > timings.log_refused_timeout
            if expired and not self._was_interrupted:
                self._was_interrupted = True
                logger.warning("The log of %s is being refused. %s", target, error)
            may_be_gone = not isinstance(error, ForeignLogError)
            if target.exited and (expired or (may_be_gone and await self._last_stream_reached_the_end())):
                raise LogGoneError
        elif error.status != 429:
            if not self._was_interrupted:
                logger.warning("The log of %s is interrupted and will be retried. %s", target, error)
            self._last = None
            self._was_interrupted = True
        await self._backoff.wait(error.retry_after)

    async def _api_server_is_there(self, error: ClusterError) -> bool:
        """Whether the API server answers. If it does not, the error says nothing about the kubelet."""
        if error.status is None:
            try:
                await self._target.feed.refresh()
            except ClusterError:
                return False
        return True

    def _last_ended_after_exit(self) -> bool:
        """Whether the last stream ended cleanly after the exit. One that does not follow needs no clock for that."""
        if self._last is None or not self._last.clean:
            return False
        target = self._target
        return not self._last.follows or end.ended_after_exit(target.observed(), stream_end(target, self._last))

    async def _last_stream_reached_the_end(self) -> bool:
        last = await self._last_end()
        return last is not None and end.was_read_to_the_end(self._target.observed(), last)

    async def _last_end(self) -> StreamEnd | None:
        if self._last is None:
            return None
        ended = await stream_end_after_status(self._target, self._last)
        return replace(ended, repeats_an_end=self._last_repeats_an_end, refused_at=self._last_refused_at)

    async def _end_without_confirmation(self) -> None:
        self._last_refused_at = self._last_refused_at or now()
        last = await self._last_end()
        self._writer.add_gap(gap := end.of_lost_stream(self._target.observed(), last, self._was_opened))
        if gap is None and self._last:
            self._prove_start_if_empty(self._last)

    def _prove_start_if_empty(self, stream: LogStream) -> None:
        """Judges the start of an empty log. That of any other log was judged at its first line."""
        if not self._writer.size:
            self._writer.add_gap(start.of_stream(self._target.observed(), stream.opened_at, None))
