"""Local files that must survive a crash, and locks that must not."""

import contextlib
import fcntl
import os
from pathlib import Path
from typing import BinaryIO

from archiver.volume import require_room

_OVER_A_NETWORK = (
    "nfs",
    "cifs",
    "smb",
    "ceph",
    "lustre",
    "gpfs",
    "beegfs",
    "afs",
    "9p",
    "fuse.sshfs",
    "fuse.glusterfs",
)


def write_durably(path: Path, data: bytes) -> None:
    """Writes a file so that after a crash or a power cut it is there whole, or not at all."""
    require_room(path, len(data))
    new_folders = [folder for folder in path.parents if not folder.exists()]
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    for entry in (path, *new_folders):
        descriptor = os.open(entry.parent, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def try_lock(path: Path) -> BinaryIO | None:
    """A lock that lasts until the returned file is closed or the process ends. None if another holds it."""
    file = path.open("ab")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        return None
    return file


def is_locked(path: Path) -> bool:
    """Whether any process holds the lock that `try_lock` takes."""
    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def capture_lock(database_file: Path) -> Path:
    """The file that is locked by the one process which captures into a SQLite database."""
    file = database_file.resolve()
    return file.with_name(f"{file.name}.capture-lock")


def network_file_system(path: Path, mounts: Path = Path("/proc/self/mounts")) -> str | None:
    """The type of the file system that holds the path, if it is reached over a network. Only Linux tells."""
    path = path.resolve()
    found: list[tuple[int, int, str]] = []
    with contextlib.suppress(OSError):
        for _, place, kind, *_ in map(str.split, mounts.read_text(errors="replace").splitlines()):
            if path.is_relative_to(folder := place.replace(r"\040", " ")):
                found.append((len(folder), len(found), kind))  # of two mounts in one place, the later is on top
    kind = max(found)[2] if found else ""
    return kind if kind.startswith(_OVER_A_NETWORK) else None


def network_warning(database_file: Path) -> str | None:
    return (kind := network_file_system(database_file)) and (
        f"{database_file} lies on {kind}, so SQLite does without its write-ahead log. It is slower, and safe only "
        "while the file system's locks work. Choose a --data-dir on a local disk, or a PostgreSQL --database."
    )
