"""Keeps what people know a run by: its user, its labels and its launcher's own ids."""

from collections.abc import Iterable, Mapping
from functools import reduce
from operator import and_

import sqlalchemy as sa

from archiver.catalog.tables import experiments, pod_labels, pods
from archiver.model import Json
from archiver.model.pod import Membership

_MOST_ALIASES = 20


def index_labels(connection: sa.Connection, run_id: int, uid: str, labels: Mapping[str, str], again: bool) -> None:
    if again:
        connection.execute(pod_labels.delete().filter_by(pod_uid=uid))
    if labels:
        rows = [{"pod_uid": uid, "key": key, "value": value, "experiment_id": run_id} for key, value in labels.items()]
        connection.execute(pod_labels.insert(), rows)


def first_description(name: str, membership: Membership, labels: Mapping[str, str]) -> Json:
    known_as = _known_as(name, [(membership.workflow, membership.alias)])
    return {"user": membership.user, "labels": labels, "known_as": known_as}


def describe(connection: sa.Connection, run_ids: Iterable[int]) -> None:
    """Gathers each run's description from its pods. The user is that of the first pod which names one."""
    facts = sa.select(pods.c.labels, pods.c.user, pods.c.workflow, pods.c.alias).where(pods.c.labels.is_not(None))
    for run_id in sorted(run_ids):
        rows = connection.execute(facts.filter_by(experiment_id=run_id).order_by(pods.c.created_at, pods.c.uid)).all()
        if not rows:
            continue
        name = connection.execute(sa.select(experiments.c.name).filter_by(id=run_id)).scalar_one()
        description = {
            "user": next((row.user for row in rows if row.user), None),
            "labels": dict(sorted(reduce(and_, (row.labels.items() for row in rows)))),
            "known_as": _known_as(name, ((row.workflow, row.alias) for row in rows)),
        }
        connection.execute(experiments.update().filter_by(id=run_id), description)


def _known_as(name: str, aliases: Iterable[tuple[str | None, str | None]]) -> str:
    spelled = dict.fromkeys("/".join(filter(None, pair)) for pair in aliases)
    return "\n".join(dict.fromkeys([name, *filter(None, list(spelled)[:_MOST_ALIASES])])).lower()
