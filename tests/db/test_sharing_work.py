"""The queries by which workers divide work, on both databases."""

from concurrent.futures import ThreadPoolExecutor

from reelastic.db import chunks, outbox, reservations, workers
from reelastic.db.chunks import Chunk
from reelastic.db.outbox import Letter


def write(context, change, *arguments):
    with context.database.writing() as connection:
        return change(connection, *arguments)


def test_of_jobs_that_want_overlapping_names_one_gets_all_and_the_others_none(context):
    def names(job):
        return [("out", job), ("out", "shared\0" + "é" * 5000), ("out", f"{job}-last")]

    jobs = [f"job-{n}" for n in range(6)]
    with ThreadPoolExecutor(len(jobs)) as threads:
        held = threads.map(lambda job: write(context, reservations.reserve, job, names(job)), jobs)
    [winner] = [job for job, earlier in zip(jobs, held, strict=True) if earlier is not None]
    assert write(context, reservations.reserve, winner, []) == set(names(winner))
    losers = [job for job in jobs if job != winner]
    assert all(write(context, reservations.reserve, job, []) == set() for job in losers)

    write(context, reservations.release, winner)
    assert write(context, reservations.reserve, losers[0], names(losers[0])) == set()


def test_a_chunk_has_one_worker_and_only_unfinished_ones_come_back_when_it_is_lost(context):
    for worker in ("lost", "alive"):
        write(context, workers.add_worker, worker, "host", 1)
    write(context, chunks.add_chunks, "job", "{}", [0.2, 0.5, 0.3])
    for task, worker in [(1, "lost"), (2, "lost"), (0, "alive")]:  # the heaviest first
        chunk = write(context, chunks.next_chunk, "job")
        assert chunk == Chunk("job", task)
        assert write(context, chunks.claim, chunk, worker)
        assert write(context, chunks.claim, chunk, worker)
        assert not write(context, chunks.claim, chunk, "another")
    write(context, chunks.set_outcome, Chunk("job", 1), "done")

    write(context, workers.remove_worker, "lost")
    write(context, chunks.add_chunks, "job", "{}", [0.2, 0.5, 0.3])  # as the resumed job does
    assert write(context, chunks.requeue_orphans) == 1
    assert write(context, chunks.next_chunk, "job") == Chunk("job", 2)
    assert write(context, chunks.outcomes, "job", set()) == {1: "done"}
    assert write(context, chunks.fractions_done, ["job"]) == {"job": 0.5}


def test_a_letter_waits_for_the_earlier_ones_of_its_job_and_receiver_alone(context):
    def letter(number, job, receiver):
        return Letter(str(number), job, "p", f"topic-{receiver}", receiver, "", "{}", 0, number)

    first, behind, elsewhere, unrelated = letters = [
        letter(1, "job", "a"),
        letter(2, "job", "a"),
        letter(3, "job", "b"),
        letter(4, "other", "a"),
    ]
    for each in letters:
        write(context, outbox.add_letter, each)
    assert write(context, outbox.next_due, ["topic-a"]) == elsewhere
    for expected in (first, elsewhere, unrelated):
        assert write(context, outbox.next_due, []) == expected
        assert write(context, outbox.claim, expected, "worker")
    assert write(context, outbox.next_due, []) is None

    write(context, outbox.save_failure, first._replace(due_at=None, attempts=1, last_error="No."))
    assert write(context, outbox.next_due, []) == behind
    assert [each.message_id for each in write(context, outbox.list_undelivered)] == ["1"]
    assert write(context, outbox.requeue_orphans) == 2
