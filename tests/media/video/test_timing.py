"""Every frame at its time, and the sound with it."""

from fractions import Fraction

import pytest

from tests.support.media import decode, make_clip
from tests.support.presets import HLS_400K, system

OPEN_GOP = {"preset": "veryfast", "x264-params": "open-gop=1:keyint=17:scenecut=0:b-adapt=0"}
UNEVEN = [Fraction(n, 25) for n in range(100) if n % 7 not in (3, 4) and not 40 < n < 70]


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("a.mp4", {}),
        ("open.mp4", {"options": OPEN_GOP}),
        ("open.ts", {"options": OPEN_GOP}),
        ("open.mkv", {"options": OPEN_GOP}),
        ("a.flv", {}),
        ("a.mpg", {"video": "mpeg2video", "audio": "mp2", "max_b_frames": 2, "format": "vob"}),
        ("a.avi", {"video": "mpeg4", "audio": "mp3", "max_b_frames": 2}),
        ("a.webm", {"video": "libvpx", "audio": "libopus"}),
        ("a.h264", {"audio": None, "options": OPEN_GOP}),
    ],
)
def test_joins_lose_and_double_no_frame(chunking, tmp_path, name, fields):
    result = decode(chunking.convert(make_clip(tmp_path / name, 4, **fields)))
    late = round(result.times[result.numbers.index(1)] * 25) - 1  # the sound may start earlier
    assert late <= 1
    assert result.numbers == [0] * late + list(range(100))
    assert result.times == pytest.approx([n / 25 for n in range(100 + late)])


@pytest.mark.parametrize("rate", ["auto", "15", "29.97", "60"])
def test_chunks_choose_the_same_frames_as_one_piece(transcoder, chunking, tmp_path, rate):
    clip = make_clip(tmp_path / "a.mkv", 4, times=UNEVEN, options=OPEN_GOP, audio=None)
    video = {"FrameRate": rate, "MaxFrameRate": None}
    whole, joined = (decode(t.convert(clip, t.following(**video))) for t in (transcoder, chunking))
    assert joined.numbers == whole.numbers
    step = whole.times[1]
    due = [sum(t < time + step / 2 - 1e-9 for t in UNEVEN) - 1 for time in whole.times]
    assert whole.numbers == due


@pytest.mark.parametrize("early", [2, 25])
@pytest.mark.parametrize("options", [None, OPEN_GOP])
def test_frames_before_time_zero_in_matroska_are_kept(chunking, tmp_path, early, options):
    clip = make_clip(
        tmp_path / "a.mkv",
        times=[Fraction(n - early, 25) for n in range(100)],
        options=options,
        audio=None,
        container_options={"avoid_negative_ts": "disabled"},
    )
    assert decode(chunking.convert(clip)).numbers == list(range(100))


def test_a_clip_is_exact_to_the_frame(chunking, tmp_path):
    clip = make_clip(tmp_path / "a.mp4", 5, options=OPEN_GOP)
    result = decode(
        chunking.convert(clip, inputs={"TimeSpan": {"StartTime": "1.24", "Duration": "3"}})
    )
    assert result.numbers == list(range(31, 106))
    assert result.sound_seconds == pytest.approx(3, abs=0.025)


def test_two_hundred_inputs_join_in_order(chunking, tmp_path):
    clip = make_clip(tmp_path / "a.mp4", 8, size=(128, 96), options={"g": "5"})
    firsts = [n * 37 % 199 for n in range(200)]
    spans = [{"TimeSpan": {"StartTime": f"{n / 25:.2f}", "Duration": "0.08"}} for n in firsts]
    result = decode(chunking.convert([clip] * 200, inputs=spans))
    assert result.numbers == [first + n for first in firsts for n in (0, 1)]


def test_a_recording_whose_clock_restarts_keeps_its_length_and_sync(chunking, tmp_path):
    parts = [make_clip(tmp_path / f"{n}.ts", 2, flashes=[1], first_number=n) for n in (0, 50)]
    (tmp_path / "both.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    result = decode(chunking.convert(tmp_path / "both.ts"))
    assert sorted(set(result.numbers)) == list(range(100))
    assert len(result.frames) <= 103
    assert result.flash_times == pytest.approx([1, 3], abs=0.13)
    assert result.beep_times == pytest.approx(result.flash_times, abs=0.04)


FLASHES = [1, 2, 3.2]
LATE_PICTURE = [Fraction(n, 25) for n in range(15, 100)]


@pytest.mark.parametrize(
    ("name", "fields", "span", "rate", "expected"),
    [
        ("a.mp4", {}, None, "29.97", FLASHES),
        ("a.mp4", {"rate": 60, "sample_rate": 32000}, None, "24", FLASHES),
        ("a.mp4", {}, {"StartTime": "0.73", "Duration": "2"}, "25", [0.27, 1.27]),
        ("a.mkv", {"times": [t for t in UNEVEN if not 2 <= t < 3]}, None, "30", None),
        ("a.mkv", {"audio_start": 0.6, "audio": "flac"}, None, "25", FLASHES),
        ("a.mp4", {"audio_start": 0.6}, {"StartTime": "0.2"}, "25", [0.8, 1.8, 3]),
        ("a.mkv", {"times": LATE_PICTURE, "audio": "flac"}, None, "25", FLASHES),
    ],
    ids=["faster", "slower", "clip", "variable", "late sound", "late clipped", "late picture"],
)
def test_flash_and_beep_stay_within_a_frame(chunking, tmp_path, name, fields, span, rate, expected):
    flashes = FLASHES if expected else [0.28, 1.12, 3.08]
    clip = make_clip(tmp_path / name, 4, flashes=flashes, **fields)
    preset = chunking.following(FrameRate=rate, MaxFrameRate=None)
    result = decode(chunking.convert(clip, preset, inputs={"TimeSpan": span}))
    assert result.beep_times == pytest.approx(expected or flashes, abs=0.003)
    assert result.flash_times == pytest.approx(result.beep_times, abs=1 / float(rate))


@pytest.mark.parametrize(
    ("preset", "key", "fields"),
    [
        (None, "a.mp4", {}),
        (HLS_400K, "a", {"SegmentDuration": "1"}),
        (system("100260"), "a.webm", {}),
    ],
)
def test_stitching_keeps_sync_when_tracks_differ_in_length(chunking, tmp_path, preset, key, fields):
    clips = [
        make_clip(tmp_path / "short-sound.mp4", 1.52, flashes=[0.4], audio_seconds=0.9),
        make_clip(tmp_path / "long-sound.mp4", 1, rate=30, flashes=[0.5], audio_seconds=1.71),
        make_clip(tmp_path / "mono.mov", 1, flashes=[0.6], layout="mono", sample_rate=22050),
    ]
    path = chunking.convert(clips, preset, key=key, **fields)
    result = decode(f"{path}.m3u8" if fields else path)
    beeps = [time - result.times[0] for time in result.beep_times]
    assert beeps == pytest.approx([0.4, 2.02, 3.83], abs=0.025)
    assert result.flash_times == pytest.approx(result.beep_times, abs=0.04)


def test_an_edit_list_hides_its_frames(transcoder, tmp_path):
    times = [Fraction(n - 13, 25) for n in range(50)]
    result = decode(transcoder.convert(make_clip(tmp_path / "a.mp4", times=times, audio=None)))
    assert result.numbers == list(range(13, 50))


def test_a_recording_with_no_stated_length_is_measured(transcoder, tmp_path):
    fields = {"video": "libvpx", "audio": "libopus", "container_options": {"live": "1"}}
    result = decode(transcoder.convert(make_clip(tmp_path / "a.webm", 2, **fields)))
    assert set(result.numbers) == set(range(50))
    assert transcoder.job.inputs[0].detected_properties.duration_millis == pytest.approx(
        2000, abs=30
    )


def test_a_long_file_is_measured_from_its_ends(transcoder, tmp_path):
    clip = make_clip(
        tmp_path / "a.mp4", 90, size=(48, 16), rate=60, flashes=[88], sample_rate=16000
    )
    result = decode(transcoder.convert(clip, inputs={"TimeSpan": {"StartTime": "87"}}))
    assert transcoder.job.inputs[0].detected_properties.duration_millis == 90_000
    assert result.numbers == [n % 4096 for n in range(87 * 60, 90 * 60)]
    assert result.beep_times == pytest.approx([1], abs=0.003)


def test_named_frame_rate_times_a_raw_stream(transcoder, tmp_path):
    clip = make_clip(tmp_path / "a.h264", 2, audio=None)
    result = decode(transcoder.convert(clip, inputs={"FrameRate": "10"}))
    assert (result.numbers, result.times[-1]) == (list(range(50)), pytest.approx(4.9))


def test_thumbnails_are_taken_at_their_times_across_joins(chunking, tmp_path):
    thumbnails = {"Format": "jpg", "Interval": "1", "MaxWidth": "96"}
    preset = chunking.preset(HLS_400K, Thumbnails=thumbnails)
    clip = make_clip(tmp_path / "a.mp4", 5, options=OPEN_GOP)
    span = {"TimeSpan": {"StartTime": "0.4"}}
    path = chunking.convert(clip, preset, inputs=span, ThumbnailPattern="t/{resolution}-{count}")
    found = {each.name: decode(each).numbers for each in (path.parent / "t").iterdir()}
    assert found == {f"96x54-{n + 1:05}.jpg": [10 + 25 * n] for n in range(5)}
