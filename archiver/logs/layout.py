"""Where things lie in the storage, and what a key says of its object."""

import re
import secrets
from urllib.parse import quote, unquote

from archiver.catalog.maintenance.sealing import DueLog
from archiver.errors import DamagedError, StorageError
from archiver.model.record import LogName, RunName
from archiver.objects import Storage

_LONGEST_POD_NAME = 200  # with the UID, within a file name's 255 bytes

MARKER = "archive.json"  # has the archive's id
HEARTBEAT = "heartbeat.json"
_REMOVED = "_removed"  # no namespace can have this name

_PART, _NUMBER = r"([-\w.~%]+)", r"(\d{1,9})"
_RECORD_KEY = re.compile(rf"{_PART}/{_PART}/run-{_NUMBER}\.json\.gz", re.ASCII)
_NOTE_KEY = re.compile(rf"{_REMOVED}/{_PART}/{_PART}_run-{_NUMBER}\.json", re.ASCII)
_OBJECT_KEY = re.compile(rf"{_PART}/{_PART}/{_PART}_{_PART}/{_PART}/{_NUMBER}/\d{{16}}-\w+\.log\.zst", re.ASCII)


def pod_folder(name: str, uid: str) -> str:
    return _quoted(f"{name[:_LONGEST_POD_NAME]}_{uid}")


def object_key(log: DueLog) -> str:
    """A log's keys sort in the order of its text. The random part keeps a key from ever being written twice."""
    namespace, experiment, container = map(_quoted, (log.namespace, log.experiment, log.container))
    folder = "/".join((namespace, experiment, pod_folder(log.pod, log.pod_uid), container, str(log.attempt)))
    return key_in(folder, log.sealed_size, secrets.token_hex(4))


def key_in(folder: str, position: int, word: str) -> str:
    return f"{folder}/{position:016d}-{word}.log.zst"


def record_key(run: RunName) -> str:
    return f"{_quoted(run.namespace)}/{_quoted(run.experiment)}/run-{run.number}.json.gz"


def note_key(run: RunName) -> str:
    """Notes lie apart, so that a removed experiment leaves no folder, and one expiry rule can cover them all."""
    return f"{_REMOVED}/{_quoted(run.namespace)}/{_quoted(run.experiment)}_run-{run.number}.json"


def log_of_object(key: str) -> LogName | None:
    if not (found := _OBJECT_KEY.fullmatch(key)):
        return None
    namespace, experiment, pod, uid, container, attempt = map(unquote, found.groups())
    return LogName(namespace, experiment, pod, uid, container, int(attempt))


def run_of_record(key: str) -> RunName | None:
    return _run_in(_RECORD_KEY.fullmatch(key))


def run_of_note(key: str) -> RunName | None:
    return _run_in(_NOTE_KEY.fullmatch(key))


def check_reachable(storage: Storage) -> None:
    """Raises `StorageError` if the whole storage is away, which tells an outage from one object's fault."""
    storage.get(MARKER, 0, 1)


def fetch(storage: Storage, key: str) -> bytes:
    """A whole object. Raises `DamagedError` if it is missing or refused, and `StorageError` if the storage is away."""
    try:
        data = get_or_blame(storage, key)
    except DamagedError as error:
        raise DamagedError(str(error.__cause__)) from None
    if data is None:
        raise DamagedError("it is missing")
    return data


def get_or_blame(storage: Storage, key: str, offset: int = 0, length: int | None = None) -> bytes | None:
    """Raises `DamagedError` if the storage refuses this object twice while it answers other requests."""
    try:
        return storage.get(key, offset, length)
    except StorageError:
        check_reachable(storage)
    try:
        return storage.get(key, offset, length)
    except StorageError as error:
        check_reachable(storage)  # it may have gone away meanwhile
        raise DamagedError(f"The object {key} cannot be read, although others can. {error}") from error


def _run_in(found: re.Match[str] | None) -> RunName | None:
    return RunName(unquote(found[1]), unquote(found[2]), int(found[3])) if found else None


def _quoted(name: str) -> str:
    return quote(name, safe="")
