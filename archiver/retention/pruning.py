"""One retention pass. Each run goes in a transaction of its own, so the next pass finishes an interrupted one."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from archiver.catalog import Database
from archiver.catalog.label_selection import matching_runs
from archiver.catalog.maintenance import removal
from archiver.catalog.maintenance.removal import Candidate
from archiver.catalog.scope import Scope
from archiver.errors import ArchiverError, ConflictError, DatabaseError, NotFoundError, RejectedError
from archiver.logs.storing.removing import Remover
from archiver.model.run import Run
from archiver.model.selectors import parse_terms
from archiver.objects import Storage
from archiver.retention.clocks import agreed_time
from archiver.retention.policy import Policy, Ruling


@dataclass(frozen=True)
class Pruned:
    """A run that has gone, or in a dry run would go."""

    run: Run
    reason: str
    size: int
    ruling: Ruling | None = None

    @property
    def why(self) -> str:
        """Such as `age, under rule 2 (namespace team-*)`."""
        return f"{self.reason}, under {self.ruling}" if self.ruling else self.reason


@dataclass(frozen=True)
class Oversized:
    """The largest of the runs that must stay, when those alone are over the size limit."""

    run: Run
    size: int
    ruling: Ruling | None = None

    def __str__(self) -> str:
        run, ruling = self.run, self.ruling
        limit = f"the max_size of {ruling}" if ruling and ruling.rule.max_size else "--retention-max-size"
        state, remedy = ("is pinned", "Unpin it") if run.pinned else ("has not ended", "Stop it")
        return (
            f"The runs that cannot be removed are over {limit} by themselves, so no others are removed to "
            f"make room for them. The largest is {run.namespace}/{run.name} (run {run.number}), which {state} and "
            f"takes {self.size} bytes. {remedy}, or raise the limit."
        )


def prune(
    database: Database, storage: Storage, policy: Policy, scope: Scope, dry_run: bool = False
) -> Iterator[Pruned | Oversized]:
    """Removes the runs that are due, and yields each.

    The pass removes only what it planned at its start. So two at once choose the same runs, and no more.
    """
    remover, at = Remover(database, storage), agreed_time(database, storage)
    if policy.limits_size:
        runs = removal.runs_in(database, scope, with_sizes=True)
    else:
        runs = removal.runs_in(database, scope, False, at - policy.shortest_age) if policy.shortest_age else []
    if scope.selector and runs:
        own = matching_runs(database, parse_terms("--selector", scope.selector), scope)
        runs = [run for run in runs if run.id in own]
    selectors = {rule.selector for rule in policy.rules if rule.selector and runs}
    selected = {each: matching_runs(database, parse_terms("selector", each), scope) for each in selectors}
    plan = policy.plan(runs, at, selected)
    for candidate, _, ruling in plan.oversized:
        if largest := removal.run_by_id(database, candidate.id):
            yield Oversized(largest, candidate.size, ruling)
    failures = []
    for candidate, reason, ruling in plan.removals:
        if (run := removal.run_by_id(database, candidate.id)) is None:
            continue
        remover.check()
        try:
            size = removal.stored_size(database, run) if dry_run else _remove(remover, run, candidate)
        except (RejectedError, DatabaseError) as error:
            database.check()
            failures.append(f"{run.namespace}/{run.name} (run {run.number}): {error}")
            continue
        if size is not None:
            yield Pruned(run, reason, size, ruling)
    if not dry_run:
        remover.sweep()
    if failures:
        raise ArchiverError(f"{len(failures)} runs could not be removed and will be tried again, such as {failures[0]}")


def _remove(remover: Remover, run: Run, planned: Candidate) -> int | None:
    try:
        return remover.remove_rows(replace(run, finished_at=planned.finished_at), if_unchanged=True).size
    except (ConflictError, NotFoundError):  # pinned, reopened or removed in the meantime
        return None
