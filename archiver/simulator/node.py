"""The container runtime of the one node."""

from collections.abc import Callable
from datetime import timedelta
from pathlib import Path

from archiver.records import Json
from archiver.simulator.attempts import Run
from archiver.simulator.logfiles import LogFiles
from archiver.simulator.loop import LoopThread


class Node:
    name = "simulated-node"

    def __init__(self, loop: LoopThread, pod_logs: Path, max_files: int, zone: Callable[[], timedelta]) -> None:
        self._loop, self._max_files, self._zone = loop, max_files, zone
        self.pod_logs = pod_logs
        self.runs: dict[str, Run] = {}
        self.statuses: dict[str, Json] = {}  # by pod UID; the API server's may be older
        pod_logs.mkdir(parents=True, exist_ok=True)

    def start(self, folder: Path, attempt: int, started_at: int, report: Callable[[], None]) -> Run:
        files = LogFiles(folder / f"{attempt}.log", self._max_files, self._zone)
        run = Run(self._loop, attempt, started_at, files, report)
        self.runs[run.container_id] = run
        return run

    def close(self) -> None:
        for run in self.runs.values():
            run.files.close()
