"""`archiver rebuild`, and its progress."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator

from archiver.cli.terminal import note, printable
from archiver.errors import ConflictError, DamagedError
from archiver.settings import Settings

_LINE_EVERY = 10  # seconds


def rebuild(settings: Settings) -> None:
    """Fill an empty database from the storage. It changes nothing there, and can be interrupted and run again."""
    from archiver import rebuild as rebuilding
    from archiver.logs.storing.heartbeat import require_right_to_delete
    from archiver.objects import storage_of
    from archiver.service.starting import open_database

    storage = storage_of(settings)
    with contextlib.closing(open_database(settings, 2)) as database:
        with _progress() as progress:
            report = rebuilding.Report(progress, lambda fault: print(printable(fault), flush=True))
            rebuilding.rebuild(database, storage, report)
        print(
            f"{database.location} has been rebuilt. Runs from their records: {report.restored_runs}. "
            f"Logs from their objects alone: {report.salvaged_logs}. Runs that stay removed: {report.removed_runs}."
        )
        try:
            require_right_to_delete(database, storage)
        except ConflictError as error:
            note(str(error))
    if report.faults:
        raise DamagedError(
            "What is named above could not be read. All else has been restored, and can be served. "
            "If a backup has those objects, put them back and rebuild into a new database."
        )


@contextlib.contextmanager
def _progress() -> Iterator[Callable[[str, int, int | None], None]]:
    """A bar on a terminal. Elsewhere, such as in a Job's log, a line now and then and at each step's end."""
    from archiver.cli.progress import progress_bar

    next_line = time.monotonic() + _LINE_EVERY
    with progress_bar("{task.description}") as bar:
        task = bar.add_task("", total=None)

        def show(what: str, done: int, total: int | None) -> None:
            nonlocal next_line
            if sys.stderr.isatty():
                bar.update(task, description=what, completed=done, total=done if total is None else total)
            elif done and (done == total or time.monotonic() > next_line):
                next_line = time.monotonic() + _LINE_EVERY
                note(f"{what}: {done}{f' of {total}' if total else ''}")

        yield show
