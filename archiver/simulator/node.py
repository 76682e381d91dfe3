"""The container runtime of a node."""

from collections import defaultdict
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path

from archiver.model import Json
from archiver.simulator.attempts import Attempt
from archiver.simulator.logfiles import LogFiles
from archiver.simulator.loop import LoopThread
from archiver.simulator.statuses import whole_seconds


class Node:
    """Holds the attempts of its pods' containers, and their files."""

    def __init__(
        self, loop: LoopThread, name: str, pod_logs: Path, max_files: int, zone: Callable[[], timedelta]
    ) -> None:
        self._loop, self._max_files, self._zone = loop, max_files, zone
        self.name, self.pod_logs = name, pod_logs
        self.attempts: dict[str, Attempt] = {}
        self.statuses: dict[str, Json] = {}  # by pod UID; the API server's may be older
        pod_logs.mkdir(parents=True, exist_ok=True)

    def start(self, folder: Path, number: int, started_at: int, report: Callable[[], None]) -> Attempt:
        files = LogFiles(folder / f"{number}.log", self._max_files, self._zone)
        attempt = Attempt(self._loop, number, started_at, files, report)
        self.attempts[attempt.container_id] = attempt
        return attempt

    def summary(self) -> Json:
        """The part of the kubelet's statistics that tells of log files. It has only the containers that run."""
        pods = defaultdict(list)
        for attempt in (each for each in self.attempts.values() if each.ending is None):
            folder = attempt.files.path.parent
            sizes = [file.stat().st_size for file in folder.glob("*")]
            logs = {"inodesUsed": len(sizes), "usedBytes": sum(sizes)}
            container = {"name": folder.name, "startTime": whole_seconds(attempt.started_at), "logs": logs}
            pods[folder.parent.name.rpartition("_")[2]].append(container)
        return {"pods": [{"podRef": {"uid": uid}, "containers": containers} for uid, containers in pods.items()]}

    def close(self) -> None:
        for attempt in self.attempts.values():
            attempt.files.close()
