"""Keeps the metrics of the whole archive fresh, so that a scrape never waits for the database."""

import asyncio
import contextlib
import time

from archiver import metrics
from archiver.catalog import Database, census
from archiver.errors import DatabaseError
from archiver.records import Completeness
from archiver.tasks import in_thread

INTERVAL = 15.0


async def keep_counting(database: Database) -> None:
    while True:
        began = time.monotonic()
        with contextlib.suppress(DatabaseError):
            counts = await in_thread(census.logs_by_verdict, database)
            for verdict in Completeness:
                metrics.LOGS.labels(verdict).set(counts.get(verdict, 0))
            metrics.UNSEALED_BYTES.set(await in_thread(census.text_size, database, True))
        # A large archive is counted less often.
        await asyncio.sleep(max(INTERVAL, 100 * min(time.monotonic() - began, 10)))
