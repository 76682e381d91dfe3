"""This route sends all that is archived of a run as one `.tar.gz`."""

from functools import partial
from urllib.parse import quote

from fastapi import APIRouter, Response
from pydantic import BaseModel

from archiver.bundle import Bundle
from archiver.catalog.query.runs import find_run
from archiver.logs.reading.following import Source
from archiver.logs.reading.losses import Losses
from archiver_api import schemas
from archiver_api.access.visibility import ChosenRun, Who
from archiver_api.context import OpenArchive
from archiver_api.http.budget import Reader
from archiver_api.http.problems import documented
from archiver_api.http.streaming import Prepared, Stream
from archiver_api.routes.diagnosis import diagnose
from archiver_api.routes.logs import UNREADABLE_HEADER

router = APIRouter(tags=["logs"])

_MEDIA_TYPE = "application/gzip"
_SCHEMAS: dict[str, type[BaseModel]] = {
    "experiment.json": schemas.ExperimentDetail,
    "diagnosis.json": schemas.Diagnosis,
    "pods.json": schemas.Page[schemas.Pod],
    "events.json": schemas.Page[schemas.Event],
    "manifest.json": schemas.Manifest,
    "unreadable.json": schemas.Page[schemas.Unreadable],
}
_REPLY = {"description": "A `.tar.gz`, streamed.", "headers": UNREADABLE_HEADER, "content": {_MEDIA_TYPE: {}}}


@router.get("/experiments/{id}/bundle", response_class=Response, responses={200: _REPLY, **documented(404, 409, 429)})
async def get_bundle(archive: OpenArchive, caller: Who, run: ChosenRun) -> Response:
    """Every log as `<pod>_<uid>/<container>.<attempt>.log`, with the manifests, the Events and the diagnosis.

    A log that cannot all be read is listed in `unreadable.json`, and has zeros in the place of what is lost.
    """
    losses = Losses()

    async def content(reader: Reader) -> Source:
        found = await diagnose(archive, caller, run, reader, losses)
        with_its_cause = await archive.query(partial(find_run, name=run.name, id=run.id)) or run
        bundle = Bundle(archive.fetcher, with_its_cause, found, losses, _as_json)
        await archive.budget.for_long_work(reader, run.pod_count).run(bundle.prepare)
        return bundle.chunks(reader.memory)

    headers = {"Content-Disposition": f'attachment; filename="{quote(run.name)}-run-{run.number}.tar.gz"'}
    headers |= {"Log-Completeness": run.completeness} if run.completeness else {}
    return Stream(
        archive,
        archive.budget.reads,
        Prepared(content),
        _MEDIA_TYPE,
        headers,
        losses,
        aborts_on_loss=True,
    )


def _as_json(name: str, value: object) -> bytes:
    return _SCHEMAS[name].model_validate(value).model_dump_json(indent=2, by_alias=True).encode() + b"\n"
