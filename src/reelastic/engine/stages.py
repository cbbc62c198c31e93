"""A job's stages: prepare, encode each task, finish.

Each is safe to repeat, in any thread and in a process that has never seen the job. What goes wrong
with a job is in the result; the only exceptions are `Halted` and those of the caller's `Names`.
"""

from collections.abc import Callable, Mapping, Sequence, Set

from reelastic.engine import encoding, exchange, finishing
from reelastic.engine.failures import attempt
from reelastic.engine.halting import Halts
from reelastic.engine.inputs import Inputs
from reelastic.engine.names import Names
from reelastic.engine.pool import Pool
from reelastic.engine.preparing import Preparation
from reelastic.engine.records import Encoded, Prepared
from reelastic.engine.run import Run
from reelastic.engine.scratch import Scratch
from reelastic.frontends.elastictranscoder.wire.job import Job
from reelastic.frontends.elastictranscoder.wire.order import Order
from reelastic.settings import Settings
from reelastic.storage.bucket import Bucket

_WARM = 2  # processes; more start when there is work for them
_NICENESS = 5  # so that the API answers promptly while encodes fill the cores


class Engine:
    def __init__(
        self,
        settings: Settings,
        pool: Pool | None = None,
        buckets: Mapping[str, Bucket] | None = None,
    ) -> None:
        """`buckets`, by name, take the place of those that the settings describe."""
        self._settings = settings
        self._pool = pool or Pool(settings, _NICENESS)
        self._buckets = buckets or {}
        self._scratch = Scratch(settings)
        self._halts = Halts()

    def start(self) -> None:
        self._scratch.create()
        self._pool.warm(_WARM)

    def close(self) -> None:
        """Scratch stays, for the jobs to be resumed."""
        self.stop_all()
        self._pool.close()

    def prepare(self, order: Order) -> Prepared:
        return Preparation(self._run(order)).prepare()

    def encode(
        self,
        prepared: Prepared,
        index: int,
        progress: Callable[[float], None] = lambda fraction: None,
        before_upload: Callable[[], None] = lambda: None,
    ) -> Encoded:
        """A job's only task belongs on the machine that finishes it: its pieces do not travel.

        `before_upload` tells that the cores are free for another task.
        """
        run, plan = self._run(prepared.order), prepared.plan
        assert plan, "a job without a plan has no tasks"
        inputs = Inputs(run, prepared.versions)
        encoded = encoding.encode(run, plan, inputs, index, progress)
        if len(plan.tasks) == 1:
            return encoded
        before_upload()
        failure = attempt(exchange.send, run, encoded)
        return encoding.failed(plan.tasks[index], failure) if failure else encoded

    def fetch(self, prepared: Prepared, encoded: Encoded) -> None:
        """Brings a task's pieces here while others are encoded, to spare `finish` the wait."""
        attempt(exchange.receive, self._run(prepared.order), encoded)

    def finish(self, prepared: Prepared, encoded: Sequence[Encoded], names: Names) -> Job:
        """The job as it ended. `encoded` has every task in order, or is enough to be hopeless."""
        return finishing.finish(self._run(prepared.order), prepared, encoded, names)

    def stop(self, job_id: str) -> None:
        """Halts the job's running stages here, unless it has begun to publish."""
        self._halts.stop(job_id)

    def stop_all(self) -> None:
        """Halts later stages too. It does not block, so a signal handler may call it."""
        self._halts.stop_all()

    def clean(self, job_id: str) -> None:
        """Removes all the scratch of a job that has ended."""
        self._scratch.clean(job_id)

    def sweep(self, unfinished: Callable[[list[str]], Set[str]]) -> None:
        """Removes what crashes left. `unfinished` picks out the IDs of jobs that go on."""
        self._scratch.sweep(unfinished)

    def _run(self, order: Order) -> Run:
        halt = self._halts.of(order.job.id)
        halt.check()
        return Run(order, self._settings, self._pool, self._scratch, halt, dict(self._buckets))
