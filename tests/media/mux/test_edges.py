"""Lengths and rates at which cutting into segments is most likely to go wrong."""

from fractions import Fraction

import m3u8
import pytest

from tests.support.jobs import Jobs
from tests.support.media import decode, make_clip
from tests.support.presets import system
from tests.support.streams import HLS, ranged, small_video

NTSC = Fraction(30000, 1001)
FORMS = {
    "v3": ("HLSv3", "ts"),
    "v4": ("HLSv4", "ts"),
    "fmp4": ("HLSv4", "fmp4"),
    "dash": ("MPEG-DASH", "fmp4"),
    "smooth": ("Smooth", "fmp4"),
}


def run(jobs, forms):
    """A film and its sound alone in each form, with segments that are no multiple of the GOP."""
    video = small_video(FrameRate="29.97", KeyframesMaxDist="20")
    outputs, playlists = [], []
    for name in forms:
        kind, container = FORMS[name]
        presets = {
            f"{name}-film": jobs.preset(HLS, Container=container, Video=video),
            f"{name}-sound": jobs.preset(HLS, Container=container, Video=None, Thumbnails=None),
        }
        outputs += [{"Key": k, "PresetId": p, "SegmentDuration": "1.5"} for k, p in presets.items()]
        playlists.append({"Name": name, "Format": kind, "OutputKeys": list(presets)})
    jobs.complete(
        Input={"Key": "clip.mp4"},
        Outputs=outputs,
        Playlists=playlists,
        UserMetadata={"reelastic:hls-container": "fmp4" if "fmp4" in forms else "ts"},
    )


@pytest.mark.parametrize(
    ("frames", "sound_seconds"),
    [(1, 0.03), (45, 1.5), (46, 1.4), (91, 3.04), (44, 3.01)],
    ids=["one frame", "one segment", "one frame more", "two and a frame", "longer sound"],
)
def test_no_frame_is_lost_and_no_segment_is_empty(tmp_path, frames, sound_seconds):
    jobs = Jobs(tmp_path, chunk_seconds=1)
    make_clip(jobs.inputs / "clip.mp4", frames / NTSC, rate=NTSC, audio_seconds=sound_seconds)
    run(jobs, ["v3", "v4", "dash", "smooth"])
    run(jobs, ["fmp4"])

    for name in ("v3-film.m3u8", "v4-film.ts", "fmp4-film.mp4", "dash-film", "smooth-film"):
        assert decode(jobs.outputs / name).numbers[:frames] == list(range(frames))
    for path in jobs.outputs.glob("*-*.m3u8"):
        playlist = m3u8.load(str(path))
        durations = [segment.duration for segment in playlist.segments]
        assert 0 < min(durations) <= max(durations) <= playlist.target_duration <= 2
        seconds = sound_seconds if "sound" in path.name else max(frames / NTSC, sound_seconds)
        assert sum(durations) == pytest.approx(seconds, abs=0.06)
        assert all(ranged(path)[1])


@pytest.mark.parametrize("sound_seconds", [0.8, 1.3])
def test_mxf_is_not_cut_to_its_shortest_track(tmp_path, sound_seconds):
    jobs = Jobs(tmp_path)
    make_clip(jobs.inputs / "clip.mp4", 31 / NTSC, rate=NTSC, audio_seconds=sound_seconds)
    preset = jobs.preset(system("100220"), Video={"MaxWidth": "192", "MaxHeight": "108"})
    jobs.complete(Input={"Key": "clip.mp4"}, Output={"Key": "a.mxf", "PresetId": preset})
    result = decode(jobs.outputs / "a.mxf")
    assert result.numbers[:31] == list(range(31))
    assert result.sound_seconds >= sound_seconds
