"""Takes the text of one node file from a stream, and nothing of any other file.

At the end of its file, a followed stream moves on to whichever file is live. So it may skip files, or repeat one. Near
the size limit, its text is therefore held back until a later poll has shown which files there are.
"""

import logging
import re
import time
from collections import deque
from collections.abc import Iterator

from archiver.capture.completeness import middle, start
from archiver.capture.completeness.facts import Border, Ending, Polls, StreamEnd
from archiver.capture.delivery.writer import weight
from archiver.capture.logapi.requests import LogGoneError, LogRequests
from archiver.capture.logapi.rotation import Crossing, RotationWatch, Stage, find_crossing
from archiver.capture.logapi.stream import LogStream, wall_time
from archiver.capture.target import Target
from archiver.errors import ClusterError
from archiver.logs.anchor import DISORDER
from archiver.logs.block import BLOCK_SIZE, Lines, join
from archiver.times import SECOND, now

logger = logging.getLogger(__name__)

# At the end of its file, the kubelet asks the runtime about the container and watches its folder. These errors say that
# those are gone.
_FILES_GONE = re.compile(
    rb'rpc error: code = NotFound .*container "?(?P<container>[0-9a-f]{64})'
    rb'|failed to watch directory "(?P<path>[^"]*)": no such'
)
_FINAL_STATUS_DELAY = 10  # seconds
_TICK = 0.1
_POLL_EVERY = 128 << 10  # bytes; this finds nodes that rotate sooner than the setting says
_MOST_HELD = 32 << 20
_BUFFERS = 16 << 20  # the most bytes that can be in flight between the kubelet and here


def ending_of(target: Target, stream: LogStream) -> Ending:
    if stream.ended_at is None:
        return Ending.NOT_YET
    if stream.clean:
        return Ending.CLEAN
    if stream.failure or not (gone := _FILES_GONE.match(stream.error or b"")):
        return Ending.FAILED
    if gone["container"]:
        is_own = (target.attempt.container_id or "").endswith(gone["container"].decode())
    else:
        is_own = target.pod.uid.encode() in gone["path"]
    return Ending.OWN_FILES_GONE if is_own else Ending.OTHER_FILES_GONE


def stream_end(target: Target, stream: LogStream) -> StreamEnd:
    # Unless the kernel says when the end arrived, it may have waited through a pause together with the last lines.
    may_have_waited = stream.follows and stream.arrival is None
    steady = target.loop_lag.steady_since(stream.meter.written if may_have_waited else stream.meter.heard)
    ending = ending_of(target, stream)
    return StreamEnd(
        ending, stream.ended_at, stream.meter.pace, steady, arrival=stream.arrival, began_after_exit=not stream.follows
    )


async def stream_end_after_status(target: Target, stream: LogStream) -> StreamEnd:
    """Like `stream_end`, but first waits for the status with the time of the exit, by which a clean end is judged."""
    if stream.clean:
        await target.feed.until(lambda: target.exited or target.pod.deleted_at, _FINAL_STATUS_DELAY)
    return stream_end(target, stream)


class FileReader:
    """Reads one stream while it is in one file, and gives the writer the text that is certainly that file's."""

    def __init__(
        self, target: Target, requests: LogRequests, watch: RotationWatch, stream: LogStream, is_new: bool
    ) -> None:
        self._target = target
        self._writer = target.writer
        self._requests = requests
        self._watch = watch
        self._stream = stream
        self._is_new = is_new
        self._timings = target.timings
        self._head = None if is_new else self._writer.file_head
        self._held: deque[tuple[float, Lines]] = deque()  # each with the time at which it arrived
        self._held_size = self._unpolled = 0
        self._heard = self._silence = self._silence_since_rotation = 0.0
        self._newest = self._newest_unheld = 0 if is_new else self._writer.last_timestamp or 0
        self._has_blind_gap = False
        self._is_only_file: bool | None = None  # None until the kubelet has been asked
        self._size_since_rotation = 0
        self._drained_at: float | None = None  # when the buffers were first found empty after the rotation
        self._was_behind = False

    @property
    def was_behind(self) -> bool:
        """Whether the kubelet was still reading this file well after its rotation, and so got to its very end."""
        return self._was_behind or self._size_since_rotation > _BUFFERS

    async def run(self) -> Crossing | None:
        """Reads to the file's end, and returns how it ended. None if the stream hangs, or left the file unnoticed."""
        stream = self._stream
        watch = self._watch
        while True:
            await self._target.room()
            if not stream.ended and self._held_size < _MOST_HELD:
                await self._receive()
            elif self._careful:
                await watch.changed.wait(_TICK)
            self._ask_for_polls()
            if watch.later and self._newest_unheld >= watch.later[0].head:
                logger.warning("%s rotated early. Set --kubelet-log-max-size as the nodes have it", self._target)
                return None
            settled = not self._careful or watch.knows_all_files_at(self._heard)
            at_end = settled and (stream.ended or self._silence_since_rotation > self._timings.old_file_silence_timeout)
            crossing = await self._release(ended=at_end)
            if crossing.reached or at_end:
                self._prove_full_file()
                return crossing
            if self._silence >= self._timings.stream_silence_timeout and await self._hangs():
                self._withdraw_silence()
                return None

    async def store(self, lines: Lines) -> None:
        writer = self._writer
        for piece in self._pieces(lines):
            if self._is_new:
                if writer.anchor is None:
                    await self._prove_start(piece.timestamps[0])
                else:
                    writer.unwatched = 0
                writer.begin_file()
                self._is_new = False
            self._prove_full_file()
            if self._has_blind_gap and self._stream.follows:
                writer.add_gap(middle.of_border(self._target.observed(), Border.UNWATCHED, piece.timestamps[0]))
            writer.add(piece, self._stream.parser.zone_width)
            self._newest = max(self._newest, piece.timestamps[-1])
            if writer.unwatched and writer.file_size >= self._watch.max_size:
                writer.add_gap(
                    start.of_full_first_file(self._target.observed(), piece.timestamps[-1], writer.unwatched)
                )
                writer.unwatched = 0
            await self._target.room()

    def _pieces(self, lines: Lines) -> Iterator[Lines]:
        """Without polls, the stream may pass over a file unseen. That leaves a pause, so a piece ends at each pause."""
        is_blind = self._careful and self._watch.polls is Polls.BLIND
        while is_blind and (index := middle.first_pause(lines.timestamps)):
            yield from lines.before(offset := lines.offset(index)).pieces(BLOCK_SIZE)
            lines = lines.after(offset)
        yield from lines.pieces(BLOCK_SIZE)

    @property
    def _careful(self) -> bool:
        """Whether the stream may pass into another file at any moment, so that its text must be held."""
        return self._stream.follows and self._watch.stage is not Stage.GROWING

    @property
    def _stored_size(self) -> int:
        return 0 if self._is_new else self._writer.file_size

    @property
    def _idle_at(self) -> int:
        """The time at which the stream had nothing more to send.

        It is 0 for one that broke, which may have had more.
        """
        return 0 if ending_of(self._target, self._stream) is Ending.FAILED else self._stream.ended_at or now()

    @property
    def _silent_until(self) -> int:
        """The last time at which the stream could have brought a new line. Its end may be read long after that."""
        stream = self._stream
        meter = stream.meter
        if not stream.follows:
            return stream.opened_at
        if arrival := stream.arrival:
            return arrival.at - SECOND
        was_attended = self._target.loop_lag.steady_since(meter.known_open)
        last_open = meter.waited_until - 1 if was_attended else meter.known_open
        return wall_time(last_open)

    async def _receive(self) -> None:
        stream = self._stream
        watch = self._watch
        unwritten = self._head is None and self._writer.anchor is None
        # A restarted archiver must know for how long the log was empty. Most logs begin within a minute.
        is_young = unwritten and time.monotonic() - stream.opened < self._timings.empty_log_note_period
        longest = self._timings.stream_silence_timeout
        timeout = _TICK if self._careful or watch.is_polling else min(1, longest) if is_young else longest
        if timeout == longest and self._head is not None and self._target.may_collect and stream.collect():
            self._target.call_when_due(stream.hurry)
        else:
            stream.hurry()
        lines = await stream.read(timeout)
        if not lines:
            stream.hurry()
        if lines or stream.ended:
            self._heard = time.monotonic()
            self._silence = 0
            self._silence_since_rotation = 0
            if self._careful:
                watch.ask_for_poll()
        else:  # the timeouts are added up, because a clock would also count a time in which this process was paused
            self._silence += timeout
            self._silence_since_rotation += timeout if await self._next_file_answers() else 0
        if lines:
            self._head = self._head or lines.timestamps[0]
            self._held.append((self._heard, lines))
            self._held_size += (size := weight(lines))
            self._unpolled += size
            if watch.stage is Stage.ROTATED:
                self._note_text_after_rotation(lines)
        elif unwritten and (is_young or stream.ended):
            await self._note_empty(self._silent_until)
        watch.note_progress(self._stored_size + self._held_size)

    def _note_text_after_rotation(self, lines: Lines) -> None:
        """Notes whether the kubelet was still reading this file after its rotation.

        It was if more text has come than the buffers can hold, or if the buffers have been empty since.
        """
        later = self._watch.later
        meter = self._stream.meter
        if later and lines.timestamps[0] >= later[0].head:
            return
        self._size_since_rotation += weight(lines)
        if self._drained_at is None and meter.is_drained:
            self._drained_at = meter.heard
        # A single line may be the next file's first, joined to this file's last.
        is_old_text = bool(later) and len(lines.timestamps) > 1 and lines.timestamps[1] < later[0].head
        if is_old_text and meter.is_drained and self._drained_at is not None:
            self._was_behind |= meter.heard - self._drained_at > self._timings.late_flush_timeout

    async def _next_file_answers(self) -> bool:
        """Whether the next file's stream delivers. If not, this stream's silence may only mean a busy kubelet."""
        if self._head is None or not self._watch.later:
            return False
        following = self._watch.later[0]
        return bool(await following.read_beginning()) or following.stream.ended

    def _ask_for_polls(self) -> None:
        if self._unpolled >= _POLL_EVERY:
            self._unpolled = 0
            self._watch.ask_for_poll()
        if self._stream.follows:
            self._watch.poll_if_needed(self._head)

    async def _release(self, ended: bool) -> Crossing:
        """Stores the held text that is certainly this file's."""
        watch = self._watch
        careful = self._careful
        parts = []
        while self._held and (not careful or watch.knows_all_files_at(self._held[0][0])):
            parts.append(self._held.popleft()[1])
        text = join(parts)
        crossing = Crossing(len(text.text))
        if text and watch.later:
            idle_at = self._idle_at
            crossing = find_crossing(text, [await file.read_beginning() for file in list(watch.later)], ended, idle_at)
        elif (
            text
            and careful
            and watch.polls in (Polls.BLIND, Polls.DONE)
            and text.timestamps[-1] < self._newest - DISORDER
        ):
            crossing = Crossing(0, reached=True, sure=False)  # the kubelet has begun a file a second time
        if rest := text.after(crossing.offset):
            self._held.appendleft((0, rest))
        if parts:
            self._held_size = sum(weight(lines) for _, lines in self._held)
            await self.store(text.before(crossing.offset))
        if not careful:
            self._newest_unheld = self._newest
        return crossing

    async def _prove_start(self, first_timestamp: int) -> None:
        seen = self._target.observed()
        opened_at = self._stream.opened_at
        if (gap := start.of_stream(seen, opened_at, first_timestamp)) is None:
            self._writer.unwatched = start.unwatched_time(seen, opened_at, first_timestamp)
        elif not await self._never_rotated():
            self._writer.add_gap(gap)

    async def _never_rotated(self) -> bool:
        if self._is_only_file is None:
            folder = await self._requests.folder_size(self._stream)
            self._is_only_file = start.never_rotated(self._target.observed(), folder, self._watch.max_size)
        return self._is_only_file

    def _prove_full_file(self) -> None:
        watch = self._watch
        if self._stored_size >= watch.max_size and not self._has_blind_gap:
            self._writer.add_gap(gap := middle.of_full_file(self._target.observed(), watch.polls, bool(watch.later)))
            self._has_blind_gap = gap is not None

    async def _note_empty(self, until: int) -> None:
        stream = self._stream
        if self._target.observed().clocks_disagree:  # this time would be compared with the node's timestamps
            return
        if start.opened_in_time(self._target.observed(), stream.opened_at) or await self._never_rotated():
            self._writer.note_empty(max(until, stream.opened_at))
            if stream.kubelet_lacks_inotify:
                self._writer.polled_empty_at = stream.opened_at

    def _withdraw_silence(self) -> None:
        """A stream that hangs may have done so from its opening, and the probes since may have read a later file."""
        if self._writer.anchor is None and (self._writer.empty_until or 0) > self._stream.opened_at:
            self._writer.note_empty(self._stream.opened_at)

    async def _hangs(self) -> bool:
        """Whether the silent stream has died.

        It has no heartbeat, so the kubelet is asked for the log's last timestamp.
        """
        asked_at = now()
        self._silence = 0
        try:
            timestamp = await self._requests.last_timestamp()
        except LogGoneError:
            return True
        except ClusterError:
            return self._target.should_have_exited
        if await self._stream.peek(min(2, self._timings.stream_silence_timeout)) or self._stream.ended:
            return False
        if timestamp is None and self._writer.anchor is None:
            await self._note_empty(asked_at)
        # The pieces of a long line have timestamps of their own, so the same timestamp leads to only one reconnection.
        in_step = self._writer.last_timestamp, self._requests.last_doubted
        if timestamp in in_step if timestamp else self._is_new or self._watch.stage is Stage.ROTATED:
            return self._target.exited
        self._requests.last_doubted = timestamp
        return True
