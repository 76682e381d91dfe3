"""Finds an attempt's files in their order, and holds each open: the kubelet renames, compresses and removes them."""

import contextlib
import gzip
import io
import os
import re
import time
import zlib
from collections import deque
from pathlib import Path

from archiver import metrics
from archiver.capture.follow.node.parser import first_stamp

READ_ERRORS = (OSError, EOFError, zlib.error)
SCAN_INTERVAL = 0.2  # the files can be gone half a second after the pod
FILE_NAME = re.compile(r"(?P<attempt>0|[1-9]\d{0,8})\.log(?:\.(?P<age>\d{8}-\d{6})(?P<packed>\.gz)?)?")

_HEAD_BYTES = 128
_READ_SIZE = 512 << 10


class _Bytes:
    """An open file with a position of its own, which a duplicate of its descriptor would share."""

    def __init__(self, raw: io.FileIO) -> None:
        self.raw, self.position = raw, 0

    def read(self, size: int) -> bytes:
        data = os.pread(self.raw.fileno(), size, self.position)
        self.position += len(data)
        return data

    def seek(self, position: int) -> None:
        self.position = position


class NodeFile:
    """One open log file, plain or compressed. It stays readable when it is renamed or removed."""

    def __init__(self, raw: io.FileIO, name: str) -> None:
        self._raw, self._name, self._bytes = raw, name, _Bytes(raw)
        metrics.OPEN_STREAMS.inc()
        self._unpacked = gzip.GzipFile(fileobj=self._bytes, mode="rb") if name.endswith(".gz") else None
        self.inode = os.fstat(raw.fileno()).st_ino
        self.found = time.monotonic()
        self.follows_a_hole = False  # the file before it was gone, so more may be
        self._head: int | None = None
        if self._unpacked:
            with contextlib.suppress(*READ_ERRORS):
                self._head = first_stamp(self._unpacked.peek(_HEAD_BYTES))

    def copy(self) -> "NodeFile":
        """The same file, to be read from its start and closed by itself."""
        copy = NodeFile(io.FileIO(os.dup(self._raw.fileno())), self._name)
        copy.found, copy.follows_a_hole = self.found, self.follows_a_hole
        return copy

    @property
    def head(self) -> int | None:
        """The first record's stamp, which stays the same when the file is compressed."""
        if self._head is None and not self._unpacked:
            self._head = first_stamp(os.pread(self._raw.fileno(), _HEAD_BYTES, 0))
        return self._head

    @property
    def size(self) -> int:
        return os.fstat(self._raw.fileno()).st_size

    @property
    def predates_the_boot(self) -> bool:
        """Whether it was last written before the node started. Linux's monotonic clock counts from there."""
        return os.fstat(self._raw.fileno()).st_mtime < time.time() - time.monotonic()

    @property
    def has_grown(self) -> bool:
        return not self._unpacked and self.size > self._bytes.position

    @property
    def was_found_live(self) -> bool:
        return self._name.endswith(".log")

    def is_same(self, other: "NodeFile") -> bool:
        return self.inode == other.inode or (self.head is not None and self.head == other.head)

    def read(self) -> bytes:
        # A damaged archive gives up less of its text at once than a large read would discard.
        return self._unpacked.read1(_READ_SIZE) if self._unpacked else self._bytes.read(_READ_SIZE)

    def close(self) -> None:
        metrics.OPEN_STREAMS.dec(not self._raw.closed)
        self._raw.close()


class AttemptFiles:
    """The files of one attempt that have been found and not yet read to their end."""

    def __init__(self, folder: Path, attempt: int) -> None:
        self.folder, self._live = folder, folder / f"{attempt}.log"
        self._attempt = str(attempt)
        self.queue: deque[NodeFile] = deque()  # oldest first; the last one stays, even when it has been read
        self.present = False
        self.most_at_once = 0  # the node keeps at least so many files of a log

    def scan(self) -> None:
        with contextlib.suppress(OSError):
            if self.queue and self._live.stat().st_ino == self.queue[-1].inode:
                self.present = True
                return
        # A rotation between the listing and the opening would hide a file, so the listing must hold afterwards too.
        while True:
            names, opened = self._names(), []
            with contextlib.ExitStack() as unless_kept, contextlib.suppress(FileNotFoundError):
                joined = False
                for name in reversed(names):
                    file = NodeFile(io.FileIO(self.folder / name), name)
                    if joined := bool(self.queue) and file.is_same(self.queue[-1]):
                        file.close()
                        break
                    opened.append(unless_kept.enter_context(contextlib.closing(file)))
                if self._names() == names:
                    if opened and self.queue and not joined:
                        # The kubelet removes the live file first. What it has left for a moment is no later text.
                        if not opened[0].was_found_live:
                            self.present = False
                            return
                        opened[-1].follows_a_hole = True
                    self.queue += reversed(opened)
                    self.present = bool(names)
                    self.most_at_once = max(self.most_at_once, len(names))
                    unless_kept.pop_all()
                    return
            if self._names() == names:  # a name that cannot be opened, such as a dangling link
                return

    def close(self) -> None:
        for file in self.queue:
            file.close()

    def _names(self) -> list[str]:
        try:
            matches = [match for path in self.folder.iterdir() if (match := FILE_NAME.fullmatch(path.name))]
        except FileNotFoundError:
            return []
        # While a file is being compressed it is there twice, and the plain one is taken.
        matches.sort(key=lambda match: not match["packed"])
        by_age = {match["age"] or "live": match[0] for match in matches if match["attempt"] == self._attempt}
        return [by_age[age] for age in sorted(by_age)]
