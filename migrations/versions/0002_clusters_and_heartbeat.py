"""Several clusters in one archive, and the heartbeat that tells the archive's database from a copy.

Every new column has a default, so that a process of the release before goes on writing.
"""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    clusters = op.create_table(
        "clusters",
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("name", NAME, nullable=False),
        sa.Column("uid", NAME),
        sa.Column("watched_at", sa.BigInteger()),
        sa.Column("unwatched_for", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("given_up", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="clusters_pk"),
        sa.UniqueConstraint("name", name="clusters_name_uq"),
        sa.UniqueConstraint("uid", name="clusters_uid_uq"),
    )
    op.execute(clusters.insert().values(id=1, name="default"))
    op.create_table(
        "retention_turns",
        sa.Column("scope", NAME, nullable=False),
        sa.Column("turn", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("scope", name="retention_turns_pk"),
    )

    # In the order in which a running watcher takes these tables.
    for table in ("removed_pods", "events"):
        op.add_column(table, _cluster_id())
    op.add_column("logs", sa.Column("given_up", sa.Boolean(), server_default=sa.false(), nullable=False))
    op.add_column("experiments", _cluster_id())
    op.add_column("experiments", sa.Column("superseded", sa.Boolean(), server_default=sa.false(), nullable=False))
    op.add_column("experiments", sa.Column("given_up_at", sa.BigInteger()))
    op.create_index("experiments_cluster_id_created_at_id_ix", "experiments", ["cluster_id", "created_at", "id"])
    op.execute(
        "UPDATE experiments SET superseded = true WHERE EXISTS (SELECT 1 FROM removed_runs AS removed "
        "WHERE removed.name = experiments.name AND removed.namespace = experiments.namespace "
        "AND removed.run > experiments.run)"
    )
    op.add_column("workers", _cluster_id())

    op.add_column("archive", sa.Column("storage", sa.Text()))
    op.add_column("archive", sa.Column("heartbeat_at", sa.BigInteger(), server_default="0", nullable=False))
    op.add_column("archive", sa.Column("adoption", sa.Text()))


def _cluster_id() -> sa.Column[int]:
    return sa.Column("cluster_id", sa.Integer(), server_default="1", nullable=False)
