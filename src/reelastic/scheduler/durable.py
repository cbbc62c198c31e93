"""DBOS and the database as running work uses them: through outages, and behind the fence."""

import contextvars
import logging
import math
import re
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, TypeVar

import msgspec
from dbos import DBOS, DBOSClient, Serializer, SetWorkflowID, WorkflowHandle, WorkflowStatus, error
from sqlalchemy import Connection
from sqlalchemy.exc import SQLAlchemyError

from reelastic.db.database import Database, DatabaseError
from reelastic.db.workers import has_worker
from reelastic.retry import Backoff
from reelastic.spec.values import dumps, loads

log = logging.getLogger(__name__)

P = ParamSpec("P")
T = TypeVar("T")
Query = Callable[Concatenate[Connection, P], T]

APPLICATION = "reelastic"
# A new version would strand the running jobs. Change a workflow's steps with DBOS.patch.
VERSION = "2"
BATCH = 500  # workflow IDs in one statement

_FOR_EVER = Backoff(longest=2, timeout=math.inf)
_OUTAGE = re.compile(r"psycopg\.(OperationalError|errors\.ReadOnlySqlTransaction)")


class Abandoned(BaseException):
    """The work is left as it is, for a later run.

    Not an Exception, so that neither the engine nor DBOS records it as an outcome.
    """


class FencedDatabase:
    """Retries until the database answers, and refuses a worker that was taken for lost."""

    def __init__(self, database: Database, worker_id: str) -> None:
        self.unfenced = database
        self.worker_id = worker_id

    def read(self, query: Query[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        def attempt() -> T:
            with self.unfenced.reading() as connection:
                return query(connection, *args, **kwargs)

        return _FOR_EVER.run(attempt, _is_transient)

    def write(self, change: Query[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """One transaction. It may be repeated after it has committed, if the answer was lost."""

        def attempt() -> T:
            with self.unfenced.writing() as connection:
                self._fence(connection)
                return change(connection, *args, **kwargs)

        return _FOR_EVER.run(attempt, _is_transient)

    def fence(self) -> None:
        """Raises if this worker's row is gone. Others delete it before they take its work."""
        self.read(self._fence)

    def _fence(self, connection: Connection) -> None:
        if not has_worker(connection, self.worker_id):
            raise Abandoned


def _is_transient(fault: Exception) -> bool:
    return isinstance(fault, DatabaseError)


class JsonSerializer(Serializer):
    """Later releases can read JSON; a pickle depends on this release's classes."""

    def serialize(self, data: Any) -> str:
        return dumps(data).decode()

    def deserialize(self, serialized_data: str) -> Any:
        return msgspec.json.decode(serialized_data)

    def name(self) -> str:
        return "reelastic_json"


def typed(recorded: object, kind: type[T]) -> T:
    """A value as it was before DBOS stored it."""
    return loads(dumps(recorded), kind)


class Workflows:
    """This process's DBOS. Register every workflow and queue before the launch."""

    def __init__(self, database: Database, worker_id: str) -> None:
        self._engine = database.engine
        self._worker_id = worker_id
        self._url = self._engine.url.render_as_string(hide_password=False)
        self.running: set[str] = set()  # the IDs of those whose code runs here now
        logger = logging.getLogger("dbos")
        logger.addHandler(logging.NullHandler())  # or DBOS adds one with a format of its own
        logger.addFilter(_is_news)
        logger.setLevel(logging.WARNING)
        DBOS.migrate(self._url)
        self.client = DBOSClient(
            system_database_engine=self._engine,
            serializer=JsonSerializer(),
            application_name=APPLICATION,
        )

    def register(self, name: str, function: Callable[..., T]) -> Callable[..., T]:
        """A workflow that never ends in an error: one that breaks off is resumed."""

        @DBOS.workflow(name=name, max_recovery_attempts=None)
        def workflow(*arguments: Any) -> T:
            workflow_id = str(DBOS.workflow_id)
            self.running.add(workflow_id)
            try:
                return function(*arguments)
            except error.DBOSBaseException:
                pass  # it was cancelled, or another worker has it
            except SQLAlchemyError as fault:  # such as a full disk
                log.warning("The %s cannot be recorded, and will be resumed: %s", name, fault)
            except Exception:
                log.exception("A workflow broke off, and will be resumed")
            finally:
                self.running.discard(workflow_id)
            raise Abandoned

        return workflow

    def launch(self) -> None:
        DBOS(
            config={
                "name": APPLICATION,
                "application_version": VERSION,
                "executor_id": self._worker_id,
                "system_database_url": self._url,
                "system_database_engine": self._engine,
                "serializer": JsonSerializer(),
                "log_level": "WARNING",
                "run_migrations": False,
                # Nothing here waits for a message or an event.
                "use_listen_notify": False,
                "notification_listener_polling_interval_sec": 3600,
            }
        )
        DBOS.launch()


def _is_news(record: logging.LogRecord) -> bool:
    """DBOS logs an error when a task ends just after its job has cancelled it.

    It also warns at each try during an outage of PostgreSQL, which the heartbeat reports once.
    """
    if record.levelno == logging.WARNING and _OUTAGE.search(record.getMessage()):
        return False
    expected = error.DBOSAwaitedWorkflowCancelledError, error.DBOSNonExistentWorkflowError
    return not (record.exc_info and isinstance(record.exc_info[1], expected))


def start(workflow: Callable[..., T], workflow_id: str, *arguments: object) -> WorkflowHandle[T]:
    """Runs a workflow in this process, unless one with this ID exists."""
    with SetWorkflowID(workflow_id):
        return DBOS.start_workflow(workflow, *arguments)


class _Raised(BaseException):
    """Carries an error out of a step, which DBOS would otherwise replay for ever."""

    def __init__(self, fault: Exception) -> None:
        self.fault = fault


def step(name: str, kind: type[T], work: Callable[[], T]) -> T:
    """The result of `work`, or the one that an earlier run of this workflow recorded."""
    fresh: list[T] = []

    def run() -> T:
        try:
            fresh.append(work())
        except Exception as fault:
            raise _Raised(fault) from None
        return fresh[0]

    try:
        recorded = DBOS.run_step({"name": name}, run)
    except _Raised as carrier:
        raise carrier.fault from carrier.fault.__cause__
    return fresh[0] if fresh else typed(recorded, kind)


def unrecorded(call: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """In a workflow, DBOS would store the call as a step and replay its stale answer."""
    return contextvars.Context().run(call, *args, **kwargs)


def find_workflows(*, load_output: bool = False, **filters: Any) -> list[WorkflowStatus]:
    return unrecorded(DBOS.list_workflows, load_input=False, load_output=load_output, **filters)


def find_ids(**filters: Any) -> list[str]:
    return [each.workflow_id for each in find_workflows(**filters)]
