"""The part of the archive that a process or a command may change."""

from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from archiver.catalog.tables import experiments, pods


@dataclass(frozen=True)
class Scope:
    """A cluster, some of its namespaces, and for an agent its node. A field that is left out narrows nothing."""

    cluster_id: int | None = None
    namespaces: Sequence[str] = ()
    node: str | None = None

    def conditions(self, table: sa.Table = experiments) -> list[sa.ColumnElement[bool]]:
        """For a table that has a cluster and a namespace."""
        in_cluster = [] if self.cluster_id is None else [table.c.cluster_id == self.cluster_id]
        return in_cluster + ([table.c.namespace.in_(self.namespaces)] if self.namespaces else [])

    def pod_conditions(self) -> list[sa.ColumnElement[bool]]:
        """For a query on pods."""
        # A subquery for each row, so that the search starts from the few pods that are live and not from all runs.
        in_cluster = [] if self.cluster_id is None else [self.cluster_id == POD_CLUSTER]
        in_namespaces = [pods.c.namespace.in_(self.namespaces)] if self.namespaces else []
        return in_cluster + in_namespaces + ([pods.c.node == self.node] if self.node else [])


POD_CLUSTER = (
    sa.select(experiments.c.cluster_id)
    .where(experiments.c.id == pods.c.experiment_id)
    .correlate(pods)
    .scalar_subquery()
)
