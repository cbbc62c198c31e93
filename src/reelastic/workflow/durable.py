"""DBOS, which remembers each job's finished steps and runs the job again after a crash."""

import logging
from collections.abc import Callable, Collection
from typing import Any, TypeVar

import msgspec
from dbos import DBOS, DBOSClient, Serializer
from sqlalchemy import Connection
from sqlalchemy.exc import SQLAlchemyError

from reelastic.db.database import Database
from reelastic.spec.values import dumps, loads
from reelastic.workflow.ledger import Abandoned

log = logging.getLogger(__name__)

T = TypeVar("T")

APPLICATION = "reelastic"
WORKFLOW = "job"
QUEUE = "jobs"
# A new version would strand the running jobs. Change a workflow's steps with DBOS.patch.
VERSION = "1"

_BATCH = 500


class JsonSerializer(Serializer):
    """Later releases can read JSON; a pickle depends on this release's classes."""

    def serialize(self, data: Any) -> str:
        return dumps(data).decode()

    def deserialize(self, serialized_data: str) -> Any:
        return msgspec.json.decode(serialized_data)

    def name(self) -> str:
        return "reelastic_json"


class _Unrecorded(BaseException):
    """Carries an error out of a step, which DBOS would otherwise replay for ever."""

    def __init__(self, error: Exception) -> None:
        self.error = error


def step(name: str, kind: type[T], work: Callable[[], T]) -> T:
    """The result of `work`, or the one that an earlier run of this job recorded."""
    fresh: list[T] = []

    def run() -> T:
        try:
            fresh.append(work())
        except Exception as error:
            raise _Unrecorded(error) from None
        return fresh[0]

    try:
        recorded = DBOS.run_step({"name": name}, run)
    except _Unrecorded as carrier:
        raise carrier.error from carrier.error.__cause__
    except SQLAlchemyError as error:  # such as a full disk, which is no fault of the job
        log.warning("The step %s cannot be recorded, and will be run again: %s", name, error)
        raise Abandoned from None
    return fresh[0] if fresh else loads(dumps(recorded), kind)


class Workflows:
    """One workflow for each job, under the job's ID."""

    def __init__(self, database: Database, worker_id: str) -> None:
        self._engine = database.engine
        self._worker_id = worker_id
        self._client = DBOSClient(
            system_database_engine=database.engine,
            serializer=JsonSerializer(),
            application_name=APPLICATION,
        )

    def launch(self, run_job: Callable[[str], None]) -> None:
        @DBOS.workflow(name=WORKFLOW, max_recovery_attempts=None)
        def workflow(job_id: str) -> None:
            run_job(job_id)

        logger = logging.getLogger("dbos")
        logger.addHandler(logging.NullHandler())  # or DBOS adds one with a format of its own
        logger.setLevel(logging.WARNING)
        url = self._engine.url.render_as_string(hide_password=False)
        # Both before the launch, which takes a second to notice a new queue.
        DBOS.migrate(url)
        self._client.register_queue(QUEUE, polling_interval_sec=5)
        DBOS(
            config={
                "name": APPLICATION,
                "application_version": VERSION,
                "executor_id": self._worker_id,
                "system_database_url": url,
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

    def enqueue(self, connection: Connection, job_id: str) -> None:
        self._client.enqueue_in_transaction(
            connection,
            {
                "workflow_name": WORKFLOW,
                "queue_name": QUEUE,
                "workflow_id": job_id,
                "app_version": VERSION,
            },
            job_id,
        )

    def wake(self) -> None:
        DBOS.wake_queue(QUEUE)

    def went_elsewhere(self, job_id: str) -> bool:
        """Whether another worker took the job from the queue."""
        found = DBOS.get_workflow_status(job_id)
        return not found or (found.status != "ENQUEUED" and found.executor_id != self._worker_id)

    def runners(self) -> dict[str, str]:
        """The worker of each job that has one."""
        pending = DBOS.list_workflows(status="PENDING", load_input=False, load_output=False)
        return {each.workflow_id: each.executor_id or "" for each in pending}

    def take_over(self, worker_ids: Collection[str]) -> None:
        DBOS.recover_workflows(list(worker_ids))
        self.wake()

    def resume(self, job_id: str) -> None:
        DBOS.resume_workflow(job_id, queue_name=QUEUE)
        self.wake()

    def delete_ended(self) -> None:
        while ended := DBOS.list_workflows(
            status="SUCCESS", limit=_BATCH, load_input=False, load_output=False
        ):
            DBOS.delete_workflows([each.workflow_id for each in ended])
