"""What the runtime really logged. It shares no code with the archiver's own parsers."""

import contextlib
import os
import re
import threading
from collections import defaultdict

_PLAIN_FILE = re.compile(r"(\d+)\.log(\.\d{8}-\d{6})?")


class Truth:
    """Hard-links every node file as it appears, so that it outlives rotation and the pod."""

    def __init__(self, pod_logs, namespace, folder):
        self._pod_logs, self._namespace, self._folder = pod_logs, namespace, folder
        self._seen = set()
        self._files = defaultdict(list)
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)

    def __enter__(self):
        self._folder.mkdir()
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join()

    @property
    def keys(self):
        """Pod UID and attempt."""
        return set(self._files)

    @property
    def has_folders(self):
        return any(self._pod_logs.glob(f"{self._namespace}_*"))

    def text(self, key):
        parts = []
        for path in self._files[key]:
            for record in path.read_bytes().split(b"\n")[:-1]:
                _, _, tag, text = record.split(b" ", 3)
                parts.append(text + b"\n" if tag == b"F" else text)
        return b"".join(parts)

    def _watch(self):
        while not self._stop.wait(0.1):
            with contextlib.suppress(FileNotFoundError):
                # Rotated files before the live one.
                for path in sorted(
                    self._pod_logs.glob(f"{self._namespace}_*/main/*"), key=lambda p: (p.suffix == ".log", p)
                ):
                    if name := _PLAIN_FILE.fullmatch(path.name):
                        self._keep(path, (path.parents[1].name.rpartition("_")[2], int(name[1])))

    def _keep(self, path, key):
        if path.stat().st_ino in self._seen:
            return
        link = self._folder / str(len(self._seen))
        os.link(path, link)
        if (inode := link.stat().st_ino) in self._seen:
            link.unlink()
        else:
            self._seen.add(inode)
            self._files[key].append(link)
