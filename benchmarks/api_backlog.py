"""What a million queued jobs cost each operation, against a queue that is all but empty."""

import random
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from uuid import uuid4

from msgspec.structs import replace

from benchmarks.figures import Figure
from reelastic.db import queues
from reelastic.db.database import open_database
from reelastic.frontends.elastictranscoder.operations.jobs import cancel_job, list_jobs, read_job
from reelastic.frontends.elastictranscoder.operations.submission import Submission, create_jobs
from reelastic.frontends.elastictranscoder.wire import messages as m
from reelastic.service.context import Context
from reelastic.settings import Settings
from tests.support.installation import ADMIN, add_pipeline, job_request, start_next

_SHORT = 300  # enough for every list to fill a page
_BATCH = 2000
_TRIES = 200
_RATIO_GOAL, _LIST_GOAL = 2, 100


Action = Callable[[], object]


def measure_backlog(
    folder: Path, jobs: int = 1_000_000, new_database: Callable[[], str | None] = lambda: None
) -> list[Figure]:
    """Calls the operations directly: HTTP would add the same to both sides, and flatter them.

    For PostgreSQL, `new_database` gives the URL of an empty database each time.
    """
    with (
        _installation(folder / "short", new_database(), 0) as short,
        _installation(folder / "long", new_database(), jobs) as long,
    ):
        times = {name: _millis_in_turn(short[name], long[name]) for name in short}
    slowest = max(millis for name, (_, millis) in times.items() if name.startswith("list"))
    worst = max(crowded / empty for empty, crowded in times.values())
    return [
        Figure(f"{jobs:,} queued: most slowed operation", worst, "x", at_most=_RATIO_GOAL),
        Figure(f"{jobs:,} queued: slowest job list", slowest, "ms", at_most=_LIST_GOAL),
    ]


@contextmanager
def _installation(folder: Path, url: str | None, backlog: int) -> Iterator[dict[str, Action]]:
    settings = Settings(data=folder, database_url=url, max_queued_jobs=backlog + 10 * _SHORT)
    with closing(open_database(settings)) as database:
        context = Context(settings, database)
        quiet, crowded = add_pipeline(context), add_pipeline(context)
        ids = _fill(context, quiet, _SHORT) + _fill(context, crowded, _SHORT + backlog)
        for job_id in ids[_SHORT : _SHORT + 60]:
            cancel_job(context, ADMIN, m.CancelJobRequest(id=job_id))
        yield _actions(context, quiet, crowded, ids)


def _actions(context: Context, quiet: str, crowded: str, ids: list[str]) -> dict[str, Action]:
    chance = random.Random(0)
    limited = replace(ADMIN, pipelines=frozenset([quiet, crowded]))
    newest = m.ListRequest()

    def deep_page() -> object:
        request = m.ListRequest(page_token=ids[len(ids) * 3 // 4])
        return list_jobs(context, ADMIN, request, crowded)

    def depths() -> object:
        with context.database.reading() as connection:
            return queues.all_queues(connection)

    def admit() -> object:
        with context.database.reading() as connection:
            queues.waiting_queues(connection)
        return start_next(context, crowded)

    return {
        "create": lambda: _fill(context, crowded, 1),
        "read": lambda: read_job(context, ADMIN, m.IdRequest(id=chance.choice(ids))),
        "list all": lambda: list_jobs(context, ADMIN, newest),
        "list oldest first": lambda: list_jobs(context, ADMIN, m.ListRequest(ascending="true")),
        "list a deep page": deep_page,
        "list a quiet pipeline": lambda: list_jobs(context, ADMIN, newest, quiet),
        "list a rare status": lambda: list_jobs(context, ADMIN, newest, None, "Canceled"),
        "list by both": lambda: list_jobs(context, ADMIN, newest, crowded, "Canceled"),
        "list for a limited key": lambda: list_jobs(context, limited, newest, None, "Submitted"),
        "queue depth": depths,
        "admit": admit,
    }


def _fill(context: Context, pipeline: str, count: int) -> list[str]:
    request, ids = job_request(pipeline), []
    while len(ids) < count:
        size = min(_BATCH, count - len(ids))
        batch = [Submission(ADMIN, request, uuid4().hex) for _ in range(size)]
        ids += [result.job.id for result in create_jobs(context, batch)]
    return ids


def _millis_in_turn(*actions: Action) -> list[float]:
    """Each action's median. Taking turns, they meet the same noise."""
    times: list[list[float]] = [[] for _ in actions]
    for _ in range(_TRIES):
        for action, taken in zip(actions, times, strict=True):
            started = time.perf_counter()
            action()
            taken.append(time.perf_counter() - started)
    return [statistics.median(taken) * 1000 for taken in times]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        print(*measure_backlog(Path(temporary)), sep="\n")
