"""Climbs from a pod's owner to the object that stands for its experiment, such as a RayJob or a JobSet."""

import asyncio
import contextlib
from collections.abc import Sequence

from cachetools import LRUCache

from archiver.capture.cleaning import storable
from archiver.capture.pods.statuses import owners_of
from archiver.cluster.kinds import Kinds
from archiver.errors import ClusterError
from archiver.model.pod import Membership, Owner

_PATIENCE = 10  # seconds; the pod's records wait meanwhile, and its logs are followed
_DEEPEST = 3
_REMEMBERED = 10_000


def wanted_top_owner(membership: Membership, owners: Sequence[Owner]) -> str | None:
    """The GROUP/KIND to climb to, if the pod's platform names one that is not among the pod's own owners."""
    is_above = bool(owners) and all(owner.group_kind != membership.top_owner for owner in owners)
    return membership.top_owner if is_above else None


class Lineage:
    """Fetches owners' owners, and remembers them for the other pods of the same job."""

    def __init__(self, kinds: Kinds) -> None:
        self._kinds = kinds
        self._parents = LRUCache[tuple[str, Owner], Owner](_REMEMBERED)  # by namespace: any pod may name any UID

    async def climb(self, namespace: str, start: Owner, group_kind: str) -> Owner | None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_PATIENCE):
                owner: Owner | None = start
                for _ in range(_DEEPEST):
                    owner = owner and await self._parent(namespace, owner)
                    if owner and owner.group_kind == group_kind:
                        return owner
        return None

    async def _parent(self, namespace: str, owner: Owner) -> Owner | None:
        while (namespace, owner) not in self._parents:
            try:
                found = await self._kinds.fetch(namespace, owner)
            except ClusterError as error:
                await asyncio.sleep(max(0.5, error.retry_after))
                continue
            if not (found and (parents := owners_of(storable(found)))):
                return None
            self._parents[namespace, owner] = parents[0]
        return self._parents[namespace, owner]
