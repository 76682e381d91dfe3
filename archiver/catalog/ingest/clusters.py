"""The archive's clusters. One is told by the UID of its namespace kube-system, or else by its name."""

import logging
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from archiver.catalog.database import Database, clock, lock
from archiver.catalog.tables import clusters
from archiver.errors import SettingsError
from archiver.model.run import DEFAULT_CLUSTER, ClusterIdentity

logger = logging.getLogger(__name__)

_UID_START = 8

_Row = sa.Row[*tuple[Any, ...]]


def join(database: Database, identity: ClusterIdentity) -> tuple[int, str]:
    """The id and the name of the cluster that a process captures. It is added or renamed if need be."""
    with database.writing() as connection:
        lock(connection, "clusters")
        known = connection.execute(clusters.select()).all()
        own, name = _find(known, identity)
        if any(each.name == name and each is not own for each in known):
            raise SettingsError(
                f"In this archive the name {name!r} belongs to another cluster than the one that the kubeconfig "
                f"leads to{f', which is called {own.name!r}' if own else ''}. "
                "Check --kubeconfig and --context, or give this cluster a name of its own with --cluster."
            )
        if own is None:
            new_id = max(each.id for each in known) + 1
            values = {"id": new_id, "name": name, "uid": identity.uid, "watched_at": clock(connection)}
            connection.execute(clusters.insert(), values)
            return new_id, name
        values = {"name": name, "uid": own.uid or identity.uid, "watched_at": own.watched_at or clock(connection)}
        connection.execute(clusters.update().filter_by(id=own.id), values)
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


def _find(known: Sequence[_Row], identity: ClusterIdentity) -> tuple[_Row | None, str]:
    """The cluster's row, if it has one, and the name that it should have."""
    by_name = {each.name: each for each in known}
    if identity.uid is None:
        name = identity.name or DEFAULT_CLUSTER
        return by_name.get(name), name
    if own := next((each for each in known if each.uid == identity.uid), None):
        return own, identity.name or own.name
    if identity.name:
        namesake = by_name.get(identity.name)
        return namesake if namesake and namesake.uid is None else None, identity.name
    # `default` is free for the first cluster, and for one that has gone by that name alone so far.
    default = by_name.get(DEFAULT_CLUSTER)
    if default and default.uid is None and (default.watched_at or len(known) == 1):
        return default, DEFAULT_CLUSTER
    return None, identity.uid[:_UID_START]
