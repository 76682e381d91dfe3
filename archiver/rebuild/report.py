"""What a rebuild tells while it works, and what it has counted at its end."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass
class Report:
    """`progress` gets what is being worked on, how many of those are done, and their number if that is known."""

    progress: Callable[[str, int, int | None], None]
    tell: Callable[[str], None]
    restored_runs: int = 0
    salvaged_logs: int = 0
    removed_runs: int = 0
    faults: int = 0

    def fault(self, kind: str, key: str, cause: object) -> None:
        self.faults += 1
        self.tell(f"The {kind} {key} cannot be read: {str(cause).rstrip('.')}.")
