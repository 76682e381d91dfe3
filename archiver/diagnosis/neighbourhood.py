"""Finds the pods that shared a node with one whose GPU ran out of memory.

They may be of other namespaces, so they are looked up for each reader, and are never stored or sent in a notice.
"""

from archiver.catalog import Database
from archiver.catalog.query import pods
from archiver.diagnosis.gathering import Finding
from archiver.diagnosis.rules.case import Cause, Diagnosis
from archiver.model.run import Run


def with_neighbourhood(database: Database, run: Run, found: Diagnosis) -> Finding:
    first = next(iter(found.evidence), None)
    if found.cause is not Cause.GPU_OUT_OF_MEMORY or first is None or first.uid is None:
        return Finding(found)
    pod = pods.find_pod(database, run, first.uid)
    return Finding(found, pod.node or "", pods.neighbours(database, pod, first.time))
