"""Whether an ended run that is not pinned should go."""

from dataclasses import dataclass
from typing import Self

from archiver.settings import Settings


@dataclass(frozen=True)
class Policy:
    age: int | None = None
    failed_age: int | None = None
    max_size: int | None = None

    @classmethod
    def of(cls, settings: Settings) -> Self:
        return cls(settings.retention, settings.retention_failed or settings.retention, settings.retention_max_size)

    @property
    def shortest_age(self) -> int | None:
        return min(filter(None, (self.age, self.failed_age)), default=None)

    def has_expired(self, phase: str, age: int) -> bool:
        limit = self.failed_age if phase == "Failed" else self.age
        return limit is not None and age > limit
