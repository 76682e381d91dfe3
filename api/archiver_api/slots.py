"""Limits on how many follows and searches run at once."""

import contextlib
import threading
from collections.abc import Iterator

from archiver.errors import BusyError


class Slots:
    def __init__(self, count: int, what: str) -> None:
        self._free = threading.Semaphore(count)
        self._refusal = f"{count} {what} are running, which is the limit. Try again, or raise --max-{what}."

    @contextlib.contextmanager
    def taken(self) -> Iterator[None]:
        if not self._free.acquire(blocking=False):
            raise BusyError(self._refusal)
        try:
            yield
        finally:
            self._free.release()
