"""Brings the schema up to date, and tells the archive's id."""

import secrets
import uuid
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from archiver.catalog.database import Database, lock
from archiver.catalog.tables import archive, signing_key

_PACKAGED = Path(__file__).parents[1] / "_migrations"
MIGRATIONS = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[2] / "migrations"
NEWEST = max(path.name[:4] for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))


@dataclass(frozen=True)
class Identity:
    id: str
    paired: bool


def exists(database: Database) -> bool:
    with database.reading() as connection:
        return bool(_revision(connection))


def is_current(database: Database) -> bool:
    """Migrations only add, so a newer schema serves as well."""
    with database.reading() as connection:
        return _revision(connection) >= NEWEST


def migrate(database: Database) -> bool:
    """Whether there was anything to do."""
    if is_current(database):
        return False
    from alembic import command, config  # slow to import

    with database.writing() as connection:
        lock(connection, "migrate")
        if _revision(connection) >= NEWEST:
            return False
        settings = config.Config(attributes={"connection": connection})
        settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        command.upgrade(settings, "head")
        if connection.scalar(sa.select(archive.c.id)) is None:
            connection.execute(archive.insert().values(id=str(uuid.uuid4()), paired=False))
            connection.execute(signing_key.insert().values(secret=secrets.token_hex(32)))
    return True


def identity(database: Database) -> Identity:
    with database.reading() as connection:
        return Identity(*connection.execute(sa.select(archive.c.id, archive.c.paired)).one())


def mark_paired(database: Database) -> None:
    with database.writing() as connection:
        connection.execute(archive.update().values(paired=True))


def _revision(connection: sa.Connection) -> str:
    if not sa.inspect(connection).has_table("archiver_version"):
        return ""
    return connection.scalar(sa.text("SELECT version_num FROM archiver_version")) or ""
