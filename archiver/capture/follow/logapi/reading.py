"""Takes one node file's text from a stream, and nothing of any other file.

A followed stream moves on to whatever file is live when it reaches the end of its own, so it may skip files or
repeat one. Near the size limit its text is therefore held until a later poll has shown which files there are.
"""

import logging
import time
from collections import deque

from archiver.capture.delivery.anchors import DISORDER
from archiver.capture.delivery.writer import weight
from archiver.capture.follow.logapi.file_border import Crossing, find_crossing
from archiver.capture.follow.logapi.requests import LogGoneError, LogRequests
from archiver.capture.follow.logapi.rotation import POLL_INTERVAL, RotationWatch
from archiver.capture.follow.logapi.stream import LogStream
from archiver.capture.follow.proof import start
from archiver.capture.follow.target import Target
from archiver.errors import ClusterError
from archiver.logs.block import BLOCK_SIZE
from archiver.logs.lines import Lines, join
from archiver.records import GapReason
from archiver.times import SECOND, now

logger = logging.getLogger(__name__)

HANG_TIMEOUT = 45.0  # of silence, before the kubelet is asked whether there is more
OLD_FILE_SILENCE = 5.0  # after which a stream counts as standing at the end of a rotated file
_TICK = 0.1
_POLL_EVERY = 128 << 10  # bytes; finds nodes that rotate sooner than the setting says
_MOST_HELD = 32 << 20
_FIRST_MINUTE = 60


class FileReading:
    def __init__(
        self, target: Target, requests: LogRequests, watch: RotationWatch, stream: LogStream, is_new: bool
    ) -> None:
        self._target, self._writer, self._requests, self._watch = target, target.writer, requests, watch
        self._stream, self._is_new = stream, is_new
        self._head = None if is_new else self._writer.file_head
        self._held: deque[tuple[float, Lines]] = deque()
        self._held_size = self._unpolled = 0
        self._heard = self._silence = self._silence_since_rotation = 0.0
        self._newest = self._newest_unheld = 0 if is_new else self._writer.last_stamp or 0
        self._admitted_blindness = False
        self.size_since_rotation = 0

    async def run(self) -> Crossing | None:
        """How the file's text ended. None if the stream hangs, or has left the file unnoticed."""
        stream, watch = self._stream, self._watch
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
            settled = not self._careful or watch.over or watch.cleared > self._heard
            at_end = settled and (stream.ended or self._silence_since_rotation > OLD_FILE_SILENCE)
            crossing = await self._release(ended=at_end)
            if crossing.reached or at_end:
                self._admit_blindness()
                return crossing
            if self._silence >= HANG_TIMEOUT and await self._hangs():
                return None

    async def store(self, lines: Lines) -> None:
        writer = self._writer
        for piece in lines.pieces(BLOCK_SIZE):
            if self._is_new:
                if writer.anchor is None:
                    start.judge_start(self._target, self._stream.opened_at, piece.stamps[0])
                else:
                    writer.unwatched = 0
                writer.begin_file()
                self._is_new = False
            self._admit_blindness()
            writer.add(piece, self._stream.parser.zone_width)
            self._newest = max(self._newest, piece.stamps[-1])
            if writer.unwatched and writer.file_size >= self._watch.max_size:
                start.judge_pace(self._target, piece.stamps[-1])
            await self._target.room()

    @property
    def _careful(self) -> bool:
        return self._stream.follows and (self._watch.near_limit or self._watch.rotated)

    @property
    def _stored_size(self) -> int:
        return 0 if self._is_new else self._writer.file_size

    async def _receive(self) -> None:
        stream, watch = self._stream, self._watch
        unwritten = self._head is None and self._writer.anchor is None
        # A restart must know for how long the log was empty, and most logs begin within a minute.
        noting = unwritten and time.monotonic() - stream.opened < _FIRST_MINUTE
        timeout = _TICK if self._careful or watch.polling else min(1 if noting else HANG_TIMEOUT, HANG_TIMEOUT)
        lines = await stream.read(timeout)
        if lines or stream.ended:
            self._heard, self._silence, self._silence_since_rotation = time.monotonic(), 0, 0
            watch.due |= self._careful
        else:  # counted, not timed: a process that was paused has not heard silence
            self._silence += timeout
            self._silence_since_rotation += timeout if await self._next_file_answers() else 0
        if lines:
            self._head = self._head or lines.stamps[0]
            self._held.append((self._heard, lines))
            self._held_size += (size := weight(lines))
            self._unpolled += size
            self.size_since_rotation += size if watch.rotated else 0
        elif unwritten and (noting or stream.ended):
            self._note_empty(now() - SECOND if stream.follows else stream.opened_at)
        watch.near_limit |= self._stored_size + self._held_size >= watch.max_size - min(256 << 10, watch.max_size // 8)
        caught_up = now() - lines.stamps[-1] < SECOND if lines else self._silence > POLL_INTERVAL / 2
        watch.wants_keeper |= watch.near_limit and caught_up

    async def _next_file_answers(self) -> bool:
        """Only then does this stream's silence mean more than that the kubelet is busy."""
        if self._head is None or not self._watch.later:
            return False
        following = self._watch.later[0]
        return bool(await following.look()) or following.stream.ended

    def _ask_for_polls(self) -> None:
        if self._unpolled >= _POLL_EVERY:
            self._unpolled, self._watch.due = 0, True
        if self._stream.follows and (self._careful or self._watch.due):
            self._watch.start(self._head)

    async def _release(self, ended: bool) -> Crossing:
        """Stores the held text that is surely this file's."""
        watch, careful, parts = self._watch, self._careful, []
        while self._held and (not careful or watch.over or self._held[0][0] < watch.cleared):
            parts.append(self._held.popleft()[1])
        text = join(parts)
        crossing = Crossing(len(text.text))
        if text and watch.later:
            crossing = find_crossing(text, [await file.look() for file in list(watch.later)], ended)
        elif text and careful and watch.blind and text.stamps[-1] < self._newest - DISORDER:
            crossing = Crossing(0, reached=True, sure=False)  # the kubelet has begun a file a second time
        if rest := text.after(crossing.offset):
            self._held.appendleft((0, rest))
        if parts:
            self._held_size = sum(weight(lines) for _, lines in self._held)
            await self.store(text.before(crossing.offset))
        if not careful:
            self._newest_unheld = self._newest
        return crossing

    def _admit_blindness(self) -> None:
        """The file is large enough to be rotated, and no poll can tell whether it has been."""
        watch = self._watch
        unknown = watch.blind and not (watch.final or watch.later)
        if unknown and self._stored_size >= watch.max_size and not self._admitted_blindness:
            self._admitted_blindness = True
            self._writer.gap(GapReason.END_UNSEEN, self._writer.last_stamp, None)

    def _note_empty(self, at: int) -> None:
        if start.opened_in_time(self._target, self._stream.opened_at):
            self._writer.note_empty(max(at, self._stream.opened_at))

    async def _hangs(self) -> bool:
        """A stream has no heartbeat, so the kubelet is asked for the stamp of its last record."""
        asked_at, self._silence = now(), 0
        try:
            stamp = await self._requests.last_stamp()
        except LogGoneError:
            return True
        except ClusterError:
            return self._target.exited
        if await self._stream.peek(min(2, HANG_TIMEOUT)) or self._stream.ended:
            return False
        if stamp is None and self._writer.anchor is None:
            self._note_empty(asked_at)
        # The pieces of a long line have stamps of their own, so a stamp is a reason to reconnect only once.
        in_step = self._writer.last_stamp, self._requests.last_doubted
        if stamp in in_step if stamp else self._is_new or self._watch.rotated:
            return self._target.exited
        self._requests.last_doubted = stamp
        return True
