"""Which runs should go, as a pure rule."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from archiver.catalog.maintenance.removal import Candidate
from archiver.settings import Settings


@dataclass(frozen=True)
class Plan:
    """The runs to remove, in order, each with the limit that it is over: `age` or `size`."""

    removals: list[tuple[Candidate, str]]
    oversized: Candidate | None  # the largest run that must stay, if those alone are over the size limit


@dataclass(frozen=True)
class Policy:
    """The limits of retention. Runs that are pinned or have not ended always stay."""

    age: int | None = None
    failed_age: int | None = None
    max_size: int | None = None

    @classmethod
    def of(cls, settings: Settings) -> Self:
        return cls(settings.retention, settings.retention_failed or settings.retention, settings.retention_max_size)

    @property
    def shortest_age(self) -> int | None:
        return min(filter(None, (self.age, self.failed_age)), default=None)

    def plan(self, oldest_first: Sequence[Candidate], at: int) -> Plan:
        """Chooses the runs to remove.

        Expired runs go first, so that none is removed for room that they would have made.
        """
        staying = [run for run in oldest_first if _must_stay(run)]
        ended = [run for run in oldest_first if not _must_stay(run)]
        removals = [(run, "age") for run in ended if self._has_expired(run, at)]
        if self.max_size is None:
            return Plan(removals, None)
        room, oversized = self.max_size - sum(run.size for run in staying), None
        if room < 0:
            # No removal could meet the limit. The ended runs are held to it by themselves, so they stay bounded.
            room, oversized = self.max_size, max(staying, key=lambda run: run.size)
        young = [run for run in ended if not self._has_expired(run, at)]
        excess = sum(run.size for run in young) - room
        # A run that could not stay even alone goes first, or all older ones would go before it for nothing.
        for run in sorted(young, key=lambda run: run.size <= room):
            if excess <= 0:
                break
            removals.append((run, "size"))
            excess -= run.size
        return Plan(removals, oversized)

    def _has_expired(self, run: Candidate, at: int) -> bool:
        limit = self.failed_age if run.phase == "Failed" else self.age
        return limit is not None and at - (run.finished_at or at) > limit


def _must_stay(run: Candidate) -> bool:
    return run.pinned or run.finished_at is None
