"""Gives any run's diagnosis. That of an ended run is worked out once, and kept while its rules and inputs stand."""

import contextlib
import hashlib
import logging

from pydantic import TypeAdapter, ValidationError

from archiver import metrics
from archiver.catalog.maintenance import diagnoses
from archiver.catalog.maintenance.diagnoses import Headline, Rules, Stored
from archiver.diagnosis.causes import Cause
from archiver.diagnosis.gathering import diagnose_run
from archiver.diagnosis.redacting import redacted
from archiver.diagnosis.rules.case import RULES_VERSION, Diagnosis
from archiver.diagnosis.signatures.table import BUILT_IN, Table
from archiver.diagnosis.stalling import with_stall
from archiver.errors import DatabaseError, NotFoundError, RejectedError, UnavailableError
from archiver.logs.reading.fetching import Fetcher
from archiver.logs.reading.losses import Losses
from archiver.model.run import Run
from archiver.settings import Settings

logger = logging.getLogger(__name__)

_CONTENT = TypeAdapter(Diagnosis)


class Diagnoser:
    """The one way to a diagnosis, for routes, notices and the renewal in the background.

    What it gives and stores has its secrets masked, and says nothing of any other run.
    """

    def __init__(self, fetcher: Fetcher, settings: Settings) -> None:
        self._fetcher, self._database = fetcher, fetcher.database
        self._table = Table(settings.signatures) if settings.signatures else BUILT_IN
        self.rules = Rules(RULES_VERSION, _digest(settings.signatures), _digest(sorted(settings.secret_name)))

    def diagnosis(self, run: Run, losses: Losses) -> Diagnosis:
        """The run's diagnosis as of now. Any logs that it reads and finds unreadable are noted in `losses`."""
        if run.finished_at is None:
            return self._work_out(run, losses)[0]
        stored, inputs = diagnoses.find(self._database, run)
        if current := self._if_current(stored, inputs):
            return current
        found, quoted = self._work_out(run, losses)
        with contextlib.suppress(DatabaseError, RejectedError):  # the answer is good, and the renewal will store it
            self._store(run, inputs, found, quoted, stored)
        return found

    def renew(self, run: Run) -> int:
        """Brings an ended run's stored diagnosis up to date, and raises only if a service is away.

        Returns 0 if it is final now, and else how many tries in a row have not made it so.
        """
        stored, inputs = diagnoses.find(self._database, run)
        if run.cause and self._if_current(stored, inputs):
            return 0
        try:
            return self._store(run, inputs, *self._work_out(run, Losses()), stored)
        except UnavailableError:
            raise
        except NotFoundError:  # it has just been removed
            return 0
        except Exception:
            failure = Stored(str(self.rules), None, None, None, 1 + (stored.tries if stored else 0))
            if diagnoses.store(self._database, run, inputs, failure, None):
                metrics.DIAGNOSES.labels("failed").inc()
                if not stored or stored.content:
                    problem = "Run %d of %s/%s cannot be diagnosed, and is tried again later. Please report this"
                    logger.exception(problem, run.number, run.namespace, run.name)
            return failure.tries

    def renew_open(self, run: Run) -> bool:
        """Gives an open run in trouble its cause for lists, or takes an old one away. Returns whether it has one."""
        stored = headline = None
        try:
            if diagnoses.shows_trouble(self._database, run):
                found, quoted = self._work_out(run, Losses())
                if found.cause is not Cause.NONE or run.final:
                    stored, headline = Stored(str(self.rules), None, found.summary, None, 0, quoted), _headline(found)
        except UnavailableError:
            raise
        except Exception:
            problem = "Run %d of %s/%s cannot be diagnosed. Please report this"
            logger.exception(problem, run.number, run.namespace, run.name)
        if stored or run.cause:
            diagnoses.store_open(self._database, run, stored, headline)
        return stored is not None

    def _if_current(self, stored: Stored | None, inputs: str) -> Diagnosis | None:
        if stored and (stored.rules, stored.inputs) == (str(self.rules), inputs):
            with contextlib.suppress(ValidationError):  # another release has stored it, in another form
                return _CONTENT.validate_python(stored.content)
        return None

    def _work_out(self, run: Run, losses: Losses) -> tuple[Diagnosis, str | None]:
        found = diagnose_run(self._fetcher, run, losses, self._table)
        return redacted(self._database, run, with_stall(self._fetcher, run, found))

    def _store(self, run: Run, inputs: str, found: Diagnosis, quoted: str | None, before: Stored | None) -> int:
        tries = 1 + (before.tries if before else 0) if found.unreadable else 0
        content = _CONTENT.dump_python(found, mode="json")
        stored = Stored(str(self.rules), None if tries else inputs, found.summary, content, tries, quoted)
        if not diagnoses.store(self._database, run, inputs, stored, _headline(found)):
            return 1  # the run has changed meanwhile
        metrics.DIAGNOSES.labels("unreadable" if tries else "stored").inc()
        if not (before and before.content):
            for kind in {warning.kind for warning in found.warnings}:
                metrics.WARNINGS.labels(kind).inc()
        return tries


def _headline(found: Diagnosis) -> Headline:
    return Headline(found.cause.value, found.node, found.culprit.uid if found.culprit else None)


def _digest(setting: object) -> str:
    return hashlib.sha256(repr(setting).encode()).hexdigest()[:16]
