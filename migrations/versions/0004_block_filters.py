"""A filter for each sealed block, by which a search passes over it.

A process of the release before knows nothing of them. Its objects are due for filters by default, and the filters of a
log that it removes go with that log.
"""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "block_filters",
        sa.Column("log_id", ID, nullable=False),
        sa.Column("position", sa.BigInteger(), nullable=False),
        sa.Column("bits", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("log_id", "position", name="block_filters_pk"),
        sa.ForeignKeyConstraint(["log_id"], ["logs.id"], name="block_filters_log_id_fk", ondelete="CASCADE"),
    )
    if op.get_bind().dialect.name == "postgresql":
        # A value that is compressed, or moved out of its row, is put together again for each bit that is tested.
        op.execute("ALTER TABLE block_filters ALTER bits SET STORAGE EXTERNAL, SET (toast_tuple_target = 8160)")
    op.add_column("objects", sa.Column("filter_at", sa.BigInteger(), server_default="0"))
    due = sa.text("filter_at IS NOT NULL")
    op.create_index("objects_unfiltered_ix", "objects", ["filter_at"], postgresql_where=due, sqlite_where=due)
