"""One connection's worth of a log: a stream, and then the stream of each file that rotation has made."""

import asyncio
import contextlib
from dataclasses import replace

from archiver.capture.delivery.anchors import Seeker
from archiver.capture.follow.logapi.ending import ending_of, stream_end, stream_end_after_status
from archiver.capture.follow.logapi.file_border import Crossing, find_crossing
from archiver.capture.follow.logapi.reading import FileReading
from archiver.capture.follow.logapi.requests import LogRequests
from archiver.capture.follow.logapi.rotation import RotationWatch, Stage
from archiver.capture.follow.logapi.stream import LogStream
from archiver.capture.follow.proof import end, middle
from archiver.capture.follow.proof.facts import FileEnd, StalledRead, StreamEnd
from archiver.capture.follow.target import Target
from archiver.errors import ClusterError
from archiver.logs.lines import Lines
from archiver.model.log import Gap
from archiver.tasks import Backoff
from archiver.times import SECOND

_STALL_SIZE = 7_500_000  # the buffers between the kubelet and a stalled read were measured to hold 7.3 MB
_READING_TIME = 5 * SECOND  # a read that does not stall has reached its file's end by then
_STATUS_DELAY = 1


class Session:
    """Reads file after file, and has the proof judge the end of each and its border with the next."""

    def __init__(self, target: Target, requests: LogRequests, max_size: int, witnesses: set[asyncio.Task[None]]):
        self._target, self._writer, self._requests, self._witnesses = target, target.writer, requests, witnesses
        self._watch = RotationWatch(target, requests, max_size)
        self.reached_the_logs_end = False  # the last file was read to its end, and the live one has stayed empty

    async def run(self, stream: LogStream, is_new: bool) -> LogStream:
        """Returns the last stream, once it has ended or hangs."""
        watch = self._watch
        with contextlib.closing(watch):
            while True:
                with contextlib.ExitStack() as unless_witness:
                    unless_witness.callback(stream.close)
                    file = FileReading(self._target, self._requests, watch, stream, is_new)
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
                stream, is_new = watch.next_file(), True

    async def _finish_stalled_read(self, file: FileReading) -> StalledRead | None:
        """Takes any piece that the runtime wrote to the old file after the stream had left it."""
        stalled, anchor = self._watch.take_stalled_read(), self._writer.anchor
        if stalled is None:
            return None
        with contextlib.closing(stalled):
            if anchor is None or self._watch.stage is not Stage.ROTATED or file.was_behind:
                return None
            seeker = Seeker(anchor)
            while not seeker.missed and (lines := await stalled.read(self._target.timings.stream_silence)):
                if (lines := seeker.feed(lines)) and seeker.found:
                    await file.store(lines)
            did_stall = stalled.meter.pace.total > _STALL_SIZE or anchor.stamp > stalled.opened_at + _READING_TIME
            return StalledRead(ending_of(self._target, stalled), seeker.found, did_stall)

    def _prove_late_flush(self, file: FileReading, stalled: StalledRead | None, crossing: Crossing) -> Gap | None:
        """Judges a file that has been rotated. Any other has no piece that was written late."""
        watch = self._watch
        if not (self._target.timings.late_flush and (crossing.reached or watch.later or watch.live_is_empty)):
            return None
        if self._writer.anchor is None:
            return None
        next_head = watch.later[0].head if watch.later else None
        return middle.of_late_flush(self._target.observed(), file.was_behind, stalled, next_head)

    async def _drop_successors(self) -> None:
        """Drops the later files that are a restarted container's, which look like one more rotation."""
        backoff = Backoff(0.1, 2)
        while self._watch.later:
            try:
                if await self._requests.is_own(self._watch.later[0].stream, _STATUS_DELAY):
                    return
                self._watch.drop_next_file()
            except ClusterError as error:
                await backoff.wait(error.retry_after)

    async def _prove_file_end(self, stream: LogStream, crossing: Crossing) -> Gap | None:
        """Records any gap. Returns it if the stream may yet show that nothing is missing."""
        target, watch = self._target, self._watch
        next_head = watch.later[0].head if watch.later else None
        if crossing.reached:
            guessed = FileEnd.CROSSED_SOMEWHERE if crossing.into_next else FileEnd.CROSSED_FURTHER
            how, ended = FileEnd.CROSSED if crossing.sure else guessed, stream_end(target, stream)
        elif next_head is None:  # this may be the end of the log, which is the follower's to prove
            if watch.live_is_empty:
                ended = await self._observe_end(stream)
                self.reached_the_logs_end = end.was_read_to_the_end(target.observed(), ended)
            return None
        elif stream.ended:
            how, ended = FileEnd.ENDED, await self._observe_end(stream)
        else:
            how, ended = FileEnd.SILENT, stream_end(target, stream)
        gap = middle.of_file_end(target.observed(), how, ended, next_head)
        if gap and how is FileEnd.SILENT:
            return gap if self._writer.add_retractable_gap(gap) else None
        self._writer.add_gap(gap)
        return None

    async def _observe_end(self, stream: LogStream) -> StreamEnd:
        """Spends one more poll on the kubelet's health only where that can change the result."""
        ended = await stream_end_after_status(self._target, stream)
        seen = self._target.observed()
        if end.ended_after_exit(seen, ended) and not end.was_read_to_the_end(seen, ended):
            return replace(ended, kubelet_was_steady=await self._watch.kubelet_was_steady(stream))
        return ended

    def _keep_as_witness(self, stream: LogStream, gap: Gap) -> None:
        self._witnesses.add(task := asyncio.create_task(self._witness(stream, gap)))
        task.add_done_callback(self._witnesses.discard)
        task.add_done_callback(lambda _: stream.close())

    async def _witness(self, stream: LogStream, gap: Gap) -> None:
        """Silence does not prove a file's end. What the stream does next may, and the gap is then taken back."""
        while not (lines := await stream.peek(self._target.timings.stream_silence)) and not stream.ended:
            pass
        went_on = await self._begins_later_file(stream, lines) if lines else None
        if middle.silence_was_the_end(ending_of(self._target, stream), went_on):
            self._writer.retract(gap)

    async def _begins_later_file(self, stream: LogStream, lines: Lines) -> bool:
        await self._watch.poll_once_more()
        if len(lines.stamps) < 2:
            lines = await stream.peek(1, more=True)
        beginnings = (file.beginning for file in self._watch.recent)
        return any(find_crossing(lines, [each], ended=False) == Crossing(0, reached=True) for each in beginnings)
