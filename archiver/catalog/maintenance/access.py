"""The key that signs links and cookies, and the database rights of an agent."""

import secrets

import sqlalchemy as sa

from archiver.catalog.database import Database
from archiver.catalog.tables import signing_key
from archiver.errors import SettingsError

# It adds and updates what it captures. It cannot delete a run, unpin, read stored text, or read the signing key.
_AGENT_RIGHTS = (
    "SELECT ON archiver_version, archive, events, removed_runs, missed_pods",
    "SELECT, INSERT ON experiments, owners",
    "UPDATE (phase, completeness, pod_count, created_at, finished_at, cluster_id, given_up_at) ON experiments",
    'UPDATE (reason, "user", labels, known_as, platform, superseded) ON experiments',
    "SELECT, INSERT, DELETE ON pod_labels",
    "UPDATE (diagnose_at, cause, fault_node, culprit_node, stalled_since, unseen_pods) ON experiments",
    "UPDATE (settling_since, decided_at, former_phase, corrected_at) ON experiments",
    "UPDATE (cluster_id) ON events",
    "SELECT, INSERT, UPDATE ON pods, logs, workers, clusters",
    "SELECT, UPDATE (deleted_at) ON removed_pods",
    "INSERT ON blocks",
    "USAGE ON SEQUENCE experiments_id_seq, logs_id_seq",
)


def current_key(database: Database) -> str:
    with database.reading() as connection:
        return str(connection.execute(sa.select(signing_key.c.secret)).scalar_one())


def rotate_key(database: Database) -> None:
    with database.writing() as connection:
        connection.execute(signing_key.update().values(secret=secrets.token_hex(32)))


def grant_agent(database: Database, role: str) -> None:
    if database.file:
        raise SettingsError("SQLite has no roles. Give --agent-role only with a PostgreSQL --database.")
    with database.writing() as connection:
        name = connection.scalar(
            sa.text("SELECT quote_ident(rolname) FROM pg_roles WHERE rolname = :role"), {"role": role}
        )
        if name is None:
            raise SettingsError(f"The database has no role {role!r}. Make it with CREATE ROLE … LOGIN PASSWORD ….")
        # A hardened database lets nobody in by default.
        schema, base = connection.execute(
            sa.text("SELECT quote_ident(current_schema), quote_ident(current_catalog)")
        ).one()
        entry = f"CONNECT ON DATABASE {base}", f"USAGE ON SCHEMA {schema}"
        for right in (*entry, *_AGENT_RIGHTS):
            connection.exec_driver_sql(f"GRANT {right} TO {name}".replace("%", "%%"))
        # PostgreSQL only warns of a right that this role may not pass on.
        held = sa.select(
            sa.func.has_database_privilege(role, sa.func.current_database(), "CONNECT"),
            sa.func.has_schema_privilege(role, sa.func.current_schema(), "USAGE"),
        )
        for right, is_held in zip(entry, connection.execute(held).one(), strict=True):
            if not is_held:
                raise SettingsError(f"This role may not let the agent in. As its owner, run: GRANT {right} TO {name};")
