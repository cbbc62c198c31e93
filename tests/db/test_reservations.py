"""The names that jobs reserve, on both databases."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from reelastic.db import running
from reelastic.db.database import open_database
from reelastic.settings import Settings
from tests.support.needs import need_program
from tests.support.postgres import new_database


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


def test_they_outlast_a_restart_but_not_a_restored_dump(postgres_url, tmp_path):
    def held(url):
        database = open_database(Settings(data=tmp_path, database_url=url))
        with closing(database), database.writing() as connection:
            return running.reserve(connection, "job", [("out", "a")])

    assert [held(postgres_url), held(postgres_url)] == [set(), {("out", "a")}]
    copy = new_database(postgres_url.rpartition("/")[0])
    dump = subprocess.check_output([need_program("pg_dump"), "--format=custom", postgres_url])
    subprocess.run([need_program("pg_restore"), "--dbname", copy], input=dump, check=True)
    assert [held(copy), held(copy)] == [set(), {("out", "a")}]
