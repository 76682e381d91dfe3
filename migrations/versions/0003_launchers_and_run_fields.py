"""A run's reason, user, labels and size, and a pod's place among the tries of a step.

A process of the release before leaves the new columns empty, and a chore fills them from the stored manifests.
"""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    # In the order in which a running watcher takes these tables.
    for column in (
        sa.Column("top_owner_uid", NAME),
        sa.Column("workflow", sa.Text()),
        sa.Column("user", sa.Text()),
        sa.Column("group", sa.Integer()),
        sa.Column("step", sa.Text()),
        sa.Column("try_number", sa.Integer()),
        sa.Column("expendable", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("labels", sa.JSON()),
    ):
        op.add_column("pods", column)
    undescribed = sa.text("labels IS NULL")
    op.create_index(
        "pods_undescribed_ix", "pods", ["experiment_id"], postgresql_where=undescribed, sqlite_where=undescribed
    )
    op.add_column("owners", sa.Column("reason", sa.Text()))
    op.add_column("logs", sa.Column("stored_bytes", sa.BigInteger()))
    for column in (
        sa.Column("reason", sa.Text()),
        sa.Column("user", NAME),
        sa.Column("user_label", sa.Text()),
        sa.Column("labels", sa.JSON(), server_default="{}", nullable=False),
        sa.Column("known_as", sa.Text()),
    ):
        op.add_column("experiments", column)
    op.create_index("experiments_user_created_at_id_ix", "experiments", ["user", "created_at", "id"])
    op.create_table(
        "pod_labels",
        sa.Column("pod_uid", NAME, nullable=False),
        sa.Column("key", NAME, nullable=False),
        sa.Column("value", NAME, nullable=False),
        sa.Column("experiment_id", ID, nullable=False),
        sa.PrimaryKeyConstraint("pod_uid", "key", name="pod_labels_pk"),
        sa.ForeignKeyConstraint(["pod_uid"], ["pods.uid"], name="pod_labels_pod_uid_fk", ondelete="CASCADE"),
    )
    op.create_index("pod_labels_key_value_experiment_id_ix", "pod_labels", ["key", "value", "experiment_id"])
