"""Timestamps that jitter, drift, stray and jump give the recording as it was made."""

import random
import re
import struct
from fractions import Fraction

import av
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from reelastic.media.captions.extract import find_captions
from reelastic.media.probe import probe
from reelastic.media.probing import scan
from reelastic.settings import Settings
from reelastic.spec.facts import InputOverrides
from reelastic.spec.sources import LocalFile
from tests.support.clocks import RATE, dropouts, flashes, recording, zeroed
from tests.support.media import (
    add_video,
    decode,
    encode_pictures,
    make_clip,
    number_in,
    numbered_picture,
)
from tests.support.presets import WAV, WEB

CONTAINERS = ["mkv", "webm", "flv", "ts", "m4s"]


def quick(jobs):
    video = {"FrameRate": "25"}
    return jobs.preset(WEB, Video=video, Audio={"SampleRate": "22050", "BitRate": "96"})


def convert(jobs, clips, **fields):
    """The result, and its warnings."""
    result = decode(jobs.convert(clips, quick(jobs), **fields))
    return result, jobs.job.outputs[0].status_detail or ""


def facts_of(path):
    return probe(LocalFile(path), InputOverrides(), Settings())


def assert_in_sync(result, count):
    assert len(result.flash_times) == count
    assert result.beep_times == pytest.approx(result.flash_times, abs=0.05)


def assert_whole(result, seconds=5):
    assert list(dict.fromkeys(result.numbers)) == list(range(seconds * RATE))
    assert len(result.frames) <= seconds * RATE + 4
    assert_in_sync(result, seconds)
    assert dropouts(result) == []


def jitter(seed, most=0.045):
    """Audio stamped as it arrives: late by a time that changes now and then."""
    chance, delay = random.Random(seed), 0

    def late(track, time):
        nonlocal delay
        if track == "audio" and chance.random() < 0.3:
            delay = chance.uniform(0, most)
        return delay if track == "audio" else 0

    return late


def shift(seconds, start, stop=1000, only=None):
    return lambda track, time: seconds * (start <= time < stop and only in (None, track))


@pytest.mark.parametrize("kind", ["webm", "ts"])
def test_jittery_audio_has_no_dropouts(transcoder, tmp_path, kind):
    result, warnings = convert(transcoder, recording(tmp_path / f"a.{kind}", jitter(1)))
    assert_whole(result)
    assert not warnings


@pytest.mark.parametrize(("kind", "drift"), [("mkv", 0.01), ("mp4", -0.01), ("mkv", 0.09)])
def test_a_drifting_sample_clock_is_resampled(transcoder, tmp_path, kind, drift):
    clip = recording(tmp_path / f"a.{kind}", lambda _, time: time * drift, seconds=12)
    result, warnings = convert(transcoder, clip)
    assert result.beep_times == pytest.approx(result.flash_times, abs=0.055)
    assert result.beep_times[-1] - result.beep_times[0] == pytest.approx(11 + 11 * drift, abs=0.025)
    assert (dropouts(result), warnings) == ([], "")


@pytest.mark.parametrize(
    ("kind", "late"),
    [
        ("mkv", shift(20, 1.6, 1.64, "video")),
        ("mkv", shift(-20, 2, 3)),
        ("mkv", shift(20, 0, 0.04, "video")),
        ("mkv", shift(20, 4.8, 4.84, "video")),
        ("webm", shift(0.3, 2.4, 2.44, "video")),
        ("flv", shift(3600, 2, 2.04, "video")),
        ("ts", shift(-9, 2.4, 2.5, "audio")),
        ("m4s", shift(30, 2, 3, "video")),
    ],
    ids=["frame", "cluster", "first", "near the end", "slight", "keyframe", "audio", "fragments"],
)
def test_stray_timestamps_go_back_in_line(chunking, tmp_path, kind, late):
    result, warnings = convert(chunking, recording(tmp_path / f"a.{kind}", late))
    assert_whole(result)
    assert not warnings


@pytest.mark.parametrize(
    ("kind", "late", "said"),
    [
        ("flv", shift(60, 0.04), "ahead by 60.00 s at 0."),
        ("mkv", shift(360_000, 2), "ahead by 360000.00 s at 2."),
        ("mp4", shift(3600, 2), "ahead by 3600.00 s at 2."),
        ("ts", shift(-30, 3), "back by 30.00 s at 3."),
        ("mkv", shift(-2, 3), "back by 2.00 s at 2.9"),
        ("ts", shift(3600, 2, only="video"), "ahead by 3600.00 s at 2."),
        ("webm", shift(20, 4.96, only="video"), "ahead by 20.00 s at 5.0"),
    ],
    ids=["live start", "days", "mp4", "restart", "back", "one track", "last frame"],
)
def test_a_jump_of_the_clock_is_closed_and_reported(chunking, tmp_path, kind, late, said):
    result, warnings = convert(chunking, recording(tmp_path / f"a.{kind}", late))
    assert list(dict.fromkeys(result.numbers)) == list(range(125))
    assert len(result.frames) <= 129
    assert_in_sync(result, 5)
    assert said in warnings


@pytest.mark.parametrize(
    ("name", "first"), [("a.mp4", 25), ("a.mp4", 26), ("a.mp4", 27), ("a.avi", 25)]
)
def test_a_jump_that_the_encoder_saw(tmp_path, name, first):
    """B-frames then lie on both sides of it, and AVI fills it with entries in its index."""
    times = [Fraction(n, RATE) + 700 * (n >= first) for n in range(50)]
    options = {"x264-params": "bframes=3:b-adapt=0:scenecut=0:keyint=99"}
    with av.open(str(tmp_path / name), "w") as container:
        stream = add_video(container, (48, 32), options=options if name == "a.mp4" else None)
        container.mux(encode_pictures(stream, [numbered_picture(0, (48, 32))] * 50, times))
    facts = facts_of(tmp_path / name)
    assert (facts.duration, len(facts.warnings)) == (pytest.approx(2, abs=0.05), 1)


def test_slides_an_hour_apart_have_a_rate(tmp_path):
    clip = make_clip(tmp_path / "a.mkv", times=[0, 3600], audio=None)
    assert facts_of(clip).video.rate == 1


def test_clips_of_jumping_inputs_are_stitched_by_the_mended_time(chunking, tmp_path):
    clips = [recording(tmp_path / "a.mp4", shift(900, 1)), recording(tmp_path / "b.mp4")]
    span = {"TimeSpan": {"StartTime": "3", "Duration": "1"}}
    result, _ = convert(chunking, clips, inputs=span)
    assert result.numbers == [*range(75, 100)] * 2
    assert_in_sync(result, 2)


@pytest.mark.parametrize(
    ("kind", "fields", "seconds"),
    [
        ("mkv", {"late": shift(60, 2), "tracks": ["video"]}, 65),
        ("webm", {"late": shift(60, 2), "tracks": ["audio"]}, 65),
        ("mkv", {"late": shift(7200, 2), "tracks": ["video"]}, 5),
        ("flv", {"late": shift(60, 2), "tracks": ["video"]}, 5),
        ("mkv", {"late": shift(4, 2)}, 9),
    ],
    ids=["idle screen", "muted", "hours", "live", "short"],
)
def test_which_pauses_are_real(tmp_path, kind, fields, seconds):
    facts = facts_of(recording(tmp_path / f"a.{kind}", **fields))
    assert facts.duration == pytest.approx(seconds, abs=0.1)


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4", "a.ts"])
def test_slides_that_are_stored_out_of_order_keep_their_times(tmp_path, name):
    times = [0, 15, 16, 50, 51.5, 52, 900, 930]
    options = {"x264-params": "bframes=3:b-adapt=0:scenecut=0"}
    clip = make_clip(tmp_path / name, times=times, size=(48, 16), options=options, audio=None)
    facts = facts_of(clip)
    assert (facts.video.last_frame, facts.seekable, facts.warnings) == (930, True, ())


@pytest.mark.parametrize("track", ["video", "audio"])
def test_a_gap_in_one_track_is_real(chunking, tmp_path, track):
    clip = recording(tmp_path / "a.mkv", keep=lambda each, time: each != track or not 1 <= time < 4)
    result, warnings = convert(chunking, clip)
    assert len(result.frames) == pytest.approx(125, abs=1)
    shorter = result.flash_times if track == "video" else result.beep_times
    assert shorter == pytest.approx([0.4, 4.4], abs=0.05)
    assert bool(re.search(r"audio has a gap of (2\.9|3\.0). s at (0\.9|1\.0)", warnings)) == (
        track == "audio"
    )


@pytest.mark.parametrize("kind", ["m4s", "mp4", "mkv", "flv"])
def test_joined_files_are_whole_and_in_sync(chunking, tmp_path, kind):
    clip = recording(tmp_path / f"a.{kind}", seconds=2)
    clip.write_bytes(clip.read_bytes() * 2)
    result, _ = convert(chunking, clip)
    assert [n for n in result.numbers if n not in (0, 49)] == [*range(1, 49)] * 2
    assert len(result.frames) <= 106
    assert_in_sync(result, 4)


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("a.mxf", {"video": "mpeg2video", "audio": "pcm_s16le"}),
        ("a.apng", {"video": "apng", "audio": None, "pix_fmt": "rgb24"}),
        ("a.wtv", {"video": "mpeg2video", "audio": None}),
        ("a.rm", {"video": "rv10", "audio": None}),
        ("a.voc", {"video": None, "audio": "pcm_s16le"}),
    ],
)
def test_joined_files_whose_demuxer_knows_only_the_first(tmp_path, name, fields):
    clip = make_clip(tmp_path / name, 1, size=(48, 32), **fields)
    clip.write_bytes(clip.read_bytes() * 3)
    assert (facts_of(clip).duration, facts_of(clip).warnings) == (pytest.approx(3, abs=0.01), ())


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (("mpeg2video", "mp2"), ("libx264", "ac3")),
        (("libx264", "ac3"), ("mpeg2video", "aac")),
        (("libx264", "aac"), ("libx265", "aac")),
    ],
)
def test_a_broadcast_changes_its_codecs(chunking, tmp_path, old, new):
    parts = []
    for number, (video, audio) in enumerate([old, new]):
        fields = {"video": video, "audio": audio, "flashes": [0.4, 1.4], "options": {"g": "10"}}
        # The second part's pixels are twice as wide, and so it has the same shape.
        shape = {"size": (192 >> number, 108), "sample_aspect_ratio": Fraction(1 + number)}
        clock = {"output_ts_offset": f"{10 + 2 * number}"}
        fields |= shape | {"first_number": 50 * number, "container_options": clock}
        parts.append(make_clip(tmp_path / "a.ts", **fields).read_bytes())
    (tmp_path / "a.ts").write_bytes(b"".join(parts))
    result, said = convert(chunking, tmp_path / "a.ts")
    assert set(range(100)) - set(result.numbers) <= {48, 49}  # which FFmpeg's parser drops
    assert re.search(r"video .* at (1\.[89]|2\.0)", said)
    assert_in_sync(result, 4)


def test_joined_transport_streams_with_different_tables(transcoder, tmp_path):
    parts = []
    for number, pid in enumerate((256, 512)):
        options = {"mpegts_start_pid": f"{pid}", "mpegts_pmt_start_pid": f"{pid - 1}"}
        fields = {"flashes": [0.4], "first_number": 25 * number, "container_options": options}
        parts.append(make_clip(tmp_path / "a.ts", 1, **fields).read_bytes())
    (tmp_path / "a.ts").write_bytes(b"".join(parts))
    result, said = convert(transcoder, tmp_path / "a.ts")
    assert (set(result.numbers), said) == (set(range(50)), "")
    assert_in_sync(result, 2)


def test_joined_files_may_differ_in_their_formats(transcoder, tmp_path):
    second = {"size": (96, 54), "rate": 50, "sample_rate": 22050, "first_number": 25}
    parts = [make_clip(tmp_path / "a.mp4", 1, flashes=[0.4], **each) for each in ({}, second)]
    first = make_clip(tmp_path / "b.mp4", 1, flashes=[0.4]).read_bytes()
    parts[0].write_bytes(first + parts[1].read_bytes())
    result, _ = convert(transcoder, parts[0])
    assert result.numbers == [*range(25), *range(25, 75, 2)]
    assert_in_sync(result, 2)


def test_a_chained_ogg_has_every_link(transcoder, tmp_path):
    links = []
    for channels, rate in (("1", "44100"), ("2", "22050")):
        audio = {"Codec": "vorbis", "BitRate": "64", "Channels": channels, "SampleRate": rate}
        preset = transcoder.preset(Container="ogg", Audio=audio)
        clip = make_clip(tmp_path / "a.wav", 1, video=None, audio="pcm_s16le", flashes=[0.5])
        links.append(transcoder.convert(clip, preset).read_bytes())
    (tmp_path / "a.ogg").write_bytes(b"".join(links))
    result = decode(transcoder.convert(tmp_path / "a.ogg", WAV))
    assert result.sound_seconds == pytest.approx(2, abs=0.02)
    assert result.beep_times == pytest.approx([0.5, 1.5], abs=0.005)
    assert transcoder.job.outputs[0].status_detail is None


def test_joined_files_each_have_their_rotation(transcoder, tmp_path):
    clip = make_clip(tmp_path / "a.mp4", 0.2, audio=None)
    data = clip.read_bytes()
    at, one = data.index(b"tkhd") + 44, 2**16
    upside_down = data[:at] + struct.pack(">5i", -one, 0, 0, 0, -one) + data[at + 20 :]
    clip.write_bytes(data + upside_down)
    frames = [frame.to_ndarray(format="gray") for frame in decode(transcoder.convert(clip)).frames]
    assert [number_in(each) for each in frames[:5]] == list(range(5))
    assert [number_in(each[::-1, ::-1]) for each in frames[5:]] == list(range(5))


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.wav", "pcm_s16le"),
        ("a.flac", "flac"),
        ("a.aiff", "pcm_s16be"),
        ("a.caf", "pcm_s16le"),
        ("a.wv", "wavpack"),
    ],
)
def test_joined_audio_files(transcoder, tmp_path, name, codec):
    clip = make_clip(tmp_path / name, 1, video=None, audio=codec, flashes=[0.5])
    clip.write_bytes(clip.read_bytes() * 2)
    assert decode(transcoder.convert(clip, WAV)).beep_times == pytest.approx([0.5, 1.5], abs=0.001)
    assert transcoder.job.outputs[0].status_detail is None


def test_embedded_captions_follow_the_mended_clock(tmp_path):
    with (
        av.open(str(recording(tmp_path / "a.mkv", shift(600, 2)))) as old,
        av.open(str(tmp_path / "b.mkv"), "w") as new,
    ):
        copies = [new.add_stream_from_template(stream) for stream in old.streams]
        subtitles = new.add_mux_stream("subrip")
        packets = [packet for packet in old.demux() if packet.size]
        zero = min(packet.pts for packet in packets)
        for packet in packets:
            packet.stream = copies[packet.stream_index]
        for number, packet in enumerate(packets):
            packet.dts = zero - 1000 + number
        for start in (1000, 603_000):
            packets.append(cue := av.Packet(b"words"))
            cue.stream, cue.time_base = subtitles, Fraction(1, 1000)
            cue.pts, cue.dts, cue.duration = zero + start, zero + start, 500
        new.mux(packets)
    source = LocalFile(tmp_path / "b.mkv")
    [track] = find_captions(source, facts_of(source.path), Fraction(5)).streams
    assert [cue.start for cue in track.packets] == pytest.approx([1, 3], abs=0.04)


@pytest.mark.parametrize(
    ("kind", "late"),
    [
        ("mp4", shift(30, 6)),
        ("mkv", shift(30, 6)),
        ("mkv", shift(-4.5, 6)),
        ("m4s", shift(-4, 6)),
        ("mkv", shift(-4.5, 6, 7)),
        ("mkv", shift(30, 6.2, 6.24, "video")),
    ],
)
def test_a_file_that_is_probed_at_its_ends_hides_no_jump(tmp_path, monkeypatch, kind, late):
    monkeypatch.setattr(scan, "_HEAD_PACKETS", 100)
    assert not facts_of(recording(tmp_path / f"a.{kind}", seconds=15)).scanned
    facts = facts_of(recording(tmp_path / f"a.{kind}", late, seconds=15))
    assert (facts.duration, facts.seekable) == (pytest.approx(15, abs=0.12), False)


TIMES = st.integers(10, 110).map(lambda frame: frame / RATE)
TRACKS = st.sampled_from(["video", "audio"])
FAULTS = st.fixed_dictionaries(
    {},
    optional={
        "jitter": st.integers(0, 1000),
        "drift": st.floats(-0.005, 0.005),
        "stray": st.tuples(
            st.sampled_from([-40, -3, -0.3, 0.3, 2, 20, 3000]), TIMES, st.integers(1, 3), TRACKS
        ),
        "jump": st.tuples(st.sampled_from([-30, -2, 15, 60, 7200]), st.integers(1, 4)),
        "gap": st.tuples(TRACKS, st.integers(1, 3)),
        "hole": st.tuples(st.floats(0.2, 0.8), st.floats(0.002, 0.19)),
    },
)


def with_faults(path, faults):
    lates = [lambda _, time: time * faults.get("drift", 0)]
    if "jitter" in faults:
        lates.append(jitter(faults["jitter"]))
    if "stray" in faults:
        by, start, frames, track = faults["stray"]
        frames = frames if abs(by) > 1 else 1
        lates.append(shift(by, start, start + frames / RATE, track))
    if "jump" in faults:
        lates.append(shift(*faults["jump"]))
    track, second = faults.get("gap", (None, 0))
    recording(
        path,
        lambda *packet: 80 + sum(late(*packet) for late in lates),  # no clock goes below zero
        keep=lambda each, time: each != track or not second <= time < second + 1,
    )
    if "hole" in faults:
        start, share = faults["hole"]
        zeroed(path, start, start + share)
    return path


@settings(
    max_examples=20,
    derandomize=True,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(kind=st.sampled_from(CONTAINERS), faults=FAULTS)
@example(kind="mkv", faults={"jitter": 1, "hole": (0.6947, 0.002), "gap": ("audio", 3)})
@example(kind="mkv", faults={"stray": (3000, 1.08, 2, "video"), "hole": (0.742, 0.171)})
@example(kind="ts", faults={"stray": (0.3, 0.4, 1, "video"), "hole": (0.2, 0.0078)})
def test_each_result_is_right_or_says_what_was_lost(transcoder, tmp_path, kind, faults):
    check_faults(transcoder, tmp_path / f"a.{kind}", faults)


def check_faults(jobs, path, faults):
    key = f"{len(jobs.files())}.mp4"
    request = {"Key": key, "PresetId": quick(jobs)}
    [output] = jobs.run(Input={"Key": jobs.add(with_faults(path, faults))}, Output=request).outputs
    said = output.status_detail or ""
    if output.status != "Complete":
        assert "hole" in faults and said.startswith("4007"), said
        return
    result = decode(jobs.outputs / key)
    gap, second = faults.get("gap", (None, 0))
    assert ("is damaged" in said or "cut off" in said) <= ("hole" in faults), said
    if "jump" in faults and "hole" in faults and said:
        return  # where the two meet, nothing tells how much of the gap each has made
    assert "clock jumps" in said or "jump" not in faults
    if "jump" in faults and abs(faults.get("stray", (0, 0))[1] - faults["jump"][1]) < 0.7:
        return  # likewise, nothing tells on which side of the jump a stray belongs
    if not re.search("video (is damaged|has a gap)|cut off", said):
        absent = range(second * RATE, (second + 1) * RATE) if gap == "video" else ()
        missing = set(range(5 * RATE)) - {*absent, *result.numbers}
        assert len(missing) <= 2 * ("drift" in faults), said  # the output's rate differs
    if not re.search("audio (is damaged|has a gap)", said):
        assert gap != "audio"
        assert dropouts(result) == [], said
    if "hole" not in faults or not said:
        assert len(result.frames) == pytest.approx(5 * RATE, abs=5), said
        fewer, more = sorted([result.flash_times, result.beep_times], key=len)
        assert (len(fewer), len(more)) == (len(flashes(5)) - bool(gap), len(flashes(5))), said
        assert all(min(abs(one - other) for other in more) < 0.06 for one in fewer), said
