"""Streams one attempt's log, for whichever route was asked."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass

from archiver.catalog import pods, views
from archiver.errors import NotFoundError
from archiver.logs.reader import LogReader, Selection
from archiver.logs.rendering import JsonLines, with_stamps
from archiver.records import LIVE_PHASES, Completeness
from archiver_api.context import Archive
from archiver_api.streaming import WAIT, Source, Stream


@dataclass(frozen=True)
class LogRequest:
    archive: Archive
    experiment: views.Experiment
    pod: views.Pod
    container: str
    attempt: int | None
    selection: Selection
    timestamps: bool
    follow: bool
    as_json: bool = False
    most_bytes: int | None = None


def log_reply(request: LogRequest) -> Stream:
    archive, pod, container = request.archive, request.pod, request.container
    if container not in pod.containers:
        raise NotFoundError(f"The pod {pod.name} has no container {container!r}. It has {', '.join(pod.containers)}.")
    log = pod.log(container, request.attempt)
    if log is None and request.attempt:
        raise NotFoundError(f"The container {container} has no attempt {request.attempt}. The pod's `logs` lists them.")
    verdict = log.completeness if log else Completeness.CAPTURING if _may_start(pod) else None
    content = _content(request, log)
    with contextlib.ExitStack() as held:
        if request.follow and verdict == Completeness.CAPTURING:
            held.enter_context(archive.follows.taken())
        if request.selection.grep:
            held.enter_context(archive.searches.taken())
        return Stream(
            _at_most(request.most_bytes, content) if request.most_bytes else content,
            "application/x-ndjson" if request.as_json else "text/plain",
            archive.status.is_stopping,
            {"Log-Completeness": verdict} if verdict else {},
            held,
        )


def _at_most(size: int, source: Source) -> Source:
    for data in source:
        yield data and data[:size]
        if (size := size - len(data or b"")) <= 0:
            return


def _may_start(pod: views.Pod) -> bool:
    return pod.phase in LIVE_PHASES and pod.deleted_at is None


def _content(request: LogRequest, log: views.Log | None) -> Source:
    database, pod = request.archive.database, request.pod
    while log is None and request.follow and _may_start(pod):
        yield WAIT
        pod = pods.find_pod(database, request.experiment, pod.uid)
        log = pod.log(request.container, request.attempt)
    if log is None:
        return
    reader = LogReader(request.archive.fetcher, request.selection)
    objects = JsonLines({"pod": pod.name, "uid": pod.uid, "container": log.container, "attempt": log.attempt})
    while True:
        last = not request.follow or log.completeness != Completeness.CAPTURING
        yield from _rendered(request, reader, log, last, objects)
        if last or reader.exhausted:
            break
        yield WAIT
        log = pods.refresh_log(database, log)
    yield objects.finish()


def _rendered(
    request: LogRequest, reader: LogReader, log: views.Log, last: bool, objects: JsonLines
) -> Iterator[bytes]:
    if request.as_json:
        return map(objects.render, reader.runs(log, last))
    return map(with_stamps, reader.runs(log, last)) if request.timestamps else reader.text(log, last)
