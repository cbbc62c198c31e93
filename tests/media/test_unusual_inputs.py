"""Files that are whole and valid, but made in ways that mislead a reader."""

import io
import struct
import subprocess
from fractions import Fraction

import av
import numpy as np
import pytest

from reelastic.media.probe import probe
from reelastic.settings import Settings
from reelastic.spec.facts import InputOverrides
from reelastic.spec.failures import JobError
from tests.support.audio import facts_of
from tests.support.media import (
    add_audio,
    add_video,
    decode,
    encode_pictures,
    encode_sound,
    make_clip,
    mux,
    numbered_picture,
    tone,
)
from tests.support.needs import need_program
from tests.support.presets import WAV, WEB


def film(path, tones, options=None):
    """A second of video, and a stereo track for each (frequency, seconds)."""
    with av.open(str(path), "w", container_options=options) as container:
        video = add_video(container)
        sounds = [add_audio(container, "mp2") for _ in tones]
        times = [Fraction(n, 25) for n in range(25)]
        packets = encode_pictures(video, map(numbered_picture, range(25)), times)
        for stream, each in zip(sounds, tones, strict=True):
            packets += encode_sound(stream, [tone(*each)] * 2)
        mux(container, packets)
    return path


def with_edits(data, starts, seconds):
    """Each track of an MP4 whose index comes last shows `seconds` from each of `starts`."""
    scales = []

    def rewritten(boxes):
        result = b""
        while boxes:
            size, kind = struct.unpack_from(">I4s", boxes)
            body, boxes = boxes[8:size], boxes[size:]
            if kind in (b"mvhd", b"trak"):
                header = body if kind == b"mvhd" else body.partition(b"mdhd")[2]
                scales.append(int.from_bytes(header[12:16]))
            if kind in (b"moov", b"trak", b"edts"):
                body = rewritten(body)
            elif kind == b"elst":
                first = int.from_bytes(body[12:16])
                edits = [(seconds * scales[0], first + int(s * scales[-1]), 2**16) for s in starts]
                body = len(edits).to_bytes(8) + b"".join(struct.pack(">3I", *e) for e in edits)
            result += struct.pack(">I4s", len(body) + 8, kind) + body
        return result

    return rewritten(data)


def test_an_edit_list_of_several_parts(chunking, tmp_path):
    clip = make_clip(tmp_path / "a.mp4", 5, flashes=[1, 4])
    clip.write_bytes(with_edits(clip.read_bytes(), [Fraction(2, 5), Fraction(18, 5)], 1))
    result = decode(chunking.convert(clip))
    assert result.numbers == [*range(10, 35), *range(90, 115)]
    assert result.beep_times == pytest.approx([0.6, 1.4], abs=0.03)


def test_reordered_frames_in_avi_are_not_late(chunking, tmp_path):
    options = {"preset": "veryfast", "b_strategy": "0"}
    clip = make_clip(tmp_path / "a.avi", 3, audio="pcm_s16le", options=options)
    assert decode(chunking.convert(clip)).numbers == list(range(75))


def test_an_avi_that_was_never_closed(transcoder, tmp_path):
    clip = make_clip(tmp_path / "a.avi", 1, audio=None)
    data = bytearray(clip.read_bytes())
    struct.pack_into("<I", data, data.index(b"strh") + 40, 2**30)
    clip.write_bytes(data)
    assert decode(transcoder.convert(clip)).numbers == list(range(25))


def test_a_late_start_is_not_length(transcoder, tmp_path):
    clip = film(tmp_path / "a.mkv", [], {"output_ts_offset": "100000"})
    assert decode(transcoder.convert(clip)).numbers == list(range(25))


def test_a_longer_track_that_is_not_used_is_no_sign_of_a_cut(transcoder, tmp_path):
    result = decode(transcoder.convert(film(tmp_path / "a.mkv", [(400, 1), (800, 3)])))
    assert result.sound_seconds == pytest.approx(1, abs=0.05)


def test_a_transport_stream_whose_tracks_change_their_identifiers(transcoder, tmp_path):
    parts = [film(tmp_path / f"{n}.ts", [(n, 1)], {"mpegts_start_pid": str(n)}) for n in (400, 800)]
    (tmp_path / "a.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    result = decode(transcoder.convert(tmp_path / "a.ts"))
    assert min(result.level(400), result.level(800)) > 0.1


@pytest.mark.parametrize(
    ("times", "rate"),
    [
        ([0, 0.2, 1.3, 1.6, 3.9, 6], 30),
        ([0, 2.5, 5], Fraction(6, 5)),
        ([*(n / 25 for n in range(50)), *(2 + n / 30 for n in range(40))], 30),
    ],
    ids=["slides", "steady slides", "two rates"],
)
def test_an_uneven_or_slow_rate_shows_every_frame_in_time(transcoder, tmp_path, times, rate):
    clip = make_clip(tmp_path / "a.mkv", times=times, rate=30, audio=None, size=(48, 16))
    result = decode(transcoder.convert(clip))
    shown = [result.times[result.numbers.index(number)] for number in range(len(times))]
    assert shown == pytest.approx(times, abs=0.02)
    assert result.times[1] == pytest.approx(float(1 / rate))


def test_a_dropped_frame_in_avi_does_not_lower_the_rate(transcoder, tmp_path):
    clip = tmp_path / "a.avi"
    with av.open(str(clip), "w") as container:
        numbers = [n for n in range(25) if n != 9]
        pictures, times = map(numbered_picture, numbers), [Fraction(n, 25) for n in numbers]
        container.mux(encode_pictures(add_video(container, codec="mpeg4"), pictures, times))
    assert decode(transcoder.convert(clip)).numbers == [*range(9), 8, *range(10, 25)]


def test_a_program_stream_that_stamps_few_frames(transcoder, tmp_path):
    """Only the first frame in each pack has a time, and a still scene puts many in one."""
    clip = make_clip(tmp_path / "a.vob", 4, audio="mp2", size=(96, 32), options={"g": "250"})
    assert decode(transcoder.convert(clip)).numbers == list(range(100))
    assert transcoder.job.outputs[0].status_detail is None


def test_an_interlaced_picture_too_small_for_the_filter(transcoder, tmp_path):
    clip = make_clip(tmp_path / "a.mp4", 0.2, size=(2, 2))
    assert len(decode(transcoder.convert(clip, inputs={"Interlaced": "true"})).frames) == 5


@pytest.mark.parametrize("layout", ["FL", "FL+LFE"])
def test_lopsided_sets_of_speakers(transcoder, tmp_path, layout):
    clip = make_clip(tmp_path / "a.mov", 0.5, video=None, audio="pcm_s16le", layout=layout)
    result = decode(transcoder.convert(clip, WAV))
    assert [result.level(440, side) for side in (0, 1)] == pytest.approx([0.3, 0.3], abs=0.01)


def test_samples_that_are_not_numbers(transcoder, tmp_path):
    clip = make_clip(tmp_path / "a.wav", 1, video=None, audio="pcm_f32le")
    clip.write_bytes(clip.read_bytes()[:-80] + np.full(20, np.nan, np.float32).tobytes())
    result = decode(transcoder.convert(clip, transcoder.preset(WEB, Video=None, Thumbnails=None)))
    assert result.level(440) == pytest.approx(0.3, abs=0.02)


def test_vorbis_takes_the_highest_rate_that_it_has(transcoder, tmp_path):
    clip = make_clip(tmp_path / "a.wav", 0.2, video=None, audio="pcm_s16le", sample_rate=384000)
    audio = {"Codec": "vorbis", "SampleRate": "auto", "BitRate": "128", "CodecOptions": None}
    preset = transcoder.preset(WAV, Container="ogg", Audio=audio)
    assert decode(transcoder.convert(clip, preset)).sample_rate == 192000


class Metered(io.BytesIO):
    """A source that counts what is read of it."""

    given = 0

    def open(self):
        self.seek(0)
        return self

    def close(self):
        pass

    def read(self, size=-1):
        data = super().read(size)
        self.given += len(data)
        return data


@pytest.mark.parametrize("name", ["a.mov", "a.mkv"])
def test_probing_a_large_file_reads_only_its_ends(tmp_path, name):
    rate = Fraction(25, 2)
    clip = tmp_path / name
    with av.open(str(clip), "w") as container:
        stream = add_video(container, (96, 64), rate, "mjpeg", pix_fmt="yuvj420p")
        [picture] = encode_pictures(stream, [numbered_picture(0, (96, 64))], [0])
        for number in range(2000):
            packet = av.Packet(bytes(picture).ljust(16_000, b"\0"))
            packet.stream, packet.time_base, packet.is_keyframe = stream, 1 / rate, True
            packet.pts, packet.dts, packet.duration = number, number, 1
            container.mux(packet)
    source = Metered(clip.read_bytes())
    video = probe(source, InputOverrides(), Settings()).video
    assert (video.rate, video.end) == (rate, 160)
    assert video.bit_rate == pytest.approx(clip.stat().st_size * 8 / 160, rel=0.02)
    assert source.given < clip.stat().st_size / 3


def test_a_radio_capture_whose_clock_starts_late(transcoder, tmp_path):
    clip = make_clip(tmp_path / "a.wav", 3, video=None, audio="pcm_s16le")
    audio = {"Codec": "vorbis", "BitRate": "128", "CodecOptions": None}
    capture = tmp_path / "capture.ogg"
    with (
        av.open(
            transcoder.convert(clip, transcoder.preset(WAV, Container="ogg", Audio=audio))
        ) as old,
        av.open(capture, "w", options={"output_ts_offset": "100000"}) as new,
    ):
        stream = new.add_stream_from_template(old.streams[0])
        for packet in filter(lambda packet: packet.size, old.demux()):
            packet.stream = stream
            new.mux(packet)
    assert decode(transcoder.convert(capture, WAV)).sound_seconds == pytest.approx(3, abs=0.05)


def test_a_constant_rate_stays_so_when_probing_stops_among_reordered_frames(tmp_path):
    options = {"x264-params": "bframes=6:b-adapt=0:keyint=infinite:scenecut=0"}
    clip = make_clip(tmp_path / "a.mp4", 335, size=(16, 16), rate=18, audio=None, options=options)
    assert probe(Metered(clip.read_bytes()), InputOverrides(), Settings()).video.rate == 18


@pytest.mark.parametrize(("display_width", "size"), [(32, (192, 108)), (24, (288, 108))])
def test_a_matroska_crop_under_the_whole_pictures_display_size(
    transcoder, tmp_path, display_width, size
):
    fields = {"sample_aspect_ratio": Fraction(2), "container_options": {"write_crc32": "0"}}
    clip = make_clip(tmp_path / "a.mkv", 0.2, audio=None, **fields)
    # PixelCropRight takes the place of DisplayUnit.
    data = clip.read_bytes().replace(b"\x54\xb2\x81\x03", b"\x54\xdd\x81\x60", 1)
    clip.write_bytes(data.replace(b"\x54\xb0\x81\x20", b"\x54\xb0\x81%c" % display_width, 1))
    assert decode(transcoder.convert(clip)).size == size


def test_frames_that_theora_repeats_at_its_end_are_kept(transcoder, tmp_path):
    still = ["-f", "lavfi", "-i", "color=red:32x32:d=2", "-g", "64", "-page_duration", "1"]
    command = [need_program("ffmpeg"), "-v", "error", *still, tmp_path / "a.ogv"]
    subprocess.run(command, check=True)
    with av.open(str(tmp_path / "a.ogv")) as container:
        sizes = [packet.size for packet in container.demux() if packet.pts is not None]
    assert not any(sizes[-20:])
    assert len(decode(transcoder.convert(tmp_path / "a.ogv")).frames) == len(sizes)


@pytest.mark.parametrize(("tag", "kind", "scale"), [(1, ">i2", 2**15), (3, ">f4", 1)])
def test_a_big_endian_wav(transcoder, tmp_path, tag, kind, scale):
    samples = (tone(400, 1, 8000) * scale).astype(kind)
    size, width = samples.nbytes, samples.itemsize
    form = struct.pack(">IHHIIHH", 16, tag, 1, 8000, size, width, 8 * width)
    data = b"WAVEfmt " + form + b"data" + size.to_bytes(4) + samples.tobytes()
    clip = tmp_path / "a.wav"
    clip.write_bytes(b"RIFX" + len(data).to_bytes(4) + data)
    result = decode(transcoder.convert(clip, WAV))
    assert (result.sound_seconds, result.level(400)) == pytest.approx((1, 0.3), abs=0.01)
    clip.write_bytes(clip.read_bytes()[: size // 4])
    with pytest.raises(JobError, match="cut-off upload"):
        facts_of(clip)


@pytest.mark.parametrize(
    "muxing",
    [
        {"movflags": "cmaf+frag_keyframe"},
        {"movflags": "frag_keyframe+delay_moov"},
        {"movflags": "cmaf", "frag_duration": "80000"},  # the first has no negative offset
        {"movflags": "cmaf+frag_keyframe", "frag_interleave": "4"},  # each has several runs
    ],
)
def test_reordered_frames_in_fragments_are_not_late(chunking, tmp_path, muxing):
    options = {"x264-params": "bframes=3:b-adapt=0:scenecut=0"}
    fields = {"flashes": [0.4, 2.4], "options": options, "container_options": muxing}
    result = decode(chunking.convert(make_clip(tmp_path / "a.mp4", 3, **fields)))
    assert result.numbers[:75] == list(range(75))
    assert result.beep_times == pytest.approx(result.flash_times, abs=0.025)


def test_raw_aac_that_changes_its_sample_rate(transcoder, tmp_path):
    clip = tmp_path / "a.aac"
    parts = [make_clip(clip, 1, video=None, sample_rate=r).read_bytes() for r in (48000, 24000)]
    clip.write_bytes(b"".join(parts))
    result = decode(transcoder.convert(clip, WAV))
    assert result.sound_seconds == pytest.approx(2.1, abs=0.03)
    assert transcoder.job.outputs[0].status_detail is None


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("a.mp4", b"ID3\3\0\0\0\0\0\x20" + bytes(32), b""),
        *[
            (
                name,
                b'--x\r\nContent-Disposition: form-data; name="filename"\r\n\r\nA film\r\n'
                b'--x\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n'
                b"Content-Type: video/mp4\r\n\r\n",
                b"\r\n--x--\r\n",
            )
            for name in ("a.mp4", "a.mkv")
        ],
    ],
    ids=["tag", "form", "form with Matroska"],
)
def test_a_file_inside_a_wrapping(chunking, tmp_path, name, before, after):
    clip = make_clip(tmp_path / name, 2)
    data = clip.read_bytes()
    clip.write_bytes(before + data + after)
    assert decode(chunking.convert(clip)).numbers[:50] == list(range(50))
    assert chunking.job.outputs[0].status_detail is None
    clip.write_bytes(before + data[: len(data) // 2] + after)
    with pytest.raises(JobError, match="cut-off upload"):
        facts_of(clip)
