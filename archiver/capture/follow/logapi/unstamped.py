"""Reads a log whose server ignores `timestamps`, as some virtual kubelets do.

Without stamps nothing can be proved, so the log always has a gap. It is fetched whole again and again, and its new end
is stored under the time of its arrival.
"""

import asyncio
import contextlib
import logging

from archiver.capture.follow.logapi.requests import LogGoneError, LogRequests
from archiver.capture.follow.proof import end, middle, start
from archiver.capture.follow.target import Target
from archiver.errors import ClusterError
from archiver.logs.block import BLOCK_SIZE
from archiver.logs.lines import Lines
from archiver.model.log import GapReason
from archiver.times import now

logger = logging.getLogger(__name__)

_OVERLAP = 4096  # bytes of the stored end, by which its place in the next reply is found
_MOST_KEPT = 32 << 20  # of one reply's end
_READ_RATE = 1 << 20  # bytes a second; a long log is fetched less often
_TRIES_AFTER_EXIT = 10


def may_lack_stamps(target: Target) -> bool:
    """Whether nothing that is stored of the log shows that its server gives stamps."""
    writer = target.writer
    return writer.size == 0 or any(gap.reason == GapReason.LATE_START and gap.end is None for gap in writer.gaps)


class UnstampedFollower:
    """Polls one attempt's log until the container has exited."""

    def __init__(self, target: Target, requests: LogRequests) -> None:
        self._target, self._writer, self._requests = target, target.writer, requests
        self._position, self._overlap = target.writer.size, b""  # where the last reply ended, and with what

    async def run(self) -> None:
        target, failures = self._target, 0
        logger.warning("The log of %s comes without stamps. It is polled, and cannot be proved whole", target)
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
        """How many bytes of the reply's start were dropped, and the rest."""
        dropped, text = 0, bytearray()
        with contextlib.closing(await self._requests.open_plain()) as reply:
            while data := await asyncio.wait_for(reply.read(), self._target.timings.stream_silence):
                text += data
                if (excess := len(text) - _MOST_KEPT) > 0:
                    dropped += excess
                    del text[:excess]
        return dropped, bytes(text)

    async def _store(self, dropped: int, text: bytes) -> None:
        if not text:
            return
        writer, offset = self._writer, self._position - dropped
        if not (0 <= offset <= len(text) and text.endswith(self._overlap, 0, offset)):
            # The server keeps only the log's end, so the text has moved.
            found = text.find(self._overlap) if self._overlap else -1
            offset = found + len(self._overlap) if found >= 0 else 0
            writer.add_gap(middle.of_resumed_line(self._target.observed(), found >= 0, now()))
        self._position, self._overlap = dropped + len(text), text[-_OVERLAP:]
        if new := text[offset:]:
            writer.begin_file()
            lines = Lines(new, [now()] * (new.count(b"\n", 0, -1) + 1))
            for piece in lines.pieces(BLOCK_SIZE):
                writer.add(piece)
                await self._target.room()
