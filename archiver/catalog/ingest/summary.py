"""Keeps each run's row in step with its pods, logs and owners, so that a list reads one table.

This only fetches and stores. The rules are in `model/outcome.py` and `model/owner_phase.py`.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import sqlalchemy as sa

from archiver.catalog.rows import build, columns
from archiver.catalog.tables import events, experiments, logs, owners, pods
from archiver.model.outcome import PodOutcome, run_end, run_phase, worst
from archiver.model.owner_phase import OwnerFacts, owners_phase, speakers


def summarise(connection: sa.Connection, run_ids: Iterable[int]) -> None:
    for run_id in sorted(run_ids):
        this, own = experiments.c.id == run_id, pods.c.experiment_id == run_id
        # The lock comes first, so that of two writers the later one reads what the earlier one wrote.
        run = connection.execute(experiments.select().where(this).with_for_update(key_share=True)).one()
        rows = connection.execute(sa.select(*columns(PodOutcome, pods)).where(own))
        members = [build(PodOutcome, row) for row in rows]
        completeness = worst(connection.scalars(sa.select(logs.c.completeness).join(pods).where(own).distinct()))
        said = _what_owners_say(connection, run, members)
        summary = {
            "phase": "Unknown" if run.given_up_at else run_phase(members, said),
            "completeness": completeness,
            "pod_count": len(members),
            "created_at": min(pod.created_at for pod in members),
            "finished_at": run.given_up_at or run_end(members, said, completeness),
        }
        connection.execute(experiments.update().where(this), summary)


def _what_owners_say(connection: sa.Connection, run: sa.Row[Any], members: Sequence[PodOutcome]) -> str | None:
    query = sa.select(*columns(OwnerFacts, owners)).where(owners.c.experiment_id == run.id, owners.c.kind != "Pod")
    found = [build(OwnerFacts, row) for row in connection.execute(query)]
    speaking = speakers(run.name, found, {pod.owner_uid for pod in members})
    reasons: Sequence[str] = ()
    if speaking:
        about_it = {"object_uid": speaking[0].uid, "namespace": run.namespace, "cluster_id": run.cluster_id}
        newest_first = events.c.last_at.desc(), events.c.version.desc()
        reasons = connection.scalars(sa.select(events.c.reason).filter_by(**about_it).order_by(*newest_first)).all()
    return owners_phase(found, speaking, reasons)
