"""One retention pass. Each run goes in a transaction of its own, so the next pass finishes an interrupted one."""

from collections.abc import Iterator
from dataclasses import dataclass

from archiver.catalog import Database, removal
from archiver.catalog.views import Experiment
from archiver.errors import ConflictError, NotFoundError
from archiver.logs.layout import pair
from archiver.logs.sweeping import sweep
from archiver.objects import Storage
from archiver.retention.policy import Policy
from archiver.times import now


@dataclass(frozen=True)
class Pruned:
    experiment: Experiment
    reason: str
    size: int


def prune(database: Database, storage: Storage, policy: Policy, dry_run: bool = False) -> Iterator[Pruned]:
    """Expired runs go first, so that none is removed for room that they would have made."""
    pair(database, storage, create=False)
    at = now()
    excess = removal.stored_size(database) - policy.max_size if policy.max_size is not None else 0

    def age(experiment: Experiment) -> int:
        return at - (experiment.finished_at or at)

    for experiment in _ended(database) if policy.shortest_age else ():
        if age(experiment) <= (policy.shortest_age or 0):
            break
        if policy.has_expired(experiment.phase, age(experiment)) and (
            gone := _remove(database, experiment, "age", dry_run)
        ):
            excess -= gone.size
            yield gone
    for experiment in _ended(database) if excess > 0 else ():
        if not policy.has_expired(experiment.phase, age(experiment)) and (
            gone := _remove(database, experiment, "size", dry_run)
        ):
            yield gone
            if (excess := excess - gone.size) <= 0:
                break
    if not dry_run:
        sweep(database, storage)


def _ended(database: Database) -> Iterator[Experiment]:
    last = None
    while experiments := removal.ended_runs(database, last, 500):
        yield from experiments
        last = experiments[-1]


def _remove(database: Database, experiment: Experiment, reason: str, dry_run: bool) -> Pruned | None:
    if dry_run:
        return Pruned(experiment, reason, removal.stored_size(database, experiment))
    try:
        return Pruned(experiment, reason, removal.remove(database, experiment, if_unchanged=True).size)
    except (ConflictError, NotFoundError):  # pinned, reopened or removed in the meantime
        return None
