"""Makes requests to the API server, and turns every failure into a `ClusterError`."""

import asyncio
import contextlib
import json
import re
import socket
import struct
import sys
import time
from collections.abc import AsyncIterator, Iterator, Mapping
from pathlib import Path
from typing import Any

import aiohttp
import aiohttp_socks
from aiohttp.connector import Connection
from yarl import URL

from archiver import __version__
from archiver.errors import ClusterError, SettingsError, first_line
from archiver.kube.clock import ClusterClock
from archiver.kube.credentials import Credentials, Grant, grant_of
from archiver.kube.kubeconfig import NO_CLUSTER, SOCKS, Context, find_files, proxy_for, read_context
from archiver.model import Json

_DEEPEST = 200
_STRING_OR_BRACKET = re.compile(rb'"(?:[^"\\]++|\\.)*+"|[][{}]')
_TCP_INFO = struct.Struct("52xI")  # of Linux's `struct tcp_info`: the milliseconds since data last arrived
Query = Mapping[str, str | int | bool | None]
_PAGE_SIZE = 500
_ANSWER_TIMEOUT = 30
_LONGEST_RETRY_AFTER = 60
_TIMER_MARGIN = 0.05  # seconds; uvloop rounds its clock, so its timers can fire a little early
_HEADERS = {
    "Accept": "application/json, */*",
    "Accept-Encoding": "identity",  # compression would hold log lines back
    "User-Agent": f"experiment-archiver/{__version__}",
}
_SOCKS_ERRORS = (
    aiohttp_socks.ProxyError,
    aiohttp_socks.ProxyConnectionError,
    aiohttp_socks.ProxyTimeoutError,
    EOFError,
)


def decode(data: bytes) -> Any:
    """Parses a reply or a watch event.

    A custom resource may be nested 10,000 deep, and Python's parser gives up at 1,000. The deepest parts then become
    null, so that the other items of a list are still whole.
    """
    try:
        return json.loads(data)
    except RecursionError:
        return json.loads(_shallow(data))


def _shallow(data: bytes) -> bytes:
    parts = []
    kept_from = 0
    depth = 0
    for token in _STRING_OR_BRACKET.finditer(data):
        if token[0] in (b"[", b"{"):
            depth += 1
            if depth == _DEEPEST:
                parts += [data[kept_from : token.start()], b"null"]
        elif token[0] in (b"]", b"}"):
            if depth == _DEEPEST:
                kept_from = token.end()
            depth -= 1
    if depth:
        raise ValueError("the brackets do not match")
    return b"".join([*parts, data[kept_from:]])


class TimedResponse(aiohttp.ClientResponse):
    """Notes when the last byte of its body reached this machine.

    The kernel knows that, however late the body is read.
    """

    end_arrived: float | None = None  # a monotonic time
    end_received: float | None = None  # when this process took that byte from the kernel
    _transport: asyncio.Transport | None = None
    _wakes_at = 1

    async def start(self, connection: Connection) -> aiohttp.ClientResponse:
        self._transport = connection.transport
        await super().start(connection)
        self.content.on_eof(self._note_end)
        return self

    def wake_at(self, size: int) -> None:
        """Has the kernel keep the body to itself until so many bytes wait, or the connection is closed."""
        if self._transport and size != self._wakes_at and not self._transport.is_closing():
            self._wakes_at = size
            self._transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_RCVLOWAT, size)

    def _note_end(self) -> None:
        self.end_received = time.monotonic()
        if "Transfer-Encoding" in self.headers:  # without chunks the end is a close, for which the kernel keeps no time
            self.end_arrived = last_arrival(self._transport)
        self.wake_at(1)
        self._transport = None  # the connection may now serve another request


def last_arrival(transport: asyncio.BaseTransport | None) -> float | None:
    """When data last arrived on the connection, which may be closing. It is None if the kernel does not say."""
    if sys.platform != "linux" or transport is None:
        return None
    with contextlib.suppress(OSError, struct.error, AttributeError):  # a closed TLS transport has no socket
        at = time.monotonic()
        info = transport.get_extra_info("socket").getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _TCP_INFO.size)
        (waited,) = _TCP_INFO.unpack(info)
        # A sandbox that only imitates Linux may always say 0.
        if waited:
            return float(at - waited / 1000)
    return None


class Reply:
    """The body of a successful request, as it arrives."""

    def __init__(self, response: aiohttp.ClientResponse) -> None:
        self._response = response
        self._origin = response.url.origin()

    @property
    def end_arrived(self) -> float | None:
        """The monotonic time at which the body's end reached this machine, if it has and the kernel says so."""
        return self._response.end_arrived if isinstance(self._response, TimedResponse) else None

    @property
    def end_received(self) -> float | None:
        """The monotonic time at which this process received the body's end, which may be long before it is read."""
        return self._response.end_received if isinstance(self._response, TimedResponse) else None

    def wake_at(self, size: int) -> None:
        """Only Linux is known to wake a reader as soon as the size is lowered again."""
        if isinstance(self._response, TimedResponse) and sys.platform == "linux":
            self._response.wake_at(size)

    async def read(self) -> bytes:
        """What has arrived, waiting for at least a byte. Empty at a clean end; a cut raises `ClusterError`."""
        with _translated(self._origin):
            return await self._response.content.readany()

    async def read_all(self) -> bytes:
        with _translated(self._origin):
            async with asyncio.timeout(_ANSWER_TIMEOUT):
                return await self._response.read()

    def close(self) -> None:
        self._response.close()


class Cluster:
    """A connection to the API server. Every failure is raised as a `ClusterError`."""

    def __init__(self, context: Context, proxy: URL | None, credentials: Credentials) -> None:
        self.address = context.server
        self._credentials = credentials
        # A proxy's address may hold a password, which its origin lacks.
        self.route = f"{self.address} through the proxy {proxy.origin()}" if proxy else self.address
        self._usual = _session(proxy, narrow=False)
        self._narrow = _session(proxy, narrow=True)
        self.clock = ClusterClock()
        self.endpoints = context.endpoints()

    async def close(self) -> None:
        await asyncio.gather(self._usual.close(), self._narrow.close(), self._credentials.close())

    async def get(self, path: str, query: Query | None = None) -> Json:
        return await self._json(await self.open(path, query))

    async def pages(self, path: str, query: Query | None = None) -> AsyncIterator[Json]:
        """The pages of a list, one after another."""
        token = ""
        while True:
            yield (page := await self.get(path, {**(query or {}), "limit": _PAGE_SIZE, "continue": token}))
            if not (token := page["metadata"].get("continue")):
                return

    async def post(self, path: str, body: Json) -> Json:
        return await self._json(await self.open(path, body=body))

    async def open(
        self, path: str, query: Query | None = None, body: Json | None = None, narrow: bool = False
    ) -> Reply:
        """Starts a request, whose reply the caller must close.

        If `narrow`, the buffers are small, so that the sender soon stalls while nothing is read.
        """
        session = self._narrow if narrow else self._usual
        with _translated(self.route):
            async with asyncio.timeout(_ANSWER_TIMEOUT):
                grant = await self._credentials.fresh()
                response = await self._send(session, grant, path, query or {}, body)
                if response.status == 401:
                    response.close()
                    response = await self._send(
                        session, await self._credentials.renewed(grant), path, query or {}, body
                    )
                if response.status >= 300:
                    raise await _refusal(response)
        return Reply(response)

    async def _send(
        self, session: aiohttp.ClientSession, grant: Grant, path: str, query: Query, body: Json | None
    ) -> aiohttp.ClientResponse:
        given = {name: value for name, value in query.items() if value not in (None, "")}
        # A followed log may be left to collect in the socket, where only a close makes its end known at once.
        closing = [("Connection", "close")] if given.get("follow") else []
        sent = time.monotonic_ns()
        response = await session.request(
            "GET" if body is None else "POST",
            self.address + path,
            params={
                name: json.dumps(value) if isinstance(value, bool) else str(value) for name, value in given.items()
            },
            json=body,
            headers=[*grant.headers, *closing],
            ssl=grant.tls,
        )
        self.clock.note_reply(response.headers.get("Date", ""), sent)
        return response

    async def _json(self, reply: Reply) -> Json:
        with contextlib.closing(reply), contextlib.suppress(ValueError):
            if isinstance(answer := decode(await reply.read_all()), dict):
                return answer
        raise ClusterError(f"{self.address} does not answer as a Kubernetes API server. Check the kubeconfig.")


@contextlib.asynccontextmanager
async def connect(kubeconfig: Path | None, context_name: str | None) -> AsyncIterator[Cluster]:
    files = find_files(kubeconfig)
    try:
        context = read_context(files, context_name)
        proxy, credentials = proxy_for(context), Credentials(files, context, await grant_of(context))
    except Exception as error:  # a malformed file may raise anything
        source = f"the kubeconfig {':'.join(map(str, files))}" if files else "the pod's service account"
        cause = f"it lacks {error}" if isinstance(error, KeyError) else first_line(error)
        raise SettingsError(f"Cannot find a cluster in {source}: {cause}. {NO_CLUSTER}") from error
    cluster = Cluster(context, proxy, credentials)
    try:
        yield cluster
    finally:
        await cluster.close()


def _session(proxy: URL | None, narrow: bool) -> aiohttp.ClientSession:
    """It has no limit on connections, since every open log is one. It reads neither ~/.netrc nor any variable."""
    connector: aiohttp.BaseConnector
    if proxy and proxy.scheme in SOCKS:
        connector = aiohttp_socks.ProxyConnector.from_url(str(proxy.with_scheme("socks5")), rdns=True, limit=0)
        proxy = None
    else:
        connector = aiohttp.TCPConnector(limit=0, socket_factory=_narrow_socket if narrow else None)
    timeout = aiohttp.ClientTimeout(total=None)
    return aiohttp.ClientSession(
        connector=connector,
        proxy=proxy,
        headers=_HEADERS,
        timeout=timeout,
        read_bufsize=1 << 16,
        response_class=TimedResponse,
    )


def _narrow_socket(address: aiohttp.AddrInfoType) -> socket.socket:
    # Set before connecting: a buffer that shrinks later drops what the sender was already allowed to send.
    narrow = socket.socket(*address[:3])
    narrow.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 16 << 10)
    return narrow


async def _refusal(response: aiohttp.ClientResponse) -> ClusterError:
    with contextlib.closing(response):
        text = (await response.content.read(1 << 16)).decode(errors="replace")
    with contextlib.suppress(ValueError, LookupError, TypeError):
        text = json.loads(text)["message"]
    pause = response.headers.get("Retry-After", "")
    retry_after = min(int(pause), _LONGEST_RETRY_AFTER) + _TIMER_MARGIN if pause.isdecimal() else 0
    message = f"The API server answered {response.status}: {' '.join(str(text).split())[:300].rstrip('.')}."
    return ClusterError(message, response.status, retry_after)


@contextlib.contextmanager
def _translated(address: object) -> Iterator[None]:
    try:
        yield
    except (aiohttp.ClientError, OSError, *_SOCKS_ERRORS) as error:
        cause = "no answer in time" if isinstance(error, TimeoutError) else first_line(error)
        if isinstance(error, aiohttp.ClientHttpProxyError):  # its own text has the proxy's password
            cause = f"the proxy answered {error.status}"
        raise ClusterError(f"Cannot reach the cluster at {address}: {cause}.") from error
