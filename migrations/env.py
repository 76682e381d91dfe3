"""Run by `archiver migrate`, inside its transaction and under its lock."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], version_table="archiver_version")
context.run_migrations()
