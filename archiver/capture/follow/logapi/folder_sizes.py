"""Asks kubelets how many log files their containers have. That needs `get` on `nodes/proxy`, which is optional."""

import asyncio
import contextlib
import math
import time
from collections import defaultdict
from dataclasses import dataclass, field
from urllib.parse import quote

from archiver.capture.follow.proof.facts import FolderSize
from archiver.cluster import Cluster
from archiver.errors import ClusterError
from archiver.model import Json
from archiver.times import parse_time
from archiver.timings import Timings

Sizes = dict[tuple[str, str], FolderSize]  # by a pod's UID and a container's name

_REFUSAL_LIFE = 60  # seconds for which a node that gave no answer is not asked again


@dataclass
class _Node:
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    asked_at: float = -math.inf
    refused_at: float = -math.inf
    sizes: Sizes = field(default_factory=dict)


class FolderSizes:
    """Shares one request among all the followers that wait for the same node."""

    def __init__(self, cluster: Cluster, timings: Timings) -> None:
        self._cluster, self._patience = cluster, timings.asking_kubelet
        self._nodes: defaultdict[str, _Node] = defaultdict(_Node)

    async def of(self, node_name: str, pod_uid: str, container: str, after: float) -> FolderSize | None:
        """The folder as it was at some moment after the monotonic time `after`. None if the kubelet does not say."""
        self._forget_idle_node()
        node = self._nodes[node_name]
        async with node.turn:
            if node.asked_at <= after:
                if time.monotonic() < node.refused_at + _REFUSAL_LIFE:
                    return None
                await self._ask(node_name, node)
            return node.sizes.get((pod_uid, container)) if node.asked_at > after else None

    async def _ask(self, name: str, node: _Node) -> None:
        sent = time.monotonic()
        try:
            async with asyncio.timeout(self._patience):
                summary = await self._cluster.get(f"/api/v1/nodes/{quote(name, safe='')}/proxy/stats/summary")
        except (ClusterError, TimeoutError):
            node.refused_at = time.monotonic()
        else:
            node.asked_at, node.sizes = sent, sizes_in(summary)

    def _forget_idle_node(self) -> None:
        """Nodes come and go. The oldest is looked at, and goes to the back if it stays."""
        if (name := next(iter(self._nodes), None)) is None:
            return
        node = self._nodes.pop(name)
        if node.turn.locked() or max(node.asked_at, node.refused_at) > time.monotonic() - _REFUSAL_LIFE:
            self._nodes[name] = node


def sizes_in(summary: Json) -> Sizes:
    """Reads a kubelet's `/stats/summary`. A container for which it lacks a figure is left out."""
    sizes = {}
    for pod in summary.get("pods") or ():
        for each in pod.get("containers") or ():
            with contextlib.suppress(LookupError, TypeError, ValueError):
                files, size = int(each["logs"]["inodesUsed"]), int(each["logs"]["usedBytes"])
                sizes[pod["podRef"]["uid"], each["name"]] = FolderSize(files, size, parse_time(each["startTime"]))
    return sizes
