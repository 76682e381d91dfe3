"""Makes the requests for one attempt's log.

A request can name only the pod and the container, so it may be answered by a restarted container, or by a new pod with
the same name. `IdentityCheck` tells which.
"""

import asyncio
import contextlib
import math
import time
from collections import defaultdict
from dataclasses import dataclass, field
from urllib.parse import quote

from archiver.capture.completeness.facts import FolderSize, Heads
from archiver.capture.logapi.stream import LogApiParser, LogStream
from archiver.capture.target import Target
from archiver.errors import ClusterError
from archiver.kube.client import Cluster, Query, Reply
from archiver.model import Json
from archiver.runtime.timings import Timings
from archiver.times import SECOND, format_time, parse_time

Sizes = dict[tuple[str, str], FolderSize]  # by a pod's UID and a container's name
_REFUSAL_LIFE = 60  # seconds for which a node that gave no answer is not asked again
READ_TIMEOUT = 20  # seconds in which a request that does not follow must bring text, or end
_TIMESTAMP_BYTES = 37  # the longest timestamp, and one byte of text


@dataclass
class _Node:
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    asked_at: float = -math.inf
    refused_at: float = -math.inf
    sizes: Sizes = field(default_factory=dict)


class FolderSizes:
    """Asks kubelets how many log files their containers have, with one request for all the followers of a node.

    That needs `get` on `nodes/proxy`, which is optional.
    """

    def __init__(self, cluster: Cluster, timings: Timings) -> None:
        self._cluster = cluster
        self._timeout = timings.stall_probe_timeout
        self._nodes: defaultdict[str, _Node] = defaultdict(_Node)

    async def of(self, node_name: str, pod_uid: str, container: str, after: float) -> FolderSize | None:
        """The folder as it was at some moment after the monotonic time `after`. None if the kubelet does not say."""
        self._forget_idle_node()
        node = self._nodes[node_name]
        async with node.lock:
            if node.asked_at <= after:
                if time.monotonic() < node.refused_at + _REFUSAL_LIFE:
                    return None
                await self._ask(node_name, node)
            return node.sizes.get((pod_uid, container)) if node.asked_at > after else None

    async def _ask(self, name: str, node: _Node) -> None:
        sent = time.monotonic()
        try:
            async with asyncio.timeout(self._timeout):
                summary = await self._cluster.get(f"/api/v1/nodes/{quote(name, safe='')}/proxy/stats/summary")
        except (ClusterError, TimeoutError):
            node.refused_at = time.monotonic()
        else:
            node.asked_at = sent
            node.sizes = sizes_in(summary)

    def _forget_idle_node(self) -> None:
        """Nodes come and go, so each call checks whether the oldest one can be forgotten."""
        if (name := next(iter(self._nodes), None)) is None:
            return
        node = self._nodes.pop(name)
        if node.lock.locked() or max(node.asked_at, node.refused_at) > time.monotonic() - _REFUSAL_LIFE:
            self._nodes[name] = node


def sizes_in(summary: Json) -> Sizes:
    """Reads a kubelet's `/stats/summary`. A container for which it lacks a figure is left out."""
    sizes = {}
    for pod in summary.get("pods") or ():
        for container in pod.get("containers") or ():
            with contextlib.suppress(LookupError, TypeError, ValueError):
                files = int(container["logs"]["inodesUsed"])
                size = int(container["logs"]["usedBytes"])
                sizes[pod["podRef"]["uid"], container["name"]] = FolderSize(
                    files, size, parse_time(container["startTime"])
                )
    return sizes


class LogGoneError(Exception):
    """No request can read this attempt any more."""


class LogRequests:
    """Opens streams on one attempt's log, and probes its live file."""

    def __init__(self, cluster: Cluster, target: Target, folders: FolderSizes) -> None:
        self._cluster = cluster
        self._target = target
        self._folders = folders
        self.last_doubted: int | None = None  # the log's last timestamp when a stream was last taken to hang

    async def open(
        self,
        follow: bool,
        since: int | None = None,
        fragments_before: int | None = None,
        *,
        narrow: bool = False,
        **limits: int,
    ) -> LogStream:
        query = {
            "timestamps": True,
            "follow": follow or None,
            "sinceTime": format_time(since - since % SECOND) if since else None,
        }
        previous = self.reads_the_previous_log()
        return self._stream(await self._request({**query, **limits}, narrow), follow, previous, fragments_before)

    async def open_plain(self) -> Reply:
        return await self._request({}, narrow=False)

    async def lacks_timestamps(self) -> bool:
        """Whether the log begins with a line that has no timestamp."""
        with contextlib.suppress(ClusterError), contextlib.closing(await self.open(False)) as stream:
            await stream.peek(READ_TIMEOUT)
            return stream.parser.began_unstamped
        return False

    async def _request(self, query: Query, narrow: bool) -> Reply:
        if (previous := self._previous()) is None:
            raise LogGoneError
        try:
            return await self._send(previous, query, narrow)
        except ClusterError as error:
            # A kubelet that does not know the pod yet says 404 too.
            if error.status in (400, 404) and not await self._target.feed.refresh():
                raise LogGoneError from None
            raise

    async def _send(self, previous: bool, query: Query, narrow: bool = False) -> Reply:
        which = {"container": self._target.writer.key.container, "previous": previous or None}
        return await self._cluster.open(f"{self._target.pod.path}/log", {**which, **query}, narrow=narrow)

    async def head(self) -> int | None:
        """The first timestamp of the live file, which tells one file from another.

        It is None while the file is empty.
        """
        return await self._first_timestamp()

    async def last_timestamp(self) -> int | None:
        return await self._first_timestamp(tailLines=1)

    async def folder_size(self, stream: LogStream) -> FolderSize | None:
        """What the kubelet says of the log's folder, after the stream was opened."""
        node = self._target.pod.node
        (uid, container, _) = self._target.writer.key
        return await self._folders.of(node, uid, container, stream.opened) if node else None

    async def heads(self) -> Heads | None:
        """What the kubelet serves of the container now, whichever attempts those are. None if it refuses."""
        heads: list[int | None] = []
        for previous in (False, True):
            stream = None
            try:
                reply = await self._send(previous, {"timestamps": True, "limitBytes": _TIMESTAMP_BYTES})
                heads.append(await _first_of(stream := self._stream(reply, False, previous)))
            except ClusterError as error:
                if error.status not in (400, 404):
                    raise
                if error.status == 404 or not previous:
                    return None
                # An error inside a reply means that there was a previous container, and that it has been removed.
                return Heads(heads[0], None, has_previous=stream is not None)
        return Heads(heads[0], heads[1])

    def reads_the_previous_log(self) -> bool:
        return self._previous() is True

    def _stream(self, reply: Reply, follow: bool, previous: bool, fragments_before: int | None = None) -> LogStream:
        return LogStream(reply, LogApiParser(fragments_before), follow, previous, self._target.pod.uid.encode())

    def _previous(self) -> bool | None:
        """The value of `previous` with which a request reads this attempt, or None if no request can."""
        pod = self._target.pod
        (_, container, number) = self._target.writer.key
        view = pod.views.get(container)
        if view is None or pod.deleted_at or pod.name_reused_at or number not in (view.plain, view.previous):
            return None
        return number != view.plain

    async def _first_timestamp(self, **limits: int) -> int | None:
        return await _first_of(await self.open(False, None, None, narrow=False, limitBytes=_TIMESTAMP_BYTES, **limits))


async def _first_of(stream: LogStream) -> int | None:
    """The first timestamp of a short read, which it closes."""
    with contextlib.closing(stream):
        # What follows a short line is cut off anywhere, so it may look like an error.
        if lines := await stream.read(READ_TIMEOUT):
            await stream.read(READ_TIMEOUT)  # to its end, so that the connection can be used again
            return lines.timestamps[0]
    if not stream.clean:
        raise stream.fault()
    return None
