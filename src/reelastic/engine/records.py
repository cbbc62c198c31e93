"""What the stages hand on. Each can be stored as JSON, and none holds a plain key."""

from reelastic.model.errors import Failure
from reelastic.model.job import Job
from reelastic.model.order import Order
from reelastic.model.plan import Plan
from reelastic.model.results import TaskResult
from reelastic.model.values import Value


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


class Encoded(Value, frozen=True):
    """What one task made."""

    result: TaskResult
    checksums: dict[str, int] = {}  # by path: scratch is not synced, so a power cut may spoil it
