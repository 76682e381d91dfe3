"""Watches the live file's first stamp, and opens a stream on each new file at once, while a request still can."""

import asyncio
import contextlib
import math
import time
from collections import deque

from archiver.capture.follow.logapi.file_border import LONGEST_WAIT
from archiver.capture.follow.logapi.requests import LogGoneError, LogRequests
from archiver.capture.follow.logapi.stream import LogStream
from archiver.capture.follow.target import Target
from archiver.errors import ClusterError
from archiver.logs.lines import Lines
from archiver.tasks import Signal

POLL_INTERVAL = 0.5
SHORTEST_FILE_LIFE = 3  # the kubelet cannot be set to check sizes more often
_QUIET_PAUSES = 3  # between the polls of a log that is silent
_MOST_FILES = 64
_MOMENT = 0.01
_KUBELET_RESTART = 1.5  # seconds, at the very least
_REQUEST_LIFE = 3.9 * 3600  # the kubelet cuts every request at four hours
_KEEPER_LIFE = 600  # renewed, in case something on the way has dropped it
_GIVE_UP_AFTER = 3  # refusals in a row from a kubelet that no longer has the container


class LaterFile:
    def __init__(self, stream: LogStream, head: int, watched: bool, skipped_before: bool) -> None:
        self.stream = stream  # unread until its turn; it holds the file open on the node
        self.head, self.skipped_before = head, skipped_before
        self.watched = watched  # no other file can have come and gone just before it
        self.beginning = Lines(b"", [head])

    async def look(self) -> Lines:
        """Its beginning through the second stamp, as far as that has arrived."""
        while len(self.beginning.stamps) < 2 and len(self.beginning.text) < LONGEST_WAIT:
            seen = await self.stream.peek(_MOMENT, more=True)
            if len(seen.text) == len(self.beginning.text):
                break
            self.beginning = seen.before(seen.offset(2))
        return self.beginning


class RotationWatch:
    def __init__(self, target: Target, requests: LogRequests, max_size: int) -> None:
        self._target, self._requests, self.max_size = target, requests, max_size
        self.later: deque[LaterFile] = deque()
        self.cleared = 0.0  # every file that was live before this moment is known
        self.rotated = False  # the file that is being read is no longer the live one
        self.final = False  # the container has exited, and there is no file beyond those that are known
        self.blind = False  # no poll will be answered again
        self.changed = Signal()
        self.known: deque[LaterFile] = deque(maxlen=8)  # the newest files, read or not
        self.near_limit = self.wants_keeper = self.due = self.live_is_empty = False
        self._keeper: LogStream | None = None
        self._answering_since = math.inf
        self._heads: set[int | None] = set()
        self._skipped = self._closed = False
        self._task: asyncio.Task[None] | None = None

    @property
    def over(self) -> bool:
        return self.final or self.blind

    @property
    def polling(self) -> bool:
        return self._task is not None and not self._task.done()

    def start(self, known_head: int | None) -> None:
        """Polls for as long as one is due, or a rotation is near."""
        self._heads.add(known_head)
        if self._task and self._task.done():
            self._task.result()
        if not (self.blind or self._closed or self.polling):
            self._task = asyncio.create_task(self._run())

    async def poll_once_more(self) -> None:
        asked, self.due = time.monotonic(), True
        self.start(None)
        await self.changed.until(lambda: self.blind or self.cleared > asked, 2 * SHORTEST_FILE_LIFE)

    async def vouches_for(self, stream: LogStream) -> bool:
        """Whether the kubelet has answered all along, so that the stream's clean end was not its crash."""
        ended = time.monotonic()
        await self.poll_once_more()
        steady = self._answering_since < stream.pace.known_open + _KUBELET_RESTART / 2 and self.cleared > ended
        return steady and ended - stream.opened < _REQUEST_LIFE

    def next_file(self) -> LogStream:
        file = self.later.popleft()
        self.rotated, self.near_limit, self.wants_keeper = bool(self.later) or self.live_is_empty, False, False
        return file.stream

    def take_keeper(self) -> LogStream | None:
        keeper, self._keeper, self.wants_keeper = self._keeper, None, False
        return keeper

    def close(self) -> None:
        self._closed = True
        for stream in (self._keeper, *(file.stream for file in self.later)):
            if stream:
                stream.close()
        if self._task:
            self._task.cancel()

    async def _run(self) -> None:
        refusals = 0
        while not self.blind and (self.due or (not self.final and (self.near_limit or self.rotated))):
            self.due, pause = False, POLL_INTERVAL
            try:
                await self._poll()
                refusals = 0
            except LogGoneError:
                self.blind = True
            except ClusterError as error:
                self._answering_since = math.inf
                refusals = refusals + 1 if error.status in (400, 404) and self._target.exited else 0
                self.blind, self.due, pause = refusals >= _GIVE_UP_AFTER, True, max(pause, error.retry_after)
            self.changed.fire()
            if not self.blind:
                await self._rest(pause)

    async def _rest(self, pause: float) -> None:
        target = self._target
        if target.exited or pause > POLL_INTERVAL:
            await asyncio.sleep(pause)
            return
        for _ in range(_QUIET_PAUSES):
            # The pod may be deleted right after the exit, so that poll cannot wait.
            if await target.pod.changed.until(lambda: target.exited, pause) or self.due or self.later:
                return
            if self.wants_keeper and not (self._keeper or self.rotated):
                return

    async def _poll(self) -> None:
        sent, exited = time.monotonic(), self._target.exited
        head = await self._requests.head()
        self.live_is_empty = head is None
        self.rotated |= self.live_is_empty
        if head is not None and head not in self._heads:
            self.rotated = True
            await self._open_later(head, watched=time.monotonic() - self.cleared < SHORTEST_FILE_LIFE)
        if sent - self.cleared > _KUBELET_RESTART or self._answering_since > sent:
            self._answering_since = sent
        self.cleared, self.final = sent, exited
        if self.wants_keeper and not (self.rotated or exited):
            await self._keep()

    async def _open_later(self, head: int, watched: bool) -> None:
        if len(self.later) >= _MOST_FILES:
            self._skipped = True
            return
        stream = await self._requests.open(follow=True)
        with contextlib.ExitStack() as unless_queued:
            unless_queued.callback(stream.close)
            if await self._requests.head() != head:
                raise ClusterError("The live file changed again.")
            self._heads.add(head)
            self.later.append(file := LaterFile(stream, head, watched, self._skipped))
            self.known.append(file)
            self._skipped = False
            unless_queued.pop_all()

    async def _keep(self) -> None:
        """The runtime writes an unfinished line to the old file just after the kubelet has left it for the new one.

        A plain read that nobody takes stalls a few megabytes into the file, holds it open, and can be finished later.
        """
        if self._keeper is None or time.monotonic() - self._keeper.opened > _KEEPER_LIFE:
            keeper = await self._requests.open(follow=False, narrow=True)
            if self._keeper:
                self._keeper.close()
            self._keeper = keeper
