from concurrent.futures import ThreadPoolExecutor

import pytest

from reelastic.engine import scratch
from reelastic.engine.failures import Cancelled, CancelTokens
from reelastic.engine.prepare import Prepared
from reelastic.engine.publish import NoReservations
from reelastic.spec.tasks import Encoded
from reelastic.spec.values import dumps, loads
from tests.engine.requests import CLIP, FRAMES, SOUND, codes, encode_all, video
from tests.support.jobs import Jobs
from tests.support.media import decode
from tests.support.service import eventually

SRT = b"1\n00:00:00,500 --> 00:00:02,000\nHello\n"


def test_each_stage_can_run_elsewhere_from_stored_results(jobs, tmp_path):
    prepared = jobs.engine.prepare(jobs.spec(Input=CLIP, Output=video(jobs)))
    prepared = loads(dumps(prepared), Prepared)
    assert len(prepared.weights) > 2
    stored = dumps(encode_all(Jobs(tmp_path), prepared))
    result = Jobs(tmp_path).engine.finish(prepared, loads(stored, list[Encoded]), NoReservations())
    assert (result.failures, [file.key for file in result.files]) == ([], ["a.mp4"])
    assert decode(jobs.outputs / "a.mp4").numbers == FRAMES


@pytest.mark.parametrize("harm", ["lose", "zero"])
def test_what_scratch_lost_is_made_again(jobs, harm):
    sources = [{"Key": jobs.add(SRT, "en.srt"), "Language": "en"}]
    formats = [{"Format": "srt", "Pattern": "{language}"}]
    spec = jobs.spec(
        Input=CLIP | {"InputCaptions": {"MergePolicy": "Override", "CaptionSources": sources}},
        Output=video(jobs, ThumbnailPattern="t{count}", Captions={"CaptionFormats": formats}),
    )
    prepared = jobs.engine.prepare(spec)
    encoded = encode_all(jobs, prepared)
    if harm == "lose":
        jobs.engine.clean(spec.id)
    for path in (jobs.settings.data / "scratch").rglob("*"):
        if path.is_file():
            path.write_bytes(bytes(path.stat().st_size))
    scratch._crc.cache_clear()  # as after the crash that does such harm
    assert jobs.finish(prepared, encoded).status == "Complete"
    assert decode(jobs.outputs / "a.mp4").numbers == FRAMES
    assert decode(jobs.outputs / "t00003.png").numbers == [50]
    assert "Hello" in (jobs.outputs / "en.srt").read_text()


def test_an_input_that_is_replaced_fails_the_job_at_its_next_task(jobs, clip):
    prepared = jobs.engine.prepare(jobs.spec(Input=CLIP, Output=video(jobs)))
    jobs.add(clip.read_bytes() + bytes(8), "clip.mp4")
    encoded = [jobs.engine.encode(prepared, 0)]
    assert prepared.is_hopeless(encoded)
    job = jobs.finish(prepared, encoded)
    assert (codes(job), jobs.files()) == ([3000], [])
    assert "replaced" in job.outputs[0].status_detail


def test_a_stop_ends_a_task_and_leaves_nothing_of_it(jobs):
    prepared = jobs.engine.prepare(jobs.spec(Input=CLIP, Output=SOUND))
    cancel, lane = CancelTokens().of("other"), jobs.pool.encodes
    with ThreadPoolExecutor() as threads, lane.turn(cancel), lane.turn(cancel):
        task = threads.submit(jobs.engine.encode, prepared, 0)
        eventually(lambda: lane.load > lane.width)
        jobs.engine.stop(prepared.spec.id)
        with pytest.raises(Cancelled):
            task.result()
    assert not list((jobs.settings.data / "scratch" / prepared.spec.id).iterdir())


def test_probing_and_assembling_never_wait_for_an_encode(jobs):
    spec = jobs.spec(Input=CLIP, Output=video(jobs))
    encoded = encode_all(jobs, jobs.engine.prepare(spec))
    cancel, lane = CancelTokens().of("other"), jobs.pool.encodes
    with lane.turn(cancel), lane.turn(cancel):
        assert lane.load == lane.width
        job = jobs.finish(jobs.engine.prepare(spec), encoded)
    assert job.status == "Complete"


def test_a_sweep_takes_only_the_scratch_of_jobs_that_have_ended(tmp_path):
    scratch = tmp_path / "chosen"
    for name in ("1700000000000-ended0", "1700000000000-runs00", "holiday photos"):
        (scratch / name / "work").mkdir(parents=True)
    Jobs(tmp_path, scratch=str(scratch)).engine.sweep(lambda ids: {i for i in ids if "runs" in i})
    assert sorted(path.name for path in scratch.iterdir()) == [
        "1700000000000-runs00",
        "holiday photos",
    ]
