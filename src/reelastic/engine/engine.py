"""A job's stages: prepare, encode each task, finish.

Each is safe to repeat, in any thread and in a process that has never seen the job. What goes wrong
with a job is in the result; the only exceptions are `Cancelled` and those of the caller's
`Reservations`.
"""

import contextvars
from collections.abc import Callable, Mapping, Sequence, Set
from concurrent.futures import ThreadPoolExecutor

from reelastic.engine import encode, package
from reelastic.engine.context import Inputs, JobContext
from reelastic.engine.failures import CancelTokens, attempt
from reelastic.engine.prepare import Preparation, Prepared
from reelastic.engine.publish import NoReservations, Reservations
from reelastic.engine.sandbox.pool import Pool
from reelastic.engine.scratch import Scratch
from reelastic.settings import Settings
from reelastic.spec.job import JobSpec
from reelastic.spec.result import JobResult
from reelastic.spec.tasks import Encoded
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
        self.scratch = Scratch(settings)
        self._tokens = CancelTokens()

    def start(self) -> None:
        self.scratch.create()
        self._pool.warm(_WARM)

    def close(self) -> None:
        """Scratch stays, for the jobs to be resumed."""
        self.stop_all()
        self._pool.close()

    def prepare(self, spec: JobSpec) -> Prepared:
        return Preparation(self._job(spec)).prepare()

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
        job, plan = self._job(prepared.spec), prepared.plan
        assert plan, "a job without a plan has no tasks"
        inputs = Inputs(job, prepared.versions)
        encoded = encode.encode(job, plan, inputs, index, progress)
        if len(plan.tasks) == 1:
            return encoded
        before_upload()
        failure = attempt(encode.send, job, encoded)
        return encode.failed(plan.tasks[index], failure) if failure else encoded

    def encode_all(self, prepared: Prepared, progress: Callable[[float], None]) -> list[Encoded]:
        """Every task in this process, until they have all ended or the job is hopeless."""
        weights, context = prepared.weights, contextvars.copy_context()
        if len(weights) == 1:
            return [self.encode(prepared, 0, progress)]
        done = [0.0] * len(weights)

        def one(index: int) -> Encoded:
            def report(fraction: float) -> None:
                done[index] = fraction * weights[index]
                progress(sum(done))

            return context.copy().run(self.encode, prepared, index, report)

        encoded: list[Encoded] = []
        threads = ThreadPoolExecutor(self._pool.encodes.width)
        try:
            for task in threads.map(one, range(len(weights))):
                encoded.append(task)
                if task.result.failures and prepared.is_hopeless(encoded):
                    break
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
            self.stop(prepared.spec.id)
            threads.shutdown()
        return encoded

    def fetch(self, prepared: Prepared, encoded: Encoded) -> None:
        """Brings a task's pieces here while others are encoded, to spare `finish` the wait."""
        attempt(encode.receive, self._job(prepared.spec), encoded)

    def finish(
        self, prepared: Prepared, encoded: Sequence[Encoded], reservations: Reservations
    ) -> JobResult:
        """How the job ended. `encoded` has every task in order, or is enough to be hopeless."""
        return package.finish(self._job(prepared.spec), prepared, encoded, reservations)

    def stop(self, job_id: str) -> None:
        """Cancels the job's running stages here, unless it has begun to publish."""
        self._tokens.stop(job_id)

    def stop_all(self) -> None:
        """Cancels later stages too."""
        self._tokens.stop_all()

    def clean(self, job_id: str) -> None:
        """Removes all the scratch of a job that has ended."""
        self.scratch.clean(job_id)

    def sweep(self, unfinished: Callable[[list[str]], Set[str]]) -> None:
        """Removes what crashes left. `unfinished` picks out the IDs of jobs that go on."""
        self.scratch.sweep(unfinished)

    def _job(self, spec: JobSpec) -> JobContext:
        cancel = self._tokens.of(spec.id)
        cancel.check()
        return JobContext(
            spec, self._settings, self._pool, self.scratch, cancel, dict(self._buckets)
        )


def run_job(
    engine: Engine,
    spec: JobSpec,
    progress: Callable[[float], None] = lambda fraction: None,
) -> JobResult:
    """Runs a whole job in this process, with no queue and no record of it."""
    try:
        prepared = engine.prepare(spec)
        encoded = engine.encode_all(prepared, progress)
        return engine.finish(prepared, encoded, NoReservations())
    finally:
        engine.clean(spec.id)
