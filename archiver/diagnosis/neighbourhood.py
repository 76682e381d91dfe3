"""Finds the pods that shared a node with one whose GPU ran out of memory.

They may be of other namespaces, so they are looked up for each reader, and are never stored or sent in a notice.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from archiver.catalog import Database
from archiver.catalog.query import pods
from archiver.diagnosis.rules.case import Cause, Diagnosis
from archiver.diagnosis.rules.neighbours import with_neighbours
from archiver.model.pod import Neighbour
from archiver.model.run import Run


@dataclass(frozen=True)
class Finding:
    """Holds a diagnosis that names no other run's pods yet, because not every caller may read those."""

    diagnosis: Diagnosis
    node: str | None = None  # where a GPU ran out of memory; None for every other cause
    neighbours: Sequence[Neighbour] = ()  # all the pods that were on that node at the time

    def naming(self, visible: list[Neighbour]) -> Diagnosis:
        """The diagnosis for a caller who may read these of the `neighbours`."""
        return self.diagnosis if self.node is None else with_neighbours(self.diagnosis, self.node, visible)


def with_neighbourhood(database: Database, run: Run, found: Diagnosis) -> Finding:
    first = next(iter(found.evidence), None)
    if found.cause is not Cause.GPU_OUT_OF_MEMORY or first is None or first.uid is None:
        return Finding(found)
    pod = pods.find_pod(database, run, first.uid)
    return Finding(found, pod.node or "", pods.neighbours(database, pod, first.time))
