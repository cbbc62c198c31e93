"""Fills this worker's free slots, with new jobs and with the chunks of running ones."""

from reelastic.workflow.admission import Admission
from reelastic.workflow.chunks import ChunkRunner
from reelastic.workflow.durable import Workflows
from reelastic.workflow.jobs import JobRunner
from reelastic.workflow.slots import Slots

# However many pipelines there are: each running job has a thread and scratch space.
_JOBS_PER_SLOT = 16
_HANDOVER_SECONDS = 30


class Dispatcher:
    """Jobs and chunks take turns, so a short job waits for one chunk and starves no long job."""

    def __init__(
        self,
        slots: Slots,
        admission: Admission,
        workflows: Workflows,
        jobs: JobRunner,
        chunks: ChunkRunner,
    ) -> None:
        self._workflows = workflows
        self._slots = slots
        self._admission = admission
        self._jobs = jobs
        self._chunks = chunks
        self._job_was_last = False
        self.draining = False

    def fill(self) -> None:
        while self._slots.has_room:
            if self._job_was_last:
                started = self._start_chunk() or self._start_job()
            else:
                started = self._start_job() or self._start_chunk()
            if not started:
                return

    def _start_job(self) -> bool:
        if self.draining or len(self._jobs.runs) >= _JOBS_PER_SLOT * self._slots.size:
            return False
        self._jobs.arrived.clear()
        if not (job_id := self._admission.admit()):
            return False
        # DBOS starts it, almost always here. Until it has, its slot would look free.
        for _ in range(_HANDOVER_SECONDS):
            if self._jobs.arrived.wait(1) or self._workflows.went_elsewhere(job_id):
                break
        self._job_was_last = True
        return True

    def _start_chunk(self) -> bool:
        if not self._chunks.start_next(only=set(self._jobs.runs) if self.draining else None):
            return False
        self._job_was_last = False
        return True
