"""The one way in which anything is deleted: by retention, on request, or in a sweep."""

import contextlib
import time
from collections.abc import Sequence

from archiver import metrics
from archiver.catalog import Database
from archiver.catalog.maintenance import removal, sealing
from archiver.catalog.maintenance.removal import Removed
from archiver.errors import ConflictError, StorageError
from archiver.logs.layout import check_reachable
from archiver.logs.storing.heartbeat import require_right_to_delete
from archiver.model.run import Run
from archiver.objects import Storage
from archiver.threads import map_ahead
from archiver.times import SECOND
from archiver.timings import Timings

_CHECK_LIFE = 10  # seconds; a long pass asks again whether this is still the archive's database
_GROUP = 200
_AT_ONCE = 4  # the other spare threads are left to readers


class Remover:
    """Deletes runs and the objects that the catalog has doomed. It cannot be made for a database that may not."""

    def __init__(self, database: Database, storage: Storage) -> None:
        self._database, self._storage = database, storage
        self._checked_until = 0.0
        self.check()

    def check(self) -> None:
        """Raises if this database may not delete from this storage."""
        if time.monotonic() >= self._checked_until:
            require_right_to_delete(self._database, self._storage)
            self._checked_until = time.monotonic() + _CHECK_LIFE

    def remove_rows(self, run: Run, if_unchanged: bool = False) -> Removed:
        """Removes a run from the catalog. Its objects are doomed, and wait for `delete` or for a sweep."""
        self.check()
        return removal.remove(self._database, run, if_unchanged)

    def delete(self, doomed: Sequence[str]) -> dict[str, StorageError]:
        """Returns the keys that could not be deleted, which stay doomed."""

        def delete_one(key: str) -> StorageError | None:
            try:
                self._storage.delete(key)
            except StorageError as error:
                return error
            return None

        self.check()
        results = zip(doomed, map_ahead(delete_one, doomed, _AT_ONCE), strict=True)
        failures = {key: error for key, error in results if error}
        sealing.forget(self._database, [key for key in doomed if key not in failures])
        return failures

    def sweep(self) -> None:
        """Deletes all objects that are doomed or have expired.

        A key that cannot be deleted holds up no other, and is named in the error at the end.
        """
        after = failed = 0
        example: tuple[str, StorageError] | None = None
        while doomed := sealing.doom_expired(self._database, after, _GROUP):
            failures = self.delete(list(doomed.values()))
            if len(failures) == len(doomed):
                check_reachable(self._storage)
            failed, example = failed + len(failures), example or next(iter(failures.items()), None)
            after = max(doomed)
        metrics.SET_ASIDE.labels("undeleted_object").set(failed)
        if example:
            raise StorageError(
                f"{failed} objects could not be deleted and will be tried again, such as {example[0]}. {example[1]}"
            )


def sweep_if_allowed(database: Database, storage: Storage, timings: Timings) -> None:
    """Deletes what an interrupted sealer or removal has left behind."""
    removal.forget_tombstones(database, older_than=int(timings.removed_pod_memory * SECOND))
    with contextlib.suppress(ConflictError):  # the heartbeat has said why this database may not delete
        Remover(database, storage).sweep()
