"""All that is archived of a run, as a `.tar.gz` that is made while it is sent."""

import tarfile
import zlib
from collections.abc import Iterable, Iterator
from urllib.parse import quote

from fastapi import APIRouter, Response
from pydantic import BaseModel

from archiver.catalog.query import owners, pods, runs
from archiver.catalog.query.paging import Page, every
from archiver.diagnosis import Diagnosis
from archiver.logs.block import BLOCK_SIZE
from archiver.logs.layout import pod_folder
from archiver.logs.reading.fetching import Fetcher
from archiver.logs.reading.losses import Hole, Losses
from archiver.logs.reading.reader import LogReader, Selection
from archiver.model.log import PodLog
from archiver.model.pod import Pod
from archiver.model.run import Run
from archiver.threads import map_ahead
from archiver.times import SECOND, now
from archiver_api import schemas
from archiver_api.context import ChosenRun, OpenArchive, Who
from archiver_api.http.budget import Reader
from archiver_api.http.problems import documented
from archiver_api.http.streaming import Prepared, Source, Stream
from archiver_api.routes.diagnosis import diagnose
from archiver_api.routes.logs import UNREADABLE_HEADER

router = APIRouter(tags=["logs"])

_MEDIA_TYPE = "application/gzip"
_GZIP = 16 + zlib.MAX_WBITS
_FASTEST = 1
_PROBES_AT_ONCE = 6
_CHECKED_AHEAD = 256 << 20  # so much text is fetched and checked in a few seconds, for which the headers can wait
_REPLY = {"description": "A `.tar.gz`, streamed.", "headers": UNREADABLE_HEADER, "content": {_MEDIA_TYPE: {}}}


@router.get("/experiments/{id}/bundle", response_class=Response, responses={200: _REPLY, **documented(404, 409, 429)})
async def get_bundle(archive: OpenArchive, caller: Who, run: ChosenRun) -> Response:
    """Every log as `<pod>_<uid>/<container>.<attempt>.log`, with the manifests, the Events and the diagnosis.

    A log that cannot all be read is listed in `unreadable.json`, and has zeros in the place of what is lost.
    """
    fetcher, losses = archive.fetcher, Losses()

    async def content(reader: Reader) -> Source:
        found = await diagnose(archive, caller, run, reader, losses)
        members = await reader.run(lambda: list(pods.all_pods(archive.database, run)))
        await archive.budget.for_long_work(reader, len(members)).run(_probe, fetcher, members, losses)
        return _gzipped(_files(fetcher, run, members, found, losses, reader.memory))

    headers = {"Content-Disposition": f'attachment; filename="{quote(run.name)}-run-{run.number}.tar.gz"'}
    headers |= {"Log-Completeness": run.completeness} if run.completeness else {}
    return Stream(
        archive.budget.reads,
        Prepared(content),
        _MEDIA_TYPE,
        archive.status.is_stopping,
        headers,
        losses,
        aborts_on_loss=True,
    )


def _probe(fetcher: Fetcher, members: list[Pod], losses: Losses) -> None:
    """The headers and a member's name go before its text, so what is lost should be known beforehand.

    Of a large run only missing and shortened objects are found so early.
    """
    is_small = sum(log.size for pod in members for log in pod.logs) <= _CHECKED_AHEAD

    def probe(entry: PodLog) -> None:
        log = entry.log
        found = fetcher.forward(log.id, 0, log.size, BLOCK_SIZE) if is_small else fetcher.probe(log.id)
        if hole := next((each for each in found if isinstance(each, Hole)), None):
            losses.add(entry, hole)

    list(map_ahead(probe, (PodLog(pod.name, log) for pod in members for log in pod.logs), _PROBES_AT_ONCE))


def _files(
    fetcher: Fetcher,
    run: Run,
    members: list[Pod],
    found: Diagnosis,
    losses: Losses,
    memory: int,
) -> Iterator[bytes]:
    database, at = fetcher.database, run.finished_at or now()
    owned_by = list(every(lambda cursor: owners.list_owners(database, run, 1000, cursor)))
    events = Page(list(runs.all_events(database, run)), None)
    yield from _json("experiment.json", schemas.ExperimentDetail, vars(run) | {"owners": owned_by}, at)
    yield from _json("diagnosis.json", schemas.Diagnosis, found, at)
    yield from _json("pods.json", schemas.Page[schemas.Pod], Page(members, None), at)
    yield from _json("events.json", schemas.Page[schemas.Event], events, at)
    for pod in members:
        folder = pod_folder(pod.name, pod.uid)
        yield from _json(f"{folder}/manifest.json", schemas.Manifest, pods.pod_detail(database, pod).manifest, at)
        for log in pod.logs:
            name = f"{folder}/{quote(log.container, safe='')}.{log.attempt}.log{'.damaged' * (log.id in losses.by_log)}"
            text = _text(fetcher, PodLog(pod.name, log), losses, memory)
            yield from _member(name, log.size, text, log.finished_at or at)
    if lost := [vars(each) | {"detail": each.notice} for each in losses.all()]:
        yield from _json("unreadable.json", schemas.Page[schemas.Unreadable], Page(lost, None), at)
    yield bytes(2 * tarfile.BLOCKSIZE)


def _text(fetcher: Fetcher, entry: PodLog, losses: Losses, memory: int) -> Iterator[bytes]:
    """With zeros for what cannot be read, because the member's size has been sent."""
    holes: list[Hole] = []
    position = 0
    for text in LogReader(fetcher, Selection(), memory, on_hole=holes.append).text(entry.log):
        if holes:
            losses.add(entry, hole := holes.pop())
            text = bytes(min(entry.log.size, hole.span.position + hole.span.size) - position)
        position += len(text)
        yield text


def _json(name: str, schema: type[BaseModel], value: object, at: int) -> Iterator[bytes]:
    data = schema.model_validate(value).model_dump_json(indent=2, by_alias=True).encode() + b"\n"
    return _member(name, len(data), [data], at)


def _member(name: str, size: int, content: Iterable[bytes], at: int) -> Iterator[bytes]:
    """`TarFile` would write a whole member before it returned."""
    info = tarfile.TarInfo(name)
    info.size, info.mtime = size, at // SECOND
    yield info.tobuf()
    yield from content
    yield bytes(-size % tarfile.BLOCKSIZE)


def _gzipped(parts: Iterable[bytes]) -> Source:
    packer = zlib.compressobj(_FASTEST, wbits=_GZIP)
    yield from map(packer.compress, parts)
    yield packer.flush()
