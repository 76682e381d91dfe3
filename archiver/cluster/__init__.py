"""The Kubernetes API, read-only and as raw JSON and bytes."""

from archiver.cluster.connection import Cluster, Reply, connect
from archiver.cluster.identity import cluster_uid
from archiver.cluster.rights import check_review_rights, check_rights
from archiver.cluster.watch import Observer, Watch

__all__ = ["Cluster", "Observer", "Reply", "Watch", "check_review_rights", "check_rights", "cluster_uid", "connect"]
