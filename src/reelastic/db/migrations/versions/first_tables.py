"""Create the tables."""

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Double, Integer, LargeBinary, Text, text

from reelastic.db.tables import Identifier, Serial

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "pipelines",
        Column("id", Identifier, primary_key=True),
        Column("paused", Boolean, nullable=False),
        Column("queued", BigInteger, nullable=False),
        Column("pipeline", Text, nullable=False),
    )
    op.create_table(
        "presets",
        Column("id", Identifier, primary_key=True),
        Column("preset", Text, nullable=False),
    )

    op.create_table(
        "jobs",
        Column("number", Serial, primary_key=True),
        Column("id", Identifier, nullable=False),
        Column("pipeline_id", Identifier, nullable=False),
        Column("status", Identifier, nullable=False),
        Column("priority", Integer, nullable=False),
        Column("finished_at", BigInteger),
        Column("stop_requested", Boolean, nullable=False),
        Column("publishing", Boolean, nullable=False),
        Column("progress", Text),
        Column("idempotency_digest", LargeBinary),
        Column("request_digest", LargeBinary),
        Column("job", Text, nullable=False),
        Column("presets", Text, nullable=False),
    )
    op.create_index("jobs_by_id", "jobs", ["id"], unique=True)
    op.create_index("jobs_by_status", "jobs", ["status", "id"])
    op.create_index("jobs_by_status_and_pipeline", "jobs", ["status", "pipeline_id", "id"])
    op.create_index("jobs_by_idempotency", "jobs", ["idempotency_digest"], unique=True)
    op.create_index(
        "jobs_in_turn", "jobs", ["pipeline_id", "status", text("priority DESC"), "number"]
    )

    op.create_table(
        "access_keys",
        Column("id", Identifier, primary_key=True),
        Column("name", Text, nullable=False),
        Column("secret", Text, nullable=False),
        Column("actions", Text),
        Column("pipelines", Text),
        Column("created_at", BigInteger, nullable=False),
        Column("revoked_at", BigInteger),
    )
    op.create_table(
        "sessions",
        Column("digest", LargeBinary, primary_key=True),
        Column("key_id", Text, nullable=False),
        Column("proof", LargeBinary, nullable=False),
        Column("expires_at", BigInteger, nullable=False),
    )
    op.create_table(
        "installation",
        Column("name", Identifier, primary_key=True),
        Column("value", Text, nullable=False),
    )
    op.create_table(
        "counters",
        Column("name", Identifier, primary_key=True),
        Column("labels", Identifier, primary_key=True),
        Column("value", Double, nullable=False),
    )

    op.create_table(
        "outbox",
        Column("number", Serial, primary_key=True),
        Column("message_id", Identifier, nullable=False),
        Column("job_id", Identifier, nullable=False),
        Column("pipeline_id", Identifier, nullable=False),
        Column("topic", Text, nullable=False),
        Column("receiver", Text, nullable=False),
        Column("state", Text, nullable=False),
        Column("notification", Text, nullable=False),
        Column("created_at", BigInteger, nullable=False),
        Column("attempts", Integer, nullable=False),
        Column("failing_since", BigInteger),
        Column("due_at", BigInteger),
        Column("last_error", Text),
        Column("worker_id", Identifier),
    )
    op.create_index("outbox_by_job", "outbox", ["job_id", "number"])
    op.create_index("outbox_by_due", "outbox", ["due_at"])
    op.create_index("outbox_by_worker", "outbox", ["worker_id"])

    op.create_table(
        "reservations",
        Column("digest", LargeBinary, primary_key=True),
        Column("name", Text, nullable=False),
        Column("job_id", Identifier, nullable=False),
    )
    op.create_index("reservations_by_job", "reservations", ["job_id"])

    op.create_table(
        "plans",
        Column("job_id", Identifier, primary_key=True),
        Column("prepared", Text, nullable=False),
    )
    op.create_table(
        "chunks",
        Column("job_id", Identifier, primary_key=True),
        Column("task", Integer, primary_key=True),
        Column("weight", Double, nullable=False),
        Column("worker_id", Identifier),
        Column("fraction", Double, nullable=False),
        Column("outcome", Text),
    )
    op.create_index("chunks_by_worker", "chunks", ["worker_id", "job_id"])

    op.create_table(
        "workers",
        Column("id", Identifier, primary_key=True),
        Column("host", Text, nullable=False),
        Column("slots", Integer, nullable=False),
        Column("started_at", BigInteger, nullable=False),
        Column("seen_at", BigInteger, nullable=False),
    )
