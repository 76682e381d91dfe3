"""A loopback port that can close and open again."""

import asyncio
import socket

from aiohttp import web

_HOST = "127.0.0.1"


class Listener:
    """Serves on one loopback port, which it can close and open again to stage an outage."""

    def __init__(self) -> None:
        # Bound but never listening: it keeps others off the port during an outage, and connections are refused.
        self._reservation = socket.socket()
        self._reservation.bind((_HOST, 0))
        self._reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        self._port = self._reservation.getsockname()[1]
        self.url = f"http://{_HOST}:{self._port}"
        self._listening: asyncio.Server | None = None

    async def start(self, application: web.Application) -> None:
        self._runner = web.AppRunner(application, handler_cancellation=True, access_log=None, shutdown_timeout=1)
        await self._runner.setup()
        await self.resume()

    async def resume(self) -> None:
        if self._runner.server and not self._listening:
            self._listening = await asyncio.get_running_loop().create_server(
                self._runner.server, _HOST, self._port, reuse_port=True, backlog=1024
            )

    async def suspend(self) -> None:
        if not (self._runner.server and self._listening):
            return
        loop, listening, self._listening = asyncio.get_running_loop(), self._listening, None
        loop.remove_reader(listening.sockets[0])
        # A connection that has just been accepted takes asyncio a few turns to hand over.
        for _ in range(3):
            await asyncio.sleep(0)
        listening.close()
        for connection in self._runner.server.connections:
            if connection.transport:
                connection.transport.abort()

    async def close(self) -> None:
        await self.suspend()
        await self._runner.cleanup()
        self._reservation.close()
