"""Indexes for runs of thousands of pods and for a thousand agents, and what says when to compact a log's blocks."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("logs", sa.Column("loose_blocks", sa.Integer(), server_default="0", nullable=False))
    op.add_column("logs", sa.Column("to_compact", sa.Boolean(), server_default=sa.false(), nullable=False))
    for table, columns in (
        ("pods", ["node", "deleted_at"]),
        ("pods", ["experiment_id", "owner_uid"]),
        ("pods", ["experiment_id", "top_owner_uid"]),
        ("workers", ["node"]),
    ):
        op.create_index("_".join([table, *columns, "ix"]), table, columns)
    for name, table, columns, where in (
        ("logs_to_compact_ix", "logs", ["id"], "to_compact"),
        ("pods_present_ix", "pods", ["experiment_id", "phase", "deletion_requested_at"], "deleted_at IS NULL"),
        ("pods_first_rank_ix", "pods", ["experiment_id"], "rank = 0"),
    ):
        op.create_index(name, table, columns, postgresql_where=sa.text(where), sqlite_where=sa.text(where))
    bytewise = '"C"' if op.get_bind().dialect.name == "postgresql" else "BINARY"
    op.execute(
        f"CREATE INDEX pods_order_ix ON pods (experiment_id, (coalesce(role, '') COLLATE {bytewise}), "
        'coalesce("index", -1), created_at, name, uid)'
    )
