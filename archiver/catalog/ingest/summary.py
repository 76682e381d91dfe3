"""Keeps each run's row in step with its pods, logs and owners, so that a list reads one table.

This only fetches and stores. The rules are in `model/outcome.py` and `model/owner_phase.py`.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import sqlalchemy as sa

from archiver.catalog.database import Database, lock
from archiver.catalog.rows import build, columns
from archiver.catalog.scope import Scope
from archiver.catalog.tables import events, experiments, logs, owners, pods
from archiver.model import Json
from archiver.model.outcome import PodOutcome, run_end, run_standing, worst
from archiver.model.owner_phase import OwnerFacts, owners_standing, speakers
from archiver.model.owner_status import GOES_ON, SUSPENDED, Standing
from archiver.times import DAY, SECOND, now

# An owner that may not be read is never seen to go. So that its run ends one day, it is waited for only this long.
_UNSEEN_SUSPENSION = 7 * DAY
_LAST_NEWS = 2 * SECOND  # the last Events and deletions come a moment after a run's end


def summarise(connection: sa.Connection, run_ids: Iterable[int]) -> None:
    for run_id in sorted(run_ids):
        this = experiments.c.id == run_id
        # The lock comes first, so that of two writers the later one reads what the earlier one wrote.
        run = connection.execute(experiments.select().where(this).with_for_update(key_share=True)).one()
        summary = summary_of(connection, run)
        connection.execute(experiments.update().where(this), summary | _outdated_by(summary))


def summary_of(connection: sa.Connection, run: sa.Row[Any]) -> Json:
    members, found = pods_and_owners(connection, run.id)
    of_logs = sa.select(logs.c.completeness).join(pods).where(pods.c.experiment_id == run.id).distinct()
    completeness = worst(connection.scalars(of_logs))
    said = _what_owners_say(connection, run, members, found)
    failed = {owner.uid: owner.reason for owner in found if owner.phase == "Failed"}
    standing = Standing("Unknown") if run.given_up_at else run_standing(members, said, failed)
    return {
        "phase": standing.phase,
        "reason": standing.reason,
        "completeness": completeness,
        "pod_count": len(members),
        "created_at": min((pod.created_at for pod in members), default=run.created_at),
        "finished_at": run.given_up_at or run_end(members, said, completeness, run.finished_at or now()),
    }


def pods_and_owners(connection: sa.Connection, run_id: int) -> tuple[list[PodOutcome], list[OwnerFacts]]:
    of_pods = sa.select(*columns(PodOutcome, pods)).where(pods.c.experiment_id == run_id)
    of_owners = sa.select(*columns(OwnerFacts, owners)).where(owners.c.experiment_id == run_id, owners.c.kind != "Pod")
    return (
        [build(PodOutcome, row) for row in connection.execute(of_pods)],
        [build(OwnerFacts, row) for row in connection.execute(of_owners)],
    )


def review_suspended(database: Database, scope: Scope) -> None:
    """Ends the suspended runs whose owners cannot be read and have been silent for too long."""
    unread = sa.exists().where(owners.c.experiment_id == experiments.c.id, owners.c.phase.is_(None))
    suspended = sa.select(experiments.c.id).filter_by(phase="Pending", reason=SUSPENDED.reason)
    with database.writing() as connection:
        lock(connection, "filing")
        summarise(connection, connection.scalars(suspended.where(unread, *scope.conditions())).all())


def _outdated_by(summary: Json) -> Json:
    """Queues an ended run to be diagnosed, and takes back what was said of a run in a state that it has left."""
    if summary["finished_at"] is not None:
        return {"diagnose_at": now() + _LAST_NEWS, "stalled_since": None}
    no_stall = {} if summary["phase"] == "Running" else {"stalled_since": None}
    return dict.fromkeys(("diagnose_at", "cause", "fault_node", "culprit_node")) | no_stall


def _what_owners_say(
    connection: sa.Connection, run: sa.Row[Any], members: Sequence[PodOutcome], found: Sequence[OwnerFacts]
) -> Standing | None:
    speaking = speakers(run.name, found, members)
    reasons: Sequence[str] = ()
    if speaking and not speaking[0].goes_on:
        about_it = {"object_uid": speaking[0].uid, "namespace": run.namespace, "cluster_id": run.cluster_id}
        told = sa.select(events.c.reason, events.c.last_at).filter_by(**about_it)
        rows = connection.execute(told.order_by(events.c.last_at.desc(), events.c.version.desc()))
        reasons = [why for why, at in rows if not (why.endswith("Suspended") and at < now() - _UNSEEN_SUSPENSION)]
    said = owners_standing(found, speaking, reasons)
    if said == SUSPENDED and not speaking and any(pod.live and not pod.deletion_requested_at for pod in members):
        return GOES_ON  # one stage waits, and another works
    if said is None and not members and all(owner.gone_at is None for owner in found):
        return GOES_ON  # an owner with no phase of its own, such as a ReplicaSet, keeps trying
    return said
