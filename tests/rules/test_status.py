import re

from msgspec.structs import replace

from reelastic.frontends.elastictranscoder.rules import status
from reelastic.frontends.elastictranscoder.rules.ids import new_id
from reelastic.spec.failures import Fault, JobError
from tests.rules.examples import job, member, playlist, wire

SUBMITTED = job(member("a"), member("b"), Playlists=[playlist("a"), playlist("b", Name="other")])
LATER = 1700000009000
UNREADABLE = JobError(Fault.UNRECOGNISED).failure


def statuses(job):
    return [job.status, *(part.status for part in [*job.outputs, *job.playlists])]


def test_everything_starts_together():
    started = status.start(SUBMITTED, LATER)
    assert statuses(started) == ["Progressing"] * 5
    assert started.timing.start_time_millis == LATER
    assert statuses(SUBMITTED) == ["Submitted"] * 5


def test_a_cancelled_job_has_an_end_but_no_start():
    cancelled = status.cancel(SUBMITTED, LATER)
    assert statuses(cancelled) == ["Canceled"] * 5
    assert list(wire(cancelled.timing).values()) == [1700000000005, None, LATER]


def test_each_failure_has_its_code_and_its_own_uuid():
    failed = status.fail(status.start(SUBMITTED, LATER), UNREADABLE, LATER)
    details = [part.status_detail for part in [*failed.outputs, *failed.playlists]]
    assert statuses(failed) == ["Error"] * 5
    assert [status.error_code(detail) for detail in details] == [4000, 4000, 1001, 1001]
    assert len(set(details)) == 4
    assert re.fullmatch(
        r"4000 [0-9a-f-]{36}: Amazon Elastic Transcoder could not interpret the media file\.",
        details[0],
    )


def test_only_the_playlist_of_a_failed_output_fails():
    first, second = SUBMITTED.outputs
    outputs = [status.completed(first, ["One.", "Two."]), status.failed(second, UNREADABLE)]
    ended = status.finish(replace(SUBMITTED, outputs=outputs), LATER)
    assert statuses(ended) == ["Error", "Complete", "Error", "Complete", "Error"]
    assert ended.outputs[0].status_detail == "One. Two."
    assert status.error_code(ended.outputs[0].status_detail) is None


def test_times_keep_their_order_when_clocks_disagree():
    ended = status.fail(status.start(SUBMITTED, 5), UNREADABLE, 3)
    assert set(wire(ended.timing).values()) == {1700000000005}


def test_ids_of_one_millisecond_keep_their_order():
    ids = [new_id(LATER) for _ in range(1000)]
    assert ids == sorted(set(ids))
    assert all(re.fullmatch(r"\d{13}-[a-z0-9]{6}", id) for id in ids)
