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

from archiver.errors import ArchiverError, SettingsError


class _Server(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # the service decides when to stop


def listen(host: str, port: int, loopback_only: bool) -> socket.socket:
    try:
        family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
    except (OSError, UnicodeError):
        raise SettingsError(f"--host {host!r} is not an address of this machine. Give 127.0.0.1.") from None
    if loopback_only and not ipaddress.ip_address(address[0]).is_loopback:
        raise SettingsError(
            f"The API has no auth, so it does not listen on {host}. "
            "Keep --host on 127.0.0.1, and put a proxy that checks callers in front of it."
        )
    try:
        return socket.create_server(address[:2], family=family, backlog=1024)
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
    options = {"lifespan": "off", "log_config": None, "access_log": False, "server_header": False}
    server = _Server(uvicorn.Config(app, timeout_graceful_shutdown=3, log_level="warning", **options))  # type: ignore[arg-type]
    async with asyncio.TaskGroup() as group:
        group.create_task(server.serve([listener]))
        await stop.wait()
        server.should_exit = True
