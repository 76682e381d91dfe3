"""Follows the pod watch: which pods are experiments, and which have left the cluster."""

import logging
from collections.abc import Callable

from archiver.capture.cleaning import bounded_membership, storable
from archiver.capture.pods.history import TrackedPod
from archiver.capture.pods.statuses import time_of
from archiver.capture.pods.unseen import never_reached_a_node
from archiver.cluster import Cluster
from archiver.errors import ClusterError
from archiver.masking import Masker
from archiver.platforms import Recogniser
from archiver.records import Json
from archiver.tasks import Signal

logger = logging.getLogger(__name__)

_STRAY_INTERVAL = 5


class PodTracker:
    def __init__(
        self,
        cluster: Cluster,
        recogniser: Recogniser,
        masker: Masker,
        selective: bool,
        on_change: Callable[[TrackedPod], None],
    ) -> None:
        self._cluster, self._recogniser, self._on_change = cluster, recogniser, on_change
        self._masker, self._selective = masker, selective
        self.pods: dict[str, TrackedPod] = {}
        # Pods that the watch has stopped showing, perhaps only because a label changed.
        self._strays: set[str] = set()
        self._strayed = Signal()

    def changed(self, item: Json) -> None:
        if pod := self._find(item):
            self._strays.discard(pod.uid)
            self._update(pod, item)

    def deleted(self, item: Json) -> None:
        if pod := self._find(item):
            self._update(pod, item)
            if self._selective and not item["metadata"].get("deletionTimestamp"):
                self._strays.add(pod.uid)
                self._strayed.fire()
            else:
                self._leave(pod, unseen=False)

    def listed(self, namespace: str | None, uids: set[str]) -> None:
        self._strays |= {pod.uid for pod in self.pods.values() if namespace in (None, pod.namespace)} - uids
        self._strayed.fire()

    async def refresh(self, pod: TrackedPod) -> bool:
        """Asks the API server, which is ahead of the watch. Whether the pod is still there."""
        item = await fetch_pod(self._cluster, pod.path)
        if item and item["metadata"]["uid"] == pod.uid:
            self._update(pod, item)
            return True
        if item:
            pod.namesake_since = pod.namesake_since or time_of(item["metadata"], "creationTimestamp")
        return False

    async def follow_strays(self) -> None:
        while True:
            await self._strayed.until(lambda: self._strays)
            asked = set(self._strays)
            for pod in [self.pods[uid] for uid in asked]:
                try:
                    await self._look_for(pod)
                except ClusterError:
                    continue
                except Exception:
                    logger.exception("The pod %s/%s makes no sense, and is passed over", pod.namespace, pod.name)
                    self._strays.discard(pod.uid)
            await self._strayed.until(lambda: self._strays - asked, _STRAY_INTERVAL)  # noqa: B023

    async def _look_for(self, stray: TrackedPod) -> None:
        if not await self.refresh(stray):
            may_have_run = not await never_reached_a_node(self._cluster, stray.manifest)
            if stray.uid in self._strays:
                self._leave(stray, unseen=True, may_have_run=may_have_run)

    def _find(self, item: Json) -> TrackedPod | None:
        """A pod stays in the experiment in which it was first seen, whatever becomes of its labels."""
        metadata = item["metadata"]
        uid = metadata["uid"]
        if uid not in self.pods and (membership := self._recogniser.recognise(item)):
            self.pods[uid] = TrackedPod(uid, metadata["namespace"], metadata["name"], bounded_membership(membership))
            logger.debug("Archiving the pod %s/%s", metadata["namespace"], metadata["name"])
        return self.pods.get(uid)

    def _update(self, pod: TrackedPod, item: Json) -> None:
        if pod.deleted_at is None and pod.update(*self._masker.separate(storable(item))):
            self._on_change(pod)

    def _leave(self, pod: TrackedPod, unseen: bool, may_have_run: bool = True) -> None:
        del self.pods[pod.uid]
        self._strays.discard(pod.uid)
        pod.leave(unseen, may_have_run)
        self._on_change(pod)


async def fetch_pod(cluster: Cluster, path: str) -> Json | None:
    try:
        return await cluster.get(path)
    except ClusterError as error:
        if error.status != 404:
            raise
        return None
