"""What the stages hand on. Each can be stored as JSON, and none holds a plain key."""

from collections.abc import Sequence

from reelastic.engine.narrowing import first_failure
from reelastic.frontends.elastictranscoder.wire.job import Job
from reelastic.frontends.elastictranscoder.wire.order import Order
from reelastic.spec.failures import Failure
from reelastic.spec.plan import Plan
from reelastic.spec.tasks import TaskResult
from reelastic.spec.values import Value


class Prepared(Value, frozen=True):
    order: Order  # its job has the detected properties and the generated, wrapped keys
    failures: dict[int, Failure]  # outputs that are already lost, by index
    plan: Plan | None = None  # for the others, if there are any
    versions: dict[str, str] = {}  # of the files that were probed, by key

    @property
    def job(self) -> Job:
        return self.order.job

    @property
    def weights(self) -> list[float]:
        """Each task's share of the work."""
        return [task.weight for task in self.plan.tasks] if self.plan else []

    def is_hopeless(self, encoded: Sequence["Encoded"]) -> bool:
        """Whether these tasks have failed every output, so that the others need not run."""
        results = [task.result for task in encoded]
        return not self.plan or all(first_failure(o, results) for o in self.plan.outputs)


class Encoded(Value, frozen=True):
    """What one task made."""

    result: TaskResult
    # By path. Scratch is not synced, so a power cut can spoil a file as well as lose it.
    checksums: dict[str, int | None] = {}
