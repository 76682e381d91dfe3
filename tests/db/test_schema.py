import contextlib
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from archiver.db import schema, tables
from archiver.db.engine import Database
from tests.support.archivers import command


def json_default_differs(context, stored_column, column, stored_default, default, rendered_default):
    """PostgreSQL cannot compare JSON values. For other types, None leaves the comparison to Alembic."""
    if isinstance(column.type, sa.JSON) and default is not None:
        return (stored_default or "").removesuffix("::json") != f"'{default.arg}'"
    return None


@pytest.mark.filterwarnings("ignore:Skipped unsupported reflection of expression-based index")
def test_the_migrations_build_exactly_the_tables(database):
    options = {
        "version_table": "archiver_version",
        "compare_type": True,
        "compare_server_default": json_default_differs,
    }
    on_expressions = tables.CONTAINS_INDEX, tables.POD_ORDER_INDEX, tables.EVENT_ORDER_INDEX
    options["include_name"] = lambda name, *_: name not in on_expressions
    with database.reading() as connection:
        assert tables.CONTAINS_INDEX in {each["name"] for each in sa.inspect(connection).get_indexes("experiments")}
        assert compare_metadata(MigrationContext.configure(connection, opts=options), tables.metadata) == []


def test_postgresql_does_not_compress_blocks_a_second_time(postgres_url):
    query = "SELECT attstorage FROM pg_attribute WHERE attrelid = 'blocks'::regclass AND attname = 'data'"
    with contextlib.closing(Database(postgres_url)) as database:
        schema.migrate(database)
        with database.reading() as connection:
            assert connection.scalar(sa.text(query)) == "e"  # external


def test_several_processes_may_migrate_at_once(database_url):
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda _: command("migrate", "--database", database_url), range(3)))
    assert [(each.returncode, each.stderr) for each in results] == [(0, b"")] * 3
    assert sum(b"has been brought" in each.stdout for each in results) == 1
    with contextlib.closing(Database(database_url)) as database:
        assert not schema.identity(database).paired


def test_a_newer_schema_is_left_alone(database):
    with database.writing() as connection:
        connection.execute(sa.text("UPDATE archiver_version SET version_num = '9999'"))
    assert (schema.is_current(database), schema.migrate(database)) == (True, False)


def test_a_database_that_is_not_utf8_is_refused_with_the_remedy(testbed, postgres_url):
    name = postgres_url.rpartition("/")[2]
    testbed.sql(f"DROP DATABASE {name}")
    testbed.sql(f"CREATE DATABASE {name} ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0")
    result = command("migrate", "--database", postgres_url)
    assert (result.returncode, b"LATIN1" in result.stderr, b"ENCODING 'UTF8'" in result.stderr) == (2, True, True)


def test_a_role_that_may_not_add_an_extension_still_migrates(postgres_url, caplog):
    url = sa.make_url(postgres_url)
    with contextlib.closing(Database(postgres_url)) as admin, admin.writing() as connection:
        connection.exec_driver_sql(f"CREATE ROLE {url.database} LOGIN PASSWORD 'x'")
        connection.exec_driver_sql(f"GRANT CREATE ON SCHEMA public TO {url.database}")
    own = url.set(username=url.database, password="x").render_as_string(hide_password=False)
    with contextlib.closing(Database(own)) as database:
        assert (schema.migrate(database), schema.is_current(database)) == (True, True)
    with contextlib.closing(Database(postgres_url)) as admin, admin.writing() as connection:
        connection.exec_driver_sql(f"DROP OWNED BY {url.database}; DROP ROLE {url.database}")
    assert "gets no index" in caplog.text
