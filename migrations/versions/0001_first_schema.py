"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "archive",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("paired", sa.Boolean(), nullable=False),
        sa.Column("retention_turn", sa.BigInteger()),
        sa.PrimaryKeyConstraint("id", name="archive_pk"),
    )
    op.create_table(
        "events",
        sa.Column("uid", NAME, nullable=False),
        sa.Column("version", sa.BigInteger(), nullable=False),
        sa.Column("namespace", NAME, nullable=False),
        sa.Column("object_uid", NAME, nullable=False),
        sa.Column("object_kind", sa.Text(), nullable=False),
        sa.Column("object_name", sa.Text(), nullable=False),
        sa.Column("field_path", sa.Text()),
        sa.Column("type", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("message", sa.Text(), nullable=False),
        sa.Column("reporter", sa.Text()),
        sa.Column("count", sa.BigInteger(), nullable=False),
        sa.Column("first_at", sa.BigInteger(), nullable=False),
        sa.Column("last_at", sa.BigInteger(), nullable=False),
        sa.Column("first_version", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("uid", name="events_pk"),
    )
    op.create_index("events_object_uid_ix", "events", ["object_uid"])
    op.create_table(
        "experiments",
        sa.Column("id", ID, nullable=False),
        sa.Column("namespace", NAME, nullable=False),
        sa.Column("name", NAME, nullable=False),
        sa.Column("run", sa.Integer(), nullable=False),
        sa.Column("platform", sa.Text(), nullable=False),
        sa.Column("phase", sa.Text(), nullable=False),
        sa.Column("completeness", sa.Text()),
        sa.Column("pinned", sa.Boolean(), nullable=False),
        sa.Column("pod_count", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("finished_at", sa.BigInteger()),
        sa.PrimaryKeyConstraint("id", name="experiments_pk"),
        sa.UniqueConstraint("name", "namespace", "run", name="experiments_name_namespace_run_uq"),
        sqlite_autoincrement=True,
    )
    op.create_index("experiments_created_at_id_ix", "experiments", ["created_at", "id"])
    op.create_index("experiments_finished_at_id_ix", "experiments", ["finished_at", "id"])
    for column in ("namespace", "platform", "phase"):
        op.create_index(f"experiments_{column}_created_at_id_ix", "experiments", [column, "created_at", "id"])
    op.create_table(
        "objects",
        sa.Column("id", ID, nullable=False),
        sa.Column("key", NAME, nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("length", sa.BigInteger(), nullable=False),
        sa.Column("expires_at", sa.BigInteger()),
        sa.PrimaryKeyConstraint("id", name="objects_pk"),
        sa.UniqueConstraint("key", name="objects_key_uq"),
        sqlite_autoincrement=True,
    )
    op.create_index(
        "objects_expiring_ix",
        "objects",
        ["expires_at"],
        postgresql_where=sa.text("expires_at IS NOT NULL"),
        sqlite_where=sa.text("expires_at IS NOT NULL"),
    )
    op.create_table(
        "removed_pods",
        sa.Column("uid", NAME, nullable=False),
        sa.Column("namespace", NAME, nullable=False),
        sa.Column("name", NAME, nullable=False),
        sa.Column("deleted_at", sa.BigInteger()),
        sa.PrimaryKeyConstraint("uid", name="removed_pods_pk"),
    )
    op.create_index("removed_pods_deleted_at_ix", "removed_pods", ["deleted_at"])
    op.create_table(
        "removed_runs",
        sa.Column("name", NAME, nullable=False),
        sa.Column("namespace", NAME, nullable=False),
        sa.Column("run", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("name", "namespace", name="removed_runs_pk"),
    )
    op.create_table(
        "signing_key",
        sa.Column("secret", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("secret", name="signing_key_pk"),
    )
    op.create_table(
        "workers",
        sa.Column("id", NAME, nullable=False),
        sa.Column("scope", sa.Text(), nullable=False),
        sa.Column("node", NAME),
        sa.Column("behind", sa.Boolean(), nullable=False),
        sa.Column("seen_at", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="workers_pk"),
    )
    op.create_table(
        "owners",
        sa.Column("experiment_id", ID, nullable=False),
        sa.Column("uid", NAME, nullable=False),
        sa.Column("api_version", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("name", NAME, nullable=False),
        sa.Column("version", sa.BigInteger(), nullable=False),
        sa.Column("phase", sa.Text()),
        sa.Column("gone_at", sa.BigInteger()),
        sa.Column("manifest", sa.JSON()),
        sa.ForeignKeyConstraint(["experiment_id"], ["experiments.id"], name="owners_experiment_id_fk"),
        sa.PrimaryKeyConstraint("experiment_id", "uid", name="owners_pk"),
    )
    op.create_index("owners_name_ix", "owners", ["name"])
    op.create_index("owners_uid_ix", "owners", ["uid"])
    op.create_table(
        "pods",
        sa.Column("uid", NAME, nullable=False),
        sa.Column("experiment_id", ID, nullable=False),
        sa.Column("namespace", NAME, nullable=False),
        sa.Column("name", NAME, nullable=False),
        sa.Column("version", sa.BigInteger(), nullable=False),
        sa.Column("owner_uid", NAME),
        sa.Column("alias", NAME),
        sa.Column("role", sa.Text()),
        sa.Column("index", sa.Integer()),
        sa.Column("rank", sa.Integer()),
        sa.Column("main_container", sa.Text(), nullable=False),
        sa.Column("containers", sa.JSON(), nullable=False),
        sa.Column("node", NAME),
        sa.Column("phase", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text()),
        sa.Column("ended_by_deletion", sa.Boolean(), nullable=False),
        sa.Column("disrupted", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("finished_at", sa.BigInteger()),
        sa.Column("deletion_requested_at", sa.BigInteger()),
        sa.Column("deleted_at", sa.BigInteger()),
        sa.Column("history", sa.JSON(), nullable=False),
        sa.Column("manifest", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["experiment_id"], ["experiments.id"], name="pods_experiment_id_fk"),
        sa.PrimaryKeyConstraint("uid", name="pods_pk"),
    )
    op.create_index("pods_alias_ix", "pods", ["alias"])
    op.create_index("pods_deleted_at_ix", "pods", ["deleted_at"])
    op.create_index("pods_experiment_id_ix", "pods", ["experiment_id"])
    op.create_index("pods_name_ix", "pods", ["name"])
    op.create_index("pods_node_created_at_ix", "pods", ["node", "created_at"])
    op.create_index("pods_owner_uid_ix", "pods", ["owner_uid"])
    op.create_table(
        "logs",
        sa.Column("id", ID, nullable=False),
        sa.Column("pod_uid", NAME, nullable=False),
        sa.Column("container", NAME, nullable=False),
        sa.Column("attempt", sa.Integer(), nullable=False),
        sa.Column("container_id", sa.Text()),
        sa.Column("started_at", sa.BigInteger()),
        sa.Column("finished_at", sa.BigInteger()),
        sa.Column("exit_code", sa.BigInteger()),
        sa.Column("reason", sa.Text()),
        sa.Column("message", sa.Text()),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("lines", sa.BigInteger(), nullable=False),
        sa.Column("completeness", sa.Text(), nullable=False),
        sa.Column("gaps", sa.JSON(), nullable=False),
        sa.Column("cursor", sa.JSON(), nullable=False),
        sa.Column("worker", NAME),
        sa.Column("epoch", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("sealed_size", sa.BigInteger(), nullable=False),
        sa.Column("seal_at", sa.BigInteger()),
        sa.Column("seal_lease", sa.BigInteger()),
        sa.ForeignKeyConstraint(["pod_uid"], ["pods.uid"], name="logs_pod_uid_fk"),
        sa.PrimaryKeyConstraint("id", name="logs_pk"),
        sa.UniqueConstraint("pod_uid", "container", "attempt", name="logs_pod_uid_container_attempt_uq"),
        sqlite_autoincrement=True,
    )
    op.create_index(
        "logs_capturing_ix",
        "logs",
        ["worker"],
        postgresql_where=sa.text("completeness = 'capturing'"),
        sqlite_where=sa.text("completeness = 'capturing'"),
    )
    op.create_index(
        "logs_unsealed_ix",
        "logs",
        ["seal_at"],
        postgresql_where=sa.text("seal_at IS NOT NULL"),
        sqlite_where=sa.text("seal_at IS NOT NULL"),
    )
    op.create_table(
        "blocks",
        sa.Column("log_id", ID, nullable=False),
        sa.Column("position", sa.BigInteger(), nullable=False),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("lines_before", sa.BigInteger(), nullable=False),
        sa.Column("line_count", sa.Integer(), nullable=False),
        sa.Column("min_stamp", sa.BigInteger(), nullable=False),
        sa.Column("max_stamp", sa.BigInteger(), nullable=False),
        sa.Column("object_id", ID),
        sa.Column("offset", sa.BigInteger()),
        sa.Column("length", sa.Integer(), nullable=False),
        sa.Column("data", sa.LargeBinary()),
        sa.ForeignKeyConstraint(["log_id"], ["logs.id"], name="blocks_log_id_fk"),
        sa.ForeignKeyConstraint(["object_id"], ["objects.id"], name="blocks_object_id_fk"),
        sa.PrimaryKeyConstraint("log_id", "position", name="blocks_pk"),
    )
    op.create_index("blocks_log_id_lines_before_position_ix", "blocks", ["log_id", "lines_before", "position"])
    op.create_index("blocks_object_id_ix", "blocks", ["object_id"])
