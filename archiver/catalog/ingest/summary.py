"""Keeps each run's row in step with its pods, logs and owners, so that a list reads one table.

This only fetches and stores. The rules are in `model/outcome.py` and `model/owner_phase.py`.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import sqlalchemy as sa

from archiver.catalog.database import Database, lock
from archiver.catalog.ingest.descriptions import describe, is_outdated
from archiver.catalog.ingest.news import News, RunNews
from archiver.catalog.ingest.sampling import Members, all_members, telling_members
from archiver.catalog.ingest.unseen import count_unseen
from archiver.catalog.scope import Scope
from archiver.catalog.tables import COMPLETENESS, IS_CAPTURING, events, experiments, logs, owners, pods
from archiver.model import Json
from archiver.model.log import Completeness
from archiver.model.outcome import PodOutcome, run_end, run_standing, worst
from archiver.model.owner_phase import OwnerFacts, owners_standing, speakers
from archiver.model.owner_status import GOES_ON, SUSPENDED, Standing
from archiver.times import DAY, SECOND, now

# An owner that may not be read is never seen to go. So that its run ends one day, it is waited for only this long.
_UNSEEN_SUSPENSION = 7 * DAY
_LAST_NEWS = 2 * SECOND  # the last Events and deletions come a moment after a run's end


def summarise(connection: sa.Connection, run_ids: Iterable[int]) -> None:
    """Works each run's row out anew, from all its pods."""
    for run_id in sorted(run_ids):
        run = _locked(connection, run_id)
        _store(connection, run, summary_of(connection, run))


def take_in(connection: sa.Connection, news: News) -> None:
    """As `summarise`, for capture: while a run has a live pod, this costs no more for a large run than a small one."""
    for run_id, its_news in sorted(news.items()):
        run = _locked(connection, run_id)
        _store(connection, run, summary_of(connection, run) if its_news.anew else _changes(connection, run, its_news))
        if is_outdated(run, its_news):
            describe(connection, run_id)


def summary_of(connection: sa.Connection, run: sa.Row[Any]) -> Json:
    members, found = all_members(connection, run.id)
    counted = {
        "pod_count": len(members),
        "created_at": min((pod.created_at for pod in members), default=run.created_at),
    }
    return counted | _standing(connection, run, (members, found), _completeness(connection, run.id), recount=True)


def review_suspended(database: Database, scope: Scope) -> None:
    """Ends the suspended runs whose owners cannot be read and have been silent for too long."""
    unread = sa.exists().where(owners.c.experiment_id == experiments.c.id, owners.c.phase.is_(None))
    suspended = sa.select(experiments.c.id).filter_by(phase="Pending", reason=SUSPENDED.reason)
    with database.writing() as connection:
        lock(connection, "filing")
        summarise(connection, connection.scalars(suspended.where(unread, *scope.conditions())).all())


def _locked(connection: sa.Connection, run_id: int) -> sa.Row[Any]:
    """The lock comes first, so that of two writers the later one reads what the earlier one wrote."""
    return connection.execute(experiments.select().filter_by(id=run_id).with_for_update(key_share=True)).one()


def _store(connection: sa.Connection, run: sa.Row[Any], changes: Json) -> None:
    values = changes | _outdated_by({**run._mapping, **changes})
    if values := {name: value for name, value in values.items() if value != getattr(run, name)}:
        connection.execute(experiments.update().filter_by(id=run.id), values)


def _changes(connection: sa.Connection, run: sa.Row[Any], news: RunNews) -> Json:
    changes: Json = {}
    if times := [pod.created_at for pod in news.new_pods]:
        first = min([*times, run.created_at] if run.pod_count else times)
        changes = {"pod_count": run.pod_count + len(times), "created_at": first}
    completeness = _completeness(connection, run.id) if news.logs or run.unseen_pods else worst([run.completeness])
    if news.standing or completeness != run.completeness:
        changes |= _standing(connection, run, telling_members(connection, run.id, run.name), completeness)
    return changes


def _completeness(connection: sa.Connection, run_id: int) -> Completeness | None:
    of_logs = sa.select(COMPLETENESS).join_from(logs, pods).where(pods.c.experiment_id == run_id)
    if connection.scalar(of_logs.where(IS_CAPTURING).limit(1)):
        return Completeness.CAPTURING
    return worst(connection.scalars(of_logs.distinct()))


def _standing(
    connection: sa.Connection, run: sa.Row[Any], read: Members, completeness: Completeness | None, recount: bool = False
) -> Json:
    """The unseen pods are counted again only with `recount`, or when no pod is live: that reads all the run's pods."""
    members, found = read
    unseen = count_unseen(connection, run) if recount or not any(pod.live for pod in members) else run.unseen_pods
    if run.finished_at and len(members) == run.pod_count:  # what told of them may have been forgotten since
        unseen = max(unseen, run.unseen_pods)
    if unseen:
        completeness = worst([completeness or Completeness.UNVERIFIED, Completeness.UNVERIFIED])
    said = _what_owners_say(connection, run, members, found)
    failed = {owner.uid: owner.reason for owner in found if owner.phase == "Failed"}
    standing = Standing("Unknown") if run.given_up_at else run_standing(members, said, failed, unseen)
    return {
        "phase": standing.phase,
        "reason": standing.reason,
        "completeness": completeness,
        "unseen_pods": unseen,
        "finished_at": run.given_up_at or run_end(members, said, completeness, run.finished_at or now()),
    }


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
