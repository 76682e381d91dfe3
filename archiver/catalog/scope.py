"""The part of the archive that a process or a command may change."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from archiver.catalog.tables import events, experiments, owners, pods


@dataclass(frozen=True)
class Scope:
    """A cluster, some of its namespaces, and for an agent its node. A field that is left out narrows nothing."""

    cluster_id: int | None = None
    namespaces: Sequence[str] = ()
    node: str | None = None
    selector: str | None = None  # it is not among the `conditions`: see `label_selection.py`

    @property
    def key(self) -> str:
        """Equal for all the processes that look after the same cluster, namespaces and pods."""
        parts = self.cluster_id, sorted(self.namespaces), *filter(None, [self.selector])
        return hashlib.sha256(repr(parts).encode()).hexdigest()

    def conditions(self, table: sa.FromClause = experiments) -> list[sa.ColumnElement[bool]]:
        """The conditions for a query on a table that has a cluster and a namespace."""
        in_cluster = [] if self.cluster_id is None else [table.c.cluster_id == self.cluster_id]
        return in_cluster + ([table.c.namespace.in_(self.namespaces)] if self.namespaces else [])

    def checks(self) -> list[sa.ColumnElement[bool]]:
        """The conditions on a run in a form that uses no index, for a query that has a better one.

        SQLite keeps no statistics here, so it would start from the cluster and read all its runs.
        """
        in_cluster = [] if self.cluster_id is None else [experiments.c.cluster_id + 0 == self.cluster_id]
        return in_cluster + ([(experiments.c.namespace + "").in_(self.namespaces)] if self.namespaces else [])

    def pod_conditions(self) -> list[sa.ColumnElement[bool]]:
        """The conditions for a query on pods."""
        in_cluster = [] if self.cluster_id is None else [pod_in_cluster(self.cluster_id)]
        in_namespaces = [pods.c.namespace.in_(self.namespaces)] if self.namespaces else []
        return in_cluster + in_namespaces + ([pods.c.node == self.node] if self.node else [])


def event_of_run(run_id: int, namespace: str, cluster_id: int) -> sa.ColumnElement[bool]:
    """The condition that an Event is about one of the run's pods or owners.

    An Event's author chooses the UID that it names, so one from another namespace or cluster is not believed.
    """
    involved = (sa.select(each.c.uid).filter_by(experiment_id=run_id).correlate(None) for each in (pods, owners))
    return sa.and_(
        events.c.object_uid.in_(sa.union(*involved)), events.c.namespace == namespace, events.c.cluster_id == cluster_id
    )


def pod_in_cluster(cluster_id: int) -> sa.ColumnElement[bool]:
    """The condition that a pod is of this cluster.

    A subquery for each row, so that the search starts from the few pods that are live and not from all runs.
    """
    its_run = sa.select(experiments.c.cluster_id).where(experiments.c.id == pods.c.experiment_id).correlate(pods)
    return its_run.scalar_subquery() == cluster_id
