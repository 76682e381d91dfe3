"""Files Events, under the lock for filing. Replicas and spool replays repeat these writes, so the newest one wins."""

from collections.abc import Sequence

import sqlalchemy as sa

from archiver.catalog.database import in_groups, upsert
from archiver.catalog.ingest.news import News, RunNews
from archiver.catalog.tables import events, experiments, owners, pods
from archiver.model.pod import EventRecord


def file_events(connection: sa.Connection, cluster_id: int, records: Sequence[EventRecord], news: News) -> None:
    """An owner's Event may change its run's phase. A pod's is news to the run's diagnosis alone."""
    involved = {record.object_uid for record in records}
    of_pods, of_owners = (_runs_having(connection, cluster_id, table, involved) for table in (pods, owners))
    # An Event's author chooses the UID that it names, so it counts only in the Event's own namespace.
    kept = [each for each in records if any((each.namespace, each.object_uid) in runs for runs in (of_pods, of_owners))]
    if not kept:
        return
    rows = {each.uid: {**vars(each), "first_version": each.version, "cluster_id": cluster_id} for each in kept}
    statement = upsert_events(connection).returning(events.c.namespace, events.c.object_uid)
    for namespace, uid in connection.execute(statement, list(rows.values())):
        news.note_standing(of_owners.get((namespace, uid), ()))
        for run_id in of_pods.get((namespace, uid), ()):
            news.setdefault(run_id, RunNews())


def upsert_events(connection: sa.Connection) -> sa.Insert:
    """An insert by which a newer version of an Event replaces the stored one."""
    insert = upsert(connection, events)
    repeats = {name: insert.excluded[name] for name in ("version", "message", "count", "last_at")}
    newer = insert.excluded.version > events.c.version
    return insert.on_conflict_do_update(index_elements=["uid"], set_=repeats, where=newer)


def _runs_having(
    connection: sa.Connection, cluster_id: int, table: sa.Table, uids: set[str]
) -> dict[tuple[str, str], set[int]]:
    """The cluster's runs that have these pods or owners, by namespace and UID."""
    query = sa.select(experiments.c.namespace, table.c.uid, experiments.c.id, experiments.c.cluster_id)
    runs: dict[tuple[str, str], set[int]] = {}
    for group in in_groups(uids):
        for row in connection.execute(query.join_from(table, experiments).where(table.c.uid.in_(group))):
            if row.cluster_id == cluster_id:
                runs.setdefault((row.namespace, row.uid), set()).add(row.id)
    return runs
