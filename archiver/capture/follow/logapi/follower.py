"""Follows one attempt through the log API, connection after connection, until its end is proved or given up."""

import asyncio
import logging
import time

from archiver.capture.follow.logapi.requests import LogGoneError, LogRequests
from archiver.capture.follow.logapi.resuming import Joiner
from archiver.capture.follow.logapi.session import Session
from archiver.capture.follow.logapi.stream import LogStream
from archiver.capture.follow.proof import end, start
from archiver.capture.follow.proof.identity import Whose, whose
from archiver.capture.follow.target import Target
from archiver.errors import ClusterError
from archiver.records import GapReason
from archiver.tasks import Backoff, cancel

logger = logging.getLogger(__name__)

REFUSAL_PATIENCE = 20.0  # seconds for which a kubelet may deny having the log of a container that has exited
# A kubelet that stays out of reach must not keep an ended container's run open for ever.
OUTAGE_PATIENCE = 6 * 3600.0
# How long the API server may take to report a restart: at once, normally, and after an outage, when statuses queue.
STATUS_DELAYS = (0.5, 2.0, 12.0)
_NO_INOTIFY = b"failed to create fsnotify watcher"  # comes after all that the file holds, so such reads are polls
_POLL_INTERVAL = 1
_WITNESS_PATIENCE = 10


class ApiFollower:
    def __init__(self, target: Target, requests: LogRequests, max_size: int) -> None:
        self._target, self._writer, self._requests, self._max_size = target, target.writer, requests, max_size
        self._joiner = Joiner(target, requests)
        self._witnesses: set[asyncio.Task[None]] = set()
        self._backoff = Backoff(0.05, 2)
        self._last: LogStream | None = None  # if nothing has since cast doubt on how it ended
        self._connected = False
        self._disturbed = self._writer.size > 0 or self._writer.empty_until is not None
        self._refused_since: float | None = None
        self._failing_since: float | None = None

    async def run(self) -> None:
        try:
            try:
                while not await self._read():
                    pass
            except LogGoneError:
                await self._judge_unconfirmed_end()
            self._judge_identity()
            if self._witnesses:
                await asyncio.wait(self._witnesses, timeout=_WITNESS_PATIENCE)
        finally:
            await cancel(*self._witnesses)

    async def _read(self) -> bool:
        """Whether the end is proved: a read that began after the exit ended cleanly, and had nothing new."""
        target, writer = self._target, self._writer
        exited, size = target.exited, writer.size
        try:
            at_end = self._last is not None and self._last.clean
            stream, is_new = await self._joiner.join(not exited, self._patience, at_end)
        except ClusterError as error:
            await self._wait_after(error)
            return False
        session = Session(target, self._requests, self._max_size, self._witnesses)
        stream = await session.run(stream, is_new)
        grew = writer.size > size
        if stream.error and not (grew or stream.error.startswith(_NO_INOTIFY) or end.names_removal(target, stream)):
            await self._wait_after(stream.fault())
            return False
        self._connected, self._refused_since, self._failing_since = True, None, None
        if session.log_is_whole or (exited and stream.clean and not grew):
            self._judge_empty(stream)
            return True
        self._last = stream if stream.ended else None
        self._disturbed |= not stream.clean
        if grew:
            self._backoff.reset()
        if stream.failure:
            await self._backoff.wait()
        elif stream.ended and (stream.error or not grew):  # out of inotify instances, or ahead of the exit's status
            await target.pod.changed.until(lambda: target.exited != exited or target.pod.deleted_at, _POLL_INTERVAL)
        return False

    @property
    def _patience(self) -> float:
        if self._disturbed or not self._target.prompt:
            return STATUS_DELAYS[2]
        if self._connected:
            return STATUS_DELAYS[1]
        return STATUS_DELAYS[0] if self._target.exited else 0

    async def _wait_after(self, error: ClusterError) -> None:
        target = self._target
        logger.debug("Cannot read the log of %s. %s", target, error)
        if target.exited and error.status:  # without a status the API server is away, and nothing is known
            self._failing_since = self._failing_since or time.monotonic()
            if time.monotonic() - self._failing_since > OUTAGE_PATIENCE:
                raise LogGoneError
        if error.status in (400, 404):
            self._refused_since = self._refused_since or time.monotonic()
            expired = time.monotonic() - self._refused_since > REFUSAL_PATIENCE
            if expired and not self._disturbed:
                self._disturbed = True
                logger.warning("The log of %s is being refused. %s", target, error)
            if target.exited and (expired or (self._last and await end.reached_end(target, self._last))):
                raise LogGoneError
        elif error.status != 429:
            if not self._disturbed:
                logger.warning("The log of %s is interrupted and will be retried. %s", target, error)
            self._last, self._disturbed = None, True
        await self._backoff.wait(error.retry_after)

    async def _judge_unconfirmed_end(self) -> None:
        target, writer = self._target, self._writer
        if self._last and await end.reached_end(target, self._last):
            self._judge_empty(self._last)
        elif self._connected or writer.size or writer.empty_until:
            writer.gap(
                GapReason.END_UNSEEN, writer.last_stamp or start.unknown_since(target), target.attempt.finished_at
            )
        else:
            writer.gap(GapReason.NEVER_READ, target.attempt.started_at, target.attempt.finished_at)

    def _judge_identity(self) -> None:
        """The last statuses may show that a stream which was taken on trust had read a successor."""
        writer = self._writer
        first, last = writer.file_head, writer.last_stamp
        if first and last and self._target.may_have_restarted:
            verdict = whose(self._target, first, last)
            if verdict is Whose.FOREIGN or (verdict is Whose.UNKNOWN and not writer.gaps):
                writer.gap(GapReason.FOREIGN_LINES, first, last)

    def _judge_empty(self, stream: LogStream) -> None:
        if not self._writer.size:
            start.judge_start(self._target, stream.opened_at, None)
