"""Responses that stay open, so that a fault can cut or silence them."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator
from dataclasses import dataclass
from typing import Literal

from aiohttp import web

Kind = Literal["watch", "follow", "read"]


@dataclass(eq=False)
class _Stream:
    request: web.Request
    kind: Kind
    pod_uid: str | None
    lifetime: asyncio.Timeout
    silent: bool = False

    async def hang_if_silent(self) -> None:
        if self.silent:
            await asyncio.Event().wait()


class Streams:
    """Keeps track of the open replies, so that a fault can cut or silence them."""

    def __init__(self) -> None:
        self._open: set[_Stream] = set()

    async def send(
        self, request: web.Request, kind: Kind, chunks: AsyncGenerator[bytes, None], pod_uid: str | None = None
    ) -> web.StreamResponse:
        response = web.StreamResponse(headers={"Content-Type": "application/json" if kind == "watch" else "text/plain"})
        with contextlib.suppress(TimeoutError, ConnectionError):
            async with asyncio.timeout(None) as lifetime, contextlib.aclosing(chunks):
                stream = _Stream(request, kind, pod_uid, lifetime)
                self._open.add(stream)
                try:
                    await response.prepare(request)
                    async for chunk in chunks:
                        await stream.hang_if_silent()
                        await response.write(chunk)
                    await stream.hang_if_silent()
                finally:
                    self._open.discard(stream)
        return response

    def count(self, kind: Kind, pod_uid: str | None = None) -> int:
        return sum(stream.kind == kind and pod_uid in (None, stream.pod_uid) for stream in self._open)

    def cut(self, clean: bool, logs: bool, watches: bool) -> None:
        for stream in self._chosen(logs, watches):
            self._open.remove(stream)
            stream.lifetime.reschedule(0)
            if not clean and stream.request.transport:
                stream.request.transport.abort()

    def silence(self, logs: bool, watches: bool) -> None:
        for stream in self._chosen(logs, watches):
            stream.silent = True

    def _chosen(self, logs: bool, watches: bool) -> list[_Stream]:
        return [stream for stream in self._open if (watches if stream.kind == "watch" else logs)]
