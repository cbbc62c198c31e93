from contextlib import closing

from reelastic.engine.sandbox.pool import Pool
from reelastic.settings import MIB, Settings
from tests.support import media
from tests.support.jobs import Jobs
from tests.support.workloads import AUDIO, RATE, SIZE, THUMBNAILS, VIDEO

HUGE = {
    "Codec": "vp9",
    "CodecOptions": {},
    "MaxWidth": "4096",
    "MaxHeight": "3072",
    "SizingPolicy": "Stretch",
}


def test_an_output_that_needs_too_much_memory_fails_alone(tmp_path):
    media.make_clip(tmp_path / "in.mp4", 4, size=SIZE, rate=RATE)
    with closing(Pool(Settings(workers=1, task_memory_bytes=300 * MIB))) as pool:
        jobs = Jobs(tmp_path, pool=pool)
        small = jobs.preset(Container="mp4", Video=VIDEO, Audio=AUDIO, Thumbnails=THUMBNAILS)
        huge = jobs.preset(Container="webm", Video=VIDEO | HUGE, Thumbnails=THUMBNAILS)
        job = jobs.run(
            Input={"Key": jobs.add(tmp_path / "in.mp4")},
            Outputs=[
                {"Key": "huge.webm", "PresetId": huge},
                {"Key": "small.mp4", "PresetId": small, "ThumbnailPattern": "t{count}"},
            ],
        )
    assert [output.status for output in job.outputs] == ["Error", "Complete"]
    assert "memory limit" in job.outputs[0].status_detail
    assert jobs.files() == ["small.mp4", "t00001.png"]
    decoded = media.decode(jobs.outputs / "small.mp4")
    assert (decoded.numbers, round(decoded.sound_seconds)) == (list(range(4 * RATE)), 4)
