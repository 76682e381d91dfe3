"""The HTTP server."""

import asyncio
import contextlib
import errno
import ipaddress
import logging
import socket
from collections.abc import Iterator

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.h11_impl import H11Protocol

from archiver.errors import ArchiverError, SettingsError
from archiver_api.http.connections import TRANSPORT
from archiver_api.http.guards import LARGEST_HEAD


class _Server(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # the service decides when to stop


class _Protocol(H11Protocol):
    """Hands each request its connection. h11 is used because it limits the size of a request's head."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        self.app_state = {**self.app_state, TRANSPORT: transport}
        super().connection_made(transport)


def is_loopback(host: str) -> bool:
    return ipaddress.ip_address(_resolve(host)[1]).is_loopback


def _resolve(host: str) -> tuple[socket.AddressFamily, str]:
    try:
        family, _, _, _, address = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)[0]
    except (OSError, UnicodeError):
        raise SettingsError(f"--host {host!r} is not an address of this machine. Give 127.0.0.1 or 0.0.0.0.") from None
    return family, str(address[0])


def listen(host: str, port: int) -> socket.socket:
    family, address = _resolve(host)
    try:
        return socket.create_server((address, port), family=family, dualstack_ipv6=address == "::", backlog=1024)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise ArchiverError(f"Port {port} on {host} is in use. Stop what has it, or give another --port.") from None
        raise SettingsError(f"Cannot listen on {host}:{port}: {error.strerror}. Change --host or --port.") from None


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


async def serve_http(app: ASGIApp, listener: socket.socket, stop: asyncio.Event) -> None:
    # That is how a download is aborted, and the cause has been logged.
    logging.getLogger("uvicorn.error").addFilter(lambda record: "without completing" not in str(record.msg))
    config = uvicorn.Config(
        app,
        http=_Protocol,
        h11_max_incomplete_event_size=LARGEST_HEAD,
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,  # an address may hold a signed link
        server_header=False,
        timeout_graceful_shutdown=3,
    )
    server = _Server(config)
    async with asyncio.TaskGroup() as group:
        group.create_task(server.serve([listener]))
        await stop.wait()
        server.should_exit = True
