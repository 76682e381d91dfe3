"""All that is archived of a run, as a `.tar.gz` that is made while it is sent."""

import tarfile
import zlib
from collections.abc import Iterable, Iterator
from urllib.parse import quote

from fastapi import APIRouter, Response
from pydantic import BaseModel
from starlette.concurrency import run_in_threadpool

from archiver.catalog import experiments, owners, pods, views
from archiver.diagnosis import Diagnosis
from archiver.logs.fetching import Fetcher
from archiver.logs.layout import pod_folder
from archiver.logs.reader import LogReader, Selection
from archiver.times import SECOND, now
from archiver_api import schemas
from archiver_api.context import ChosenExperiment, OpenArchive, Who
from archiver_api.diagnosis import diagnose
from archiver_api.problems import documented
from archiver_api.streaming import Stream

router = APIRouter(tags=["logs"])

_MEDIA_TYPE = "application/gzip"
_GZIP = 16 + zlib.MAX_WBITS
_FASTEST = 1


@router.get(
    "/experiments/{id}/bundle",
    response_class=Response,
    responses={200: {"description": "A `.tar.gz`, streamed.", "content": {_MEDIA_TYPE: {}}}, **documented(404, 409)},
)
async def get_bundle(archive: OpenArchive, caller: Who, experiment: ChosenExperiment) -> Response:
    """Every log as `<pod>_<uid>/<container>.<attempt>.log`, with the manifests, the Events and the diagnosis."""
    files = _files(archive.fetcher, experiment, await diagnose(archive, caller, experiment))
    headers = {"Content-Disposition": f'attachment; filename="{quote(experiment.name)}-run-{experiment.run}.tar.gz"'}
    headers |= {"Log-Completeness": experiment.completeness} if experiment.completeness else {}
    return await run_in_threadpool(Stream, _gzipped(files), _MEDIA_TYPE, archive.status.is_stopping, headers)


def _files(fetcher: Fetcher, experiment: views.Experiment, found: Diagnosis) -> Iterator[bytes]:
    database, at = fetcher.database, experiment.finished_at or now()
    members = list(pods.all_pods(database, experiment))
    owned_by = list(views.every(lambda cursor: owners.list_owners(database, experiment, 1000, cursor)))
    events = views.Page(list(experiments.all_events(database, experiment)), None)
    yield from _json("experiment.json", schemas.ExperimentDetail, vars(experiment) | {"owners": owned_by}, at)
    yield from _json("diagnosis.json", schemas.Diagnosis, found, at)
    yield from _json("pods.json", schemas.Page[schemas.Pod], views.Page(members, None), at)
    yield from _json("events.json", schemas.Page[schemas.Event], events, at)
    for pod in members:
        folder = pod_folder(pod.name, pod.uid)
        yield from _json(f"{folder}/manifest.json", schemas.Manifest, pods.pod_detail(database, pod).manifest, at)
        for log in pod.logs:
            name = f"{folder}/{quote(log.container, safe='')}.{log.attempt}.log"
            yield from _member(name, log.size, LogReader(fetcher, Selection()).text(log), log.finished_at or at)
    yield bytes(2 * tarfile.BLOCKSIZE)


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


def _gzipped(parts: Iterable[bytes]) -> Iterator[bytes]:
    packer = zlib.compressobj(_FASTEST, wbits=_GZIP)
    yield from map(packer.compress, parts)
    yield packer.flush()
