"""Keeps each experiment's row in step with its pods, logs and owners, so that a list reads one table."""

from collections.abc import Iterable

import sqlalchemy as sa

from archiver.catalog.outcome import PodOutcome, experiment_phase, owner_verdict, worst
from archiver.catalog.tables import events, experiments, logs, owners, pods
from archiver.catalog.views import build, columns
from archiver.records import Completeness


def summarise(connection: sa.Connection, experiment_ids: Iterable[int]) -> None:
    for experiment in sorted(experiment_ids):
        this = experiments.c.id == experiment
        # The lock comes first, so that of two writers the later one reads what the earlier one wrote.
        name = connection.execute(
            sa.select(experiments.c.name).where(this).with_for_update(key_share=True)
        ).scalar_one()
        own = pods.c.experiment_id == experiment
        members = [
            build(PodOutcome, row) for row in connection.execute(sa.select(*columns(PodOutcome, pods)).where(own))
        ]
        completeness = worst(connection.scalars(sa.select(logs.c.completeness).join(pods).where(own).distinct()))
        ended = completeness != Completeness.CAPTURING and not any(pod.live for pod in members)
        summary = {
            "phase": _verdict(connection, experiment, name) or experiment_phase(members),
            "completeness": completeness,
            "pod_count": len(members),
            "created_at": min(pod.created_at for pod in members),
            "finished_at": max(pod.finished_at or pod.deleted_at or pod.created_at for pod in members)
            if ended
            else None,
        }
        connection.execute(experiments.update().where(this), summary)


def _verdict(connection: sa.Connection, experiment: int, name: str) -> str | None:
    """One of several owners speaks for the experiment only if it has the experiment's name."""
    found = connection.execute(owners.select().where(owners.c.experiment_id == experiment)).all()
    speaker = found[0] if len(found) == 1 else next((owner for owner in found if owner.name == name), None)
    if speaker is None:
        return None
    newest_first = (events.c.last_at.desc(), events.c.version.desc())
    reasons = sa.select(events.c.reason).where(events.c.object_uid == speaker.uid).order_by(*newest_first)
    return owner_verdict(speaker.kind, connection.scalars(reasons).all())
