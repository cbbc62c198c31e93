import pytest

from tests.engine.requests import (
    CLIP,
    FRAMES,
    OVERWRITE,
    SOUND,
    Superseded,
    Watching,
    codes,
    encode_all,
    playlist,
    ready_to_finish,
    segmented,
    video,
)
from tests.support.media import decode

HLS_FILES = ["a.m3u8", "a00000.ts", "a00001.ts", "a00002.ts"]


def test_a_job_reports_what_it_made(jobs):
    outputs = [video(jobs, ThumbnailPattern="t/{count}"), SOUND]
    job = jobs.complete(Input=CLIP, Outputs=outputs, OutputKeyPrefix="p/")
    assert jobs.files() == ["p/a.mp3", "p/a.mp4", *(f"p/t/0000{n}.png" for n in (1, 2, 3))]
    film, sound = job.outputs
    decoded = decode(jobs.outputs / "p/a.mp4")
    assert decoded.numbers == FRAMES
    assert (film.width, film.height, film.frame_rate) == (*decoded.size, "25")
    assert (film.duration, film.duration_millis) == (3, 3000)
    assert film.file_size == (jobs.outputs / "p/a.mp4").stat().st_size
    assert (sound.width, sound.frame_rate) == (None, None)
    assert job.inputs[0].detected_properties.width == 192
    assert not list((jobs.settings.data / "scratch").iterdir())


def test_media_appears_before_the_playlists_that_name_it(jobs):
    seen = []
    stages = ready_to_finish(jobs, Output=segmented(jobs), Playlists=[playlist("a")])
    job = jobs.finish(*stages, Watching(lambda: seen.append(jobs.files())))
    assert seen == [[], HLS_FILES[1:], HLS_FILES]
    assert jobs.files() == [*HLS_FILES, "all.m3u8"]
    segments = [jobs.outputs / name for name in HLS_FILES[1:]]
    assert job.outputs[0].file_size == sum(path.stat().st_size for path in segments)


def test_caption_segments_appear_before_their_playlist(jobs):
    text = jobs.add(b"1\n00:00:00,500 --> 00:00:02,000\nHello\n", "a.srt")
    captions = {
        "MergePolicy": "Override",
        "CaptionSources": [{"Key": text, "Language": "en"}],
        "CaptionFormats": [{"Format": "webvtt", "Pattern": "{language}"}],
    }
    seen, stages = [], ready_to_finish(jobs, Output=segmented(jobs, Captions=captions))
    jobs.finish(*stages, Watching(lambda: seen.append(jobs.files())))
    assert set(jobs.files()) - set(seen[1]) == {"a.m3u8", "en.m3u8"}


def test_nothing_is_encoded_for_an_output_that_exists(jobs):
    (jobs.outputs / "a.mp4").write_text("theirs")
    prepared = jobs.engine.prepare(jobs.spec(Input=CLIP, Outputs=[video(jobs), SOUND]))
    assert (prepared.plan.video, prepared.weights) == ({}, [1])
    job = jobs.finish(prepared, encode_all(jobs, prepared))
    assert codes(job) == [3002, None]
    assert (jobs.outputs / "a.mp4").read_text() == "theirs"


@pytest.mark.parametrize("taken", ["a00002.ts", "t00003.png"])
def test_any_taken_name_fails_its_output_alone(jobs, taken):
    (jobs.outputs / taken).write_text("theirs")
    outputs = [segmented(jobs, ThumbnailPattern="t{count}"), SOUND]
    job = jobs.run(Input=CLIP, Outputs=outputs, Playlists=[playlist("a")])
    assert codes(job) == [3002, None, 1001]
    assert job.outputs[0].status_detail.endswith(f"bucket=out, key={taken}.")
    assert job.outputs[0].file_size is None
    assert jobs.files() == ["a.mp3", taken]


def test_an_output_that_fails_half_published_leaves_nothing(jobs):
    def intrude():
        if "a00000.ts" in jobs.files() and "a.m3u8" not in jobs.files():
            (jobs.outputs / "a.m3u8").write_text("theirs")

    stages = ready_to_finish(jobs, Output=segmented(jobs), Playlists=[playlist("a")])
    assert codes(jobs.finish(*stages, Watching(intrude))) == [3002, 1001]
    assert jobs.files() == ["a.m3u8"]
    assert (jobs.outputs / "a.m3u8").read_text() == "theirs"


def test_a_playlist_that_exists_fails_by_itself(jobs):
    (jobs.outputs / "all.m3u8").write_text("theirs")
    job = jobs.run(Input=CLIP, Output=segmented(jobs), Playlists=[playlist("a")])
    assert (job.status, codes(job)) == ("Error", [None, 3002])
    assert jobs.files() == [*HLS_FILES, "all.m3u8"]


@pytest.mark.parametrize("metadata", [{}, OVERWRITE])
@pytest.mark.parametrize("key", ["/a00000.ts", "a00002.ts"])
def test_two_outputs_never_write_one_name(jobs, key, metadata):
    outputs = [segmented(jobs), SOUND | {"Key": key}]
    job = jobs.run(Input=CLIP, Outputs=outputs, UserMetadata=metadata)
    assert codes(job) == [None, 3002]
    assert "from output 1" in job.outputs[1].status_detail
    assert decode(jobs.outputs / "a.m3u8").numbers == FRAMES


def test_outputs_share_equal_thumbnails_which_stay_if_one_completes(jobs):
    (jobs.outputs / "a00002.ts").write_text("theirs")
    outputs = [segmented(jobs, key, ThumbnailPattern="t{count}") for key in "ab"]
    assert codes(jobs.run(Input=CLIP, Outputs=outputs)) == [3002, None]
    assert [name for name in jobs.files() if name[0] == "t"] == [f"t0000{n}.png" for n in "123"]


def test_overwriting_replaces_and_never_removes(jobs):
    def block_the_playlist():
        if "a00001.ts" in jobs.files():
            (jobs.outputs / "a.m3u8").mkdir(exist_ok=True)

    for name in ("a.mp3", "a00000.ts"):
        (jobs.outputs / name).write_text("old")
    stages = ready_to_finish(jobs, Outputs=[segmented(jobs), SOUND], UserMetadata=OVERWRITE)
    assert codes(jobs.finish(*stages, Watching(block_the_playlist))) == [3000, None]
    assert jobs.files() == ["a.mp3", "a00000.ts"]
    assert decode(jobs.outputs / "a.mp3").level(440) > 0.2


def test_a_fenced_worker_stops_and_the_next_completes_over_its_files(jobs):
    def lose_the_job():
        if jobs.files():
            raise Superseded

    stages = ready_to_finish(jobs, Output=segmented(jobs), Playlists=[playlist("a")])
    names = Watching(lose_the_job)
    with pytest.raises(Superseded):
        jobs.finish(*stages, names)
    assert jobs.files() == HLS_FILES[1:]
    names.fence = lambda: None
    assert jobs.finish(*stages, names).status == "Complete"
    assert decode(jobs.outputs / "all.m3u8").numbers == FRAMES
