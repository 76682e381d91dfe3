"""Keeps some room on a volume that fills up, because removing a run and starting the server need to write too.

Whatever makes the archive grow stops short of the volume's end, and leaves a margin to the small writes. That does not
help if another program fills the volume. So once little is free, a reserve file lies beside a SQLite database, and is
deleted when the margin is gone.
"""

import contextlib
import errno
import os
import shutil
from pathlib import Path
from typing import NamedTuple

_LARGEST_MARGIN = 64 << 20
_PLENTY = 1 << 30  # with more than this free, no reserve is kept


class Space(NamedTuple):
    """The size of a volume and what is free of it, in bytes."""

    size: int
    free: int

    @property
    def margin(self) -> int:
        return min(_LARGEST_MARGIN, self.size // 8)

    @property
    def is_low(self) -> bool:
        return self.free < min(self.size // 10, 10 * _PLENTY)


def space_at(path: Path) -> Space:
    """That of the volume on which the path lies, or will lie once it has been made."""
    usage = shutil.disk_usage(next(place for place in (path, *path.parents) if place.exists()))
    return Space(usage.total, usage.free)


def require_room(path: Path, size: int, reusable: int = 0) -> None:
    """Raises `OSError` if so many more bytes at the path would eat into the margin.

    `reusable` is the room inside the file at the path. Using that still takes a journal, which gets half the margin.
    """
    space = space_at(path)
    if space.size and space.free + min(reusable, space.margin // 2) - size < space.margin:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def require_spare_room(path: Path, size: int) -> None:
    """The same with twice the margin, for the spool. Or it would take the room that a database needs to empty it."""
    require_room(path, size + space_at(path).margin)


def release_reserve(database_file: Path) -> None:
    """Deletes the reserve if the margin is gone."""
    with contextlib.suppress(OSError):
        space = space_at(database_file)
        if space.free < space.margin // 2:
            _reserve_of(database_file).unlink()


def keep_reserve(database_file: Path) -> None:
    """Makes the reserve if the volume is getting full, and deletes it if it is needed now, or not for a long time."""
    release_reserve(database_file)
    with contextlib.suppress(OSError):
        space, reserve = space_at(database_file), _reserve_of(database_file)
        if space.free > 2 * _PLENTY:
            reserve.unlink()
        elif 2 * space.margin < space.free < _PLENTY and not reserve.exists():
            reserve.write_bytes(os.urandom(space.margin))  # zeros would take no room on a volume that compresses


def _reserve_of(database_file: Path) -> Path:
    return database_file.with_name(f"{database_file.name}.reserve")
