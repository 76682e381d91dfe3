"""For the commands that work on an archive that exists, and never create one."""

import contextlib
from collections.abc import Iterator

from archiver.catalog import Database
from archiver.catalog.maintenance import rebuilds, schema
from archiver.errors import SettingsError
from archiver.settings import Settings


@contextlib.contextmanager
def existing_database(settings: Settings) -> Iterator[Database]:
    with contextlib.closing(Database(settings.database_url, 2)) as database:
        if (database.file and not database.file.exists()) or not schema.exists(database):
            raise SettingsError(f"There is no archive in {database.location}. Check --database and --data-dir.")
        if not schema.is_current(database):
            raise SettingsError(
                f"The schema of {database.location} is older than this version. Run `archiver migrate`."
            )
        rebuilds.require_finished(database)
        yield database
