"""Deletes the objects that the catalog has doomed, and no others. The caller has checked the storage with `pair`."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from archiver.catalog import Database, sealing
from archiver.errors import StorageError
from archiver.objects import Storage

_GROUP = 200
_AT_ONCE = 8


def sweep(database: Database, storage: Storage) -> None:
    """A key that cannot be deleted holds up no other. It stays doomed, and is named in the error at the end."""
    after = 0
    failures: dict[str, StorageError] = {}
    while doomed := sealing.doom_expired(database, after, _GROUP):
        failures |= (failed := delete_doomed(database, storage, list(doomed.values())))
        if len(failed) == len(doomed):
            storage.get(next(iter(failed)), 0, 1)  # raises if the whole storage is away
        after = max(doomed)
    if failures:
        key, error = next(iter(failures.items()))
        raise StorageError(
            f"{len(failures)} objects could not be deleted and will be tried again, such as {key}. {error}"
        )


def delete_doomed(database: Database, storage: Storage, keys: Sequence[str]) -> dict[str, StorageError]:
    def delete(key: str) -> StorageError | None:
        try:
            storage.delete(key)
        except StorageError as error:
            return error
        return None

    with ThreadPoolExecutor(_AT_ONCE) as pool:
        failures = {key: error for key, error in zip(keys, pool.map(delete, keys), strict=True) if error}
    sealing.forget(database, [key for key in keys if key not in failures])
    return failures
