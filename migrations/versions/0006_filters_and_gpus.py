"""Indexes by which runs are filtered, and each pod's GPUs.

The chore that describes the pods of the release before also counts their GPUs.
"""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("pods", sa.Column("gpus", sa.Integer(), server_default="0", nullable=False))
    pinned = sa.text("pinned")
    op.create_index(
        "experiments_pinned_ix", "experiments", ["created_at", "id"], postgresql_where=pinned, sqlite_where=pinned
    )
