"""Which run of an experiment a new pod belongs to."""

import sqlalchemy as sa

from archiver.catalog.tables import FIRST_CLUSTER, clusters, events, experiments, owners, pods, removed_runs
from archiver.model.pod import PodRecord


def choose_run_for(connection: sa.Connection, cluster_id: int, pod: PodRecord) -> int:
    """Returns the key of the run that a new pod joins, which may be a new run.

    An owner that has the experiment's name starts a new run each time that it comes with a new UID.
    """
    name = pod.membership.experiment
    runs = (
        sa.select(experiments.c.id, experiments.c.superseded)
        .filter_by(name=name, namespace=pod.namespace, cluster_id=cluster_id)
        .order_by(experiments.c.run.desc())
        .limit(1)
    )
    namesake = next((owner for owner in reversed(pod.owners) if owner.name == name), None)  # the topmost
    if namesake and (own := connection.execute(runs.join(owners).where(owners.c.uid == namesake.uid)).first()):
        return int(own.id)
    newest = connection.execute(runs).first()
    if newest is None or newest.superseded:
        return _start_run(connection, cluster_id, pod)
    if namesake:
        forerunner = owners.select().filter_by(experiment_id=newest.id, kind=namesake.kind, name=name)
        if connection.execute(forerunner).first():
            return _start_run(connection, cluster_id, pod)
    return int(newest.id)


def claim_run(connection: sa.Connection, cluster_id: int, experiment_id: int) -> None:
    """Moves an open run of format 1 to the named cluster in which one of its pods has been seen.

    Without this, an upgrade that also gives the cluster a name would leave its live logs to nobody.
    """
    if cluster_id == FIRST_CLUSTER:
        return
    never_identified = sa.select(clusters.c.id).filter_by(id=FIRST_CLUSTER, uid=None, watched_at=None)
    move = experiments.update().filter_by(id=experiment_id, finished_at=None).values(cluster_id=cluster_id)
    if connection.execute(move.where(experiments.c.cluster_id.in_(never_identified))).rowcount:
        involved = sa.union(*(sa.select(each.c.uid).filter_by(experiment_id=experiment_id) for each in (pods, owners)))
        move = events.update().where(events.c.cluster_id == FIRST_CLUSTER, events.c.object_uid.in_(involved))
        connection.execute(move.values(cluster_id=cluster_id))


def _start_run(connection: sa.Connection, cluster_id: int, pod: PodRecord) -> int:
    """The runs of all clusters are numbered in one series, and no number is used twice."""
    same_id = {"name": pod.membership.experiment, "namespace": pod.namespace}
    highest = (sa.select(sa.func.max(each.c.run)).filter_by(**same_id) for each in (experiments, removed_runs))
    insert = experiments.insert().values(
        **same_id,
        cluster_id=cluster_id,
        run=max(connection.scalar(each) or 0 for each in highest) + 1,
        platform=pod.membership.platform,
        phase="Pending",
        pinned=False,
        pod_count=0,
        created_at=pod.created_at,
    )
    return int(connection.execute(insert.returning(experiments.c.id)).scalar_one())
