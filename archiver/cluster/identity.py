"""Tells one cluster from another, whatever address or kubeconfig leads to it."""

import asyncio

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
