"""Reads two pods from the archive, so that `differences` can compare how they were set up."""

from dataclasses import dataclass

from archiver.catalog import Database
from archiver.catalog.query import pods
from archiver.catalog.query.finding import leader_of
from archiver.diagnosis.differences import Comparison, compare_manifests
from archiver.model import Json
from archiver.model.pod import Pod
from archiver.model.run import Run


@dataclass(frozen=True)
class Side:
    """Holds one of the two pods of a comparison, with its manifest."""

    pod: Pod
    manifest: Json


def read_side(database: Database, run: Run, name_or_uid: str) -> Side:
    """An empty name means the run's leader."""
    pod = pods.find_pod(database, run, name_or_uid) if name_or_uid else leader_of(database, run)
    return Side(pod, pods.pod_detail(database, pod).manifest)


def compare(a: Side, b: Side) -> Comparison:
    """How the two were set up differently."""
    return compare_manifests(a.manifest, a.pod.main_container, b.manifest, b.pod.main_container)
