"""Climbs from a pod's owner to the object that stands for its experiment, such as a RayJob or a JobSet."""

import asyncio
import contextlib
from dataclasses import replace

from archiver.capture.cleaning import storable
from archiver.capture.pods.history import TrackedPod
from archiver.capture.pods.statuses import owners_of
from archiver.cluster.kinds import Kinds
from archiver.errors import ClusterError
from archiver.platforms import is_id
from archiver.records import Owner

_PATIENCE = 10  # seconds; the pod's records wait meanwhile, and its logs are followed
_DEEPEST = 3
_REMEMBERED = 10_000


class Lineage:
    def __init__(self, kinds: Kinds) -> None:
        self._kinds = kinds
        self._parents: dict[tuple[str, Owner], Owner] = {}  # by namespace, because any pod may name any UID

    @staticmethod
    def is_needed(pod: TrackedPod) -> bool:
        wanted, owners = pod.membership and pod.membership.top_owner, pod.owners
        return bool(wanted and owners) and all(owner.group_kind != wanted for owner in owners)

    async def trace(self, pod: TrackedPod) -> None:
        assert pod.membership is not None
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_PATIENCE):
                owner: Owner | None = pod.owners[0]
                for _ in range(_DEEPEST):
                    owner = owner and await self._parent(pod.namespace, owner)
                    if owner and owner.group_kind == pod.membership.top_owner:
                        pod.top_owner = owner
                        if is_id(owner.name):
                            pod.membership = replace(pod.membership, experiment=owner.name)
                        return

    async def _parent(self, namespace: str, owner: Owner) -> Owner | None:
        while (namespace, owner) not in self._parents:
            try:
                found = await self._kinds.fetch(namespace, owner)
            except ClusterError as error:
                await asyncio.sleep(max(0.5, error.retry_after))
                continue
            if not (found and (parents := owners_of(storable(found)))):
                return None
            if len(self._parents) >= _REMEMBERED:
                self._parents.clear()
            self._parents[namespace, owner] = parents[0]
        return self._parents[namespace, owner]
