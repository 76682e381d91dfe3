"""Reads the filters that choose runs, which are the same for the list of runs, the search and the failures."""

from typing import Annotated

from fastapi import Depends, Query

from archiver.catalog.query.runs import RunFilter
from archiver_api import schemas
from archiver_api.access.visibility import Who, sight_of
from archiver_api.context import OpenArchive
from archiver_api.parameters import MOMENT_HELP, Moment, text_query


async def _run_filter(
    archive: OpenArchive,
    caller: Who,
    namespace: Annotated[str | None, text_query("Only this namespace.", "research")] = None,
    platform: Annotated[str | None, text_query("Only this platform.", "kubeflow")] = None,
    phase: Annotated[schemas.ExperimentPhase | None, Query(description="Only this phase.")] = None,
    since: Annotated[Moment | None, Query(description=f"Created at this time or later. {MOMENT_HELP}")] = None,
    until: Annotated[Moment | None, Query(description="Created before this time.")] = None,
    q: Annotated[str | None, text_query("A prefix of the id, compared with case.", "bert-")] = None,
    cluster: Annotated[str | None, text_query("Only this cluster.", "default")] = None,
) -> RunFilter:
    return RunFilter(await sight_of(archive, caller, namespace), platform, phase, since, until, q, cluster)


ChosenRuns = Annotated[RunFilter, Depends(_run_filter)]
