"""The capturing processes, as the last heartbeat showed them. While the database is away, that picture stays."""

import hashlib
import time
from dataclasses import replace

from archiver.catalog.ingest.claims import Worker
from archiver.times import SECOND

LEASE = 8  # seconds of silence after which a worker's logs are taken over
_PROMPT = 3  # a worker that has been silent for longer is given no new log
_RETIRED = 3600


class Team:
    """This worker and the others of its cluster. It says which are alive, and to which of them a new pod falls."""

    def __init__(self, me: Worker) -> None:
        self.me = me
        self._silence: dict[Worker, float] = {}
        self._heard_at: float | None = None
        self._patient_until = 0.0
        self.stands_aside = False  # an agent that cannot read its node's files takes no new log

    @property
    def announced(self) -> Worker:
        """This worker as its heartbeat shows it. The others count on no worker whose scope differs from theirs."""
        return replace(self.me, scope="") if self.stands_aside else self.me

    def hear(self, silence: dict[Worker, int]) -> None:
        at = time.monotonic()
        # After an outage of the database everyone looks dead, and needs a moment to show otherwise.
        if self._heard_at is None or at - self._heard_at > _PROMPT:
            self._patient_until = at + (_PROMPT if self._heard_at is None else LEASE)
        self._heard_at = at
        self._silence = {worker: age / SECOND for worker, age in silence.items() if worker.id != self.me.id}

    @property
    def living(self) -> list[Worker]:
        """The other workers whose logs must be left to them."""
        limit = _RETIRED if time.monotonic() < self._patient_until else LEASE
        return [worker for worker, silence in self._silence.items() if silence < limit]

    @property
    def retired(self) -> list[str]:
        return [worker.id for worker, silence in self._silence.items() if silence > _RETIRED]

    def prefers_me(self, pod_uid: str, node: str | None) -> bool:
        """Whether a pod's new logs fall to this worker.

        Everyone gives the same answer without asking, so a new log is opened at once and by one.
        """
        if self.stands_aside:
            return False
        alike = [
            self.me,
            *(w for w, silence in self._silence.items() if w.scope == self.me.scope and silence < _PROMPT),
        ]
        agents = [worker for worker in alike if worker.node and worker.node == node]
        candidates = agents or [worker for worker in alike if not worker.node] or [self.me]
        return max(candidates, key=lambda worker: hashlib.sha256(f"{worker.id}{pod_uid}".encode()).digest()) is self.me
