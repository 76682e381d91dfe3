"""Reads a run's pods and owners for the rules of its phase. While a pod is live, a handful stands for thousands."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from archiver.catalog.rows import build, columns
from archiver.catalog.tables import owners, pods
from archiver.model.outcome import DOUBTS, PodOutcome
from archiver.model.owner_phase import OwnerFacts, is_namesake, names_of_namesakes
from archiver.model.pod import LIVE_PHASES, Verdict

Members = tuple[list[PodOutcome], list[OwnerFacts]]

_RUN = sa.bindparam("run", type_=sa.BigInteger)
_PODS = sa.select(*columns(PodOutcome, pods))
_UIDS = sa.select(pods.c.uid).where(pods.c.experiment_id == _RUN).limit(1).correlate(None)
_OF_RUN = owners.c.experiment_id == _RUN, owners.c.kind != "Pod"
_OWNERS = sa.select(*columns(OwnerFacts, owners)).where(*_OF_RUN)


def _both_ends(column: sa.Column[Any], *conditions: sa.ColumnElement[bool]) -> list[sa.ScalarSelect[Any]]:
    """The first pod and the last in an index. They differ if any two do, and one lacks the value if any pod does."""
    return [_UIDS.where(*conditions).order_by(order).scalar_subquery() for order in (column, column.desc())]


_SOME_PODS = _PODS.where(
    pods.c.uid.in_(
        [
            *_both_ends(pods.c.owner_uid),
            *_both_ends(pods.c.top_owner_uid),
            *(
                _UIDS.filter_by(verdict=each.value, phase="Succeeded", ended_by_deletion=False).scalar_subquery()
                for each in (Verdict.DUE, *DOUBTS)
            ),
            *(
                end
                for phase in LIVE_PHASES
                for end in _both_ends(pods.c.deletion_requested_at, pods.c.phase == phase, pods.c.deleted_at.is_(None))
            ),
        ]
    )
)
_STATE = owners.c.phase, owners.c.reason, owners.c.gone_at.is_(None)
_SOME_OWNERS = _OWNERS.where(
    sa.or_(
        owners.c.name.in_(sa.bindparam("names", expanding=True)),
        owners.c.uid == sa.bindparam("top"),
        *(
            owners.c.uid.in_(sa.select(end(owners.c.uid)).where(*_OF_RUN).group_by(*_STATE).correlate(None))
            for end in (sa.func.min, sa.func.max)
        ),
    )
)
_PODS_UNDER = _PODS.where(
    pods.c.uid.in_(
        [
            _UIDS.where(each == sa.bindparam("owner")).scalar_subquery()
            for each in (pods.c.owner_uid, pods.c.top_owner_uid)
        ]
    )
)


def all_members(connection: sa.Connection, run_id: int) -> Members:
    return _pods(connection, _PODS.where(pods.c.experiment_id == _RUN), run_id), _owners(connection, _OWNERS, run_id)


def telling_members(connection: sa.Connection, run_id: int, experiment: str) -> Members:
    """Pods and owners on which the rules say what they would say on all.

    Of a run with a live pod the rules ask only which kinds of live pods there are, and which owners speak for it.
    """
    some = _pods(connection, _SOME_PODS, run_id)
    if not any(pod.live for pod in some):
        return all_members(connection, run_id)
    found = _owners(connection, _SOME_OWNERS, run_id, names=names_of_namesakes(experiment), top=some[0].top_owner_uid)
    namesakes = [owner for owner in found if is_namesake(owner.kind, owner.name, experiment)]
    for owner in namesakes if len(namesakes) > 1 else ():
        some += _pods(connection, _PODS_UNDER, run_id, owner=owner.uid)
    return some, found


def has_later_stage(connection: sa.Connection, run_id: int, speaking: Sequence[OwnerFacts]) -> bool:
    """Whether a pod is at work that the speaking owners' verdict is not about, as in a Job that evaluates theirs."""
    judged = [owner.uid for owner in speaking]
    working = _UIDS.filter_by(deleted_at=None, deletion_requested_at=None).where(pods.c.phase.in_(LIVE_PHASES))
    elsewhere = (sa.func.coalesce(each, "").not_in(judged) for each in (pods.c.owner_uid, pods.c.top_owner_uid))
    return connection.scalar(working.where(*elsewhere), {"run": run_id}) is not None


def _pods(
    connection: sa.Connection, query: sa.Select[*tuple[Any, ...]], run_id: int, **values: Any
) -> list[PodOutcome]:
    return [build(PodOutcome, row) for row in connection.execute(query, {"run": run_id, **values})]


def _owners(
    connection: sa.Connection, query: sa.Select[*tuple[Any, ...]], run_id: int, **values: Any
) -> list[OwnerFacts]:
    rows = connection.execute(query.order_by(owners.c.uid), {"run": run_id, **values})
    return [build(OwnerFacts, row) for row in rows]
