"""Batches on disk, one file each, for as long as the database does not take them."""

import contextlib
import itertools
import json
import logging
import struct
import uuid
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from pydantic import TypeAdapter

from archiver.errors import SettingsError
from archiver.files import try_lock, write_durably
from archiver.records import Append, Batch, Block

logger = logging.getLogger(__name__)

_SIGNATURE = b"EXSPOOL1"
_PREFIX = struct.Struct("<8sIII")  # signature, length of the index, its checksum, the checksum of the blocks after it
_INDEX = TypeAdapter(tuple[Batch, list[int]])
_DISK_BLOCK = 4096


class Spool:
    """Each process takes a folder of its own, and with it the worker id of the last process that had it."""

    def __init__(self, root: Path, limit: int) -> None:
        self._limit = limit
        try:
            for slot in itertools.count():
                self.folder = root / str(slot)
                self.folder.mkdir(parents=True, exist_ok=True)
                if lock := try_lock(self.folder / "lock"):
                    self._lock = lock
                    break
            for draft in self.folder.glob(".*.tmp"):
                draft.unlink()
            self.files = {path: _disk_use(path.stat().st_size) for path in sorted(self.folder.glob("*.batch"))}
        except OSError as error:
            raise SettingsError(
                f"Cannot use the spool in {root}: {error.strerror}. Choose another --data-dir."
            ) from None
        self.used = sum(self.files.values())
        self._numbers = itertools.count(max((int(path.stem) for path in self.files), default=0) + 1)
        self._owner_file = self.folder / "owner.json"
        try:
            owner = json.loads(self._owner_file.read_bytes())
            self.worker, self._archive = str(owner["worker"]), owner["archive"]
        except (OSError, ValueError, LookupError, TypeError):
            self.worker, self._archive = str(uuid.uuid4()), None

    def belong_to(self, archive: str) -> None:
        if self._archive == archive:
            return
        if self._archive and self.files:
            raise SettingsError(
                f"The spool {self.folder} holds lines for another archive. "
                "Start once with that archive's --database, or choose another --data-dir."
            )
        self._archive = archive
        try:
            write_durably(self._owner_file, json.dumps({"worker": self.worker, "archive": archive}).encode())
        except OSError as error:  # a full disk must not stop capture
            logger.warning("Cannot write to the spool %s: %s. Free some space there.", self.folder, error.strerror)

    def write(self, batch: Batch) -> tuple[Path, int]:
        """Blocks. Raises `OSError` when the spool or the disk is full. Count the result with `added`."""
        data = _pack(batch)
        if self.used + _disk_use(len(data)) > self._limit:
            raise OSError(0, "it has reached --spool-size")
        path = self.folder / f"{next(self._numbers):012d}.batch"
        write_durably(path, data)
        return path, _disk_use(len(data))

    def added(self, path: Path, size: int) -> None:
        self.files[path] = size
        self.used += size

    def remove(self, path: Path) -> None:
        self.used -= self.files.pop(path)
        with contextlib.suppress(OSError):  # one that stays is written again by the next process, which does no harm
            path.unlink()

    def read(self, path: Path, with_blocks: bool = True) -> Batch:
        """A damaged file counts as empty. The catalog then refuses what follows it, and those logs are read again."""
        try:
            return _unpack(path, with_blocks)
        except (OSError, ValueError, struct.error) as error:
            logger.error("The spool file %s is damaged and is skipped: %s", path, error)
            return Batch()

    def appends(self) -> Iterator[Append]:
        """Oldest first, and without their blocks' data."""
        return (append for path in self.files for append in self.read(path, with_blocks=False).appends)

    def close(self) -> None:
        self._lock.close()


def _disk_use(size: int) -> int:
    return -(-size // _DISK_BLOCK) * _DISK_BLOCK


def _pack(batch: Batch) -> bytes:
    blocks = [append.block.data for append in batch.appends if append.block]
    bare = [replace(append, block=append.block and Block(append.block.span, b"")) for append in batch.appends]
    index = zlib.compress(_INDEX.dump_json((replace(batch, appends=bare), [len(each) for each in blocks])), 1)
    data = b"".join(blocks)
    return _PREFIX.pack(_SIGNATURE, len(index), zlib.crc32(index), zlib.crc32(data)) + index + data


def _unpack(path: Path, with_blocks: bool) -> Batch:
    with path.open("rb") as file:
        signature, length, index_crc, data_crc = _PREFIX.unpack(file.read(_PREFIX.size))
        index, data = file.read(length), file.read() if with_blocks else b""
    if signature != _SIGNATURE or zlib.crc32(index) != index_crc or (with_blocks and zlib.crc32(data) != data_crc):
        raise ValueError("it fails its checksum")
    batch, lengths = _INDEX.validate_json(zlib.decompress(index))
    blocks = (data[start:end] for start, end in itertools.pairwise(itertools.accumulate(lengths, initial=0)))
    batch.appends = [replace(each, block=each.block and Block(each.block.span, next(blocks))) for each in batch.appends]
    return batch
