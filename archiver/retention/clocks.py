"""Compares the clocks before a pass. One that has jumped ahead would make every run look old."""

import time

from archiver.catalog import Database
from archiver.catalog.maintenance import schema
from archiver.errors import ConflictError
from archiver.objects import Storage
from archiver.times import MINUTE, format_offset, now

TOLERANCE = 5 * MINUTE


def store_offsets(database: Database, storage: Storage) -> dict[str, int]:
    """How far this machine's clock is ahead of the database's and of the storage's, where they have one."""
    clocks = {"the database's": lambda: schema.own_time(database), "the storage's": storage.clock}
    found = {}
    for name, read in clocks.items():
        before = time.time_ns()
        if (at := read()) is not None:
            found[name] = min(max(at, before), time.time_ns()) - at  # the time that the request took is no offset
    return found


def agreed_time(database: Database, storage: Storage) -> int:
    """The earliest time that any of the clocks shows. Raises `ConflictError` if they are far apart."""
    at = time.time_ns()
    found = {"the API server's": at - now(), **store_offsets(database, storage)}
    for name, offset in found.items():
        if abs(offset) > TOLERANCE:
            raise ConflictError(
                f"This machine's clock is {format_offset(offset)} {name}, so the runs' ages are not known, and "
                "nothing is removed. Set the clocks right with NTP."
            )
    return at - max(0, *found.values())
