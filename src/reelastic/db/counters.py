"""Running totals for the metrics. They are stored, so that every process reports the same."""

from collections import defaultdict
from collections.abc import Mapping

from sqlalchemy import Connection, select

from reelastic.db.database import upsert
from reelastic.db.tables import counters
from reelastic.frontends.elastictranscoder.rules.status import error_code
from reelastic.frontends.elastictranscoder.wire.job import Job
from reelastic.spec.values import dumps, loads

Series = tuple[str, tuple[str, ...]]  # a name and the values of its labels

_ENDINGS = {"Complete": "jobs_completed", "Error": "jobs_errored", "Canceled": "jobs_canceled"}
_HD_LINES = 720


def add(connection: Connection, amounts: Mapping[Series, float]) -> None:
    if not amounts:
        return
    insert = upsert(connection, counters)
    statement = insert.on_conflict_do_update(
        index_elements=["name", "labels"], set_={"value": counters.c.value + insert.excluded.value}
    )
    # In one order everywhere, so that two transactions cannot deadlock.
    rows = [
        {"name": name, "labels": dumps(labels).decode(), "value": amount}
        for (name, labels), amount in sorted(amounts.items())
    ]
    connection.execute(statement, rows)


def totals(connection: Connection) -> dict[Series, float]:
    rows = connection.execute(select(counters).order_by("name", "labels"))
    return {(name, loads(labels, tuple[str, ...])): value for name, labels, value in rows}


def forget_pipeline(connection: Connection, pipeline_id: str) -> None:
    its_own = counters.c.labels.startswith(f'["{pipeline_id}"', autoescape=True)
    connection.execute(counters.delete().where(its_own))


def of_status_change(job: Job) -> dict[Series, float]:
    """What a job adds to the totals on reaching the status that it has."""
    amounts: dict[Series, float] = defaultdict(float)

    def count(name: str, amount: float = 1, *labels: str) -> None:
        amounts[name, (job.pipeline_id, *labels)] += amount

    timing = job.timing
    if job.status == "Progressing":
        count("jobs_started")
        count("standby_seconds", _seconds(timing.submit_time_millis, timing.start_time_millis))
        return amounts

    count(_ENDINGS[job.status])
    made = [output for output in job.outputs if output.status == "Complete"]
    for output in made:
        lines = min(output.width or 0, output.height or 0)
        kind = "hd" if lines >= _HD_LINES else "sd" if lines else "audio"
        count("outputs", 1, kind)
        count("output_seconds", _seconds(0, output.duration_millis), kind)
    if made:
        count("transcoded_seconds", max(_seconds(0, output.duration_millis) for output in made))
        count("transcoding_seconds", _seconds(timing.start_time_millis, timing.finish_time_millis))
    codes = {error_code(output.status_detail) for output in job.outputs}
    codes |= {error_code(playlist.status_detail) for playlist in job.playlists}
    for code in codes - {None}:
        count("job_errors", 1, str(code))
    return amounts


def _seconds(start: int | None, end: int | None) -> float:
    """Never negative, though the two times may come from different machines' clocks."""
    return 0 if start is None or end is None else max(0, end - start) / 1000
