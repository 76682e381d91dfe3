"""Compares one stored log with the truth."""

from collections import Counter
from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    pod: str
    attempt: int
    workload: str
    source: str
    verdict: str
    reasons: tuple[str, ...]
    lines: int
    lost: int
    doubled: int
    foreign: int
    exact: bool

    @property
    def false_complete(self):
        return self.verdict == "complete" and not self.exact

    @property
    def is_fault(self):
        return self.false_complete or bool(self.doubled or self.foreign) or self.verdict == "capturing"


def compare(stored, truth, gaps_after):
    """Lines that are lost, doubled, and never written. Beside a gap, a part of a line may stand for the line."""
    written, kept = Counter(truth.split(b"\n")), stored.split(b"\n")
    cut = {n - 1 + side for n in gaps_after for side in (0, 1)}
    whole = Counter(
        line for n, line in enumerate(kept) if line and (line in written or n not in cut or line not in truth)
    )
    surplus = whole - written
    doubled = sum(count for line, count in surplus.items() if line in written)
    return sum(count for line, count in (written - whole).items() if line), doubled, surplus.total() - doubled
