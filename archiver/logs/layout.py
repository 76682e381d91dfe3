"""Where a log's objects lie, and the check that a storage is this archive's own."""

import json
import secrets
from urllib.parse import quote

from archiver.catalog import Database, schema
from archiver.catalog.sealing import DueLog
from archiver.errors import SettingsError
from archiver.objects import Storage

_MARKER = "archive.json"
_LONGEST_POD_NAME = 200  # with the UID, within a file name's 255 bytes


def pod_folder(name: str, uid: str) -> str:
    return quote(f"{name[:_LONGEST_POD_NAME]}_{uid}", safe="")


def object_key(log: DueLog) -> str:
    """A log's keys sort in the order of its text. The random part keeps a key from ever being written twice."""
    namespace, experiment, container = (quote(each, safe="") for each in (log.namespace, log.experiment, log.container))
    name = f"{log.sealed_size:016d}-{secrets.token_hex(4)}.log.zst"
    return "/".join((namespace, experiment, pod_folder(log.pod, log.pod_uid), container, str(log.attempt), name))


def pair(database: Database, storage: Storage, create: bool = True) -> None:
    """Nothing is written to a storage, or removed from it, until this has returned."""
    archive = schema.identity(database)
    marker = storage.get(_MARKER)
    if marker is None and create and not archive.paired:
        storage.put(_MARKER, json.dumps({"id": archive.id}).encode() + b"\n")
        marker = storage.get(_MARKER)
    if _id_in(marker) != archive.id:
        found = "belongs to another archive" if marker is not None else f"lacks the {_MARKER} of this archive"
        raise SettingsError(
            f"The storage {storage.location} {found}, so it does not go with the database {database.location}. "
            "Give the --storage and the --database that were first used together."
        )
    if not archive.paired:
        schema.mark_paired(database)


def _id_in(marker: bytes | None) -> object:
    try:
        return json.loads(marker or b"")["id"]
    except (ValueError, LookupError, TypeError):
        return None
