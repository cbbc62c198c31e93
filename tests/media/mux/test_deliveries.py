"""HLS and DASH, read the way a player reads them: by what their manifests say."""

import struct
from itertools import accumulate, pairwise
from xml.etree import ElementTree

import av
import m3u8
import numpy as np
import pytest

from reelastic.frontends.elastictranscoder.warnings import WARNING_PEAK_BIT_RATE
from tests.support.media import add_video, decode, encode_pictures, mux, numbered_picture
from tests.support.streams import (
    FRAMES,
    HEIGHTS,
    HLS,
    RATE,
    SECONDS,
    assert_whole_and_in_sync,
    make_stream,
    numbered_jobs,
    ranged,
    small_video,
)

SEGMENT_FRAMES = [FRAMES[:50], FRAMES[50:100], FRAMES[100:]]


@pytest.fixture(scope="module")
def jobs(tmp_path_factory):
    return numbered_jobs(tmp_path_factory.mktemp("deliveries"))


@pytest.fixture(scope="module")
def v3(jobs):
    make_stream(jobs, "v3", "HLSv3", "ts", muxed=True)
    return jobs.outputs / "v3"


@pytest.fixture(scope="module", params=["ts", "fmp4"])
def v4(jobs, request):
    make_stream(jobs, request.param, "HLSv4", request.param, muxed=False)
    return jobs.outputs / request.param


def decoded(data, tmp_path):
    (tmp_path / "part").write_bytes(data)
    return decode(tmp_path / "part")


def test_v3_renditions_share_a_timeline(v3):
    assert sorted(path.name for path in v3.glob("low*")) == [
        *("low.m3u8", "low00000.ts", "low00001.ts", "low00002.ts")
    ]
    for rung in HEIGHTS:
        assert_whole_and_in_sync(decode(v3 / f"{rung}.m3u8"), origin=10)


def test_v3_segments_decode_alone(v3):
    for segment, frames in zip(
        m3u8.load(str(v3 / "high.m3u8")).segments, SEGMENT_FRAMES, strict=True
    ):
        assert decode(v3 / segment.uri).numbers == frames
        assert segment.duration == len(frames) / RATE


def test_switching_rendition_at_every_segment_loses_no_sound(v3):
    def sound_times(names):
        times = []
        for number, name in enumerate(names):
            with av.open(v3 / f"{name}{number:05}.ts") as container:
                times += [packet.pts for packet in container.demux(audio=0) if packet.size]
        return times

    assert sound_times(["low", "high", "low"]) == sound_times(["high"] * 3)


def test_continuity_counters_run_on_through_the_segments(v3):
    data = b"".join(path.read_bytes() for path in sorted(v3.glob("high*.ts")))
    counters = {}
    for start in range(0, len(data), 188):
        sync, pid, counter = struct.unpack_from(">BHB", data, start)
        assert sync == 0x47
        counters.setdefault(pid & 0x1FFF, []).append(counter % 16)
    for run in counters.values():
        assert run == [n % 16 for n in range(len(run))]


def test_the_master_gives_the_measured_peak_and_codecs(v3):
    variants = m3u8.load(str(v3 / "index.m3u8")).playlists
    assert [variant.stream_info.codecs for variant in variants] == [
        "avc1.42001e,mp4a.40.2",
        "avc1.4d001e,mp4a.40.2",
    ]
    for variant in variants:
        segments = m3u8.load(str(v3 / variant.uri)).segments
        peak = max((v3 / each.uri).stat().st_size * 8 / each.duration for each in segments)
        assert 0 <= variant.stream_info.bandwidth - peak < 1000


def test_v4_ranges_decode_alone(v4, tmp_path):
    header, parts = ranged(v4 / "high_v4.m3u8")
    assert [decoded(header + part, tmp_path).numbers for part in parts] == SEGMENT_FRAMES


def test_v4_sound_and_picture_share_a_timeline(v4, tmp_path):
    def whole(name):
        header, parts = ranged(v4 / f"{name}_v4.m3u8")
        assert len(parts) == 3
        return decoded(header + b"".join(parts), tmp_path)

    for rung in HEIGHTS:
        assert_whole_and_in_sync(whole(rung), whole("sound"), 10 if v4.name == "ts" else 0)


def test_each_iframe_range_holds_its_keyframe(v4, tmp_path):
    header, parts = ranged(v4 / "high_iframe.m3u8")
    assert [decoded(header + part, tmp_path).numbers for part in parts] == [
        [number] for number in FRAMES[::RATE]
    ]
    assert m3u8.load(str(v4 / "high_iframe.m3u8")).is_i_frames_only


def test_dash_indexes_lead_to_fragments_that_decode_alone(jobs, tmp_path):
    make_stream(jobs, "dash", "MPEG-DASH", "fmp4", muxed=False)
    folder = jobs.outputs / "dash"
    root = ElementTree.parse(folder / "index.mpd")
    for representation in root.findall(".//{*}Representation[@mimeType='video/mp4']"):
        path = folder / representation.findtext("{*}BaseURL")
        assert_whole_and_in_sync(decode(path), decode(folder / "sound"))
        data = path.read_bytes()
        assert int(representation.get("bandwidth")) == round(len(data) * 8 / SECONDS)
        first, last = map(int, representation.find("{*}SegmentBase").get("indexRange").split("-"))
        assert representation.find(".//{*}Initialization").get("range") == f"0-{first - 1}"
        assert data[first + 4 : first + 8] == b"sidx"
        sizes = [size for size, _, _ in struct.iter_unpack(">III", data[first + 40 : last + 1])]
        bounds = list(accumulate(sizes, initial=last + 1))
        assert bounds[-1] == len(data)
        assert [
            decoded(data[:first] + data[a:b], tmp_path).numbers for a, b in pairwise(bounds)
        ] == [FRAMES[n : n + RATE] for n in FRAMES[::RATE]]


def test_a_dense_segment_gives_a_warning(jobs):
    noise = np.random.default_rng(1).integers(0, 255, (RATE, 108, 192), np.uint8)
    pictures = [*[numbered_picture(0)] * (3 * RATE), *noise]
    with av.open(jobs.inputs / "burst.mp4", "w") as container:
        times = [n / RATE for n in range(len(pictures))]
        mux(container, encode_pictures(add_video(container), pictures, times))
    preset = jobs.preset(HLS, Video=small_video(), Audio=None)
    output = {"Key": "burst", "PresetId": preset, "SegmentDuration": "1"}
    job = jobs.complete(Input={"Key": "burst.mp4"}, Output=output)
    assert job.outputs[0].status_detail == WARNING_PEAK_BIT_RATE
