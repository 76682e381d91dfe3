"""Keeps each experiment's row in step with its pods, logs and owners, so that a list reads one table."""

from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa

from archiver.catalog.tables import events, experiments, logs, owners, pods
from archiver.catalog.views import build, columns
from archiver.model.outcome import PodOutcome, experiment_phase, owner_verdict, worst
from archiver.records import FINAL_PHASES, Completeness


def summarise(connection: sa.Connection, experiment_ids: Iterable[int]) -> None:
    for experiment in sorted(experiment_ids):
        this = experiments.c.id == experiment
        # The lock comes first, so that of two writers the later one reads what the earlier one wrote.
        run = connection.execute(experiments.select().where(this).with_for_update(key_share=True)).one()
        own = pods.c.experiment_id == experiment
        members = [
            build(PodOutcome, row) for row in connection.execute(sa.select(*columns(PodOutcome, pods)).where(own))
        ]
        completeness = worst(connection.scalars(sa.select(logs.c.completeness).join(pods).where(own).distinct()))
        word = _owners_word(connection, run, all(pod.owner_uid for pod in members))
        live = any(pod.live for pod in members)
        ended = completeness != Completeness.CAPTURING and not live and word != "Running"
        end = max(pod.finished_at or pod.deleted_at or pod.created_at for pod in members)
        summary = {
            "phase": experiment_phase(members) if word is None or (word == "Running" and live) else word,
            "completeness": completeness,
            "pod_count": len(members),
            "created_at": min(pod.created_at for pod in members),
            "finished_at": end if ended else None,
        }
        if run.given_up_at:
            summary |= {"phase": "Unknown", "finished_at": run.given_up_at}
        connection.execute(experiments.update().where(this), summary)


def _owners_word(connection: sa.Connection, run: sa.Row[Any], all_owned: bool) -> str | None:
    """`Succeeded`, `Failed`, or `Running` while an owner is known to go on.

    An owner gives the verdict if it has the experiment's name, or if it is the only one and owns every pod.
    """
    facts = sa.select(owners.c.uid, owners.c.kind, owners.c.name, owners.c.phase, owners.c.gone_at)
    found = connection.execute(facts.where(owners.c.experiment_id == run.id, owners.c.kind != "Pod")).all()
    speakers = [owner for owner in found if owner.name == run.name] or (found if len(found) == 1 and all_owned else [])
    direct = sa.select(pods.c.owner_uid).where(pods.c.experiment_id == run.id)
    if len(speakers) > 1:  # a Trial and its job have one name, and the outer one counts
        inner = set(connection.scalars(direct))
        speakers = [owner for owner in speakers if owner.uid not in inner and owner.phase] or speakers
    for speaker in speakers[:1]:
        newest_first = (events.c.last_at.desc(), events.c.version.desc())
        about_it = {"object_uid": speaker.uid, "namespace": run.namespace, "cluster_id": run.cluster_id}
        reasons = sa.select(events.c.reason).filter_by(**about_it).order_by(*newest_first)
        said = speaker.phase if speaker.phase in FINAL_PHASES else None
        if verdict := said or owner_verdict(speaker.kind, connection.scalars(reasons).all()):
            return verdict
    return "Running" if any(owner.phase == "Running" and owner.gone_at is None for owner in speakers or found) else None
