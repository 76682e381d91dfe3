"""One attempt of a container."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass

from archiver.simulator.logfiles import LogFiles
from archiver.simulator.loop import LoopThread, on_loop
from archiver.times import now


@dataclass(frozen=True)
class Ending:
    """How an attempt has exited."""

    code: int
    reason: str
    message: str | None
    at: int


class Attempt:
    """One start of a container. The caller plays it: it writes its output, rotates its file, and ends it."""

    def __init__(
        self, loop: LoopThread, number: int, started_at: int, files: LogFiles, report: Callable[[], None]
    ) -> None:
        self._loop, self._report = loop, report
        self.number, self.started_at, self.files = number, started_at, files
        self.container_id = f"containerd://{secrets.token_hex(32)}"
        self.ending: Ending | None = None
        self.discarded = False

    @on_loop
    def write(self, data: bytes, stamp: int | None = None, stream: str = "stdout") -> None:
        """Every record that this completes gets `stamp`, or else a reading of the clock of its own."""
        self._require_running()
        self.files.write(data, stamp, stream)

    @on_loop
    def rotate(self, late_flush: bool = False) -> None:
        """containerd flushes an unfinished line to the old file just after it has created the new one.

        That races with a follow that has caught up. With `late_flush` the follow moves on first and never gets the
        piece, as happened in three of five rotations on kubelet 1.34.
        """
        self._require_running()
        self.files.rotate(late_flush)

    @on_loop
    def exit(self, code: int = 0, reason: str | None = None, report: bool = True, message: str | None = None) -> None:
        self._require_running()
        self.files.close()
        self.ending = Ending(code, reason or ("Error" if code else "Completed"), message, now())
        if report:
            self._report()

    @on_loop
    def discard(self) -> None:
        """Open files outlive their names, and the runtime forgets only a container that has exited."""
        self.discarded = self.ending is not None
        self.files.unlink()

    def _require_running(self) -> None:
        if self.ending:
            raise RuntimeError("this attempt has exited")
