"""The container runtime of the one node."""

from collections.abc import Callable
from datetime import timedelta
from pathlib import Path

from archiver.model import Json
from archiver.simulator.attempts import Attempt
from archiver.simulator.logfiles import LogFiles
from archiver.simulator.loop import LoopThread


class Node:
    """The one node, which holds the attempts of all containers and their files."""

    name = "simulated-node"

    def __init__(self, loop: LoopThread, pod_logs: Path, max_files: int, zone: Callable[[], timedelta]) -> None:
        self._loop, self._max_files, self._zone = loop, max_files, zone
        self.pod_logs = pod_logs
        self.attempts: dict[str, Attempt] = {}
        self.statuses: dict[str, Json] = {}  # by pod UID; the API server's may be older
        pod_logs.mkdir(parents=True, exist_ok=True)

    def start(self, folder: Path, number: int, started_at: int, report: Callable[[], None]) -> Attempt:
        files = LogFiles(folder / f"{number}.log", self._max_files, self._zone)
        attempt = Attempt(self._loop, number, started_at, files, report)
        self.attempts[attempt.container_id] = attempt
        return attempt

    def close(self) -> None:
        for attempt in self.attempts.values():
            attempt.files.close()
