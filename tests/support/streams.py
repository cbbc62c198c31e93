"""Small adaptive streams of a numbered clip, encoded in several chunks."""

import base64
import hashlib
from fractions import Fraction

import m3u8
import pytest

from reelastic.storage.key_services import open_key_service
from tests.support.jobs import KMS_KEY, Jobs
from tests.support.media import make_clip
from tests.support.presets import system

SECONDS, RATE, FLASHES = 5, 25, (1, 3)
FRAMES = list(range(SECONDS * RATE))
HEIGHTS = {"low": 108, "high": 144}

HLS = system("200010")
MAIN = {"Profile": "main", "Level": "3", "MaxReferenceFrames": "3"}
BASELINE = MAIN | {"Profile": "baseline"}


def numbered_jobs(folder):
    """Jobs whose input is `clip.mp4`."""
    jobs = Jobs(folder, chunk_seconds=2)
    make_clip(jobs.inputs / "clip.mp4", SECONDS, rate=RATE, flashes=FLASHES)
    return jobs


def small_video(name="high", **changes):
    """The low rung has no B-frames and the high one has, so their delays differ."""
    return {
        "MaxWidth": str(HEIGHTS[name] * 16 // 9),
        "MaxHeight": str(HEIGHTS[name]),
        "SizingPolicy": "Fit",
        "BitRate": "100" if name == "low" else "300",
        "FrameRate": str(RATE),
        "MaxFrameRate": None,
        "KeyframesMaxDist": str(RATE),
        "CodecOptions": BASELINE if name == "low" else MAIN,
        **changes,
    }


def make_stream(jobs, *arguments, **keywords):
    return jobs.complete(**stream_request(jobs, *arguments, **keywords))


def stream_request(jobs, name, kind, container, *, muxed, video=None, audio=None, **playlist):
    """For `<name>/index.*` with two rungs, and the sound in each or beside them."""
    presets = {
        rung: jobs.preset(
            HLS,
            Container=container,
            Video=small_video(rung, **(video or {})),
            Audio=(audio or {}) if muxed else None,
        )
        for rung in HEIGHTS
    }
    if not muxed:
        presets["sound"] = jobs.preset(
            HLS, Container=container, Video=None, Thumbnails=None, Audio=audio or {}
        )
    fragmented_hls = (kind, container) == ("HLSv4", "fmp4")
    return {
        "Input": {"Key": "clip.mp4"},
        "OutputKeyPrefix": f"{name}/",
        "Outputs": [
            {"Key": key, "PresetId": preset, "SegmentDuration": "2"}
            for key, preset in presets.items()
        ],
        "Playlists": [{"Name": "index", "Format": kind, "OutputKeys": list(presets), **playlist}],
        "UserMetadata": {"reelastic:hls-container": "fmp4"} if fragmented_hls else None,
    }


def assert_whole_and_in_sync(picture, sound=None, origin=0):
    """Every frame is there once, and flashes and beeps come when they should."""
    assert picture.numbers == FRAMES
    expected = [origin + float(Fraction(n, RATE)) for n in FRAMES]
    assert picture.times == pytest.approx(expected, abs=0.001)
    beeps = (sound or picture).beep_times
    assert beeps == pytest.approx([origin + time for time in FLASHES], abs=0.004)


def ranged(path):
    """The bytes of an HLS playlist's initialisation part, if it has one, and of each entry."""

    def read(entry):
        data = (path.parent / entry.uri).read_bytes()
        size, offset = map(int, (entry.byterange or f"{len(data)}@0").split("@"))
        return data[offset : offset + size]

    playlist = m3u8.load(str(path))
    return b"".join(map(read, playlist.segment_map)), [read(each) for each in playlist.segments]


def wrapped(jobs, key):
    """The fields in which a job carries a key."""
    data = open_key_service(jobs.settings, KMS_KEY).wrap(key)
    return {"Key": as_base64(data), "KeyMd5": as_base64(hashlib.md5(data).digest())}


def as_base64(data):
    return base64.b64encode(data).decode()
