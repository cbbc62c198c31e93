"""What a million queued jobs cost each operation, against a queue that is all but empty."""

import random
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from uuid import uuid4

from msgspec.structs import replace

from benchmarks.api_figures import Figure
from reelastic.model import messages as m
from reelastic.service.context import Context
from reelastic.service.jobs import cancel_job, list_jobs, read_job
from reelastic.service.pipelines import list_queues
from reelastic.service.submission import Submission, create_jobs
from reelastic.settings import Settings
from reelastic.store import queue
from reelastic.store.database import open_database
from tests.support.installation import ADMIN, add_pipeline, job_request, start_next

_SHORT = 300  # enough for every list to fill a page
_BATCH = 2000
_TRIES = 200
_RATIO_GOAL, _LIST_GOAL = 2, 100


def measure_backlog(
    folder: Path, jobs: int = 1_000_000, database_url: str | None = None
) -> list[Figure]:
    """Calls the operations directly: HTTP would add the same to both sides, and flatter them."""
    settings = Settings(
        data=folder / "backlog", database_url=database_url, max_queued_jobs=2 * jobs
    )
    with closing(open_database(settings)) as database:
        context = Context(settings, database)
        quiet, crowded = add_pipeline(context), add_pipeline(context)
        ids = _fill(context, quiet, _SHORT) + _fill(context, crowded, _SHORT)
        for job_id in ids[_SHORT : _SHORT + 60]:
            cancel_job(context, ADMIN, m.CancelJobRequest(id=job_id))
        actions = _actions(context, quiet, crowded, ids)
        short = {name: _millis(action) for name, action in actions.items()}
        ids += _fill(context, crowded, jobs)
        long = {name: _millis(action) for name, action in actions.items()}
    slowest = max(millis for name, millis in long.items() if name.startswith("list"))
    return [
        *(
            Figure(f"{name}, {jobs:,} queued", long[name] / short[name], "x", at_most=_RATIO_GOAL)
            for name in actions
        ),
        Figure(f"slowest job list, {jobs:,} queued", slowest, "ms", at_most=_LIST_GOAL),
    ]


def _actions(
    context: Context, quiet: str, crowded: str, ids: list[str]
) -> dict[str, Callable[[], object]]:
    chance = random.Random(0)
    limited = replace(ADMIN, pipelines=frozenset([quiet, crowded]))
    newest = m.ListRequest()

    def deep_page() -> object:
        request = m.ListRequest(page_token=ids[len(ids) * 3 // 4])
        return list_jobs(context, ADMIN, request, crowded)

    def admit() -> object:
        with context.database.reading() as connection:
            queue.waiting_pipelines(connection)
        return start_next(context, crowded)

    return {
        "create": lambda: _fill(context, crowded, 1),
        "read": lambda: read_job(context, ADMIN, m.IdRequest(id=chance.choice(ids))),
        "list all": lambda: list_jobs(context, ADMIN, newest),
        "list a deep page": deep_page,
        "list a quiet pipeline": lambda: list_jobs(context, ADMIN, newest, quiet),
        "list a rare status": lambda: list_jobs(context, ADMIN, newest, None, "Canceled"),
        "list by both": lambda: list_jobs(context, ADMIN, newest, crowded, "Canceled"),
        "list for a limited key": lambda: list_jobs(context, limited, newest, None, "Submitted"),
        "queue depth": lambda: list_queues(context, ADMIN),
        "admit": admit,
    }


def _fill(context: Context, pipeline: str, count: int) -> list[str]:
    request, ids = job_request(pipeline), []
    while len(ids) < count:
        size = min(_BATCH, count - len(ids))
        batch = [Submission(ADMIN, request, uuid4().hex) for _ in range(size)]
        ids += [result.job.id for result in create_jobs(context, batch)]
    return ids


def _millis(action: Callable[[], object]) -> float:
    times = []
    for _ in range(_TRIES):
        started = time.perf_counter()
        action()
        times.append(time.perf_counter() - started)
    return statistics.median(times) * 1000


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        print(*measure_backlog(Path(temporary)), sep="\n")
