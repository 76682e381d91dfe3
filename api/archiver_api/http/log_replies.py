"""Streams one attempt's log or a merged one, for whichever route was asked."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from archiver.catalog.query import pods, runs
from archiver.catalog.query.run_logs import LogFilter, logs_of_run
from archiver.errors import NotFoundError
from archiver.logs.reading.live_logs import Followed
from archiver.logs.reading.losses import Losses
from archiver.logs.reading.merging import MergedReader
from archiver.logs.reading.reader import LogReader, Selection
from archiver.logs.reading.rendering import Form
from archiver.model.log import Completeness, Log, PodLog
from archiver.model.outcome import worst
from archiver.model.pod import LIVE_PHASES, Pod
from archiver.model.run import Run
from archiver_api.context import Archive
from archiver_api.http.streaming import WAIT, Source, Stream


@dataclass(frozen=True)
class Reading:
    selection: Selection
    form: Form
    follow: bool


@dataclass(frozen=True)
class LogRequest:
    archive: Archive
    experiment: Run
    pod: Pod
    container: str
    attempt: int | None
    reading: Reading


def log_reply(request: LogRequest, most_bytes: int | None = None) -> Stream:
    pod, container = request.pod, request.container
    if container not in pod.containers:
        raise NotFoundError(f"The pod {pod.name} has no container {container!r}. It has {', '.join(pod.containers)}.")
    log = pod.log(container, request.attempt)
    if log is None and request.attempt:
        raise NotFoundError(f"The container {container} has no attempt {request.attempt}. The pod's `logs` lists them.")
    verdict = log.completeness if log else Completeness.CAPTURING if _may_start(pod) else None

    def content(memory: int) -> Source:
        return _at_most(most_bytes, _content(request, log, memory)) if most_bytes else _content(request, log, memory)

    return _reply(request.archive, request.reading, content, verdict, verdict == Completeness.CAPTURING)


async def merged_reply(archive: Archive, experiment: Run, wanted: LogFilter, reading: Reading) -> Stream:
    logs, live = await archive.query(logs_of_run, experiment, wanted), experiment.finished_at is None
    losses = Losses()

    def content(memory: int) -> Source:
        reader = MergedReader(archive.fetcher, reading.selection, reading.form, memory, losses)
        last = not (reading.follow and live)
        yield from reader.text(logs, last)
        while not (last or reader.exhausted):
            yield WAIT
            # In this order, so that the logs are no older than the end.
            run = runs.find_run(archive.database, experiment.name, id=experiment.id)
            if run is None:
                raise NotFoundError("The experiment has just been removed from the archive.")
            last = run.finished_at is not None
            yield from reader.text(logs_of_run(archive.database, experiment, wanted), last)

    verdict = worst(each.log.completeness for each in logs) or (Completeness.CAPTURING if live else None)
    return _reply(archive, reading, content, verdict, live, losses)


def _reply(
    archive: Archive,
    reading: Reading,
    content: Callable[[int], Source],
    verdict: Completeness | None,
    live: bool,
    losses: Losses | None = None,
) -> Stream:
    lane = archive.budget.lane(follows=reading.follow and live, searches=reading.selection.grep is not None)
    media_type = "application/x-ndjson" if reading.form is Form.JSON else "text/plain"
    headers = {"Log-Completeness": verdict} if verdict else {}
    return Stream(archive, lane, content, media_type, headers, losses, aborts_on_loss=True)


def _at_most(size: int, source: Source) -> Source:
    for data in source:
        if callable(data):
            yield data
            continue
        yield data[:size]
        if (size := size - len(data)) <= 0:
            return


def _may_start(pod: Pod) -> bool:
    return pod.phase in LIVE_PHASES and pod.deleted_at is None


def _content(request: LogRequest, log: Log | None, memory: int) -> Source:
    database, pod, reading = request.archive.database, request.pod, request.reading
    while log is None and reading.follow and _may_start(pod):
        yield WAIT
        pod = pods.find_pod(database, request.experiment, pod.uid)
        log = pod.log(request.container, request.attempt)
    if log is None:
        return
    followed = Followed(request.archive.fetcher, log)
    reader = LogReader(followed, reading.selection, memory)
    renderer = reading.form.renderer(PodLog(pod.name, log))
    while True:
        log = followed.log
        last = not reading.follow or log.completeness != Completeness.CAPTURING
        yield from (
            reader.text(log, last) if reading.form is Form.TEXT else map(renderer.render, reader.passages(log, last))
        )
        if last or reader.exhausted:
            break
        yield partial(request.archive.live_logs.wait, followed)
    yield renderer.finish()
