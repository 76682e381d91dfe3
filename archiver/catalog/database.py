"""Connections and transactions, alike on SQLite and PostgreSQL."""

import contextlib
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from archiver.catalog.address import connection_parameters, location_of
from archiver.errors import DatabaseError, RejectedError, SettingsError, first_line
from archiver.files import network_file_system
from archiver.masking import Masker
from archiver.times import SECOND, now

T = TypeVar("T")

# A paused process must not keep rows locked against the replica that takes over from it.
_IDLE_LIMIT = "SET LOCAL idle_in_transaction_session_timeout = '8s'"
_SNAPSHOT = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY"
_PARAMETERS_PER_STATEMENT = 500
_ROWS_PER_PAGE = 500
_MOST_LOCKS = 32  # PostgreSQL keeps room for 64 in each transaction
_CONNECTION_LIFE = 120  # seconds; a connection that only reads would never notice that its server has been replaced
_READ_ONLY = "25006"
_SHARED = "Another program has tables in this database. Give the archiver a database of its own."
_REMEDIES = {
    _READ_ONLY: "It is a standby, or has been set read-only. Point --database at the primary, or list all the hosts.",
    "42P07": _SHARED,
    "42710": _SHARED,
    "42501": "Grant the role that right. An agent's role gets its rights from `archiver migrate --agent-role`.",
    "53100": "Its disk is full. Give it more room, or shorten the retention.",
}
# The SQLSTATE classes that blame the values: bad data, a constraint, a size limit, a trigger, and a damaged row.
_REFUSALS = ("09", "21", "22", "23", "27", "2F", "38", "39", "44", "54", "P0", "XX001", "XX002")


class Database:
    """A pool of connections, and the masker through which stored manifests and messages are read."""

    def __init__(self, url: str, connections: int = 10, secret_names: Sequence[str] = ()) -> None:
        self.masker = Masker(secret_names)
        # A pool of one gets a second connection while it needs it, so that a heartbeat never waits behind a write.
        spare = int(connections == 1)
        options: dict[str, Any] = {"pool_size": connections, "max_overflow": spare, "hide_parameters": True}
        self.file: Path | None = None
        if url.startswith("sqlite:"):
            self.file = Path(sa.make_url(url).database or "")
            self.location = str(self.file)
            self.engine = sa.create_engine(url, connect_args={"timeout": 30, "isolation_level": None}, **options)
            # The write-ahead log needs memory that all users of the file share, which a network cannot give.
            journal = "DELETE" if network_file_system(self.file) else "WAL"
            sa.event.listen(self.engine, "connect", partial(_prepare_sqlite, journal))
        else:
            parameters = connection_parameters(url)
            self.location = location_of(parameters)
            options |= {"pool_pre_ping": True, "pool_timeout": 10, "pool_recycle": _CONNECTION_LIFE}
            # Behind a pooler, the next transaction may meet another server connection, without the prepared statement.
            arguments = {**parameters, "prepare_threshold": None}
            self.engine = sa.create_engine("postgresql+psycopg://", connect_args=arguments, **options)
            sa.event.listen(self.engine, "connect", self._require_utf8)
            sa.event.listen(self.engine, "handle_error", _leave_read_only_server)

    @contextlib.contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """Each statement sees what is committed when it runs, and no transaction stays open."""
        with self._translated(), self.engine.connect() as connection:
            yield connection if self.file else connection.execution_options(isolation_level="AUTOCOMMIT")

    @contextlib.contextmanager
    def snapshot(self) -> Iterator[sa.Connection]:
        """All statements see the catalog as the first one did. It holds up no writer."""
        with self._translated(), self.engine.begin() as connection:
            connection.exec_driver_sql("BEGIN" if self.file else f"{_SNAPSHOT}; {_IDLE_LIMIT}")
            yield connection

    @contextlib.contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        with self._translated(), self.engine.begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE" if self.file else _IDLE_LIMIT)
            yield connection

    def close(self) -> None:
        self.engine.dispose()

    def check(self) -> None:
        """Raises `DatabaseError` if the database is away, which tells an outage from one item's fault."""
        with self.reading() as connection:
            connection.execute(sa.select(1))

    def _require_utf8(self, connection: Any, _: object) -> None:
        if (encoding := connection.info.parameter_status("server_encoding")) not in ("UTF8", None):
            connection.close()
            raise SettingsError(
                f"The database {self.location} has the encoding {encoding}, and other people's text needs UTF-8. "
                "Make one with CREATE DATABASE … ENCODING 'UTF8' TEMPLATE template0. "
                "To keep what is stored, move it there with pg_dump and pg_restore."
            )

    @contextlib.contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except (sa.exc.DBAPIError, sa.exc.TimeoutError, OverflowError) as error:
            if isinstance(error, sa.exc.DataError | sa.exc.IntegrityError | OverflowError) or (
                sqlstate(error).startswith(_REFUSALS)
            ):
                raise RejectedError(first_line(getattr(error, "orig", error))) from error
            remedy = (
                "Check its permissions and the free space, or choose another --data-dir."
                if self.file
                else _REMEDIES.get(
                    sqlstate(error), "Check that it is up, and the address, role and password in --database."
                )
            )
            cause = first_line(getattr(error, "orig", error)).rpartition(" failed: ")[2]
            raise DatabaseError(f"Cannot use the database {self.location}: {cause}. {remedy}") from error


def sqlstate(error: BaseException | None) -> str:
    """PostgreSQL's code for an error that SQLAlchemy has raised, or nothing."""
    return getattr(getattr(error, "orig", None), "sqlstate", None) or ""


def _leave_read_only_server(context: sa.engine.ExceptionContext) -> None:
    """After a failover the pool's connections may lead to a server that now only reads. New ones find the primary."""
    if getattr(context.original_exception, "sqlstate", None) == _READ_ONLY:
        context.is_disconnect = True


def _prepare_sqlite(journal: str, connection: sqlite3.Connection, _: object) -> None:
    # FULL, because a batch leaves the spool as soon as it is committed.
    for pragma in (
        f"journal_mode = {journal}",
        "synchronous = FULL",
        "foreign_keys = ON",
        "journal_size_limit = 67108864",
    ):
        connection.execute(f"PRAGMA {pragma}")
    # As in PostgreSQL, which counts from the lowest bit of the first byte.
    connection.create_function("get_bit", 2, lambda data, bit: data[bit >> 3] >> (bit & 7) & 1, deterministic=True)


def lock(connection: sa.Connection, name: str) -> None:
    """Takes a named lock until the transaction ends. On SQLite a writing transaction is alone anyway."""
    if connection.dialect.name == "postgresql":
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_lock_key(name))))


def lock_filing(connection: sa.Connection, namespaces: Iterable[str]) -> None:
    """Takes the turn to file in these namespaces, while others file elsewhere. The lock `filing` is that of them all.

    Call it once in a transaction. The locks are taken in one order, so that no two writers wait for each other.
    """
    keys = sorted({_lock_key(f"filing:{name}") for name in namespaces})
    if len(keys) > _MOST_LOCKS:
        lock(connection, "filing")
    elif connection.dialect.name == "postgresql":
        shared = sa.func.pg_advisory_xact_lock_shared(_lock_key("filing"))
        connection.execute(sa.select(shared, *map(sa.func.pg_advisory_xact_lock, keys)))


def _lock_key(name: str) -> int:
    return zlib.crc32(f"archiver:{name}".encode())


def clock(connection: sa.Connection) -> int:
    """The database's time, which is the one time that all replicas agree on."""
    if connection.dialect.name == "postgresql":
        return int(connection.execute(sa.text("SELECT extract(epoch FROM clock_timestamp())")).scalar_one() * SECOND)
    return now()


def server_start(database: Database) -> object:
    """A value that changes when another server, or the same one after a crash, stands behind the address."""
    if database.file:
        return None
    with database.reading() as connection:
        return connection.scalar(sa.select(sa.func.pg_postmaster_start_time()))


def upsert(connection: sa.Connection, table: sa.Table) -> postgresql.Insert | sqlite.Insert:
    return postgresql.insert(table) if connection.dialect.name == "postgresql" else sqlite.insert(table)


def in_pages(
    database: Database, query: sa.Select[*tuple[Any, ...]], *key: sa.Column[Any], size: int = _ROWS_PER_PAGE
) -> Iterator[Sequence[sa.Row[*tuple[Any, ...]]]]:
    """The rows of a query that selects the key and is ordered by it. No connection is held between two pages.

    Each page begins after the last key of the page before, so the rows may be changed meanwhile.
    """
    rest = query
    while True:
        with database.reading() as connection:
            rows = connection.execute(rest.limit(size)).all()
        if rows:
            yield rows
        if len(rows) < size:
            return
        rest = query.where(sa.tuple_(*key) > tuple(rows[-1]._mapping[column] for column in key))


def in_groups(values: Iterable[T]) -> Iterator[list[T]]:
    rest = iter(values)
    while group := list(islice(rest, _PARAMETERS_PER_STATEMENT)):
        yield group
