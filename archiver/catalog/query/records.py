"""Reads all that the catalog knows of a run, for its record in the storage.

A record has every column that is not named here, so a new one is kept without a change to this file.
"""

from collections import defaultdict
from dataclasses import replace

import sqlalchemy as sa

from archiver.catalog.database import Database
from archiver.catalog.rows import build
from archiver.catalog.scope import event_of_run
from archiver.catalog.tables import blocks, clusters, diagnoses, events, experiments, logs, objects, owners, pods
from archiver.masking import Masker
from archiver.model import Json
from archiver.model.log import Span
from archiver.model.record import IndexedBlock, KnownCluster, Record, RecordedLog

# Queues and leases, and what the record as a whole says.
LEFT_OUT = {"diagnose_at", "stalled_since", "stalled_mark", "seal_at", "seal_lease", "experiment_id", "cluster_id"}
LEFT_OUT |= {"loose_blocks", "to_compact"}
LEFT_OUT |= {"secret_hashes"}  # or whoever reads the storage could test guesses at a password that no log shows


def record_of(database: Database, run_id: int) -> Record | None:
    """The run as it stood at one moment, with its secrets masked. None if it has been removed."""
    with database.snapshot() as connection:
        query = sa.select(clusters).join(experiments, experiments.c.cluster_id == clusters.c.id)
        if (cluster := connection.execute(query.where(experiments.c.id == run_id)).first()) is None:
            return None
        (run,) = _rows(connection, experiments, experiments.c.id == run_id)
        record = Record(
            cluster=build(KnownCluster, cluster),
            run=run,
            pods=_rows(connection, pods, pods.c.experiment_id == run_id),
            owners=_rows(connection, owners, owners.c.experiment_id == run_id),
            events=_rows(connection, events, event_of_run(run_id, run["namespace"], cluster.id)),
            logs=_logs(connection, run_id),
            diagnosis=next(iter(_rows(connection, diagnoses, diagnoses.c.experiment_id == run_id)), None),
        )
    return _masked(database.masker, record)


def _rows(connection: sa.Connection, table: sa.Table, *conditions: sa.ColumnElement[bool]) -> list[Json]:
    query = sa.select(*(column for column in table.c if column.name not in LEFT_OUT)).where(*conditions)
    return [row._asdict() for row in connection.execute(query.order_by(*table.primary_key))]


def _logs(connection: sa.Connection, run_id: int) -> list[RecordedLog]:
    is_own = logs.c.pod_uid.in_(sa.select(pods.c.uid).filter_by(experiment_id=run_id))
    found = {entry["id"]: RecordedLog(entry, {}, []) for entry in _rows(connection, logs, is_own)}
    sealed = sa.select(blocks, objects.c.key, objects.c.length.label("whole_length")).join(objects).join(logs)
    for row in connection.execute(sealed.where(is_own).order_by(blocks.c.log_id, blocks.c.position)):
        found[row.log_id].objects[row.key] = row.whole_length
        found[row.log_id].blocks.append(build(IndexedBlock, row, span=build(Span, row)))
    return list(found.values())


def _masked(masker: Masker, record: Record) -> Record:
    """An earlier release, or one with fewer names, may have stored secrets. Replies mask those, and so does this."""
    secrets = defaultdict[str, set[str]](set)

    def with_masked_manifest(row: Json) -> Json:
        if not row["manifest"]:
            return row
        manifest, found = masker.separate(row["manifest"])
        secrets[row["uid"]] |= found
        return row | {"manifest": manifest}

    def with_masked_message(row: Json, about: str) -> Json:
        return row | {"message": row["message"] and masker.text(row["message"], secrets[row[about]])}

    return replace(
        record,
        pods=[with_masked_manifest(row) for row in record.pods],
        owners=[with_masked_manifest(row) for row in record.owners],
        events=[with_masked_message(row, "object_uid") for row in record.events],
        logs=[replace(log, entry=with_masked_message(log.entry, "pod_uid")) for log in record.logs],
    )
