"""One connection's worth of a log: a stream, then the stream of each file that rotation has made, seam by seam."""

import asyncio
import contextlib

from archiver.capture.delivery.anchors import Seeker
from archiver.capture.follow.logapi import reading
from archiver.capture.follow.logapi.file_border import Crossing, find_crossing
from archiver.capture.follow.logapi.reading import FileReading
from archiver.capture.follow.logapi.requests import LogRequests
from archiver.capture.follow.logapi.rotation import SHORTEST_FILE_LIFE, RotationWatch
from archiver.capture.follow.logapi.stream import LogStream
from archiver.capture.follow.proof import end
from archiver.capture.follow.target import Target
from archiver.errors import ClusterError
from archiver.logs.lines import Lines
from archiver.records import Gap, GapReason
from archiver.tasks import Backoff
from archiver.times import SECOND

_BUFFERS = 16 << 20  # between the kubelet and here. A stream that is further behind holds its file open itself
_STATUS_DELAY = 1


class Session:
    def __init__(self, target: Target, requests: LogRequests, max_size: int, witnesses: set[asyncio.Task[None]]):
        self._target, self._writer, self._requests, self._witnesses = target, target.writer, requests, witnesses
        self._watch = RotationWatch(target, requests, max_size)
        self.log_is_whole = False  # the last file was read to its end, and the live one has stayed empty

    async def run(self, stream: LogStream, is_new: bool) -> LogStream:
        """Returns the last stream, once it has ended or hangs."""
        watch = self._watch
        with contextlib.ExitStack() as cleanup:
            cleanup.callback(watch.close)
            while True:
                with contextlib.ExitStack() as unless_witness:
                    unless_witness.callback(stream.close)
                    file = FileReading(self._target, self._requests, watch, stream, is_new)
                    if (crossing := await file.run()) is None:
                        return stream
                    await self._finish_from_keeper(file)
                    if not crossing.reached:
                        await self._drop_successors()
                    if not await self._judge_file_end(stream, crossing):
                        unless_witness.pop_all()
                if not watch.later:
                    return stream
                self._judge_seam()
                stream, is_new = watch.next_file(), True

    async def _drop_successors(self) -> None:
        """A restarted container's file looks like one more rotation."""
        later, backoff = self._watch.later, Backoff(0.1, 2)
        while later:
            try:
                if await self._requests.is_own(later[0].stream, _STATUS_DELAY):
                    return
                later.popleft().stream.close()
            except ClusterError as error:
                await backoff.wait(error.retry_after)

    async def _judge_file_end(self, stream: LogStream, crossing: Crossing) -> bool:
        """False if the stream must stay open to tell."""
        writer, watch = self._writer, self._watch
        following = watch.later[0].head if watch.later else None
        if not crossing.sure:
            writer.gap(GapReason.END_UNSEEN, writer.last_stamp, following)
        elif crossing.reached:
            return True
        elif not following:
            self.log_is_whole = watch.live_is_empty and await self._reached_end(stream)
        elif not stream.ended:
            if (gap := writer.doubt(writer.last_stamp, following)) is None:
                return True
            self._witnesses.add(task := asyncio.create_task(self._witness(stream, gap)))
            task.add_done_callback(self._witnesses.discard)
            task.add_done_callback(lambda _: stream.close())
            return False
        elif not await self._reached_end(stream):
            writer.gap(GapReason.END_UNSEEN if stream.clean else GapReason.ROTATED, writer.last_stamp, following)
        return True

    async def _reached_end(self, stream: LogStream) -> bool:
        if await end.reached_end(self._target, stream):
            return True
        return end.ended_after_exit(self._target, stream) and await self._watch.vouches_for(stream)

    def _judge_seam(self) -> None:
        writer, file, last = self._writer, self._watch.later[0], self._writer.last_stamp
        if file.skipped_before:
            writer.gap(GapReason.LINES_SKIPPED, last, file.head, known_loss=True)
        elif not file.watched and (last is None or file.head - last >= SHORTEST_FILE_LIFE * SECOND):
            writer.gap(GapReason.ROTATED, last, file.head)

    async def _finish_from_keeper(self, file: FileReading) -> None:
        keeper, anchor = self._watch.take_keeper(), self._writer.anchor
        if keeper is None:
            return
        with contextlib.closing(keeper):
            if anchor is None or not self._watch.rotated or file.size_since_rotation > _BUFFERS:
                return
            seeker = Seeker(anchor)
            while not seeker.missed and (lines := await keeper.read(reading.HANG_TIMEOUT)):
                if (lines := seeker.feed(lines)) and seeker.found:
                    await file.store(lines)
            if not keeper.clean and not seeker.missed:
                self._writer.gap(GapReason.END_UNSEEN, self._writer.last_stamp, None)

    async def _witness(self, stream: LogStream, gap: Gap) -> None:
        """Silence does not prove a file's end. What the stream does next may, and the gap is then taken back."""
        while not (lines := await stream.peek(reading.HANG_TIMEOUT)) and not stream.ended:
            pass
        if await self._begins_later_file(stream, lines) if lines else end.ended_at_end_of_file(stream):
            self._writer.retract(gap)

    async def _begins_later_file(self, stream: LogStream, lines: Lines) -> bool:
        watch = self._watch
        await watch.poll_once_more()
        if len(lines.stamps) < 2:
            lines = await stream.peek(1, more=True)
        return any(
            find_crossing(lines, [file.beginning], ended=False) == Crossing(0, reached=True) for file in watch.known
        )
