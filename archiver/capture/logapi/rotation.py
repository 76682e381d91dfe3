"""Watches the live file's first stamp, and opens a stream on each new file at once, while a request still can."""

import asyncio
import contextlib
import time
from collections import deque
from dataclasses import dataclass

from archiver.capture.logapi.requests import LogGoneError, LogRequests
from archiver.capture.logapi.stream import LogStream
from archiver.capture.target import Target
from archiver.errors import ClusterError
from archiver.logs.lines import Lines
from archiver.tasks import Signal

POLL_INTERVAL = 0.5
SHORTEST_FILE_LIFE = 3  # the kubelet cannot be set to check sizes more often
_QUIET_PAUSES = 3  # between the polls of a log that is silent
_MOST_FILES = 64
_KEEPER_LIFE = 600  # renewed, in case something on the way has dropped it
_FIRST_LINE_TIMEOUT = 10
_GIVE_UP_AFTER = 3  # refusals in a row from a kubelet that no longer has the container


@dataclass
class LaterFile:
    stream: LogStream  # unread until its turn; it holds the file open on the node
    head: int
    watched: bool  # no other file can have come and gone just before it
    skipped_before: bool


class RotationWatch:
    def __init__(self, target: Target, requests: LogRequests, max_size: int) -> None:
        self._target, self._requests, self.max_size = target, requests, max_size
        self.later: deque[LaterFile] = deque()
        self.cleared = 0.0  # every file that was live before this moment is known
        self.rotated = False  # the file that is being read is no longer the live one
        self.final = False  # the container has exited, and there is no file beyond those that are known
        self.blind = False  # no poll will be answered again
        self.changed = Signal()
        self.starts: deque[Lines] = deque(maxlen=_MOST_FILES)  # how the newest files begin
        self.near_limit = self.wants_keeper = self.due = self.live_is_empty = False
        self._keeper: LogStream | None = None
        self._heads: set[int | None] = set()
        self._skipped = self._closed = False
        self._task: asyncio.Task[None] | None = None

    @property
    def over(self) -> bool:
        return self.final or self.blind

    def start(self, known_head: int | None) -> None:
        """Polls for as long as one is due, or a rotation is near."""
        self._heads.add(known_head)
        if self._task and self._task.done():
            self._task.result()
        if not (self.over or self._closed) and (self._task is None or self._task.done()):
            self._task = asyncio.create_task(self._run())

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
        while (self.due or self.near_limit or self.rotated) and not self.over:
            self.due, pause = False, POLL_INTERVAL
            try:
                await self._poll()
                refusals = 0
            except LogGoneError:
                self.blind = True
            except ClusterError as error:
                refusals = refusals + 1 if error.status in (400, 404) and self._target.exited else 0
                self.blind, self.due, pause = refusals >= _GIVE_UP_AFTER, True, max(pause, error.retry_after)
            self.changed.fire()
            if not self.over:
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
            first = await stream.peek(_FIRST_LINE_TIMEOUT)
            if not first or first.stamps[0] in self._heads:
                raise stream.failure or ClusterError("The live file changed again.")
            self._heads.add(first.stamps[0])
            self.later.append(LaterFile(stream, first.stamps[0], watched and first.stamps[0] == head, self._skipped))
            self.starts.append(first.before(first.offset(2)))
            self._skipped = False
            unless_queued.pop_all()

    async def _keep(self) -> None:
        """The runtime writes an unfinished line to the old file just after the kubelet has left it for the new one.

        A plain read that nobody takes stalls a few megabytes into the file, holds it open, and can be finished later.
        """
        if self._keeper is None or time.monotonic() - self._keeper.opened > _KEEPER_LIFE:
            keeper = await self._requests.open(follow=False)
            keeper.reply.narrow()
            if self._keeper:
                self._keeper.close()
            self._keeper = keeper
