"""Apache Submarine's three routes, for its SDK and its web page. They read some fields by position."""

import codecs
import json
from collections.abc import Iterator
from typing import Annotated, Any

from fastapi import APIRouter, Response
from starlette.concurrency import run_in_threadpool

from archiver.catalog import experiments, pods, views
from archiver.catalog.experiments import ExperimentFilter
from archiver.logs.reader import LogReader, Selection
from archiver_api.context import Archive, ChosenExperiment, OpenArchive, Who, sight_of, text_query
from archiver_api.problems import SUBMARINE_PATH, submarine_envelope
from archiver_api.streaming import Source, Stream

_REPLY: dict[int | str, dict[str, Any]] = {
    status: {"description": "In Submarine's envelope.", "content": {"application/json": {"schema": {"type": "object"}}}}
    for status in (200, 401, 404, 409, 414, 422, 503)
}
router = APIRouter(prefix=SUBMARINE_PATH.removeprefix("/api/v1").rstrip("/"), tags=["submarine"], responses=_REPLY)

_STATUSES = {"Pending": "Created", "Running": "Running", "Succeeded": "Succeeded", "Failed": "Failed"}
_BLANKS_AT_ONCE = 1 << 16


@router.get("/logs", response_class=Response)
async def list_submarine_logs(
    archive: OpenArchive, caller: Who, status: Annotated[str | None, text_query("Compared without case.")] = None
) -> Response:
    """Each experiment's newest run with its pods' names, and every `podLog` empty."""
    sight = await sight_of(archive, caller, None)

    def result() -> Iterator[bytes]:
        listed = _newest_runs(archive, ExperimentFilter(sight))
        yield b"["
        for n, experiment in enumerate(
            each for each in listed if not status or _status(each).lower() == status.lower()
        ):
            yield b"," * bool(n) + b"".join(_log_content(archive, experiment, with_text=False))
        yield b"]"

    return await run_in_threadpool(Stream, _enveloped(result()), "application/json", archive.status.is_stopping)


@router.get("/logs/{id}", response_class=Response)
def get_submarine_log(archive: OpenArchive, experiment: ChosenExperiment) -> Response:
    """The main container's log of each pod, as lines; the master first."""
    source = _enveloped(_log_content(archive, experiment, with_text=True))
    return Stream(source, "application/json", archive.status.is_stopping)


@router.get("/{id}")
def get_submarine_experiment(experiment: ChosenExperiment) -> Any:
    """Its id and its status, in Submarine's words."""
    return submarine_envelope(200, None) | {"result": {"experimentId": experiment.name, "status": _status(experiment)}}


def _status(experiment: views.Experiment) -> str:
    return _STATUSES.get(experiment.phase, "Deleted")


def _enveloped(result: Iterator[bytes]) -> Source:
    yield json.dumps(submarine_envelope(200, None)).encode().removesuffix(b"null}")
    yield from result
    yield b"}"


def _newest_runs(archive: Archive, wanted: ExperimentFilter) -> Iterator[views.Experiment]:
    for experiment in views.every(lambda cursor: experiments.list_experiments(archive.database, wanted, 500, cursor)):
        newest = experiments.find_experiment(
            archive.database, experiment.name, namespace=experiment.namespace, id=wanted.sight.only_run
        )
        if newest and newest.id == experiment.id:
            yield experiment


def _log_content(archive: Archive, experiment: views.Experiment, with_text: bool) -> Iterator[bytes]:
    listed = pods.all_pods(archive.database, experiment)
    newest = {pod.name: pod for pod in listed}  # a name keeps its first place, and takes its last pod
    yield f'{{"experimentId":{json.dumps(experiment.name)},"logContent":['.encode()
    for n, pod in enumerate(newest.values()):
        yield f'{"," * bool(n)}{{"podName":{json.dumps(pod.name)},"podLog":['.encode()
        if with_text and (log := pod.log(pod.main_container)):
            yield from _as_strings(LogReader(archive.fetcher, Selection()).text(log))
        yield b"]}"
    yield b"]}"


def _as_strings(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """The items of a JSON array, one for each line. Newlines are held back, because those at the end give none."""
    newlines, begun = 0, False
    for text in codecs.iterdecode(chunks, "utf-8", "replace"):
        if kept := text.rstrip("\n"):
            yield b"" if begun else b'"'
            while newlines:
                yield b'","' * (some := min(newlines, _BLANKS_AT_ONCE))
                newlines -= some
            begun = True
            yield json.dumps(kept.split("\n"), separators=(",", ":"))[2:-2].encode()
        newlines += len(text) - len(kept)
    yield b'"' * begun
