"""Asks the cluster itself when a container last printed.

The archive hears nothing both when a run is silent and when capture is out. This question goes past all of capture,
so that no outage of a stream, an agent, a watch or the database can pass for a stall.
"""

import asyncio
import contextlib

from archiver.catalog.maintenance.stalls import Voice
from archiver.cluster import Cluster
from archiver.cluster.connection import Query
from archiver.errors import ClusterError
from archiver.times import parse_time

_STAMP_BYTES = 37  # the longest stamp, and the space after it


async def ask_last_stamp(cluster: Cluster, namespace: str, voice: Voice, timeout: float) -> int | None:
    """The stamp of the last record in the container's live file, or 0 if that is empty.

    Returns None if that very attempt is not running any more, and raises `ClusterError` if the cluster cannot tell.
    """
    path = f"/api/v1/namespaces/{namespace}/pods/{voice.pod}"
    query: Query = {"container": voice.container, "timestamps": True, "tailLines": 1, "limitBytes": _STAMP_BYTES}
    try:
        async with asyncio.timeout(timeout):
            if not await _is_running(cluster, path, voice):
                return None
            with contextlib.closing(await cluster.open(f"{path}/log", query)) as reply:
                text = (await reply.read_all()).decode(errors="replace")
        return parse_time(text.partition(" ")[0]) if text else 0
    except TimeoutError:
        raise ClusterError("The kubelet does not answer.") from None
    except ValueError:
        raise ClusterError(f"The kubelet says {text!r}.") from None


async def _is_running(cluster: Cluster, path: str, voice: Voice) -> bool:
    try:
        pod = await cluster.get(path)
    except ClusterError as error:
        if error.status == 404:
            return False
        raise
    statuses = (pod.get("status") or {}).get("containerStatuses") or ()
    return pod["metadata"]["uid"] == voice.uid and any(
        (each["name"], each.get("restartCount")) == (voice.container, voice.attempt) and "running" in each["state"]
        for each in statuses
        if each.get("state")
    )
