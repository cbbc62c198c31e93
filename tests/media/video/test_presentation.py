"""Pictures whose container, flags or tags say how they are to be shown."""

import io
import random
import re
import struct
from fractions import Fraction
from itertools import accumulate, cycle, groupby, islice

import av
import numpy as np
import pytest
from av.bitstream import BitStreamFilterContext

from reelastic.media import opening
from reelastic.media.probe import probe
from reelastic.settings import Settings
from reelastic.spec.facts import InputOverrides
from reelastic.spec.failures import Fault, JobError
from reelastic.spec.sources import LocalFile
from tests.media.video.test_picture import (
    BLACK,
    BLUE,
    GREEN,
    GREY,
    RED,
    bar_positions,
    close,
    corners,
    moving_bar,
    quarters,
    still_clip,
)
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
from tests.support.presets import WEB

UPRIGHT, CLOCKWISE = [RED, GREEN, BLUE, GREY], [BLUE, RED, GREY, GREEN]
X265 = "log-level=none:pools=none"
HEVC = {"codec": "libx265", "options": {"preset": "ultrafast", "x265-params": X265}}
NTSC, FILM = Fraction(30000, 1001), Fraction(24000, 1001)


def detail(transcoder):
    return transcoder.job.outputs[0].status_detail or ""


def facts_of(path):
    return probe(LocalFile(path), InputOverrides(), Settings())


def box(kind, *parts):
    body = b"".join(parts)
    return struct.pack(">I4s", len(body) + 8, kind) + body


def with_data(packet, data):
    changed = av.Packet(data)
    for name in ("stream", "time_base", "pts", "dts", "is_keyframe"):
        setattr(changed, name, getattr(packet, name))
    return changed


def image(path, picture, codec, pix_fmt):
    if isinstance(picture, np.ndarray):
        picture = av.VideoFrame.from_ndarray(picture, "rgba" if picture.shape[2] == 4 else "rgb24")
    encoder = av.CodecContext.create(codec, "w")
    encoder.width, encoder.height = picture.width, picture.height
    encoder.pix_fmt, encoder.time_base = pix_fmt, Fraction(1)
    path.write_bytes(b"".join(map(bytes, encoder.encode(picture) + encoder.encode(None))))
    return path


# Rotation


def turned_by_tag(folder):
    return still_clip(folder / "a.mkv", quarters(), lambda s: s.metadata.update(rotate="-270"))


def turned_by_projection(folder):
    return still_clip(folder / "a.mkv", quarters(), lambda s: s.set_display_rotation(-90))


def turned_by_h264_sei(folder):
    with av.open(folder / "a.ts", "w") as container:
        stream = add_video(container, (192, 128))
        packets = encode_pictures(stream, [quarters()] * 3, [0, 0.04, 0.08])
        sei = BitStreamFilterContext("h264_metadata=display_orientation=insert:rotate=-90", "h264")
        for packet in packets:
            container.mux(with_data(packet, bytes(sei.filter(av.Packet(bytes(packet)))[0])))
    return folder / "a.ts"


def turned_by_hevc_sei(folder):
    data = still_clip(folder / "a.hevc", quarters(), **HEVC).read_bytes()
    anticlockwise = 0xC000 << 5 | 0b11000  # with the persistence flag and the stop bit
    sei = b"\0\0\1\x4e\x01\x2f\x03" + anticlockwise.to_bytes(3) + b"\x80"
    start = re.search(b"\0\0\1[\x26\x28]", data).start()  # of the first slice
    (folder / "a.hevc").write_bytes(data[:start] + sei + data[start:])
    return folder / "a.hevc"


def turned_by_exif(folder):
    data = image(folder / "a.jpg", quarters(), "mjpeg", "yuvj420p").read_bytes()
    exif = b"Exif\0\0MM\0*" + struct.pack(">IHHHIHHI", 8, 1, 0x112, 3, 1, 6, 0, 0)
    segment = b"\xff\xe1" + (len(exif) + 2).to_bytes(2) + exif
    (folder / "a.jpg").write_bytes(data[:2] + segment + data[2:])
    return folder / "a.jpg"


@pytest.mark.parametrize(
    "make",
    [turned_by_tag, turned_by_projection, turned_by_h264_sei, turned_by_hevc_sei, turned_by_exif],
)
def test_rotation_wherever_it_is_stored(transcoder, tmp_path, make):
    result = decode(transcoder.convert(make(tmp_path)))
    assert result.size == (128, 192)
    assert close(corners(result.rgb(-1)), CLOCKWISE)
    assert "DISPLAYMATRIX" not in result.frames[0].side_data


# Transparency


def veiled(alphas):
    """The four quarters, each with its own alpha."""
    alpha = np.array(alphas, np.uint8).reshape(2, 2).repeat(64, 0).repeat(96, 1)
    return av.VideoFrame.from_ndarray(np.dstack([quarters(), alpha]), "rgba")


def on_black(alphas):
    return np.array(UPRIGHT) * np.array(alphas)[:, None] / 255


@pytest.mark.parametrize(
    ("name", "codec", "pix_fmt"),
    [
        ("a.mov", "qtrle", "argb"),
        ("a.mov", "prores_ks", "yuva444p10le"),
        ("a.mov", "png", "rgba64be"),
        ("a.apng", "apng", "rgba"),
        ("a.webp", "libwebp_anim", "yuva420p"),
        ("a.webm", "libvpx", "yuva420p"),
    ],
)
def test_transparency_is_composed_on_black(transcoder, tmp_path, name, codec, pix_fmt):
    alphas, options = [255, 128, 0, 64], {"auto-alt-ref": "0"} if codec == "libvpx" else {}
    clip = still_clip(
        tmp_path / name, veiled(alphas), codec=codec, pix_fmt=pix_fmt, options=options
    )
    path = transcoder.convert(clip, ThumbnailPattern="{count}")
    for result in (decode(path), decode(path.with_name("00001.png"))):
        assert close(corners(result.rgb(-1)), on_black(alphas))


def test_webm_alpha_stays_with_its_frame_in_every_chunk(chunking, tmp_path):
    white = np.full((48, 96, 3), 255, np.uint8)
    frames = (
        av.VideoFrame.from_ndarray(np.dstack([white, numbered_picture(n, (96, 48))]), "rgba")
        for n in range(75)
    )
    with av.open(tmp_path / "a.webm", "w") as container:
        options = {"g": "20", "deadline": "realtime", "cpu-used": "8"}
        stream = add_video(container, (96, 48), 25, "libvpx-vp9", options, pix_fmt="yuva420p")
        mux(container, encode_pictures(stream, frames, [Fraction(n, 25) for n in range(75)]))
    assert decode(chunking.convert(tmp_path / "a.webm")).numbers == list(range(75))


@pytest.mark.parametrize("codec", ["gif", "png"])
def test_a_palettes_transparent_colour_is_black(transcoder, tmp_path, codec):
    palette = np.zeros((256, 4), np.uint8)
    palette[:4] = [(255, *RED), (255, *GREEN), (0, *BLUE), (255, *GREY)]
    indices = np.arange(4, dtype=np.uint8).reshape(2, 2).repeat(64, 0).repeat(96, 1)
    frame = av.VideoFrame.from_ndarray((indices, palette), "pal8")
    clip = still_clip(tmp_path / f"a.{codec}", frame, frames=1, codec=codec, pix_fmt="pal8")
    assert close(corners(decode(transcoder.convert(clip)).rgb()), [RED, GREEN, BLACK, GREY])


def test_premultiplied_colours_are_not_darkened_twice(transcoder, tmp_path):
    data = image(tmp_path / "a.tiff", veiled([255, 200, 200, 128]), "tiff", "rgba").read_bytes()
    extra_samples = struct.pack("<HHI", 338, 3, 1)
    assert extra_samples + b"\2" in data
    (tmp_path / "a.tiff").write_bytes(data.replace(extra_samples + b"\2", extra_samples + b"\1"))
    assert close(corners(decode(transcoder.convert(tmp_path / "a.tiff")).rgb()), UPRIGHT)


def test_linear_light_is_encoded_for_a_display(transcoder, tmp_path):
    light = np.dstack([(quarters() / 255) ** 2.2, np.full((128, 192), 0.75)]).astype(np.float32)
    frame = av.VideoFrame.from_ndarray(light, "gbrapf32le")
    clip = image(tmp_path / "a.exr", frame, "exr", "gbrapf32le")
    assert close(corners(decode(transcoder.convert(clip)).rgb()), UPRIGHT)


@pytest.mark.parametrize(("last", "first_shown"), [(0, UPRIGHT), (255, [BLACK] * 4)])
def test_an_empty_alpha_channel_is_not_a_fade_in(transcoder, tmp_path, last, first_shown):
    with av.open(tmp_path / "a.avi", "w") as container:
        stream = add_video(container, (192, 128), codec="huffyuv", pix_fmt="bgra")
        frames = [veiled([alpha] * 4) for alpha in (0, 0, last)]
        mux(container, encode_pictures(stream, frames, [0, 0.04, 0.08]))
    result = decode(transcoder.convert(tmp_path / "a.avi"))
    assert close([corners(result.rgb(0)), corners(result.rgb(2))], [first_shown, UPRIGHT])
    assert ("alpha channel" in detail(transcoder)) == (not last)


def test_an_animated_avif_has_its_alpha_in_a_second_track(transcoder, tmp_path):
    alphas = [255, 128, 0, 64]
    matte = veiled(alphas).to_ndarray()[..., 3]
    av1 = {"codec": "libsvtav1", "options": {"preset": "12", "svtav1-params": "lp=1"}}
    parts = [
        still_clip(tmp_path / f"{n}.mp4", each, color_range=2, **av1)
        for n, each in enumerate([quarters(), matte])
    ]
    with (
        av.open(parts[0]) as one,
        av.open(parts[1]) as two,
        av.open(tmp_path / "a.avif", "w") as new,
    ):
        streams = [new.add_stream_from_template(old.streams[0], True) for old in (one, two)]
        streams[1].cctx.pix_fmt = "gray"
        for old, stream in zip((one, two), streams, strict=True):
            for packet in filter(lambda packet: packet.size, old.demux()):
                packet.stream = stream
                new.mux(packet)
    result = decode(transcoder.convert(tmp_path / "a.avif"))
    assert len(result.frames) == 3
    assert close(corners(result.rgb(-1)), on_black(alphas))
    assert "track" not in detail(transcoder)


# Fields


@pytest.mark.parametrize("order", ["tff", "bff"])
def test_hevc_fields_are_woven(transcoder, tmp_path, order):
    fields = [moving_bar(n)[::2] for n in range(16)]
    with av.open(tmp_path / "a.ts", "w") as container:
        options = {"preset": "ultrafast", "x265-params": f"{X265}:interlace={order}"}
        stream = add_video(container, (192, 64), 50, "libx265", options)
        mux(container, encode_pictures(stream, fields, [Fraction(n, 50) for n in range(16)]))
    result = decode(transcoder.convert(tmp_path / "a.ts"))
    assert (result.size, len(result.frames)) == ((192, 128), 8)
    assert [bar_positions(f) for f in result.frames[1:-1]] == [[2 * n] * 2 for n in range(1, 7)]
    woven = decode(transcoder.convert(tmp_path / "a.ts", inputs={"Interlaced": "false"}))
    assert bar_positions(woven.frames[1]) == ([2, 3] if order == "tff" else [3, 2])


@pytest.mark.parametrize(
    ("name", "codec", "field_order", "later"),
    [("a.mov", "qtrle", 4, 1), ("a.mov", "qtrle", 5, 0), ("a.mkv", "libx264", 3, 0)],
)
def test_interlacing_that_only_the_container_declares(
    transcoder, tmp_path, name, codec, field_order, later
):
    pictures = [moving_bar(2 * n) for n in range(8)]
    for n, picture in enumerate(pictures):
        picture[later::2] = moving_bar(2 * n + 1)[later::2]
    fields = {"field_order": field_order, "pix_fmt": "rgb24" if codec == "qtrle" else "yuv420p"}
    with av.open(tmp_path / name, "w") as container:
        stream = add_video(container, (192, 128), codec=codec, **fields)
        mux(container, encode_pictures(stream, pictures, [Fraction(n, 25) for n in range(8)]))
    assert not decode(tmp_path / name).frames[0].interlaced_frame
    result = decode(
        transcoder.convert(tmp_path / name, transcoder.following(FrameRate="50", MaxFrameRate=None))
    )
    assert [bar_positions(f) for f in result.frames[2:-2]] == [[n, n] for n in range(2, 14)]


# Pulldown


def flagged(data, codec, fields, top_first):
    """A coded picture that asks to be shown for two or three fields."""
    data = bytearray(data)
    if codec == "libx264":
        structure = (3 if top_first else 4) + 2 * (fields == 3)
        data[data.index(b"\0\0\1\6\1\1") + 6] = structure << 4 | (1 if fields == 3 else 2)
        return bytes(data)
    for found in re.finditer(b"\0\0\1\xb5(.)", bytes(data), re.DOTALL):
        if found[1][0] >> 4 == 1:
            data[found.end()] &= ~8  # progressive_sequence
        elif found[1][0] >> 4 == 8:
            data[found.end() + 2] = (
                data[found.end() + 2] & 0x7D | top_first << 7 | (fields - 2) << 1
            )
    return bytes(data)


def pulled_down(path, codec, cadence, audio_lead=0):
    """Frame n lasts `cadence[n]` fields."""
    starts = [0, *accumulate(cadence)]
    options = {"x264-params": "pic-struct=1:force-cfr=1"} if codec == "libx264" else {"qmax": "4"}
    with av.open(path, "w") as container:
        stream = add_video(container, (96, 64), NTSC, codec, options)
        audio = audio_lead and add_audio(container, "mp2")
        pictures = [numbered_picture(n, (96, 64)) for n in range(len(cadence))]
        coded = encode_pictures(stream, pictures, [n / NTSC for n in range(len(cadence))])
        packets = []
        for n, packet in enumerate(coded):
            packet = with_data(
                packet, flagged(bytes(packet), codec, cadence[n], starts[n] % 2 == 0)
            )
            packet.time_base = Fraction(1, 60000)
            packet.pts, packet.duration = 6000 + starts[n] * 1001, cadence[n] * 1001
            # An MPEG-2 decoder holds one picture back.
            packet.dts = packet.pts - (codec != "libx264") * cadence[n - 1] * 1001
            packets.append(packet)
        if audio:
            packets += encode_sound(audio, [tone(440, 1)] * 2, 0.1 - audio_lead)
        mux(container, packets)
    return path


@pytest.mark.parametrize(
    ("name", "codec", "first", "audio_lead"),
    [
        ("a.mkv", "mpeg2video", 3, 0),
        ("a.vob", "mpeg2video", 2, 0),
        ("a.m2v", "mpeg2video", 3, 0),
        ("a.ts", "mpeg2video", 3, 0.005),
        ("a.ts", "libx264", 2, 0),
        ("a.h264", "libx264", 3, 0),
        ("a.mp4", "libx264", 3, 0),
    ],
)
def test_film_with_pulldown_flags_keeps_its_frames(
    chunking, tmp_path, name, codec, first, audio_lead
):
    cadence = list(islice(cycle([first, 5 - first]), 60))
    result = decode(chunking.convert(pulled_down(tmp_path / name, codec, cadence, audio_lead)))
    assert result.numbers == list(range(60))
    assert result.times[1] == pytest.approx(float(1 / FILM))


@pytest.mark.parametrize("name", ["a.mkv", "a.ts", "a.vob"])
@pytest.mark.parametrize("cadence", [[3, 2] * 30 + [2] * 15, [2] * 15 + [3, 2] * 30])
def test_film_mixed_with_video_loses_no_frame(transcoder, tmp_path, name, cadence):
    result = decode(transcoder.convert(pulled_down(tmp_path / name, "mpeg2video", cadence)))
    assert [number for number, _ in groupby(result.numbers)] == list(range(75))
    assert len(result.frames) == pytest.approx(90, abs=1)
    assert result.times[1] == pytest.approx(float(1 / NTSC))


def telecined(path, moments, top_first=True):
    """Field n shows the picture of `moments[n]`."""
    pictures = [numbered_picture(n, (96, 64)) for n in moments[::2]]
    for picture, n in zip(pictures, moments[1::2], strict=True):
        picture[top_first::2] = numbered_picture(n, (96, 64))[top_first::2]
    with av.open(path, "w") as container:
        stream = add_video(container, (96, 64), NTSC, field_order=2 if top_first else 3)
        container.metadata["timecode"] = "01:00:00:28"
        mux(container, encode_pictures(stream, pictures, [n / NTSC for n in range(len(pictures))]))
    return path


@pytest.mark.parametrize(("top_first", "skipped"), [(True, 0), (False, 2), (True, 10)])
def test_pulldown_that_is_baked_into_frames_is_removed(chunking, tmp_path, top_first, skipped):
    moments = [n for n in range(60) for _ in range(2 + n % 2)][skipped:]
    clip = telecined(tmp_path / "a.mkv", moments, top_first)
    assert str(facts_of(clip).timecode) == "01:00:00:28"  # which counts the video's frames
    result = decode(chunking.convert(clip))
    assert result.numbers == sorted(set(moments))
    assert result.times[1] == pytest.approx(float(1 / FILM))
    rows = [frame.to_ndarray(format="gray")[8:10] > 128 for frame in result.frames]
    assert all((top == bottom).all() for top, bottom in rows)


@pytest.mark.parametrize(
    "moments",
    [
        range(120),
        [n // 2 for n in range(120)],
        [0] * 120,
        [n for n in range(32) for _ in range(2 + n % 2)] + list(range(32, 72)),
    ],
    ids=["video", "progressive", "still", "film and video"],
)
def test_other_interlaced_video_keeps_its_rate(tmp_path, moments):
    assert facts_of(telecined(tmp_path / "a.mkv", moments)).video.rate == NTSC


# Colour tags


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ("matrix_coefficients=14", "matrix 14"),
        ("matrix_coefficients=8", "matrix 8"),
        ("matrix_coefficients=0", "matrix 0"),
        ("matrix_coefficients=13", "matrix 13"),
        ("transfer_characteristics=9", "transfer 9"),
        ("matrix_coefficients=6:transfer_characteristics=16", "transfer 16"),
    ],
)
def test_a_wrong_colour_tag_costs_a_warning(transcoder, tmp_path, change, named):
    plain = still_clip(tmp_path / "plain.mp4", quarters())
    with av.open(plain) as old, av.open(tmp_path / "a.mp4", "w") as new:
        stream = new.add_stream_from_template(old.streams[0])
        tagger = BitStreamFilterContext(f"h264_metadata={change}", old.streams[0], stream)
        for packet in filter(lambda packet: packet.size, old.demux()):
            [tagged] = tagger.filter(packet)
            tagged.stream, tagged.time_base = stream, old.streams[0].time_base
            new.mux(tagged)
    result = decode(transcoder.convert(tmp_path / "a.mp4", inputs={"Interlaced": "true"}))
    assert close(corners(result.rgb()), UPRIGHT)
    assert f"colour tags ({named})" in detail(transcoder)
    assert facts_of(plain).video.warnings == ()


@pytest.mark.parametrize(("red", "warned"), [(0.436, False), (0.515, False), (0.61, True)])
def test_a_photos_icc_profile_names_its_primaries(transcoder, tmp_path, red, warned):
    shown = quarters() * 0.6 + 50
    to_p3 = np.array([[0.8225, 0.1775, 0], [0.0332, 0.9668, 0], [0.0171, 0.0724, 0.9105]])
    stored = ((shown / 255) ** 2.4 @ to_p3.T) ** (1 / 2.4) * 255 if red == 0.515 else shown
    data = image(tmp_path / "a.jpg", stored.astype(np.uint8), "mjpeg", "yuvj444p").read_bytes()
    profile = bytes(128) + struct.pack(
        ">I4s2I4s4xi8x", 1, b"rXYZ", 144, 20, b"XYZ ", int(red * 2**16)
    )
    segment = b"\xff\xe2" + (len(profile) + 16).to_bytes(2) + b"ICC_PROFILE\0\1\1" + profile
    (tmp_path / "a.jpg").write_bytes(data[:2] + segment + data[2:])
    result = decode(transcoder.convert(tmp_path / "a.jpg"))
    assert close(corners(result.rgb()), corners(shown))
    assert ("ICC profile" in detail(transcoder)) == warned


# 360 degrees and 3D

POSE = (90 << 16, -10 << 16, 0)
EQUIRECTANGULAR = box(b"equi", bytes(20))


def spatial_clip(path, projection=EQUIRECTANGULAR, stereo_mode=1):
    """With the boxes of Spherical Video V2."""
    data = bytearray(make_clip(path, 0.2, size=(192, 96)).read_bytes())
    pose = box(b"prhd", struct.pack(">4x3i", *POSE))
    added = box(b"st3d", bytes([0, 0, 0, 0, stereo_mode]))
    added += box(b"sv3d", box(b"svhd", bytes(5)), box(b"proj", pose, projection))
    place = data.rindex(b"moov")
    for kind in (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd", b"avc1"):
        place = data.index(kind, place)
        size = int.from_bytes(data[place - 4 : place])
        data[place - 4 : place] = (size + len(added)).to_bytes(4)
    data[place - 4 + size : place - 4 + size] = added
    path.write_bytes(data)
    return path


def spatial_data(path):
    with av.open(path) as container:
        found = container.streams.video[0].cctx.coded_side_data
    # FFmpeg loses the pose when it reads an MP4 that it wrote, so those boxes are read as they are.
    _, pose, rest = path.read_bytes().partition(b"prhd")
    sphere = found.get("spherical")
    if pose:
        sphere = sphere[:4] + struct.pack("=3i", *struct.unpack_from(">4x3i", rest)) + sphere[16:]
    return sphere, found.get("stereo_3d", b"")[:8]


def video_only(transcoder, container, codec, **video):
    video |= {"Codec": codec, "FixedGOP": "true"}
    if codec != "H.264":
        video["CodecOptions"] = {"Profile": "0"} if codec == "vp8" else {}
    return transcoder.preset(WEB, Container=container, Video=video, Audio=None)


@pytest.mark.parametrize(
    ("container", "codec", "projection", "stereo_mode"),
    [
        ("mp4", "H.264", EQUIRECTANGULAR, 1),
        ("mp4", "H.265", box(b"equi", struct.pack(">4x4I", 1, 2, 2**30, 2**29)), 2),
        ("fmp4", "H.264", box(b"cbmp", struct.pack(">4x2I", 0, 4)), 2),
        ("webm", "vp8", EQUIRECTANGULAR, 2),
        ("webm", "vp9", box(b"cbmp", bytes(12)), 1),
    ],
    ids=range(5),
)
def test_360_degree_video_stays_marked(
    transcoder, tmp_path, container, codec, projection, stereo_mode
):
    clip = spatial_clip(tmp_path / "a.mp4", projection, stereo_mode)
    path = transcoder.convert(clip, video_only(transcoder, container, codec), key="out")
    assert all(spatial_data(clip))
    assert (spatial_data(path), detail(transcoder)) == (spatial_data(clip), "")
    assert sorted(set(decode(path).numbers)) == list(range(5))
    assert facts_of(path).video.pixel_aspect == 1


@pytest.mark.parametrize(
    ("container", "video", "cause"),
    [("ts", {}, "only MP4 and WebM"), ("mp4", {"PaddingPolicy": "Pad"}, "padded")],
)
def test_marks_that_cannot_hold_are_dropped_with_a_warning(
    transcoder, tmp_path, container, video, cause
):
    preset = video_only(transcoder, container, "H.264", **video)
    path = transcoder.convert(spatial_clip(tmp_path / "a.mp4"), preset)
    assert (spatial_data(path), cause in detail(transcoder)) == ((None, b""), True)


# Still images


def heic(path, transforms=(), alpha=False, lost=0):
    """A thumbnail, and then a grid of four tiles that is cut to 120x112."""
    greys = [(level,) * 3 for level in (255, 128, 0, 64)] if alpha else []
    pictures = [np.full((64, 64, 3), each, np.uint8) for each in (BLACK, *UPRIGHT, *greys)]
    with av.open(encoded := io.BytesIO(), "w", "mp4") as container:
        options = {"preset": "ultrafast", "x265-params": f"{X265}:keyint=1"}
        stream = add_video(container, (64, 64), 1, "libx265", options, color_range=2)
        mux(container, encode_pictures(stream, pictures, range(len(pictures))))
    with av.open(io.BytesIO(encoded.getvalue())) as container:
        setup = container.streams[0].cctx.extradata
        coded = [bytes(packet) for packet in container.demux() if packet.size]
    properties = [
        box(b"hvcC", setup),
        box(b"ispe", struct.pack(">4x2I", 64, 64)),
        box(b"ispe", struct.pack(">4x2I", 120, 112)),
        box(b"auxC", bytes(4), b"urn:mpeg:hevc:2015:auxid:1\0"),
        *transforms,
    ]
    grid = struct.pack(">2x2B2H", 1, 1, 120, 112)
    items = {n: (b"hvc1", data, [1, 2]) for n, data in enumerate(coded, 1)}
    items[20] = b"grid", grid, [3, *range(5, len(properties) + 1)]
    references = [(b"thmb", 1, [20]), (b"dimg", 20, [2, 3, 4, 5])]
    if alpha:
        items[21] = b"grid", grid, [3, 4]
        references += [(b"dimg", 21, [6, 7, 8, 9]), (b"auxl", 21, [20])]
    if lost:
        items[lost] = b"hvc1", bytes(20), [1, 2]
    brands = box(b"ftyp", b"heic", bytes(4), b"mif1heic")
    entries, places, owned, offset = [], [], [], len(brands) + 8
    for n, (kind, data, own) in items.items():
        entries.append(box(b"infe", struct.pack(">B3xH2x4sx", 2, n, kind)))
        places.append(struct.pack(">3H2I", n, 0, 1, offset, len(data)))
        owned.append(n.to_bytes(2) + bytes([len(own), *own]))
        offset += len(data)
    links = [box(k, struct.pack(f">{2 + len(to)}H", n, len(to), *to)) for k, n, to in references]
    meta = box(
        b"meta",
        bytes(4),
        box(b"hdlr", bytes(8), b"pict", bytes(13)),
        box(b"pitm", (20).to_bytes(6)),
        box(b"iloc", bytes(4), b"\x44\0", len(items).to_bytes(2), *places),
        box(b"iinf", len(items).to_bytes(6), *entries),
        box(b"iref", bytes(4), *links),
        box(b"iprp", box(b"ipco", *properties), box(b"ipma", len(items).to_bytes(8), *owned)),
    )
    path.write_bytes(brands + box(b"mdat", *(data for _, data, _ in items.values())) + meta)
    return path


@pytest.mark.parametrize(
    ("fields", "size", "expected"),
    [
        ({}, (120, 112), UPRIGHT),
        ({"transforms": [box(b"irot", b"\3")]}, (112, 120), CLOCKWISE),
        (
            {"transforms": [box(b"irot", b"\3"), box(b"imir", b"\1")]},
            (112, 120),
            [RED, BLUE, GREEN, GREY],
        ),
        (
            {"transforms": [box(b"clap", struct.pack(">8i", 48, 1, 40, 1, 36, 1, -36, 1))]},
            (48, 40),
            [GREEN] * 4,
        ),
        ({"alpha": True}, (120, 112), on_black([255, 128, 0, 64])),
    ],
)
def test_a_tiled_image_is_shown_whole(transcoder, tmp_path, fields, size, expected):
    result = decode(transcoder.convert(heic(tmp_path / "a.heic", **fields)))
    assert result.size == size
    assert close(corners(result.rgb()), expected)
    assert "track" not in detail(transcoder)


def test_a_tiled_image_without_one_tile_is_refused(transcoder, tmp_path):
    key = transcoder.add(heic(tmp_path / "a.heic", lost=4))
    [output] = transcoder.run(Input={"Key": key}, Output={"Key": "a", "PresetId": WEB}).outputs
    assert re.match("4007 .*Parts of its picture", output.status_detail)


def test_a_mutated_tiled_image_is_read_or_refused(tmp_path):
    clean, chance = heic(tmp_path / "a.heic", alpha=True).read_bytes(), random.Random(1)
    outcomes = set()
    for _ in range(150):
        data = bytearray(clean)
        data[chance.randrange(clean.rindex(b"meta"), len(clean))] = chance.randrange(256)
        (tmp_path / "a.heic").write_bytes(data)
        try:
            outcomes.add(facts_of(tmp_path / "a.heic").video.still)
        except JobError as error:
            outcomes.add(error.failure.kind)
    assert {True, Fault.DAMAGED} <= outcomes
    assert Fault.INTERNAL not in outcomes


@pytest.mark.parametrize("appended", ["preview", "clip", "frames"])
def test_what_follows_a_photo_is_not_shown(transcoder, tmp_path, appended):
    grain = np.random.default_rng(1).integers(0, 50, (384, 512, 1), np.uint8)
    photo = image(
        tmp_path / "a.jpg", quarters((512, 384)) + grain, "mjpeg", "yuvj420p"
    ).read_bytes()
    photo = photo[:2] + b"\xff\xe0\0\x10JFIF\0\1\1\0\0\1\0\1\0\0" + photo[2:]
    more = {
        "preview": image(tmp_path / "b.jpg", quarters((48, 32)), "mjpeg", "yuvj420p").read_bytes(),
        "clip": b"\xff\xd8\xff\xe0" + random.Random(1).randbytes(200_000),
        "frames": photo * 4,
    }
    (tmp_path / "a.jpg").write_bytes(photo + more[appended])
    result = decode(transcoder.convert(tmp_path / "a.jpg"))
    assert len(result.frames) == (5 if appended == "frames" else 1)
    assert close(corners(result.rgb(-1)) - 25, UPRIGHT, 40)
    assert "damaged" not in detail(transcoder)


# Formats


@pytest.mark.parametrize(
    ("name", "codec", "pix_fmt"),
    [("a.webp", "libwebp_anim", "yuv420p"), ("a.swf", "flv", "yuv420p")],
)
def test_rarer_formats(chunking, tmp_path, name, codec, pix_fmt):
    clip = make_clip(tmp_path / name, 3, rate=10, video=codec, audio=None, pix_fmt=pix_fmt)
    assert decode(chunking.convert(clip)).numbers == list(range(30))


def test_only_self_contained_formats_are_allowed():
    allowed = set(opening.MEDIA_DEMUXERS.split(","))
    assert not any(av.format.ContainerFormat(name, "r").no_file for name in allowed)
    assert allowed.isdisjoint({"concat", "dash", "hls", "imf", "mlv", "sdp", "tty", "vobsub"})


def test_text_and_noise_are_not_taken_for_a_rare_format(tmp_path):
    chance = random.Random(1)
    for number in range(200):
        alphabet = [range(256), b"\0\0\0\1\2\xff", b"abc <>/#\n\x1b[0123"][number % 3]
        (tmp_path / "a").write_bytes(bytes(chance.choices(alphabet, k=chance.choice([40, 5000]))))
        with pytest.raises(JobError):
            facts_of(tmp_path / "a")
