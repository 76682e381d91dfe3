"""Follows one attempt through the log API, connection after connection, until its end is proved or given up."""

import asyncio
import logging
import time

from archiver.capture.follow.logapi.ending import ending_of, stream_end_after_status
from archiver.capture.follow.logapi.folder_sizes import FolderSizes
from archiver.capture.follow.logapi.requests import LogGoneError, LogRequests
from archiver.capture.follow.logapi.resuming import Resumer
from archiver.capture.follow.logapi.session import Session
from archiver.capture.follow.logapi.stream import LogStream
from archiver.capture.follow.logapi.unstamped import UnstampedFollower, may_lack_stamps
from archiver.capture.follow.proof import end, identity, start
from archiver.capture.follow.proof.facts import Ending
from archiver.capture.follow.target import Target
from archiver.cluster import Cluster
from archiver.errors import ClusterError
from archiver.tasks import Backoff, cancel
from archiver.times import now

logger = logging.getLogger(__name__)

_NO_INOTIFY = b"failed to create fsnotify watcher"  # comes after all that the file holds, so such reads are polls
_POLL_INTERVAL = 1
_WITNESS_PATIENCE = 10


class ApiFollower:
    """Opens a stream after the last stored line, lets a session read it, and decides whether another is needed."""

    def __init__(
        self, target: Target, cluster: Cluster, folders: FolderSizes, max_size: int, early: LogStream | None
    ) -> None:
        """`early` is a stream that was opened before any status showed the attempt."""
        self._target, self._writer, self._max_size = target, target.writer, max_size
        self._requests = LogRequests(cluster, target, folders)
        self._resumer = Resumer(target, self._requests, early)
        self._witnesses: set[asyncio.Task[None]] = set()  # these keep silent streams open, to take back a gap
        self._backoff = Backoff(0.05, 2)
        self._last: LogStream | None = None  # the last stream that ended, unless a request has failed since
        self._was_opened = False
        self._was_interrupted = self._writer.size > 0 or self._writer.empty_until is not None
        self._refused_since: float | None = None
        self._failing_since: float | None = None

    async def run(self) -> None:
        try:
            try:
                while not await self._read():
                    if self._refused_since and may_lack_stamps(self._target) and await self._requests.lacks_stamps():
                        await UnstampedFollower(self._target, self._requests).run()
                        return
            except LogGoneError:
                await self._end_without_confirmation()
            self._writer.add_gap(identity.of_last_file(self._target.observed()))
            if self._witnesses:
                await asyncio.wait(self._witnesses, timeout=_WITNESS_PATIENCE)
            self._writer.add_gap(end.of_departed_pod(self._target.observed(), self._writer.key.attempt))
        finally:
            await cancel(*self._witnesses)

    async def _read(self) -> bool:
        """Reads through one connection. Returns whether the log's end is now proved."""
        target, writer = self._target, self._writer
        exited, size = target.exited, writer.size
        try:
            at_end = self._last is not None and self._last.clean
            stream, is_new = await self._resumer.open(not exited, self._status_delay, at_end)
        except ClusterError as error:
            await self._wait_after(error)
            return False
        session = Session(target, self._requests, self._max_size, self._witnesses)
        stream = await session.run(stream, is_new)
        grew, ending = writer.size > size, ending_of(target, stream)
        if stream.error and not (grew or stream.error.startswith(_NO_INOTIFY) or ending is Ending.OWN_FILES_GONE):
            await self._wait_after(stream.fault())
            return False
        is_confirmed = end.is_confirmed(exited, ending, grew, follows_another=self._last is not None)
        self._was_opened, self._refused_since, self._failing_since = True, None, None
        if session.reached_the_logs_end or is_confirmed:
            self._prove_start_if_empty(stream)
            return True
        self._last = stream if stream.ended else None
        self._was_interrupted |= not stream.clean
        if grew:
            self._backoff.reset()
        if stream.failure:
            await self._backoff.wait()
        elif stream.ended and (stream.error or not (grew or exited)):
            # The node is out of inotify instances, or the stream is ahead of the exit's status.
            await target.feed.until(lambda: target.exited != exited or target.pod.deleted_at, _POLL_INTERVAL)
        return False

    @property
    def _status_delay(self) -> float:
        """How long to wait for a status that would show the new stream to be a successor's."""
        timings = self._target.timings
        if self._was_interrupted or not self._target.start_was_watched:
            return timings.status_after_outage
        if self._was_opened:
            return timings.status_normally
        if self._target.exited:
            return timings.status_after_exit
        # A status that reports the start so late may well lag behind a restart too.
        return 0 if start.opened_in_time(self._target.observed(), now()) else timings.status_after_outage

    async def _wait_after(self, error: ClusterError) -> None:
        """Pauses before the next try, or raises `LogGoneError` if there is no point in one."""
        target, timings = self._target, self._target.timings
        logger.debug("Cannot read the log of %s. %s", target, error)
        if target.should_have_exited and await self._api_server_is_there(error):
            self._failing_since = self._failing_since or time.monotonic()
            if time.monotonic() - self._failing_since > timings.kubelet_away:
                raise LogGoneError
        if error.status in (400, 404):
            self._refused_since = self._refused_since or time.monotonic()
            expired = time.monotonic() - self._refused_since > timings.log_refused
            if expired and not self._was_interrupted:
                self._was_interrupted = True
                logger.warning("The log of %s is being refused. %s", target, error)
            if target.exited and (expired or await self._last_stream_reached_the_end()):
                raise LogGoneError
        elif error.status != 429:
            if not self._was_interrupted:
                logger.warning("The log of %s is interrupted and will be retried. %s", target, error)
            self._last, self._was_interrupted = None, True
        await self._backoff.wait(error.retry_after)

    async def _api_server_is_there(self, error: ClusterError) -> bool:
        """While it is away, nothing is known of the kubelet. But a request for a dead node may get no answer either."""
        if error.status is None:
            try:
                await self._target.feed.refresh()
            except ClusterError:
                return False
        return True

    async def _last_stream_reached_the_end(self) -> bool:
        last = await stream_end_after_status(self._target, self._last) if self._last else None
        return last is not None and end.was_read_to_the_end(self._target.observed(), last)

    async def _end_without_confirmation(self) -> None:
        last = await stream_end_after_status(self._target, self._last) if self._last else None
        self._writer.add_gap(gap := end.of_lost_stream(self._target.observed(), last, self._was_opened))
        if gap is None and self._last:
            self._prove_start_if_empty(self._last)

    def _prove_start_if_empty(self, stream: LogStream) -> None:
        """The start of any other log was judged at its first line."""
        if not self._writer.size:
            self._writer.add_gap(start.of_stream(self._target.observed(), stream.opened_at, None))
