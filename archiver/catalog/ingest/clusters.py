"""The archive's clusters. One is told by the UID of its namespace kube-system.

Without the right to read that, it is told by the name in --cluster, or else by its address and certificate authority.
"""

import logging
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from archiver.catalog.database import Database, clock, in_groups, lock
from archiver.catalog.tables import clusters, experiments, pods
from archiver.errors import SettingsError
from archiver.model.run import DEFAULT_CLUSTER, ClusterIdentity

logger = logging.getLogger(__name__)

_UID_START = 8
_MOST_ENDPOINTS = 32

_Row = sa.Row[*tuple[Any, ...]]


def join(database: Database, identity: ClusterIdentity, present_pods: Sequence[str] = ()) -> tuple[int, str]:
    """The id and the name of the cluster that a process captures. It is added or renamed if need be.

    The UIDs of some pods that are there now tell a cluster whose address and certificate authority have both changed.
    """
    with database.writing() as connection:
        lock(connection, "clusters")
        known = connection.execute(clusters.select()).all()
        own, name = _find(known, identity)
        if own is None and (own := _having(connection, known, present_pods)):
            name = own.name
        if any(each.name == name and each is not own for each in known):
            raise SettingsError(
                f"In this archive the name {name!r} belongs to another cluster than the one that the kubeconfig "
                f"leads to{f', which is called {own.name!r}' if own else ''}. "
                "Check --kubeconfig and --context, or give this cluster a name of its own with --cluster."
            )
        if own is None:
            new_id = max(each.id for each in known) + 1
            values = {"id": new_id, "name": name, "uid": identity.uid, "watched_at": clock(connection)}
            connection.execute(clusters.insert(), values | {"endpoints": list(identity.endpoints)})
            if not (identity.uid or identity.name):
                logger.warning(
                    "This cluster has another address and certificate authority than any in the archive, so it is "
                    "added as %s. If it is one of those, give that one's name in --cluster",
                    name,
                )
            return new_id, name
        values = {"name": name, "uid": own.uid or identity.uid, "watched_at": own.watched_at or clock(connection)}
        endpoints = list(dict.fromkeys([*identity.endpoints, *own.endpoints]))[:_MOST_ENDPOINTS]
        connection.execute(clusters.update().filter_by(id=own.id), values | {"endpoints": endpoints})
    if own.name != name:
        logger.warning("The cluster that was called %s is now called %s, as --cluster says", own.name, name)
    return own.id, name


def name_of(database: Database, identity: ClusterIdentity) -> str | None:
    """The cluster's name in the archive, or None if it has none. Unlike `join`, this writes nothing."""
    with database.reading() as connection:
        own, _ = _find(connection.execute(clusters.select()).all(), identity)
    return own.name if own else None


def id_of(database: Database, name: str) -> int:
    with database.reading() as connection:
        known = {row.name: int(row.id) for row in connection.execute(clusters.select())}
    if name not in known:
        raise SettingsError(f"The archive has no cluster {name!r}. For --cluster give {', '.join(sorted(known))}.")
    return known[name]


def _having(connection: sa.Connection, known: Sequence[_Row], pod_uids: Sequence[str]) -> _Row | None:
    query = sa.select(experiments.c.cluster_id).join_from(pods, experiments).limit(1)
    found = {connection.scalar(query.where(pods.c.uid.in_(group))) for group in in_groups(pod_uids)}
    return next((each for each in known if each.id in found), None)


def _find(known: Sequence[_Row], identity: ClusterIdentity) -> tuple[_Row | None, str]:
    """The cluster's row, if it has one, and the name that it should have."""
    if identity.uid and (own := next((each for each in known if each.uid == identity.uid), None)):
        return own, identity.name or own.name
    # A cluster whose UID is known can be this one only if this one's is not.
    candidates = [each for each in known if not (identity.uid and each.uid)]
    if identity.name:
        return next((each for each in candidates if each.name == identity.name), None), identity.name
    reached_so = [each for each in candidates if not set(each.endpoints).isdisjoint(identity.endpoints)]
    if reached_so:
        own = min(reached_so, key=lambda each: (not set(identity.endpoints) <= set(each.endpoints), each.id))
        return own, own.name
    # `default` is free for the first cluster, and for one that has gone by that name alone so far.
    default = next((each for each in candidates if each.name == DEFAULT_CLUSTER), None)
    is_free = default and (identity.uid is None or default.watched_at or len(known) == 1)
    if default and is_free and identity.may_be_at(default.endpoints):
        return default, DEFAULT_CLUSTER
    return None, next(filter(None, (identity.uid, *identity.endpoints)), DEFAULT_CLUSTER)[:_UID_START]
