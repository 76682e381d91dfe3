"""Lists the clusters in which a right in a namespace counts. In another cluster, that name may be another team's."""

from collections.abc import Sequence

from cachetools import TTLCache

from archiver.catalog import Database
from archiver.catalog.ingest import clusters
from archiver.model.run import ClusterIdentity
from archiver.threads import in_thread


class TrustedClusters:
    """Names the API's own cluster and those of `--trust-cluster`, and remembers them for a short while."""

    def __init__(self, database: Database, own: ClusterIdentity, others: Sequence[str], life: float) -> None:
        self._database, self._own, self._others = database, own, others
        self._names: TTLCache[None, list[str]] = TTLCache(1, life)  # a watcher may rename the own cluster at any time

    async def names(self) -> Sequence[str]:
        if (names := self._names.get(None)) is None:
            if (own := await in_thread(clusters.name_of, self._database, self._own)) is None:
                return self._others  # not remembered, since its first watcher may be starting just now
            names = self._names[None] = [own, *self._others]
        return names
