"""When a reply's last byte reached this machine. The kernel knows that, however late this process reads it."""

import asyncio
import contextlib
import socket
import struct
import sys
import time

import aiohttp
from aiohttp.connector import Connection

# Of Linux's `struct tcp_info`: the state, and the milliseconds since data last arrived.
_TCP_INFO = struct.Struct("B51xI")
_ESTABLISHED = 1


class TimedResponse(aiohttp.ClientResponse):
    """Looks at its connection at the moment that its body ends, before another request can use that connection."""

    end_arrived: float | None = None  # a monotonic time

    async def start(self, connection: Connection) -> aiohttp.ClientResponse:
        transport = connection.transport
        await super().start(connection)
        self.content.on_eof(lambda: setattr(self, "end_arrived", last_arrival(transport)))
        return self


def last_arrival(transport: asyncio.BaseTransport | None) -> float | None:
    """None where the kernel does not say, and once the peer has closed: what came last may then be TLS's farewell."""
    if sys.platform != "linux" or transport is None or transport.is_closing():
        return None
    with contextlib.suppress(OSError, struct.error):
        at = time.monotonic()
        info = transport.get_extra_info("socket").getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _TCP_INFO.size)
        state, waited = _TCP_INFO.unpack(info)
        # A sandbox that only imitates Linux may always say 0.
        if state == _ESTABLISHED and waited:
            return float(at - waited / 1000)
    return None
