"""One batch from capture, in one transaction."""

from archiver.catalog.database import Database
from archiver.catalog.ingest.appending import append_all
from archiver.catalog.ingest.closed_logs import report
from archiver.catalog.ingest.descriptions import describe
from archiver.catalog.ingest.filing import file_events, file_pods
from archiver.catalog.ingest.owners import file_awaited_pods, file_owners
from archiver.catalog.ingest.summary import summarise
from archiver.catalog.ingest.unwatched import reopen
from archiver.catalog.tables import FIRST_CLUSTER
from archiver.model.batch import Batch
from archiver.model.log import Append


def write_batch(database: Database, worker: str, batch: Batch, cluster_id: int = FIRST_CLUSTER) -> list[Append]:
    """Returns the last refused append of each log that the worker no longer writes."""
    with database.writing() as connection:
        reopen(connection, cluster_id)
        # Whether a new pod starts a new run depends on the owners that have ended, so those are filed first too.
        changed = file_owners(connection, cluster_id, [each for each in batch.owners if batch.pods and each.has_ended])
        filed = file_pods(connection, cluster_id, batch.pods)
        changed |= filed.changed | file_awaited_pods(connection, cluster_id, batch.owners)
        changed |= file_events(connection, cluster_id, batch.events)
        changed |= file_owners(connection, cluster_id, batch.owners)
        refused, completeness_changed = append_all(connection, worker, batch.appends)
        summarise(connection, changed | completeness_changed)
        describe(connection, filed.relabelled)
    for ending in filed.never_read:
        report(ending)
    return refused
