import re
from copy import deepcopy

from reelastic.frontends.elastictranscoder.render import render
from reelastic.frontends.elastictranscoder.rules.resolved import ResolvedJob
from reelastic.frontends.elastictranscoder.system_presets import system_preset
from reelastic.frontends.elastictranscoder.translate import translate
from reelastic.settings import Settings
from reelastic.spec.failures import Failure, Fault, JobWarning, WarningKind
from reelastic.spec.result import JobResult, ManifestResult, OutputResult
from reelastic.spec.times import new_id
from tests.rules.examples import job, member, pipeline, playlist, wire
from tests.support.jobs import record_of

JOB = job(member("a"), member("b"), Playlists=[playlist("a"), playlist("b", Name="other")])
PRESETS = {o.preset_id: system_preset(o.preset_id, Settings()) for o in JOB.outputs}
SPEC = translate(ResolvedJob(JOB, pipeline(), PRESETS), Settings())
SUBMITTED = record_of(JOB)
LATER = 1700000009000
UNREADABLE = Failure(Fault.UNRECOGNISED)


def shown(record):
    return render(deepcopy(JOB), record)


def statuses(job):
    return [job.status, *(part.status for part in [*job.outputs, *job.playlists])]


def test_everything_starts_together():
    started = shown(SUBMITTED.started(SPEC, LATER))
    assert statuses(started) == ["Progressing"] * 5
    assert started.timing.start_time_millis == LATER
    assert statuses(shown(SUBMITTED)) == ["Submitted"] * 5


def test_a_cancelled_job_has_an_end_but_no_start():
    cancelled = shown(SUBMITTED.cancelled(LATER))
    assert statuses(cancelled) == ["Canceled"] * 5
    assert list(wire(cancelled.timing).values()) == [1700000000005, None, LATER]


def test_each_failure_has_its_code_and_its_own_uuid():
    failed = shown(
        SUBMITTED.started(SPEC, LATER).ended(JobResult().failed(SPEC, UNREADABLE), LATER)
    )
    details = [part.status_detail for part in [*failed.outputs, *failed.playlists]]
    assert statuses(failed) == ["Error"] * 5
    assert [int(detail[:4]) for detail in details] == [4000, 4000, 1001, 1001]
    assert len(set(details)) == 4
    assert re.fullmatch(
        r"4000 [0-9a-f-]{36}: Amazon Elastic Transcoder could not interpret the media file\.",
        details[0],
    )


def test_only_the_playlist_of_a_failed_output_fails():
    warnings = tuple(JobWarning(WarningKind.OTHER, text) for text in ("One.", "Two."))
    outputs = [OutputResult(warnings=warnings), UNREADABLE]
    ended = shown(
        SUBMITTED.ended(JobResult().concluded(SPEC, outputs, {0: ManifestResult()}), LATER)
    )
    assert statuses(ended) == ["Error", "Complete", "Error", "Complete", "Error"]
    assert ended.outputs[0].status_detail == "One. Two."


def test_times_keep_their_order_when_clocks_disagree():
    ended = shown(SUBMITTED.started(SPEC, 5).ended(JobResult().failed(SPEC, UNREADABLE), 3))
    assert set(wire(ended.timing).values()) == {1700000000005}


def test_ids_of_one_millisecond_keep_their_order():
    ids = [new_id(LATER) for _ in range(1000)]
    assert ids == sorted(set(ids))
    assert all(re.fullmatch(r"\d{13}-[a-z0-9]{6}", id) for id in ids)
