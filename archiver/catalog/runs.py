"""Which run of an experiment a new pod belongs to."""

import sqlalchemy as sa

from archiver.catalog.tables import experiments, owners, removed_runs
from archiver.records import PodRecord


def find_run(connection: sa.Connection, pod: PodRecord) -> int:
    """The run's key. An owner that has the experiment's name starts a new run with each new UID."""
    name = pod.membership.experiment
    runs = (
        sa.select(experiments.c.id, experiments.c.run)
        .where(experiments.c.name == name, experiments.c.namespace == pod.namespace)
        .order_by(experiments.c.run.desc())
        .limit(1)
    )
    newest = connection.execute(runs).first()
    removed = connection.scalar(sa.select(removed_runs.c.run).filter_by(name=name, namespace=pod.namespace)) or 0
    namesake = next((owner for owner in reversed(pod.owners) if owner.name == name), None)  # the topmost
    if namesake and (own := connection.execute(runs.join(owners).where(owners.c.uid == namesake.uid)).first()):
        return int(own.id)
    if newest is None or newest.run < removed:
        return _start_run(connection, pod, removed + 1)
    if namesake:
        forerunner = owners.select().filter_by(experiment_id=newest.id, kind=namesake.kind, name=name)
        if connection.execute(forerunner).first():
            return _start_run(connection, pod, newest.run + 1)
    return int(newest.id)


def _start_run(connection: sa.Connection, pod: PodRecord, run: int) -> int:
    insert = experiments.insert().values(
        namespace=pod.namespace,
        name=pod.membership.experiment,
        run=run,
        platform=pod.membership.platform,
        phase="Pending",
        pinned=False,
        pod_count=0,
        created_at=pod.created_at,
    )
    return int(connection.execute(insert.returning(experiments.c.id)).scalar_one())
