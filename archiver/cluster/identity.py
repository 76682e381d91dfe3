"""Tells one cluster from another, whatever address or kubeconfig leads to it."""

import asyncio
import contextlib
from collections.abc import Sequence

from archiver.cluster.connection import Cluster
from archiver.errors import ClusterError


async def cluster_uid(cluster: Cluster) -> str | None:
    """The UID of the namespace kube-system, which lasts as long as the cluster. None without the right to read it."""
    while True:
        try:
            uid: str | None = (await cluster.get("/api/v1/namespaces/kube-system")).get("metadata", {}).get("uid")
        except ClusterError as error:
            if error.status in (403, 404):
                return None
            if error.status != 429:
                raise
            await asyncio.sleep(error.retry_after or 1)
        else:
            return uid


async def some_pod_uids(cluster: Cluster, namespaces: Sequence[str]) -> list[str]:
    """The UIDs of some pods that are there now. An archive that has one of them has seen this cluster before."""
    uids = []
    for place in [f"/namespaces/{name}" for name in namespaces] or [""]:
        with contextlib.suppress(ClusterError):
            page = await cluster.get(f"/api/v1{place}/pods", {"limit": 500})
            uids += [item["metadata"]["uid"] for item in page.get("items") or ()]
    return uids
