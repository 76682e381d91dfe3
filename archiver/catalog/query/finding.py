"""Finds the pod or the run that another program means, from the little that it knows."""

from dataclasses import replace

from archiver.catalog.database import Database
from archiver.catalog.query import pods, runs
from archiver.catalog.query.lookup import Clues, Sight, best_match
from archiver.errors import NotFoundError
from archiver.model.pod import Pod
from archiver.model.run import Run


def leader_of(database: Database, run: Run) -> Pod:
    if first := pods.list_pods(database, run, 1, None).items:
        return first[0]
    raise NotFoundError(f"Run {run.number} of the experiment {run.name!r} has no pod. Its diagnosis says why.")


def is_newest_run(database: Database, sight: Sight, run: Run) -> bool:
    """Whether its experiment has no later run that is in sight."""
    newest = runs.find_run(database, run.name, sight, namespace=run.namespace)
    return newest is not None and newest.id == run.id


def find_named_pod(database: Database, sight: Sight, name: str) -> tuple[Run, Pod] | None:
    """The newest pod that had this name, with its run."""
    match = best_match(database, sight, Clues(name=name))
    return (match.run, pods.find_pod(database, match.run, match.pod_uid)) if match else None


def find_linked_pod(database: Database, sight: Sight, clues: Clues) -> tuple[Run, Pod | None] | None:
    """The pod that a dashboard's link means, with its run. A link that names only a run means its leader, if any."""
    if clues.experiment and clues == Clues(experiment=clues.experiment):
        newest = runs.find_run(database, clues.experiment, sight)
        if newest and not newest.pod_count:
            return newest, None
    for tried in _readings(clues):
        if match := best_match(database, sight, tried):
            if tried.alias and not (tried.role or tried.name):  # a Spark application alone means its driver
                match = best_match(database, sight, replace(tried, role="driver")) or match
            if tried.uid or tried.name or tried.alias or tried.role or (tried.owner and tried.owner != match.run.name):
                return match.run, pods.find_pod(database, match.run, match.pod_uid)
            return match.run, leader_of(database, match.run)
    return None


def _readings(clues: Clues) -> list[Clues]:
    """In place of the pod's name, Flyte's Spark links give the SparkApplication's, and Argo's give the workflow's."""
    as_launchers = [replace(clues, experiment=None, launcher_id=clues.experiment)] if clues.experiment else []
    if not clues.name:
        return [clues, *as_launchers]
    as_owner = replace(clues, name=None, owner=clues.name)
    as_experiment = replace(clues, name=None, experiment=clues.name)
    return [clues, as_owner, *as_launchers] if clues.experiment else [clues, as_owner, as_experiment]
