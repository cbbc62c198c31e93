"""The names that jobs reserve, on both databases."""

from concurrent.futures import ThreadPoolExecutor

from reelastic.db import running


def write(context, change, *arguments):
    with context.database.writing() as connection:
        return change(connection, *arguments)


def test_of_jobs_that_want_overlapping_names_one_gets_all_and_the_others_none(context):
    def names(job):
        return [("out", job), ("out", "shared\0" + "é" * 5000), ("out", f"{job}-last")]

    jobs = [f"job-{n}" for n in range(6)]
    with ThreadPoolExecutor(len(jobs)) as threads:
        held = threads.map(lambda job: write(context, running.reserve, job, names(job)), jobs)
    [winner] = [job for job, earlier in zip(jobs, held, strict=True) if earlier is not None]
    assert write(context, running.reserve, winner, []) == set(names(winner))
    losers = [job for job in jobs if job != winner]
    assert all(write(context, running.reserve, job, []) == set() for job in losers)

    write(context, running.release, winner)
    assert write(context, running.reserve, losers[0], names(losers[0])) == set()
