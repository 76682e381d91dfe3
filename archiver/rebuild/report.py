"""What a rebuild tells while it works, and what it has counted at its end."""

from collections.abc import Callable
from dataclasses import dataclass

from archiver.errors import ObjectRefusedError, StorageError


@dataclass
class Report:
    """`progress` gets what is being worked on, how many of those are done, and their number if that is known."""

    progress: Callable[[str, int, int | None], None]
    tell: Callable[[str], None]
    restored_runs: int = 0
    salvaged_logs: int = 0
    removed_runs: int = 0
    faults: int = 0
    refusals: int = 0

    def refusal(self, error: ObjectRefusedError) -> None:
        self.refusals += 1
        self.tell(str(error))

    def require_no_refusals(self) -> None:
        """Stops the rebuild before a step that would take a refused object for a lost one."""
        if self.refusals:
            raise StorageError(
                f"The storage refuses {self.refusals} objects, which may well be sound, so the rebuild is not "
                "finished. Make them readable, or delete those that you give up, and run `archiver rebuild` again."
            )

    def fault(self, kind: str, key: str, cause: object) -> None:
        self.faults += 1
        self.tell(f"The {kind} {key} cannot be read: {str(cause).rstrip('.')}.")
