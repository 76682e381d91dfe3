"""A run of an experiment, and the cluster that it belongs to."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from archiver.model.log import Completeness

DEFAULT_CLUSTER = "default"


@dataclass(frozen=True)
class ClusterIdentity:
    """What a process knows of the cluster that it is connected to."""

    uid: str | None = None  # of the namespace kube-system; None if the process may not read it
    name: str | None = None  # from --cluster
    endpoints: Sequence[str] = ()  # digests of its address and of its certificate authority

    def may_be_at(self, endpoints: Sequence[str]) -> bool:
        """Either can change by itself, as when a process moves into the cluster. Both together mean another cluster."""
        return not (self.endpoints and endpoints) or not set(self.endpoints).isdisjoint(endpoints)

    def is_same(self, other: "ClusterIdentity") -> bool:
        if self.uid and other.uid:
            return self.uid == other.uid
        if not (self.name or other.name):
            return self.may_be_at(other.endpoints)
        return (self.name or DEFAULT_CLUSTER) == (other.name or DEFAULT_CLUSTER)


@dataclass(frozen=True)
class Run:
    """One execution of an experiment. `id` is its key in the catalog, and `name` is the experiment's id."""

    id: int
    namespace: str
    name: str
    number: int
    platform: str
    phase: str
    completeness: Completeness | None
    pinned: bool
    pod_count: int
    created_at: int
    finished_at: int | None
    cluster_id: int
    cluster: str
    reason: str | None = None
    user: str | None = None
    labels: dict[str, str] = field(default_factory=dict, hash=False)  # those that all its pods share
    stored_bytes: int | None = 0  # None if it was looked up without its size
    cause: str | None = None  # with `summary`, from its stored diagnosis
    summary: str | None = None
    stalled_since: int | None = None  # its last sign of life, while it has stalled
    unseen_pods: int = 0
    final: bool = False  # its outcome is decided, and no more pods are expected
