"""PostgreSQL stops trying to compress unsealed blocks, which are compressed already. No row is rewritten."""

from alembic import op

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    if op.get_bind().dialect.name == "postgresql":
        op.execute("ALTER TABLE blocks ALTER COLUMN data SET STORAGE EXTERNAL")
