"""An index for finding a run by any part of its id.

PostgreSQL's needs the extension pg_trgm. Where that cannot be had, the filter works without an index.
"""

import logging

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

logger = logging.getLogger("archiver.migrations")


def upgrade() -> None:
    connection = op.get_bind()
    if connection.dialect.name == "sqlite":
        op.create_index("experiments_contains_ix", "experiments", ["known_as", "name"])
        return
    try:
        with connection.begin_nested():
            op.execute("CREATE EXTENSION IF NOT EXISTS pg_trgm")
            op.execute(
                "CREATE INDEX experiments_contains_ix ON experiments "
                "USING gin (coalesce(known_as, lower(name)) gin_trgm_ops) WITH (fastupdate = off)"
            )
    except sa.exc.DBAPIError as error:
        if getattr(error.orig, "sqlstate", None) == "40P01":  # after a deadlock, the whole migration is tried again
            raise
        cause = str(error.orig).partition("\n")[0]
        logger.warning("The filter `contains` gets no index, and is slower in a large archive: %s", cause)
