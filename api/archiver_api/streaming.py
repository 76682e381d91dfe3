"""A streamed reply that is aborted, never ended cleanly, when it cannot be finished."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping
from functools import partial

from starlette.concurrency import run_in_threadpool
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from archiver.errors import ArchiverError

logger = logging.getLogger(__name__)

_SEND_SIZE = 256 << 10
_TURN = 0.5  # seconds; a search that finds nothing must still notice that its reader has gone
STALL_TIMEOUT = 3600.0

Wait = Callable[[], Awaitable[None]]  # yielded by a source that has nothing yet; it returns within a second
Source = Iterator[bytes | Wait]
WAIT: Wait = partial(asyncio.sleep, 0.25)


class Stream(Response):
    """The source blocks, and holds neither a thread nor a connection between its items."""

    def __init__(
        self,
        source: Source,
        media_type: str,
        stopping: Callable[[], bool],
        headers: Mapping[str, str] | None = None,
        held: contextlib.ExitStack | None = None,
    ) -> None:
        self.status_code, self.media_type, self.background = 200, media_type, None
        self.init_headers({**(headers or {}), "X-Accel-Buffering": "no"})
        self._source, self._stopping = source, stopping
        self._wait: Wait | None = None
        self._ended = False
        self._first = self._gather()  # an error this early still gets its own status
        self._held = (held or contextlib.ExitStack()).pop_all()  # until the reply is over

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with self._held:
            await send({"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers})
            await self._send_body(receive, send)

    async def _send_body(self, receive: Receive, send: Send) -> None:
        hung_up = asyncio.create_task(_disconnect(receive))
        data = self._first
        try:
            while not hung_up.done():
                async with asyncio.timeout(STALL_TIMEOUT):
                    await send({"type": "http.response.body", "body": data, "more_body": not self._ended})
                if self._ended or self._stopping():
                    return
                if self._wait:
                    await self._wait()
                data = await run_in_threadpool(self._gather)
        except ArchiverError as error:
            # Without the last chunk, the server closes the connection and the client knows.
            logger.warning("A download was aborted. %s", error)
        except TimeoutError:
            logger.warning("A download was aborted, because its reader had stopped reading")
        finally:
            hung_up.cancel()

    def _gather(self) -> bytes:
        parts, size, self._wait = [], 0, None
        deadline = time.monotonic() + _TURN
        for data in self._source:
            if callable(data):
                self._wait = data
                break
            parts.append(data)
            if (size := size + len(data)) >= _SEND_SIZE or time.monotonic() > deadline:
                break
        else:
            self._ended = True
        return b"".join(parts)


async def _disconnect(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
