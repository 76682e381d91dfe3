"""Fetches what the rule for a run's unseen pods needs. `model/unseen.py` has that rule."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from archiver.catalog.ingest.sampling import all_members
from archiver.catalog.rows import build
from archiver.catalog.tables import missed_pods, owners, pods
from archiver.model.owner_phase import is_namesake
from archiver.model.unseen import STEP_GAP, MissedPod, count_missed


def count_unseen(connection: sa.Connection, run: sa.Row[Any]) -> int:
    """The Jobs' counts and the Events may tell of the same pods, so the larger number stands."""
    archived = sa.select(sa.func.count()).where(pods.c.owner_uid == owners.c.uid, pods.c.namespace == run.namespace)
    lacking = sa.select(owners.c.pod_count - archived.scalar_subquery())
    lacking = lacking.where(owners.c.experiment_id == run.id, owners.c.pod_count > 0)
    by_counts = sum(max(0, count) for count in connection.scalars(lacking))
    if not (missed := _missed_around(connection, run)):
        return by_counts
    members, found = all_members(connection, run.id)
    has_namesake = any(is_namesake(owner.kind, owner.name, run.name) for owner in found)
    return max(by_counts, count_missed(missed, run.name, members, {owner.uid for owner in found}, has_namesake))


def _missed_around(connection: sa.Connection, run: sa.Row[Any]) -> Sequence[MissedPod]:
    """Leaves out the pods that another process has archived after all, and those of other runs' owners."""
    its_owner = sa.select(owners.c.experiment_id).where(owners.c.uid == missed_pods.c.owner_uid)
    is_own = its_owner.where(owners.c.experiment_id == run.id).exists()
    query = missed_pods.select().where(
        missed_pods.c.cluster_id == run.cluster_id,
        missed_pods.c.namespace.in_([run.namespace, ""]),
        ~sa.exists().where(pods.c.uid == missed_pods.c.uid),
        sa.or_(is_own, sa.and_(~its_owner.exists(), missed_pods.c.last_at >= run.created_at - STEP_GAP)),
    )
    return [build(MissedPod, row) for row in connection.execute(query)]
