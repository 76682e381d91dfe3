"""Where things lie in the storage."""

import secrets
from urllib.parse import quote

from archiver.catalog.maintenance.sealing import DueLog
from archiver.objects import Storage

_LONGEST_POD_NAME = 200  # with the UID, within a file name's 255 bytes

MARKER = "archive.json"  # has the archive's id
HEARTBEAT = "heartbeat.json"


def pod_folder(name: str, uid: str) -> str:
    return quote(f"{name[:_LONGEST_POD_NAME]}_{uid}", safe="")


def object_key(log: DueLog) -> str:
    """A log's keys sort in the order of its text. The random part keeps a key from ever being written twice."""
    namespace, experiment, container = (quote(each, safe="") for each in (log.namespace, log.experiment, log.container))
    name = f"{log.sealed_size:016d}-{secrets.token_hex(4)}.log.zst"
    return "/".join((namespace, experiment, pod_folder(log.pod, log.pod_uid), container, str(log.attempt), name))


def check_reachable(storage: Storage) -> None:
    """Raises `StorageError` if the whole storage is away, which tells an outage from one object's fault."""
    storage.get(MARKER, 0, 1)
