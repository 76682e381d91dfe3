"""A list shows no deletions, so the catalog's pods are compared with the cluster's."""

import asyncio
import contextlib
from collections.abc import Callable, Sequence

from archiver.capture.events import EventMatcher
from archiver.capture.owners import OwnerTracker
from archiver.capture.tracker import PodTracker, fetch_pod
from archiver.catalog import Database, claims
from archiver.catalog.filing import mark_vanished
from archiver.catalog.owners import going_on
from archiver.cluster import Cluster
from archiver.errors import UnavailableError
from archiver.tasks import in_thread

_INTERVAL = 60


class Absences:
    def __init__(
        self,
        cluster: Cluster,
        database: Database,
        namespaces: Sequence[str],
        tracker: PodTracker,
        events: EventMatcher,
        owners: OwnerTracker,
    ) -> None:
        self._cluster, self._database, self._namespaces = cluster, database, namespaces
        self._tracker, self._events, self._owners = tracker, events, owners

    async def run(self, listed: Callable[[], bool], behind: Callable[[], bool]) -> None:
        recalled = False
        while True:
            pause = 0.2
            if listed() and not behind():  # the spool may hold how a pod really ended
                pause = 2
                with contextlib.suppress(UnavailableError):
                    if not recalled:
                        uids = await in_thread(claims.recent_objects, self._database, self._namespaces)
                        self._events.want_for_a_while(uids)
                        recalled = True
                    await self._compare()
                    pause = _INTERVAL
            await asyncio.sleep(pause)

    async def _compare(self) -> None:
        for namespace, owner in await in_thread(going_on, self._database, self._namespaces):
            self._owners.want(namespace, [owner])
        for pod in await in_thread(claims.present_pods, self._database, self._namespaces):
            if pod.uid not in self._tracker.pods:
                # It may only have lost a label, or be another watcher's, so the API server is asked.
                found = await fetch_pod(self._cluster, f"/api/v1/namespaces/{pod.namespace}/pods/{pod.name}")
                if found is None or found["metadata"]["uid"] != pod.uid:
                    await in_thread(mark_vanished, self._database, pod.uid)
