"""Gives the runs that are stored already their user, labels, reason and true phase, in the background."""

import logging
import time
from collections.abc import Callable, Sequence
from functools import partial

from archiver.capture.cleaning import bounded_membership
from archiver.catalog.ingest import redescribing
from archiver.catalog.scope import Scope
from archiver.diagnosis.verdicts import judge_all
from archiver.errors import RejectedError
from archiver.logs.reading.fetching import Fetcher
from archiver.model import Json
from archiver.model.pod import Membership, Owner, OwnerView
from archiver.model.run import Run
from archiver.platforms import Ancestor, Recogniser
from archiver.settings import Settings
from archiver.tasks import rest_after
from archiver.threads import in_thread

logger = logging.getLogger(__name__)

_SHARE = 0.25  # of the time, which leaves most of a core to capture


class Describing:
    """Describes the runs of format 1. Once after its start, it applies new rules and --user-label to its own runs."""

    def __init__(self, settings: Settings, fetcher: Fetcher, captured: Scope | None) -> None:
        self._database, self._captured, self._has_checked_all = fetcher.database, captured, False
        self._recogniser = Recogniser((), (), settings.platform_rules, settings.user_label)
        self._describer = redescribing.Describer(
            self._place, ",".join(settings.user_label), partial(judge_all, fetcher)
        )
        self._refused: set[int] = set()

    async def catch_up(self) -> None:
        database, scope = self._database, self._captured
        if scope:  # notices and stalls wait for these, and an earlier release may add more during a rollout
            await self._describe_all(partial(redescribing.recent_unreviewed_run, database, scope))
        await self._describe_all(partial(redescribing.undescribed_run, database))
        if scope and not self._has_checked_all:
            await self._describe_all(partial(redescribing.outdated_run, database, scope, self._describer.user_label))
            self._has_checked_all = True

    async def _describe_all(self, next_below: Callable[[int | None], Run | None]) -> None:
        below = None
        while run := await in_thread(next_below, below):
            below = await self._describe(run)

    async def _describe(self, run: Run) -> int:
        began = time.monotonic()
        try:
            if run.id not in self._refused:
                await in_thread(redescribing.describe_again, self._database, run, self._describer)
        except RejectedError as error:
            self._refused.add(run.id)
            problem = "Run %d of %s/%s cannot be given its user and labels, and is tried again at the next start: %s"
            logger.error(problem, run.number, run.namespace, run.name, error)
        await rest_after(began, _SHARE)
        return run.id

    def _place(self, run: Run, manifest: Json, owners: Sequence[OwnerView]) -> Membership | None:
        ancestors = [Ancestor.of(Owner(o.uid, o.api_version, o.kind, o.name), o.manifest) for o in owners]
        try:
            return bounded_membership(self._recogniser.place_in(run.name, run.platform, manifest, ancestors))
        except (AttributeError, LookupError, TypeError):
            return None  # a manifest that makes no sense still has its labels
