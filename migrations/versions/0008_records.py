"""What keeps each run's record in the storage current, and the state of `archiver rebuild`.

Triggers note every change to a run, so that no writer has to remember to, and an older release's writes count too.
They only insert, and so they never wait for another transaction.
"""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")

RUN_COLUMNS = (
    "namespace, name, run, platform, phase, completeness, pinned, pod_count, created_at, finished_at, cluster_id, "
    'superseded, given_up_at, reason, "user", user_label, labels, known_as, cause, fault_node, culprit_node'
)
ITS_RUN = "SELECT NEW.experiment_id"
# For each table: the runs that a row belongs to, which updates count, and when.
WATCHED = {
    "experiments": (
        "SELECT NEW.id",
        f"UPDATE OF {RUN_COLUMNS}",
        "coalesce(NEW.finished_at, OLD.finished_at) IS NOT NULL",
    ),
    "pods": (ITS_RUN, "UPDATE", None),
    "owners": (ITS_RUN, "UPDATE", None),
    "diagnoses": (ITS_RUN, "UPDATE", None),
    "events": (
        "SELECT experiment_id FROM pods WHERE uid = NEW.object_uid "
        "UNION ALL SELECT experiment_id FROM owners WHERE uid = NEW.object_uid",
        "UPDATE",
        None,
    ),
    # Appends to an open log are nearly all of capture's writes, and they are passed over.
    "logs": (
        "SELECT experiment_id FROM pods WHERE uid = NEW.pod_uid",
        "UPDATE",
        "NEW.completeness <> 'capturing' OR OLD.completeness <> 'capturing'",
    ),
}


def upgrade() -> None:
    op.add_column("archive", sa.Column("rebuild", sa.Text()))
    op.create_table(
        "run_changes",
        sa.Column("id", ID, nullable=False),
        sa.Column("experiment_id", ID, nullable=False),
        sa.PrimaryKeyConstraint("id", name="run_changes_pk"),
    )
    op.create_table(
        "records",
        sa.Column("experiment_id", ID, autoincrement=False, nullable=False),
        sa.Column("due_at", sa.BigInteger()),
        sa.Column("changes", sa.BigInteger(), nullable=False, server_default="0"),
        sa.Column("leased_until", sa.BigInteger(), nullable=False, server_default="0"),
        sa.Column("tries", sa.Integer(), nullable=False, server_default="0"),
        sa.PrimaryKeyConstraint("experiment_id", name="records_pk"),
        sa.ForeignKeyConstraint(
            ["experiment_id"], ["experiments.id"], name="records_experiment_id_fk", ondelete="CASCADE"
        ),
    )
    is_due = sa.text("due_at IS NOT NULL")
    op.create_index("records_due_at_ix", "records", ["due_at"], postgresql_where=is_due, sqlite_where=is_due)
    op.create_table(
        "removal_notes",
        sa.Column("id", ID, nullable=False),
        sa.Column("content", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="removal_notes_pk"),
        sqlite_autoincrement=True,
    )
    for table, (runs, update, condition) in WATCHED.items():
        _watch(table, runs, update, condition)
    op.execute(
        "INSERT INTO records (experiment_id, due_at) SELECT id, 0 FROM experiments WHERE finished_at IS NOT NULL"
    )


def _watch(table: str, runs: str, update: str, condition: str | None) -> None:
    connection = op.get_bind()
    action = f"BEGIN INSERT INTO run_changes (experiment_id) {runs}; END"
    if connection.dialect.name == "postgresql":
        # It runs with its owner's rights, so an agent's role needs no new one.
        schema = connection.scalar(sa.text("SELECT quote_ident(current_schema)"))
        op.execute(
            f"CREATE OR REPLACE FUNCTION note_change_in_{table}() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER "
            f"SET search_path = {schema}, pg_temp AS $$ {action.removesuffix('END')} RETURN NULL; END $$"
        )
        action = f"EXECUTE FUNCTION note_change_in_{table}()"
    when = f"WHEN ({condition})" if condition else ""
    op.execute(f"CREATE TRIGGER {table}_inserted AFTER INSERT ON {table} FOR EACH ROW {action}")
    op.execute(f"CREATE TRIGGER {table}_updated AFTER {update} ON {table} FOR EACH ROW {when} {action}")
