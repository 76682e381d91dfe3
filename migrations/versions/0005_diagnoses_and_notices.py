"""Stored diagnoses, stalls, and the notices that wait for the webhook.

The new tables' rows go with their run by themselves, so that a process of the release before can still remove one.
`diagnose_at` starts at 0, which queues the runs that are stored already, and those that such a process adds.
"""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.add_column("experiments", sa.Column("diagnose_at", sa.BigInteger(), server_default="0"))
    for name in ("cause", "fault_node", "culprit_node"):
        op.add_column("experiments", sa.Column(name, NAME))
    for name in ("stalled_since", "stalled_mark"):
        op.add_column("experiments", sa.Column(name, sa.BigInteger()))
    op.create_index("experiments_cause_created_at_id_ix", "experiments", ["cause", "created_at", "id"])
    _index_where_set("experiments", "diagnose_at", "id")
    for name in ("fault_node", "culprit_node", "stalled_since"):
        _index_where_set("experiments", name)

    op.create_table(
        "diagnoses",
        sa.Column("experiment_id", ID, autoincrement=False, nullable=False),
        sa.Column("rules", sa.Text(), nullable=False),
        sa.Column("inputs", sa.Text()),
        sa.Column("tries", sa.Integer(), nullable=False),
        sa.Column("stored_at", sa.BigInteger(), nullable=False),
        sa.Column("summary", sa.Text()),
        sa.Column("content", sa.JSON()),
        sa.PrimaryKeyConstraint("experiment_id", name="diagnoses_pk"),
        _goes_with_its_run("diagnoses"),
    )
    op.create_table(
        "notices",
        sa.Column("id", NAME, nullable=False),
        sa.Column("experiment_id", ID, nullable=False),
        sa.Column("type", NAME, nullable=False),
        sa.Column("occasion", sa.BigInteger(), nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("send_at", sa.BigInteger()),
        sa.Column("tries", sa.Integer(), nullable=False),
        sa.Column("body", sa.JSON()),
        sa.PrimaryKeyConstraint("id", name="notices_pk"),
        sa.UniqueConstraint("experiment_id", "type", "occasion", name="notices_experiment_id_type_occasion_uq"),
        _goes_with_its_run("notices"),
    )
    _index_where_set("notices", "send_at")
    op.create_table(
        "subscriptions",
        sa.Column("scope", NAME, nullable=False),
        sa.Column("type", NAME, nullable=False),
        sa.Column("since", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("scope", "type", name="subscriptions_pk"),
    )


def _index_where_set(table: str, *columns: str) -> None:
    is_set = sa.text(f"{columns[0]} IS NOT NULL")
    op.create_index(f"{table}_{columns[0]}_ix", table, list(columns), postgresql_where=is_set, sqlite_where=is_set)


def _goes_with_its_run(table: str) -> sa.ForeignKeyConstraint:
    name = f"{table}_experiment_id_fk"
    return sa.ForeignKeyConstraint(["experiment_id"], ["experiments.id"], name=name, ondelete="CASCADE")
