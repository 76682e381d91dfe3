"""Experiments, their pods and their Events."""

from typing import Annotated, Any

from fastapi import APIRouter, Query

from archiver.catalog import experiments, pods
from archiver_api import schemas
from archiver_api.context import (
    MOMENT_HELP,
    ChosenExperiment,
    Moment,
    OpenArchive,
    PageCursor,
    PageSize,
    PodName,
    text_query,
)
from archiver_api.problems import documented

router = APIRouter(tags=["experiments"], responses=documented(422, 503))
_OF_ONE = documented(404, 409)


@router.get("/experiments", response_model=schemas.Page[schemas.Experiment])
def list_experiments(
    archive: OpenArchive,
    namespace: Annotated[str | None, text_query("Only this namespace.", "research")] = None,
    platform: Annotated[str | None, text_query("Only this platform.", "kubeflow")] = None,
    phase: Annotated[schemas.ExperimentPhase | None, Query(description="Only this phase.")] = None,
    since: Annotated[Moment | None, Query(description=f"Created at this time or later. {MOMENT_HELP}")] = None,
    until: Annotated[Moment | None, Query(description="Created before this time.")] = None,
    q: Annotated[str | None, text_query("A prefix of the id, compared with case.", "bert-")] = None,
    limit: PageSize = 100,
    cursor: PageCursor = None,
) -> Any:
    """Every run of every experiment, newest first."""
    wanted = experiments.ExperimentFilter(namespace, platform, phase, since, until, q)
    return experiments.list_experiments(archive.database, wanted, limit, cursor)


@router.get("/experiments/{id}", response_model=schemas.Experiment, responses=_OF_ONE)
def get_experiment(experiment: ChosenExperiment) -> Any:
    """One run of an experiment."""
    return experiment


@router.get("/experiments/{id}/pods", response_model=schemas.Page[schemas.Pod], responses=_OF_ONE)
def list_pods(
    archive: OpenArchive, experiment: ChosenExperiment, limit: PageSize = 100, cursor: PageCursor = None
) -> Any:
    """Its pods, every incarnation of a name: the leader first, then by role, index and age."""
    return pods.list_pods(archive.database, experiment, limit, cursor)


@router.get("/experiments/{id}/pods/{pod}", response_model=schemas.PodDetail, responses=_OF_ONE)
def get_pod(archive: OpenArchive, experiment: ChosenExperiment, pod: PodName) -> Any:
    """One pod, with its phase history, its manifest and its neighbours on the node."""
    found = pods.find_pod(archive.database, experiment, pod)
    return vars(found) | vars(pods.pod_detail(archive.database, found))


@router.get("/experiments/{id}/events", response_model=schemas.Page[schemas.Event], responses=_OF_ONE)
def list_events(
    archive: OpenArchive, experiment: ChosenExperiment, limit: PageSize = 100, cursor: PageCursor = None
) -> Any:
    """The Kubernetes Events of its pods and their owners, oldest first."""
    return experiments.list_events(archive.database, experiment, limit, cursor)
