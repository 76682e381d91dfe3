"""Restores the runs that have a record, but for those whose removal was noted."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeVar

from archiver.catalog import Database
from archiver.catalog.ingest import restoring
from archiver.errors import DamagedError, ObjectRefusedError, RejectedError
from archiver.logs.layout import fetch, note_key, record_key, run_of_note, run_of_record
from archiver.logs.records import decode_note, decode_record
from archiver.model.record import Record, RemovalNote, RunName
from archiver.objects import Storage
from archiver.rebuild.inventory import Keys
from archiver.rebuild.report import Report
from archiver.threads import map_ahead

T = TypeVar("T", Record, RemovalNote)

_BATCH = 100
_ROWS_AT_ONCE = 2000
_AHEAD = 6


class RunRestorer:
    """Reads notes and records a few at a time, and stores them in batches."""

    def __init__(self, database: Database, storage: Storage, report: Report) -> None:
        self._database, self._storage, self._report = database, storage, report
        # A removal is told by its pods, since a restored backup may have used a number again. These notes name none.
        self._removed_by_number: set[RunName] = set()
        self._refused: list[RunName] = []

    def restore_removals(self, keys: Keys) -> None:
        for batch in keys.in_batches(_BATCH, partial(self._report.progress, "removals")):
            names = [name for each in batch if (name := run_of_note(each.key))]
            notes = list(self._read("note", names, note_key, decode_note))
            restoring.restore_removals(self._database, notes)
            self._removed_by_number |= set(names) - {note.name for note in notes if note.pods}
            self._report.removed_runs += len(names)

    def restore_records(self, keys: Keys) -> None:
        for batch in keys.in_batches(_BATCH, partial(self._report.progress, "records")):
            names = [name for each in batch if (name := run_of_record(each.key))]
            wanted = restoring.not_restored(self._database, names)
            self._report.restored_runs += len(names) - len(wanted)
            gathered, rows = [], 0
            for record in self._read("record", wanted, record_key, decode_record):
                gathered.append(record)
                if (rows := rows + record.row_count) >= _ROWS_AT_ONCE:
                    self._store(self._not_removed(gathered))
                    gathered, rows = [], 0
            self._store(self._not_removed(gathered))
        # After a backup was restored, two runs may have the same key. All others have theirs now, so new ones are safe.
        for record in self._read("record", self._refused, record_key, decode_record):
            try:
                restoring.restore_runs(self._database, [record], with_new_ids=True)
                self._report.restored_runs += 1
            except (RejectedError, DamagedError) as error:
                self._give_up("record", record_key(record.name), record.name, error)

    def _not_removed(self, found: Sequence[Record]) -> list[Record]:
        uids = {record.name: {str(pod.get("uid")) for pod in record.pods} for record in found}
        gone = restoring.removed_among(self._database, set().union(*uids.values()))
        removed = {name for name in uids if name in self._removed_by_number or uids[name] & gone}
        if removed:
            restoring.leave_to_sweep(self._database, map(record_key, removed))
        return [record for record in found if record.name not in removed]

    def _store(self, found: Sequence[Record]) -> None:
        if not found:
            return
        try:
            restoring.restore_runs(self._database, found)
            self._report.restored_runs += len(found)
        except (RejectedError, DamagedError):
            if len(found) == 1:
                self._refused.append(found[0].name)
            else:
                self._store(found[: len(found) // 2])
                self._store(found[len(found) // 2 :])

    def _read(
        self, kind: str, names: Sequence[RunName], key_of: Callable[[RunName], str], decode: Callable[[bytes], T]
    ) -> Iterator[T]:
        def fetch_one(name: RunName) -> bytes | DamagedError | ObjectRefusedError:
            try:
                return fetch(self._storage, key_of(name))
            except (DamagedError, ObjectRefusedError) as error:
                return error

        # They are decoded one at a time, because a large run's record is far larger in memory than in the storage.
        for name, data in zip(names, map_ahead(fetch_one, names, _AHEAD), strict=True):
            try:
                if not isinstance(data, bytes):
                    raise data
                if (found := decode(data)).name != name:
                    raise DamagedError(f"it is that of {found.name}")
            except ObjectRefusedError as error:
                self._report.refusal(error)
            except DamagedError as error:
                self._give_up(kind, key_of(name), name, error)
            else:
                yield found

    def _give_up(self, kind: str, key: str, name: RunName, error: Exception) -> None:
        self._report.fault(kind, key, error)
        restoring.reserve_number(self._database, name)
