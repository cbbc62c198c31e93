"""The tables. Times are epoch milliseconds. A change here needs a migration."""

from typing import Any, TypeVar

import msgspec
from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
)

from reelastic.spec.job import JobSpec
from reelastic.spec.result import JobResult, Progress, StoredFile
from reelastic.spec.scope import Scope
from reelastic.spec.values import dumps, loads

T = TypeVar("T")

# IDs sort by age only if they are compared byte by byte.
Identifier = Text().with_variant(Text(collation="C"), "postgresql")
# SQLite counts up only in a column that is declared exactly INTEGER.
Serial = BigInteger().with_variant(Integer(), "sqlite")


class DamagedRecord(Exception):
    """What is stored is not the value that it should be."""


class Document(TypeDecorator[Any]):
    """One of our values, as JSON."""

    impl = Text
    cache_ok = True

    def __init__(self, kind: Any) -> None:
        super().__init__()
        self.kind = kind

    def process_bind_param(self, value: object, dialect: Dialect) -> str | None:
        return None if value is None else dumps(value).decode()

    def process_result_value(self, value: str | None, dialect: Dialect) -> object:
        return None if value is None else decoded(value, self.kind)


def decoded(document: str, kind: type[T]) -> T:
    try:
        return loads(document, kind)
    except msgspec.DecodeError as error:
        raise DamagedRecord(str(error)) from error


metadata = MetaData()

# Pipelines too; DBOS has a table `queues`. A `document` is its front end's own JSON.
queues = Table(
    "job_queues",
    metadata,
    Column("id", Identifier, primary_key=True),
    Column("frontend", Identifier, nullable=False),
    Column("paused", Boolean, nullable=False),
    # Its Submitted jobs: counting a million of them would slow every CreateJob.
    Column("queued", BigInteger, nullable=False, default=0),
    Column("document", Text, nullable=False),
    Column("max_running", Integer),
)

presets = Table(
    "presets",
    metadata,
    Column("kind", Identifier, primary_key=True),  # which front end's, and what for
    Column("id", Identifier, primary_key=True),
    Column("document", Text, nullable=False),
    Column("owner", Identifier),  # the limited key that made it, and whose quota it counts against
)

jobs = Table(
    "jobs",
    metadata,
    # The order of arrival, which does not depend on any machine's clock.
    Column("number", Serial, primary_key=True),
    Column("id", Identifier, nullable=False),
    Column("frontend", Identifier, nullable=False),
    Column("queue_id", Identifier, nullable=False),
    Column("status", Identifier, nullable=False),
    Column("priority", Integer, nullable=False),
    Column("submitted_at", BigInteger, nullable=False),
    Column("started_at", BigInteger),
    Column("finished_at", BigInteger),
    Column("stop_requested", Boolean, nullable=False, default=False),
    Column("publishing", Boolean, nullable=False, default=False),
    Column("progress", Document(Progress)),
    Column("idempotency_digest", LargeBinary),
    Column("request_digest", LargeBinary),
    Column("scope", Document(Scope)),
    Column("successor_id", Identifier),  # the job that a person started in its place
    Column("request", Text, nullable=False),
    Column("result", Document(JobResult)),  # less its files
    # Large, and last, so that reading a job passes over them.
    Column("presets", Text, nullable=False),
    Column("spec", Document(JobSpec)),
    Column("files", Document(tuple[StoredFile, ...])),
    Index("jobs_by_id", "id", unique=True),
    Index("jobs_by_status", "status", "frontend", "id"),
    Index("jobs_by_status_and_queue", "status", "queue_id", "id"),
    Index("jobs_by_idempotency", "idempotency_digest", unique=True),
)
Index("jobs_in_turn", jobs.c.queue_id, jobs.c.status, jobs.c.priority.desc(), jobs.c.number)

# What a search reads: a narrow table, so that a million rows are quick to pass over.
job_inputs = Table(
    "job_inputs",
    metadata,
    Column("job_id", Identifier, ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
    Column("addresses", Text, nullable=False),
    sqlite_with_rowid=False,
)

access_keys = Table(
    "access_keys",
    metadata,
    Column("id", Identifier, primary_key=True),
    Column("name", Text, nullable=False),
    # SigV4 is symmetric: checking a signature takes the secret itself, not a hash of it.
    Column("sealed_secret", LargeBinary, nullable=False),
    Column("actions", Document(frozenset[str])),
    Column("pipelines", Document(frozenset[str])),
    Column("created_at", BigInteger, nullable=False),
    Column("revoked_at", BigInteger),
    Column("scope", Document(Scope)),
)

# Sign-ins to the console. Nothing here is enough to make a cookie.
sessions = Table(
    "sessions",
    metadata,
    Column("digest", LargeBinary, primary_key=True),
    Column("key_id", Text, nullable=False),
    Column("proof", LargeBinary, nullable=False),
    Column("expires_at", BigInteger, nullable=False),
)

installation = Table(
    "installation",
    metadata,
    Column("name", Identifier, primary_key=True),
    Column("value", Text, nullable=False),
)

counters = Table(
    "counters",
    metadata,
    Column("name", Identifier, primary_key=True),
    Column("labels", Identifier, primary_key=True),
    Column("value", Double, nullable=False),
)

outbox = Table(
    "outbox",
    metadata,
    Column("number", Serial, primary_key=True),
    Column("id", Identifier, nullable=False),
    Column("job_id", Identifier, nullable=False),
    Column("queue_id", Identifier, nullable=False),
    Column("topic", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("interim", Boolean, nullable=False),
    Column("notification", Text, nullable=False),
    Column("created_at", BigInteger, nullable=False),
    Column("due_at", BigInteger),  # null once it has been given up on
    Column("receiver", Text),  # a job's messages reach each receiver in order
    Column("attempts", Integer, nullable=False),
    Column("failing_since", BigInteger),
    Column("last_error", Text),
    Index("outbox_by_job", "job_id", "number"),
    Index("outbox_by_due", "due_at"),
    Index("outbox_by_receiver", "receiver", "number"),
)

reservations = Table(
    "reservations",
    metadata,
    Column("digest", LargeBinary, primary_key=True),  # a name may be too long for an index
    Column("name", Document(tuple[str, str]), nullable=False),  # bucket and key
    Column("job_id", Identifier, nullable=False),
    Index("reservations_by_job", "job_id"),
)

# A digest is of a watcher's name, a file and its version; or of the folder for a file's outputs.
watched_files = Table(
    "watched_files",
    metadata,
    Column("digest", LargeBinary, primary_key=True),
    Column("job_id", Identifier),
    Index("watched_files_by_job", "job_id"),
    sqlite_with_rowid=False,
)

# How often a worker has died in a row while it ran a job, or a task of it.
crashes = Table(
    "crashes",
    metadata,
    Column("job_id", Identifier, primary_key=True),
    Column("task", Integer, primary_key=True),  # -1 for the job itself
    Column("crashes", Integer, nullable=False),
)

workers = Table(
    "workers",
    metadata,
    Column("id", Identifier, primary_key=True),
    Column("host", Text, nullable=False),
    Column("slots", Integer, nullable=False),
    Column("started_at", BigInteger, nullable=False),
    Column("seen_at", BigInteger, nullable=False),
    Column("tasks", Document(dict[str, float]), nullable=False),  # how far each is, by its ID
    Column("jobs_running", Integer, nullable=False),
    Column("jobs_ended", BigInteger, nullable=False),
    Column("busy", Boolean, nullable=False),  # it had a job at some time since the beat before
)
