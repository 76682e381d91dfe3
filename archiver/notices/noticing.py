"""Makes one notice of each event that the admin has asked for. `sending.py` takes it from there."""

import contextlib
import logging
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace

from archiver.catalog import Database
from archiver.catalog.maintenance import notices
from archiver.catalog.maintenance.notices import Untold
from archiver.catalog.maintenance.removal import run_by_id
from archiver.catalog.scope import Scope
from archiver.diagnosis import Cause, Diagnosis, WarningKind
from archiver.diagnosis.diagnoser import Diagnoser
from archiver.errors import DatabaseError, RejectedError, StorageError
from archiver.logs.reading.losses import Losses
from archiver.model import Json
from archiver.model.notice import NoticeType
from archiver.model.run import Run
from archiver.notices.wording import link_to, text_of
from archiver.times import SECOND, format_time, now
from archiver.timings import Timings

logger = logging.getLogger(__name__)

_NO_DIAGNOSIS = Diagnosis(Cause.UNKNOWN, "The archiver could not work out a diagnosis. Ask `archiver why` later")


@dataclass(frozen=True)
class Audience:
    """Which events are told, and in what form."""

    types: Collection[NoticeType]
    viewer: str  # the address that links begin with
    as_json: Callable[[Run, Diagnosis], Json]  # the fields `experiment` and `diagnosis`, as the REST API has them


class Noticer:
    """Finds the events of one scope. Each must stand for a moment, so that no passing state is told as an end."""

    def __init__(
        self, database: Database, diagnoser: Diagnoser, scope: Scope, audience: Audience, timings: Timings
    ) -> None:
        self._database, self._diagnoser, self._scope = database, diagnoser, scope
        self._audience, self._timings = audience, timings
        self._began = now() // SECOND * SECOND  # Kubernetes gives a pod's end in whole seconds
        self._since: dict[NoticeType, int] | None = None
        self._seen: dict[Untold, float] = {}

    def look(self) -> None:
        """Even a process with no webhook calls this, to note that what ends from now on is not to be told later."""
        if self._since is None:
            self._since = notices.subscribe(self._database, self._scope, self._audience.types, self._began)
        earliest = now() - int(self._timings.notice_life * SECOND)
        found: list[Untold] = []
        for kind in self._audience.types:
            if kind is NoticeType.STALLED:
                found += notices.untold_stalls(self._database, self._scope)
            else:
                since = max(self._since.get(kind, self._began), earliest)
                found += notices.untold_ends(self._database, self._scope, kind, since)
        self._seen = {event: self._seen.get(event, time.monotonic()) for event in found}
        for event in sorted(filter(self._has_settled, found), key=lambda each: each.at):
            with contextlib.suppress(RejectedError):  # its run has just been removed
                self._tell(event)

    def _has_settled(self, event: Untold) -> bool:
        return event.type is NoticeType.STALLED or time.monotonic() - self._seen[event] >= self._timings.last_word

    def _tell(self, event: Untold) -> None:
        run = run_by_id(self._database, event.run_id)
        if run is None or run.phase != notices.PHASES.get(event.type, "Running"):
            return
        if (found := self._diagnosis(event, run)) is None:
            return
        if run.final and found is not _NO_DIAGNOSIS:
            run = replace(run, cause=found.cause, summary=found.summary)
        link = link_to(run, self._audience.viewer)
        head = {"type": event.type, "timestamp": format_time(now()), "text": text_of(event.type, run, found, link)}
        notices.add(self._database, event, {**head, "url": link, **self._audience.as_json(run, found)})

    def _diagnosis(self, event: Untold, run: Run) -> Diagnosis | None:
        """None if there is nothing to tell yet. An event is told even if its diagnosis cannot be had."""
        try:
            found = self._diagnoser.diagnosis(run, Losses())
        except DatabaseError:
            raise
        except StorageError:
            return None if time.monotonic() - self._seen[event] < self._timings.notice_diagnosis else _NO_DIAGNOSIS
        except Exception:
            logger.exception("The notice about run %d of %s/%s has no diagnosis", run.number, run.namespace, run.name)
            return _NO_DIAGNOSIS
        is_stalled = any(warning.kind is WarningKind.STALLED for warning in found.warnings)
        return None if event.type is NoticeType.STALLED and not is_stalled else found
