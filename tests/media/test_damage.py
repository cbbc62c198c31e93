"""What is missing from an input is refused or reported, with its place and length."""

import io
import random
import re
import struct
from types import SimpleNamespace

import av
import pytest
from mutagen.id3 import APIC, ID3

from reelastic.media.demux import part_of
from reelastic.media.images import UnreadableImage, read_image
from reelastic.media.probing.containers import layout_of
from reelastic.spec.failures import JobError
from reelastic.spec.sources import LocalFile
from reelastic.spec.timing import Loss, Part, judge_losses
from tests.media.test_clocks import assert_in_sync, assert_whole, convert, facts_of, quick
from tests.support.clocks import recording, zeroed
from tests.support.media import add_audio, encode_sound, make_clip, make_image, mux, tone
from tests.support.presets import WAV

AUDIO = {"video": None, "sample_rate": 48000}
FAST_X265 = {"preset": "ultrafast", "x265-params": "log-level=none:pools=none"}
OTHERS = {
    "flac": AUDIO | {"audio": "flac"},
    "ogg": AUDIO | {"audio": "libopus"},
    "mp3": AUDIO | {"audio": "libmp3lame"},
    "ac3": AUDIO | {"audio": "ac3"},
    "avi": {"video": "mpeg4", "audio": "mp2", "size": (48, 32)},
    "vob": {"video": "mpeg2video", "audio": "mp2", "size": (48, 32)},
}


def clip_of(folder, kind, seconds=12):
    path = folder / f"a.{kind}"
    if kind in OTHERS:
        return make_clip(path, seconds, **OTHERS[kind])
    return recording(path, seconds=seconds)


def outcome(jobs, clip, **fields):
    preset = WAV if OTHERS.get(clip.suffix[1:], {}).get("video", True) is None else quick(jobs)
    output = {"Key": f"{len(jobs.files())}.mp4", "PresetId": preset}
    [result] = jobs.run(Input={"Key": jobs.add(clip)} | fields, Output=output).outputs
    return result


def stretch(text):
    """The first length and place that a message names."""
    return tuple(map(float, re.search(r"([\d.]+) s at ([\d.]+) s", text).groups()))


@pytest.mark.parametrize("kind", ["mkv", "webm", "flv", "ts", "m4s", *OTHERS])
def test_a_hole_is_measured_and_a_large_one_refused(tmp_path, kind):
    clip = clip_of(tmp_path, kind)
    whole = facts_of(clip)
    assert (whole.losses, whole.warnings) == ((), ())
    losses = facts_of(zeroed(clip, 0.45, 0.55)).losses
    loss = next(each for each in losses if each.track == "audio" and each.kind != "concealed")
    assert (loss.start, loss.end) == pytest.approx((5.4, 6.6), abs=1)
    with pytest.raises(JobError) as raised:
        facts_of(zeroed(clip, 0.25, 0.75))
    assert stretch(raised.value.failure.cause) == pytest.approx((6.5, 3), abs=1.6)


@pytest.mark.parametrize("kind", ["mkv", "mp4", "m4s"])
def test_chunks_report_a_hole_as_one_piece_does(transcoder, chunking, tmp_path, kind):
    clip = zeroed(clip_of(tmp_path, kind, 8), 0.4, 0.48)
    (result, said), (_, in_chunks) = (convert(jobs, clip) for jobs in (transcoder, chunking))
    assert in_chunks == said
    for track in ("video", "audio"):
        assert stretch(said.partition(f"{track} is damaged")[2]) == pytest.approx(
            (0.8, 3.3), abs=0.8
        )
    assert len(result.frames) == pytest.approx(200, abs=2)
    assert result.beep_times[-1] == pytest.approx(result.flash_times[-1], abs=0.04)


def test_heavy_loss_is_refused_though_each_chunk_has_little(transcoder, chunking, tmp_path):
    clip = clip_of(tmp_path, "mp4", 5)
    data = bytearray(clip.read_bytes())
    with av.open(str(clip)) as container:
        for number, packet in enumerate(container.demux(video=0)):
            if number % 25 >= 16:
                data[packet.pos : packet.pos + packet.size] = b"\xff" * packet.size
    clip.write_bytes(data)
    for jobs in (transcoder, chunking):
        detail = outcome(jobs, clip).status_detail
        assert (detail[:4], "over a quarter" in detail) == ("4007", True)


def test_a_hole_outside_the_clip_is_no_loss(transcoder, tmp_path):
    clip = zeroed(clip_of(tmp_path, "mkv", 8), 0.2, 0.3)
    result, said = convert(transcoder, clip, inputs={"TimeSpan": {"StartTime": "6"}})
    assert said == ""
    assert_in_sync(result, 2)


def test_a_hole_that_probing_does_not_read(chunking, tmp_path):
    """6000 frames fill the head that is read, and the hole comes after them."""
    clip = tmp_path / "a.mkv"
    with av.open(str(recording(tmp_path / "short.mkv", seconds=2, tracks=["video"]))) as short:
        template = short.streams[0]
        frames = [(bytes(p), p.pts, p.is_keyframe) for p in short.demux() if p.size]
        with av.open(str(clip), "w", container_options={"cluster_time_limit": "500"}) as container:
            stream = container.add_stream_from_template(template)
            for number in range(7500):
                data, pts, is_keyframe = frames[number % 50]
                packet = av.Packet(data)
                packet.stream, packet.time_base = stream, template.time_base
                packet.pts, packet.dts = pts - frames[0][1] + number // 50 * 2000, number * 40 - 80
                packet.is_keyframe = is_keyframe
                container.mux(packet)
    with av.open(str(clip)) as container:
        container.seek(0)
        index = container.streams[0].index_entries
        start, stop = index[270].pos, index[271].pos
    zeroed(clip, start / clip.stat().st_size, stop / clip.stat().st_size)
    assert not facts_of(clip).scanned
    said = outcome(chunking, clip, TimeSpan={"StartTime": "268", "Duration": "6"}).status_detail
    assert stretch(said) == pytest.approx((1, 270), abs=0.1)
    said = outcome(chunking, clip, TimeSpan={"StartTime": "269", "Duration": "3"}).status_detail
    assert said.startswith("4007")


def test_a_hole_in_a_long_flac_file_is_found_while_decoding(transcoder, tmp_path):
    clip = tmp_path / "a.flac"
    with av.open(str(clip), "w") as container:
        stream = add_audio(container, "flac", 8000, "mono")
        stream.cctx.options = {"frame_size": "16"}  # for more packets than probing reads
        mux(container, encode_sound(stream, [tone(400, 20, 8000)]))
    assert not facts_of(zeroed(clip, 0.7, 0.75)).scanned
    said = outcome(transcoder, clip).status_detail
    assert "is damaged" in said
    assert stretch(said) == pytest.approx((1, 14), abs=0.3)


@pytest.mark.parametrize("kind", ["ts", "m4s", "ogg", "vob", "live"])
def test_a_cut_in_a_file_that_declares_no_length(transcoder, tmp_path, kind):
    live = kind == "live"
    clip = recording(tmp_path / "a.webm", live="1") if live else clip_of(tmp_path, kind, 5)
    assert facts_of(clip).warnings == ()
    clip.write_bytes(clip.read_bytes()[: clip.stat().st_size // 2 + 7])
    output = outcome(transcoder, clip)
    place = float(re.search(r"cut off at ([\d.]+) s", output.status_detail)[1])
    assert place == pytest.approx(output.duration_millis / 1000, abs=0.1)
    assert 1.9 < place < 4.5


@pytest.mark.parametrize("kind", ["webm", "ts", "m4s", "ogg"])
def test_a_download_that_was_never_filled(tmp_path, kind):
    with pytest.raises(JobError, match=r"after [56]\.\d\d s"):
        facts_of(zeroed(clip_of(tmp_path, kind), 0.5, 1))


@pytest.mark.parametrize(
    "kind", ["ts", "m2ts", "nut", "vob", "ogg", "flv", "mkv", "live", "m4s", "avi", "flac", "mp3"]
)
def test_zeros_or_text_after_a_whole_file_are_no_cut(tmp_path, kind):
    if kind == "live":
        clip = recording(tmp_path / "a.webm", live="1")
    elif kind in ("m2ts", "nut"):
        options = {"mpegts_m2ts_mode": "1"} if kind == "m2ts" else None
        clip = make_clip(tmp_path / f"a.{kind}", 2, **OTHERS["vob"], container_options=options)
    else:
        clip = clip_of(tmp_path, kind, 5)
    data, whole = clip.read_bytes(), facts_of(clip)
    zeros = map(bytes, (1, 4096 - len(data) % 4096, 2**20 + 100))
    for trailer in (*zeros, b"\r\n--boundary--\r\n"):
        clip.write_bytes(data + trailer)
        padded = facts_of(clip)
        assert (padded.warnings, padded.losses) == ((), ())
        assert padded.duration == pytest.approx(whole.duration, abs=0.001)


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("a.aac", AUDIO),
        ("a.latm", AUDIO),
        ("a.ac3", AUDIO | {"audio": "ac3", "sample_rate": 44100}),
        ("a.eac3", AUDIO | {"audio": "eac3"}),
        ("a.mp2", AUDIO | {"audio": "mp2"}),
        ("a.mp3", OTHERS["mp3"] | {"container_options": {"write_xing": "0"}}),
        ("a.h264", {"audio": None}),
        ("a.hevc", {"audio": None, "video": "libx265", "size": (64, 64), "options": FAST_X265}),
    ],
)
def test_zeros_after_a_raw_stream_are_padding_unless_they_begin_in_a_frame(tmp_path, name, fields):
    clip = make_clip(tmp_path / name, 1, **fields)
    data, whole = clip.read_bytes(), facts_of(clip)
    clip.write_bytes(data + bytes(2**17))
    padded = facts_of(clip)
    assert (padded.duration, padded.warnings, padded.losses) == (whole.duration, (), ())
    with av.open(io.BytesIO(data)) as container:
        largest = max(list(container.demux())[8:], key=lambda packet: packet.size)
    clip.write_bytes(data[: largest.pos + largest.size // 2] + bytes(2**17))
    with pytest.raises(JobError, match="upload it again"):
        facts_of(clip)


@pytest.mark.parametrize(
    ("name", "codec", "pix_fmt"), [("a.gif", "gif", "rgb8"), ("a.apng", "apng", "rgb24")]
)
def test_an_animation_with_a_cut_or_a_hole(tmp_path, name, codec, pix_fmt):
    clip = make_clip(tmp_path / name, 4, video=codec, audio=None, pix_fmt=pix_fmt)
    data = clip.read_bytes()
    for trailer in (b"", b"PK" * 9999):
        clip.write_bytes(data + trailer)
        assert (facts_of(clip).duration, facts_of(clip).warnings) == (pytest.approx(4, abs=0.1), ())
    clip.write_bytes(data[: len(data) // 2 + 3])
    assert "cut off" in facts_of(clip).warnings[0].text
    clip.write_bytes(data)
    with pytest.raises(JobError, match="cannot be read after"):
        facts_of(zeroed(clip, 0.2, 0.9))


@pytest.mark.parametrize("filling", [0, 5000])
@pytest.mark.parametrize("name", ["a.jpg", "a.gif"])
def test_a_part_of_a_picture_is_refused(tmp_path, name, filling):
    clip = make_image(tmp_path / "a.jpg", (640, 480))
    if name == "a.gif":
        clip = make_clip(tmp_path / name, 0.04, video="gif", audio=None, pix_fmt="rgb8")
    data = clip.read_bytes()
    clip.write_bytes(data[: -2 if name == "a.jpg" else -1])  # only the closing mark
    assert facts_of(clip).warnings == ()
    clip.write_bytes(data[: len(data) * 3 // 4] + bytes(filling))
    with pytest.raises(JobError, match="upload it again"):
        facts_of(clip)
    if name == "a.jpg":
        with pytest.raises(UnreadableImage):
            read_image(LocalFile(clip))


@pytest.mark.parametrize(
    ("name", "whole", "samples", "trailer"),
    [
        ("a.wav", 2**20, None, b""),
        ("a.wav", 2000, 4000, b""),
        ("a.wav", None, None, random.Random(1).randbytes(50_000)),
        ("a.wav", None, None, b"<p>Done</p>" * 5000),
        ("a.aiff", 0x7F000050, 0x7F000008, b""),
    ],
    ids=["too long", "stale", "junk", "text", "piped"],
)
def test_whole_samples_under_wrong_lengths(tmp_path, name, whole, samples, trailer):
    order, chunk = ("<I", b"data") if name == "a.wav" else (">I", b"SSND")
    codec = "pcm_s16le" if name == "a.wav" else "pcm_s16be"
    clip = make_clip(tmp_path / name, 1, audio=codec, **AUDIO)
    data = bytearray(clip.read_bytes())
    for at, length in ((4, whole), (data.index(chunk) + 4, samples)):
        if length:
            struct.pack_into(order, data, at, length)
    if name == "a.aiff":
        struct.pack_into(order, data, data.index(b"COMM") + 10, samples // 4)
    clip.write_bytes(data + trailer)
    assert (facts_of(clip).duration, facts_of(clip).warnings) == (1, ())


def test_zeros_from_any_block_on_are_a_cut(tmp_path):
    clip = clip_of(tmp_path, "ts", 2)
    data = clip.read_bytes()
    for end in range(1024, len(data) - 188, 512):
        if data[end - 1]:
            clip.write_bytes(data[:end].ljust(len(data), b"\0"))
            assert layout_of(LocalFile(clip)).ending == "cut"


def test_a_short_cut_is_a_warning(tmp_path):
    clip = clip_of(tmp_path, "mkv", 5)
    clip.write_bytes(clip.read_bytes()[: clip.stat().st_size * 94 // 100])
    [warning] = facts_of(clip).warnings
    assert re.search(r"cut off at 4\.\d\d s, 0\.\d\d s before", warning.text)


@pytest.mark.parametrize(
    ("kind", "marker", "unit"), [("webm", b"\x44\x89\x88", 1000), ("flv", b"duration\0", 1)]
)
def test_a_whole_file_with_a_sloppy_header(transcoder, tmp_path, kind, marker, unit):
    clip = clip_of(tmp_path, kind, 5)
    data = bytearray(clip.read_bytes())
    struct.pack_into(">d", data, data.index(marker) + len(marker), 7.5 * unit)
    clip.write_bytes(data)
    result, said = convert(transcoder, clip)
    assert_whole(result)
    assert said == ""


@pytest.mark.parametrize("audio", ["mp2", None])
def test_padding_in_a_pause_is_no_hole(tmp_path, audio):
    times = [n / 25 for n in range(125) if not 25 <= n < 100]
    padded = {"container_options": {"muxrate": "500000"}, "size": (48, 32)}
    facts = facts_of(make_clip(tmp_path / "a.ts", 5, times=times, audio=audio, **padded))
    assert {loss.kind for loss in facts.losses} <= {"gap"}
    assert facts.duration == pytest.approx(5, abs=0.1)


def trimmed(clip, start, stop):
    """Whole frames under the old header, as a tool leaves them that copies a part."""
    with av.open(str(clip)) as container:
        frames = [packet.pos for packet in container.demux(audio=0) if packet.size]
    data = clip.read_bytes()
    first, last = (
        frames[round(share * len(frames))] if share < 1 else None for share in (start, stop)
    )
    clip.write_bytes(data[: frames[0]] + data[first:last])
    return clip


@pytest.mark.parametrize("kind", ["mp3", "flac"])
def test_whole_audio_under_a_header_that_is_far_too_long(tmp_path, kind):
    clip = clip_of(tmp_path, kind, 3)
    data = bytearray(clip.read_bytes())
    count = data.index(b"Info") + 8 if kind == "mp3" else 22  # of frames, or of samples
    struct.pack_into(">I", data, count, 9 * struct.unpack_from(">I", data, count)[0])
    clip.write_bytes(data)
    facts = facts_of(clip)
    assert (facts.duration, facts.warnings) == (pytest.approx(3, abs=0.05), ())
    [warning] = facts_of(trimmed(clip, 0, 0.5)).warnings
    assert "cut off at 1." in warning.text
    clip.write_bytes(clip.read_bytes()[:-50])
    with pytest.raises(JobError, match="cut-off upload"):
        facts_of(clip)


@pytest.mark.parametrize("kind", ["flac", "mkv"])
def test_a_large_header_before_a_late_start_is_no_hole(tmp_path, kind):
    if kind == "flac":
        clip = trimmed(clip_of(tmp_path, kind, 2), 0.4, 1)
    else:
        size = clip_of(tmp_path, kind).stat().st_size
        clip = recording(
            tmp_path / "b.mkv", lambda *_: -38, seconds=12, reserve_index_space=f"{size}"
        )
    facts = facts_of(clip)
    assert (facts.origin > 0.5, facts.losses, facts.warnings) == (True, (), ())


@pytest.mark.parametrize(("name", "codec"), [("a.nut", "flac"), ("a.mp2", "mp2"), ("a.ac3", "ac3")])
def test_a_cut_in_a_stream_of_audio(tmp_path, name, codec):
    clip = make_clip(tmp_path / name, 2, audio=codec, **AUDIO)
    assert facts_of(clip).warnings == ()
    clip.write_bytes(clip.read_bytes()[: clip.stat().st_size * 3 // 4 + 99])
    [warning] = facts_of(clip).warnings
    assert re.search(r"cut off at 1\.[456]", warning.text)


@pytest.mark.parametrize(
    ("name", "video", "audio"),
    [("a.y4m", "rawvideo", None), ("a.swf", "flv", None), ("a.voc", None, "pcm_s16le")],
)
def test_a_cut_that_the_demuxer_passes_over(tmp_path, name, video, audio):
    clip = make_clip(tmp_path / name, 2, video=video, audio=audio, size=(48, 32))
    assert facts_of(clip).warnings == ()
    clip.write_bytes(clip.read_bytes()[: clip.stat().st_size * 3 // 4 + 9])
    [warning] = facts_of(clip).warnings
    assert re.search(r"cut off at 1\.[456]", warning.text)


def test_a_hole_that_only_checksums_show(transcoder, tmp_path):
    clip = zeroed(make_clip(tmp_path / "a.tta", 3, audio="tta", **AUDIO), 0.5, 0.9)
    job = transcoder.run(Input={"Key": transcoder.add(clip)}, Output={"Key": "a", "PresetId": WAV})
    assert "over a quarter" in job.outputs[0].status_detail


def test_unread_bytes_between_reordered_frames_are_no_gap(tmp_path):
    clip = recording(
        tmp_path / "a.mkv",
        keep=lambda track, time: track == "video" or time % 1 < 0.03,
        write_crc32="0",
    )
    # The audio becomes a track of logos, whose blocks FFmpeg passes over.
    clip.write_bytes(clip.read_bytes().replace(b"\x83\x81\x02", b"\x83\x81\x10", 1))
    assert (facts_of(clip).audio, facts_of(clip).losses) == ((), ())


@pytest.mark.parametrize(
    "head",
    [b"\x1a\x45\xdf\xa3\x01\xfe" + bytes(20), b"caff\0\1\0\0desc\x7f" + b"\xff" * 20],
    ids=["matroska", "caf"],
)
def test_a_length_that_no_disk_can_seek_to(tmp_path, head):
    (tmp_path / "a").write_bytes(head)
    with pytest.raises(JobError, match="known format"):
        facts_of(tmp_path / "a")


@pytest.mark.parametrize(("name", "codec"), [("a.m2v", "mpeg2video"), ("a.ivf", "libvpx")])
def test_a_large_hole_in_a_stream_that_may_pad_its_frames(tmp_path, name, codec):
    padding = dict.fromkeys(("b", "minrate", "maxrate", "bufsize"), "2000000")
    options = padding if codec == "mpeg2video" else {"g": "5", "deadline": "realtime"}
    clip = make_clip(tmp_path / name, 2, video=codec, audio=None, options=options)
    assert facts_of(clip).duration == 2
    with pytest.raises(JobError, match="only zeros"):
        facts_of(zeroed(clip, 0.4, 0.9))


def test_a_part_is_empty_at_any_place_past_its_end(tmp_path):
    with part_of(LocalFile(make_image(tmp_path / "a.png")), Part(8)).open() as file:
        file.seek(2**62)
        assert file.read(8) == b""


def test_a_cut_caf_file_is_refused(tmp_path):
    clip = make_clip(tmp_path / "a.caf", 2, audio="pcm_s16le", **AUDIO)
    assert facts_of(clip).warnings == ()
    clip.write_bytes(clip.read_bytes()[: clip.stat().st_size // 2])
    with pytest.raises(JobError, match=r"declares 2\.00 s but ends after 1\.00 s"):
        facts_of(clip)


def test_a_hole_in_the_index_of_an_mxf_file_is_refused(tmp_path):
    """Its video would come early from there on."""
    settings = {"size": (48, 32), "options": {"bf": "2", "g": "12"}}
    clip = make_clip(tmp_path / "a.mxf", 12, video="mpeg2video", audio="pcm_s16le", **settings)
    data = clip.read_bytes()
    index = data.index(bytes.fromhex("060e2b34025301010d010201011001")) / len(data)
    assert facts_of(zeroed(clip, 0.2, 0.25)).video.end == 12
    with pytest.raises(JobError, match="index that keeps its video in sync"):
        facts_of(zeroed(clip, index - 0.05, index + 0.02))


@pytest.mark.parametrize("kind", ["avi", "mxf"])
def test_a_hole_in_a_file_that_was_never_closed(tmp_path, kind):
    clip = tmp_path / f"a.{kind}"
    closed = make_clip(clip, 4, video="mpeg2video", audio="pcm_s16le", size=(48, 32)).read_bytes()
    with (
        av.open(io.BytesIO(closed)) as source,
        clip.open("wb") as file,
        av.open(SimpleNamespace(write=file.write), "w", format=kind) as piped,
    ):
        copies = [piped.add_stream_from_template(stream) for stream in source.streams]
        for packet in source.demux():
            if packet.size:
                packet.stream = copies[packet.stream_index]
                piped.mux(packet)
    whole = facts_of(clip)
    assert (whole.ending, whole.losses) == ("open", ())
    loss = facts_of(zeroed(clip, 0.45, 0.6)).losses[0]
    assert (loss.start, loss.end) == pytest.approx((1.8, 2.4), abs=0.3)


def test_joined_mp3_files_are_whole(transcoder, tmp_path):
    clip = clip_of(tmp_path, "mp3", 1)
    clip.write_bytes(clip.read_bytes() * 2)
    output = outcome(transcoder, clip)
    assert (output.duration_millis, output.status_detail) == (pytest.approx(2000, abs=50), None)


def test_cover_art_is_no_junk(tmp_path):
    clip = clip_of(tmp_path, "mp3", 1)
    tags = ID3(clip)
    tags.add(APIC(mime="image/png", data=make_image(tmp_path / "a.png").read_bytes() + bytes(9**5)))
    tags.save()
    assert facts_of(clip).losses == ()


def test_each_loss_counts_once_and_names_its_input():
    losses = [Loss("video", "lost", start, start + 1, input=1) for start in (2, 2.5, 2)]
    [warning] = judge_losses(losses, {0: 1, 1: 6})
    assert warning.text.startswith("Input #2's video is damaged for 1.50 s at 2.00 s;")
    with pytest.raises(JobError, match="over a quarter of 5"):
        judge_losses(losses, {0: 100, 1: 5})
