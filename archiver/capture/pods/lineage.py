"""Climbs from a pod's owner to the objects above it, such as a RayJob or a JobSet, which stand for its experiment."""

import asyncio
import contextlib
from collections.abc import Callable, Sequence

from cachetools import LRUCache

from archiver.capture.cleaning import storable
from archiver.capture.pods.statuses import owners_of
from archiver.cluster.kinds import Kinds
from archiver.errors import ClusterError
from archiver.model.pod import Owner
from archiver.platforms import Ancestor

_PATIENCE = 10  # seconds; the pod's records wait meanwhile, and its logs are followed
_DEEPEST = 6  # a Dask worker has five objects above it
_REMEMBERED = 10_000

_Link = tuple[Ancestor, Owner | None]  # an object, and its own owner


class Lineage:
    """Fetches owners' owners, and remembers them for the other pods of the same job."""

    def __init__(self, kinds: Kinds) -> None:
        self._kinds = kinds
        self._links = LRUCache[tuple[str, Owner], _Link](_REMEMBERED)  # by namespace: any pod may name any UID
        self._fetches: dict[tuple[str, Owner], asyncio.Task[_Link | None]] = {}

    async def climb(
        self, namespace: str, start: Owner, must_climb: Callable[[Sequence[Owner]], bool]
    ) -> list[Ancestor]:
        """`start` and the objects above it, for as long as `must_climb` asks for more and they can be read."""
        chain: list[Ancestor] = []
        owner: Owner | None = start
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_PATIENCE):
                while owner and len(chain) < _DEEPEST:
                    chain.append(Ancestor.of(owner, None))  # it is known by its name, even if the fetch hangs
                    chain[-1], owner = await self._link(namespace, owner)
                    if not must_climb([each.owner for each in chain]):
                        break
        return chain

    async def owner_of(self, namespace: str, item: Owner) -> Owner | None:
        """None if the object has no owner, or cannot be read."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_PATIENCE):
                return (await self._link(namespace, item))[1]
        return None

    async def _link(self, namespace: str, owner: Owner) -> _Link:
        """The pods of a burst wait for one fetch."""
        key = namespace, owner
        while (link := self._links.get(key)) is None:
            if key not in self._fetches:
                self._fetches[key] = asyncio.create_task(self._fetch(namespace, owner))
            if link := await asyncio.shield(self._fetches[key]):
                break
        return link

    async def _fetch(self, namespace: str, owner: Owner) -> _Link | None:
        """None if it is worth another try."""
        try:
            found = await self._kinds.fetch(namespace, owner)
        except ClusterError as error:
            await asyncio.sleep(max(0.5, error.retry_after))
            return None
        finally:
            del self._fetches[namespace, owner]
        if not found:
            return Ancestor.of(owner, None), None
        manifest = storable(found)
        link = self._links[namespace, owner] = Ancestor.of(owner, manifest), next(iter(owners_of(manifest)), None)
        return link
