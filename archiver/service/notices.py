"""Wires up what a watcher says unasked: the search for stalls, and the webhook."""

import logging
from collections.abc import Coroutine
from dataclasses import dataclass
from functools import partial
from urllib.parse import urlsplit

from archiver import chores
from archiver.catalog import Database
from archiver.catalog.scope import Scope
from archiver.cluster import Cluster
from archiver.diagnosis import Diagnosis
from archiver.diagnosis.diagnoser import Diagnoser
from archiver.model import Json
from archiver.model.notice import NoticeType
from archiver.model.run import Run
from archiver.notices.noticing import Audience, Noticer
from archiver.notices.sending import Sender
from archiver.notices.stalls import StallWatch
from archiver.notices.webhook import Webhook
from archiver.settings import Settings
from archiver.settings.values import signing_key
from archiver.threads import in_thread
from archiver.timings import Timings
from archiver_api import schemas

logger = logging.getLogger(__name__)

_PORT_FORWARDED = "http://127.0.0.1:8470"


@dataclass(frozen=True)
class Watched:
    """What a process watches, and where it serves the viewer, if it does."""

    cluster: Cluster
    scope: Scope
    api_address: str | None


def notice_chores(
    settings: Settings, timings: Timings, database: Database, diagnoser: Diagnoser, watched: Watched
) -> list[Coroutine[None, None, None]]:
    scope = watched.scope
    stalls = StallWatch(settings, timings, database, watched.cluster, scope)
    types = [NoticeType(each) for each in settings.webhook_event] if settings.webhook else []
    audience = Audience(types, settings.public_url or _local_viewer(watched.api_address), _as_json)
    noticer = Noticer(database, diagnoser, scope, audience, timings)
    work = [
        chores.every(stalls.interval, "Looking for stalls", stalls.look),
        chores.every(
            timings.noticing if types else timings.sweeping, "Making notices", partial(in_thread, noticer.look)
        ),
    ]
    if settings.webhook:
        key = signing_key(settings.webhook_secret) if settings.webhook_secret else None
        work.append(
            Sender(database, Webhook(settings.webhook, key, timings.webhook_answer), scope, types, timings).run()
        )
        hint = "" if settings.public_url else ". Give --public-url for links that work elsewhere"
        logger.info("The webhook is told of %s, with links to %s%s", ", ".join(types), audience.viewer, hint)
    return work


def _local_viewer(api_address: str | None) -> str:
    if api_address is None:
        return _PORT_FORWARDED
    parts = urlsplit(api_address)
    return f"http://127.0.0.1:{parts.port}" if parts.hostname in ("0.0.0.0", "::") else api_address


def _as_json(run: Run, diagnosis: Diagnosis) -> Json:
    return {
        "experiment": schemas.Experiment.model_validate(run).model_dump(mode="json", by_alias=True),
        "diagnosis": schemas.Diagnosis.model_validate(diagnosis).model_dump(mode="json", by_alias=True),
    }
