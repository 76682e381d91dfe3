"""Configuration, credentials and requests. The package's own log and watch helpers lose lines, so they are not used."""

import asyncio
import contextlib
import copy
import json
import os
import socket
from collections.abc import AsyncIterator, Iterator, Mapping
from pathlib import Path
from typing import Any

import aiohttp

from archiver.cluster.decoding import decode
from archiver.errors import ClusterError, SettingsError, first_line
from archiver.model import Json

Query = Mapping[str, str | int | bool | None]

_NO_CLUSTER = "Give one with --kubeconfig, or run `archiver demo` to try the archiver on a simulated cluster."
_ANSWER_TIMEOUT = 30
_LONGEST_RETRY_AFTER = 60
_TOKEN_LIFE = 60  # as client-go reads a token file again


class Reply:
    """The body of a successful request, as it arrives."""

    def __init__(self, response: aiohttp.ClientResponse) -> None:
        self._response = response

    async def read(self) -> bytes:
        """What has arrived, waiting for at least a byte. Empty at a clean end; a cut raises `ClusterError`."""
        with _translated(self._response.url.origin()):
            return await self._response.content.readany()

    async def read_all(self) -> bytes:
        with _translated(self._response.url.origin()):
            async with asyncio.timeout(_ANSWER_TIMEOUT):
                return await self._response.read()

    def close(self) -> None:
        self._response.close()


class Cluster:
    """A connection to the API server. Every failure is raised as a `ClusterError`."""

    def __init__(self, api: Any, narrow_api: Any, credentials: "_Credentials") -> None:
        self._api, self._narrow_api, self._credentials = api, narrow_api, credentials
        self.address: str = api.configuration.host

    async def get(self, path: str, query: Query | None = None) -> Json:
        return await self._json(await self.open(path, query))

    async def post(self, path: str, body: Json) -> Json:
        return await self._json(await self.open(path, body=body))

    async def open(
        self, path: str, query: Query | None = None, body: Json | None = None, narrow: bool = False
    ) -> Reply:
        """Starts a request, whose reply the caller must close.

        If `narrow`, the buffers are small, so that the sender soon stalls while nothing is read.
        """
        api = self._narrow_api if narrow else self._api
        with _translated(self.address):
            async with asyncio.timeout(_ANSWER_TIMEOUT):
                generation = await self._credentials.fresh()
                response = await self._send(api, path, query or {}, body)
                if response.status == 401:
                    response.close()
                    await self._credentials.renew(generation)
                    response = await self._send(api, path, query or {}, body)
                if response.status >= 300:
                    raise await _refusal(response)
        return Reply(response)

    async def _send(self, api: Any, path: str, query: Query, body: Json | None) -> aiohttp.ClientResponse:
        request = await self._api.param_serialize(
            "GET" if body is None else "POST",
            path,
            query_params=[(name, value) for name, value in query.items() if value not in (None, "")],
            # Compression would hold log lines back.
            header_params={"Accept": "application/json, */*", "Accept-Encoding": "identity"},
            body=body,
            auth_settings=["BearerToken"],
        )
        reply = await api.call_api(*request, _request_timeout=aiohttp.ClientTimeout(total=None))
        response: aiohttp.ClientResponse = reply.response
        return response

    async def _json(self, reply: Reply) -> Json:
        with contextlib.closing(reply), contextlib.suppress(ValueError):
            if isinstance(answer := decode(await reply.read_all()), dict):
                return answer
        raise ClusterError(f"{self.address} does not answer as a Kubernetes API server. Check the kubeconfig.")


class _Credentials:
    """Tokens rotate and expire, so they are loaded again each minute and whenever the server refuses one."""

    def __init__(self, configuration: Any, kubeconfig: str | None, context: str | None) -> None:
        self._configuration, self._kubeconfig, self._context = configuration, kubeconfig, context
        self._lock = asyncio.Lock()
        self._loaded_at = 0.0

    async def load(self) -> None:
        from kubernetes.aio import config

        if self._kubeconfig:
            await config.load_kube_config(self._kubeconfig, self._context, self._configuration, persist_config=False)
        else:
            config.load_incluster_config(self._configuration)
        self._loaded_at = asyncio.get_running_loop().time()

    async def fresh(self) -> float:
        stale = asyncio.get_running_loop().time() - self._loaded_at > _TOKEN_LIFE
        if stale and not self._lock.locked():
            with contextlib.suppress(ClusterError):  # the old token may well still be good
                await self.renew(self._loaded_at)
        return self._loaded_at

    async def renew(self, generation: float) -> None:
        async with self._lock:
            if generation != self._loaded_at:
                return
            self._loaded_at = asyncio.get_running_loop().time()
            try:
                await self.load()
            except Exception as error:
                raise ClusterError(f"Cannot renew the cluster's credentials: {first_line(error)}.", 401) from error

    def pin(self) -> None:
        """Keeps to this cluster, even if the user later switches the kubeconfig's current context."""
        from kubernetes.aio import config

        if self._kubeconfig and not self._context:
            self._context = config.list_kube_config_contexts(self._kubeconfig)[1]["name"]


@contextlib.asynccontextmanager
async def connect(kubeconfig: Path | None, context: str | None) -> AsyncIterator[Cluster]:
    files = _find_kubeconfig(kubeconfig)
    from kubernetes.aio import client  # slow to import

    configuration = client.Configuration()
    configuration.connection_pool_maxsize = 0  # no limit: every open log is a connection
    configuration.client_session_kwargs = {"read_bufsize": 1 << 16}
    credentials = _Credentials(configuration, files, context)
    try:
        credentials.pin()
        await credentials.load()
    except Exception as error:  # the loader lets through whatever a malformed file makes it raise
        source = f"the kubeconfig {files}" if files else "the pod's service account"
        raise SettingsError(f"Cannot find a cluster in {source}: {first_line(error)}. {_NO_CLUSTER}") from error
    async with contextlib.AsyncExitStack() as stack:
        api = await stack.enter_async_context(client.ApiClient(configuration))
        connector = aiohttp.TCPConnector(ssl=api.rest_client.ssl_context, limit=0, socket_factory=_narrow_socket)
        narrow = copy.copy(configuration)
        narrow.client_session_kwargs = {
            "read_bufsize": 1 << 16,
            "connector": await stack.enter_async_context(connector),
        }
        yield Cluster(api, await stack.enter_async_context(client.ApiClient(narrow)), credentials)


def _narrow_socket(address: aiohttp.AddrInfoType) -> socket.socket:
    # Set before connecting: a buffer that shrinks later drops what the sender was already allowed to send.
    narrow = socket.socket(*address[:3])
    narrow.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 16 << 10)
    return narrow


def _find_kubeconfig(given: Path | None) -> str | None:
    """Looks for the kubeconfig as kubectl does. None stands for the pod's service account."""
    if given:
        if not given.is_file():
            raise SettingsError(f"The kubeconfig {given} does not exist. {_NO_CLUSTER}")
        return str(given)
    listed = (os.environ.get("KUBECONFIG") or "~/.kube/config").split(os.pathsep)
    found = [str(path) for name in listed if (path := Path(name).expanduser()).is_file()]
    if not found and "KUBERNETES_SERVICE_HOST" not in os.environ:
        raise SettingsError(f"No Kubernetes cluster is configured. {_NO_CLUSTER}")
    return os.pathsep.join(found) or None


async def _refusal(response: aiohttp.ClientResponse) -> ClusterError:
    with contextlib.closing(response):
        text = (await response.content.read(1 << 16)).decode(errors="replace")
    with contextlib.suppress(ValueError, LookupError, TypeError):
        text = json.loads(text)["message"]
    pause = response.headers.get("Retry-After", "")
    retry_after = min(int(pause), _LONGEST_RETRY_AFTER) if pause.isdecimal() else 0
    message = f"The API server answered {response.status}: {' '.join(str(text).split())[:300].rstrip('.')}."
    return ClusterError(message, response.status, retry_after)


@contextlib.contextmanager
def _translated(address: object) -> Iterator[None]:
    try:
        yield
    except (aiohttp.ClientError, OSError) as error:
        cause = "no answer in time" if isinstance(error, TimeoutError) else first_line(error)
        raise ClusterError(f"Cannot reach the cluster at {address}: {cause}.") from error
