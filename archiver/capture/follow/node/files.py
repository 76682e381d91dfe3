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

_HEAD_BYTES = 128


class NodeFile:
    """One open log file, plain or compressed. It stays readable when it is renamed or removed."""

    def __init__(self, path: Path) -> None:
        self._raw = io.FileIO(path)
        metrics.OPEN_STREAMS.inc()
        self._compressed = path.suffix == ".gz"
        self._reader = gzip.GzipFile(fileobj=self._raw) if self._compressed else self._raw
        self.inode = os.fstat(self._raw.fileno()).st_ino
        self.found = time.monotonic()
        self.follows_a_hole = False  # the file before it was gone, so more may be
        self._head: int | None = None
        if isinstance(self._reader, gzip.GzipFile):
            with contextlib.suppress(*READ_ERRORS):
                self._head = first_stamp(self._reader.peek(_HEAD_BYTES))

    @property
    def head(self) -> int | None:
        """The first record's stamp, which stays the same when the file is compressed."""
        if self._head is None and not self._compressed:
            self._head = first_stamp(os.pread(self._raw.fileno(), _HEAD_BYTES, 0))
        return self._head

    @property
    def size(self) -> int:
        return os.fstat(self._raw.fileno()).st_size

    @property
    def has_grown(self) -> bool:
        return not self._compressed and self.size > self._raw.tell()

    def is_same(self, other: "NodeFile") -> bool:
        return self.inode == other.inode or (self.head is not None and self.head == other.head)

    def read(self, size: int) -> bytes:
        # A damaged archive gives up less of its text at once than a large read would discard.
        return self._reader.read1(size) if isinstance(self._reader, gzip.GzipFile) else self._raw.read(size)

    def close(self) -> None:
        metrics.OPEN_STREAMS.dec(not self._raw.closed)
        self._raw.close()


class AttemptFiles:
    """The files of one attempt that have been found and not yet read to their end."""

    def __init__(self, folder: Path, attempt: int) -> None:
        self.folder, self._live = folder, folder / f"{attempt}.log"
        self._name = re.compile(rf"{attempt}\.log(?:\.(\d{{8}}-\d{{6}})(\.gz)?)?")
        self.queue: deque[NodeFile] = deque()  # oldest first; the last one stays, even when it has been read
        self.present = False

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
                    file = NodeFile(self.folder / name)
                    if joined := bool(self.queue) and file.is_same(self.queue[-1]):
                        file.close()
                        break
                    opened.append(unless_kept.enter_context(contextlib.closing(file)))
                if self._names() == names:
                    if opened and self.queue and not joined:
                        opened[-1].follows_a_hole = True
                    self.queue += reversed(opened)
                    self.present = bool(names)
                    unless_kept.pop_all()
                    return
            if self._names() == names:  # a name that cannot be opened, such as a dangling link
                return

    def close(self) -> None:
        for file in self.queue:
            file.close()

    def _names(self) -> list[str]:
        try:
            matches = [match for path in self.folder.iterdir() if (match := self._name.fullmatch(path.name))]
        except FileNotFoundError:
            return []
        # While a file is being compressed it is there twice, and the plain one is taken.
        by_age = {match[1] or "live": match[0] for match in sorted(matches, key=lambda match: not match[2])}
        return [by_age[age] for age in sorted(by_age)]
