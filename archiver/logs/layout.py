"""Where a log's objects lie."""

import secrets
from urllib.parse import quote

from archiver.catalog.maintenance.sealing import DueLog

_LONGEST_POD_NAME = 200  # with the UID, within a file name's 255 bytes


def pod_folder(name: str, uid: str) -> str:
    return quote(f"{name[:_LONGEST_POD_NAME]}_{uid}", safe="")


def object_key(log: DueLog) -> str:
    """A log's keys sort in the order of its text. The random part keeps a key from ever being written twice."""
    namespace, experiment, container = (quote(each, safe="") for each in (log.namespace, log.experiment, log.container))
    name = f"{log.sealed_size:016d}-{secrets.token_hex(4)}.log.zst"
    return "/".join((namespace, experiment, pod_folder(log.pod, log.pod_uid), container, str(log.attempt), name))
