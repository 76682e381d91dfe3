"""Finds the owners that cannot create their pods. With no pod to see, nothing else would give them a run."""

import asyncio
import logging
from collections.abc import Callable
from functools import partial

from cachetools import TTLCache

from archiver.capture.cleaning import bounded_membership, storable
from archiver.capture.pods.lineage import Lineage
from archiver.capture.pods.statuses import time_of
from archiver.cluster.kinds import Kinds
from archiver.errors import BadParameterError, ClusterError
from archiver.masking import Masker
from archiver.model import Json
from archiver.model.pod import AwaitedPod, Owner, labels_in
from archiver.model.selectors import parse_selector
from archiver.platforms import Ancestor, Recogniser
from archiver.platforms.templates import pods_of
from archiver.times import now
from archiver.timings import Timings

logger = logging.getLogger(__name__)

_REMEMBERED, _MEMORY = 10_000, 600  # owners, and seconds; an owner repeats its Event for as long as it fails
_AT_ONCE = 4
_PATIENCE = 20  # seconds


class AwaitedPods:
    """Fetches each owner that reports a refusal, and calls `on_found` if a rule would have matched its pod."""

    def __init__(
        self,
        kinds: Kinds,
        lineage: Lineage,
        recogniser: Recogniser,
        masker: Masker,
        selector: str | None,
        on_found: Callable[[AwaitedPod, Json], None],
    ) -> None:
        self._kinds, self._lineage, self._recogniser, self._masker = kinds, lineage, recogniser, masker
        self._selector, self._on_found = selector or "", on_found
        self._heard: TTLCache[tuple[str, Owner], bool] = TTLCache(_REMEMBERED, _MEMORY)
        self._queue = asyncio.Queue[tuple[str, Owner]]()

    def refused(self, namespace: str, owner: Owner) -> None:
        if (namespace, owner) not in self._heard and self._queue.qsize() < _REMEMBERED:
            self._heard[namespace, owner] = True
            self._queue.put_nowait((namespace, owner))

    async def run(self, timings: Timings) -> None:
        await asyncio.gather(*(self._work(timings) for _ in range(_AT_ONCE)))

    async def _work(self, timings: Timings) -> None:
        while True:
            namespace, owner = await self._queue.get()
            try:
                async with asyncio.timeout(_PATIENCE):
                    await self._look_at(namespace, owner)
            except (ClusterError, TimeoutError):
                await asyncio.sleep(timings.first_retry)
                self._queue.put_nowait((namespace, owner))
            except (AttributeError, BadParameterError, LookupError, TypeError):
                # Nothing checks the template in a custom resource, and this may be why its pod was refused.
                logger.warning("The pod template of %s/%s makes no sense, and is passed over", namespace, owner.name)

    async def _look_at(self, namespace: str, owner: Owner) -> None:
        if (item := await self._kinds.fetch(namespace, owner)) is None:
            return
        for pod in pods_of(owner, storable(item)):
            is_watched = parse_selector("--selector", self._selector)(pod["metadata"]["labels"])
            if not (is_watched and (first := self._recogniser.recognise(pod))):
                continue
            ancestors = [Ancestor.of(owner, None)]
            if self._recogniser.must_climb(pod, [owner]):
                ancestors = await self._lineage.climb(namespace, owner, partial(self._recogniser.must_climb, pod))
            awaited = AwaitedPod(
                bounded_membership(self._recogniser.recognise(pod, ancestors) or first),
                tuple(dict.fromkeys((owner, *self._recogniser.top_owners(pod, ancestors)))),
                labels_in(self._masker.manifest(pod)),
                time_of(item["metadata"], "creationTimestamp") or now(),
            )
            self._on_found(awaited, item)
            return
