"""One batch from capture, in one transaction."""

from archiver.catalog.appending import append_all
from archiver.catalog.database import Database
from archiver.catalog.filing import file_events, file_pods
from archiver.catalog.owners import file_owners
from archiver.catalog.summary import summarise
from archiver.records import Append, Batch


def write_batch(database: Database, worker: str, batch: Batch) -> list[Append]:
    """Returns the last refused append of each log that the worker no longer writes."""
    with database.writing() as connection:
        changed = file_pods(connection, batch.pods)
        changed |= file_events(connection, batch.events)
        changed |= file_owners(connection, batch.owners)
        refused, verdict_changed = append_all(connection, worker, batch.appends)
        summarise(connection, changed | verdict_changed)
    return refused
