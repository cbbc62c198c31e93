"""Upright, undistorted and in the right colours."""

from fractions import Fraction

import av
import numpy as np
import pytest

from reelastic.media.filters import Chain
from tests.support.media import add_video, decode, encode_pictures, make_clip, make_image, mux
from tests.support.presets import GENERIC_720P, WEB, system

RED, GREEN, BLUE, GREY = (200, 30, 30), (30, 200, 30), (30, 30, 200), (128, 128, 128)
BLACK = (0, 0, 0)


def quarters(size=(192, 128)):
    image = np.empty((size[1], size[0], 3), np.uint8)
    y, x = size[1] // 2, size[0] // 2
    image[:y, :x], image[:y, x:], image[y:, :x], image[y:, x:] = RED, GREEN, BLUE, GREY
    return image


def still_clip(path, picture, prepare=lambda stream: None, frames=3, **fields):
    size = (
        picture.shape[1::-1] if isinstance(picture, np.ndarray) else (picture.width, picture.height)
    )
    with av.open(str(path), "w") as container:
        stream = add_video(container, size, **fields)
        prepare(stream)
        times = [Fraction(n, 25) for n in range(frames)]
        mux(container, encode_pictures(stream, [picture] * frames, times))
    return path


def corners(image):
    height, width = image.shape[:2]
    return np.array([image[height * y // 4, width * x // 4] for y in (1, 3) for x in (1, 3)])


def close(found, expected, tolerance=6):
    return np.abs(np.array(found, int) - expected).max() <= tolerance


@pytest.mark.parametrize(
    ("clockwise", "mirrored", "rotate", "expected"),
    [
        (90, False, None, [BLUE, RED, GREY, GREEN]),
        (180, False, "auto", [GREY, BLUE, GREEN, RED]),
        (270, False, None, [GREEN, GREY, RED, BLUE]),
        (0, True, None, [GREEN, RED, GREY, BLUE]),
        (90, True, None, [RED, BLUE, GREEN, GREY]),
        (270, True, None, [GREY, GREEN, BLUE, RED]),
        (180, False, "90", [BLUE, RED, GREY, GREEN]),
        (90, False, "0", [RED, GREEN, BLUE, GREY]),
    ],
)
def test_rotation(transcoder, tmp_path, clockwise, mirrored, rotate, expected):
    def tag(stream):
        stream.set_display_rotation(-clockwise, hflip=mirrored)

    clip = still_clip(tmp_path / "a.mov", quarters(), tag)
    path = transcoder.convert(clip, Rotate=rotate, ThumbnailPattern="{count}")
    result, thumbnail = decode(path), decode(path.with_name("00001.png"))
    sideways = int(rotate if rotate not in (None, "auto") else clockwise) % 180
    assert result.size == ((128, 192) if sideways else (192, 128))
    for each in (result, thumbnail):
        assert close(corners(each.rgb()), expected)
        assert "DISPLAYMATRIX" not in each.frames[0].side_data


@pytest.mark.parametrize(
    ("sizing", "padding", "size", "red_area"),
    [
        ("Fit", "NoPad", (256, 170), (0, 0, 128, 85)),
        ("Fit", "Pad", (256, 256), (0, 42, 128, 127)),
        ("Fill", "Pad", (256, 256), (0, 0, 128, 128)),
        ("Stretch", "NoPad", (256, 256), (0, 0, 128, 128)),
        ("Keep", "Pad", (256, 256), (32, 64, 128, 128)),
        ("ShrinkToFill", "NoPad", (192, 128), (0, 0, 96, 64)),
    ],
)
def test_sizing_and_padding(transcoder, tmp_path, sizing, padding, size, red_area):
    video = {
        "MaxWidth": "256",
        "MaxHeight": "256",
        "SizingPolicy": sizing,
        "PaddingPolicy": padding,
    }
    clip = still_clip(tmp_path / "a.mp4", quarters())
    result = decode(transcoder.convert(clip, transcoder.following(**video)))
    assert result.size == size
    assert close(area_of(result.rgb(), RED), red_area, 2)
    if red_area[1]:
        assert close(result.rgb()[5, 5], BLACK)


def area_of(image, colour):
    ys, xs = np.nonzero(np.abs(image - colour).max(axis=2) < 45)
    return xs.min(), ys.min(), xs.max() + 1, ys.max() + 1


def test_fill_crops_instead_of_squeezing(transcoder, tmp_path):
    image = np.full((128, 384, 3), GREY, np.uint8)
    image[32:96, 160:224] = RED
    preset = transcoder.following(MaxWidth="256", MaxHeight="256", SizingPolicy="Fill")
    result = decode(transcoder.convert(still_clip(tmp_path / "a.mp4", image), preset))
    assert close(area_of(result.rgb(), RED), (64, 64, 192, 192), 2)


@pytest.mark.parametrize(
    ("inputs", "size"), [({}, (256, 128)), ({"AspectRatio": "1:1"}, (128, 128))]
)
def test_pixels_become_square(transcoder, tmp_path, inputs, size):
    clip = still_clip(tmp_path / "a.mp4", quarters(), sample_aspect_ratio=Fraction(4, 3))
    assert decode(transcoder.convert(clip, inputs=inputs)).size == size


def test_odd_sizes_and_palettes_become_even(transcoder, tmp_path):
    clip = still_clip(tmp_path / "a.gif", quarters((161, 121)), codec="gif", pix_fmt="rgb8")
    result = decode(transcoder.convert(clip))
    assert (result.size, result.frames[0].format.name) == ((160, 120), "yuv420p")
    assert close(corners(result.rgb()), [RED, GREEN, BLUE, GREY], 45)


def test_a_change_of_size_is_fitted_and_not_stretched(transcoder, tmp_path):
    parts = [still_clip(tmp_path / f"{w}.ts", quarters((w, 128)), frames=25) for w in (256, 128)]
    (tmp_path / "a.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    result = decode(transcoder.convert(tmp_path / "a.ts"))
    assert {(frame.width, frame.height) for frame in result.frames} == {(256, 128)}
    assert close(area_of(result.rgb(0), RED), (0, 0, 128, 64), 2)
    assert close(area_of(result.rgb(-1), RED), (64, 0, 128, 64), 2)


@pytest.mark.parametrize(
    ("fields", "mode", "matrix"),
    [
        ({"colorspace": 1}, "None", 1),
        ({"colorspace": 6, "color_range": 2}, "None", 6),
        ({"codec": "mjpeg", "pix_fmt": "yuvj422p", "color_range": 2}, "None", 5),
        ({"codec": "png", "pix_fmt": "rgb24"}, "None", 1),
        ({"pix_fmt": "yuv444p10le", "colorspace": 1}, "None", 1),
        ({}, "Bt601ToBt709", 1),
        ({"colorspace": 1}, "Bt709toBt601", 6),
    ],
)
def test_colours_survive_and_are_tagged(transcoder, tmp_path, fields, mode, matrix):
    options = {"Profile": "main", "Level": "3", "MaxReferenceFrames": "1"}
    preset = transcoder.following(CodecOptions=options | {"ColorSpaceConversionMode": mode})
    clip = still_clip(tmp_path / "a.mov", quarters(), **fields)
    path = transcoder.convert(clip, preset, ThumbnailPattern="{count}")
    result = decode(path)
    assert (result.frames[0].colorspace, result.frames[0].color_range) == (matrix, 1)
    for each in (result, decode(path.with_name("00001.png"))):
        assert close(corners(each.rgb()), [RED, GREEN, BLUE, GREY], 4)


@pytest.mark.parametrize("codec", ["libx264", "ffv1"])  # they give yuvj420p and yuv420p
def test_full_range_is_narrowed_once_at_the_same_size(transcoder, tmp_path, codec):
    picture = av.VideoFrame(192, 128, "yuv420p")
    picture.color_range = 2
    for plane, value in zip(picture.planes, (255, 0, 255), strict=True):
        plane.update(bytes([value]) * plane.buffer_size)
    clip = still_clip(tmp_path / "a.mkv", picture, codec=codec, color_range=2, colorspace=1)
    frame = decode(transcoder.convert(clip, transcoder.following())).frames[0]
    assert (frame.width, frame.color_range) == (192, 1)
    assert close([bytes(plane)[0] for plane in frame.planes], [235, 16, 240], 1)


def hdr_signal(nits, transfer):
    """ITU-R BT.2100, from light on a 1000-nit display."""
    if transfer == 16:
        power = (nits / 10000) ** 0.1593017578125
        return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375
    luminance = (nits @ [0.2627, 0.678, 0.0593] / 1000)[..., None]
    scene = nits / 1000 * luminance ** (-1 / 6)
    bright = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), bright)


@pytest.mark.parametrize("transfer", [16, 18], ids=["PQ", "HLG"])
def test_hdr_is_tone_mapped(transcoder, tmp_path, transfer):
    sdr = quarters() * 0.75 + 20
    to_bt2020 = np.array(
        [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.088, 0.8956]]
    )
    nits = (sdr / 255) ** 2.4 @ to_bt2020.T * 203
    nits[:16, :32], nits[:16, 32:64] = 300, 900
    rgb = av.VideoFrame.from_ndarray((hdr_signal(nits, transfer) * 65535).astype("<u2"), "rgb48le")
    frame = rgb.reformat(format="yuv420p10le", dst_colorspace="BT2020", dst_color_range="MPEG")
    tags = {"colorspace": 9, "color_primaries": 9, "color_trc": transfer}
    clip = still_clip(tmp_path / "a.mp4", frame, pix_fmt="yuv420p10le", **tags)
    result = decode(transcoder.convert(clip))
    first, image = result.frames[0], result.rgb()
    assert (first.colorspace, first.color_primaries, first.color_trc) == (1, 1, 1)
    assert close(corners(image), corners(sdr), 12)
    assert 225 < image[8, 16, 1] < image[8, 48, 1] - 5  # highlights stay apart


def moving_bar(moment):
    image = np.zeros((128, 192), np.uint8)
    image[:, 8 * moment : 8 * moment + 16] = 255
    return image


def interlaced_clip(path, flagged=True):
    pictures = [moving_bar(2 * n) for n in range(8)]
    for n, picture in enumerate(pictures):
        picture[1::2] = moving_bar(2 * n + 1)[1::2]
    fields = {"options": {"flags": "+ildct+ilme"}, "field_order": 2} if flagged else {}
    with av.open(str(path), "w") as container:
        stream = add_video(container, (192, 128), codec="ffv1", **fields)
        if flagged:
            rgb = [av.VideoFrame.from_ndarray(picture, "gray") for picture in pictures]
            pictures = [Chain(f, ["format=yuv420p", "setfield=tff"])(f) for f in rgb]
        mux(container, encode_pictures(stream, pictures, [Fraction(n, 25) for n in range(8)]))
    return path


def bar_positions(frame):
    """In the top field and in the bottom field."""
    grey = frame.to_ndarray(format="gray")
    return [round(np.argmax(grey[row] > 128) / 8) for row in (64, 65)]


@pytest.mark.parametrize(
    ("flagged", "override", "combed"),
    [(True, "auto", False), (False, "true", False), (True, "false", True), (False, "auto", True)],
)
def test_deinterlacing(transcoder, tmp_path, flagged, override, combed):
    clip = interlaced_clip(tmp_path / "a.mkv", flagged)
    result = decode(transcoder.convert(clip, inputs={"Interlaced": override}))
    assert [bar_positions(f) for f in result.frames[1:-1]] == [
        [2 * n, 2 * n + combed] for n in range(1, 7)
    ]
    assert not result.frames[0].interlaced_frame


@pytest.mark.parametrize(("mode", "order"), [("TopFirst", 1), ("BottomFirst", -1)])
def test_interlaced_output_keeps_the_motion_of_both_fields(transcoder, tmp_path, mode, order):
    options = {"Profile": "main", "Level": "3", "MaxReferenceFrames": "2", "InterlacedMode": mode}
    preset = transcoder.following(CodecOptions=options)
    result = decode(transcoder.convert(interlaced_clip(tmp_path / "a.mkv"), preset))
    assert all(frame.interlaced_frame for frame in result.frames)
    assert [bar_positions(f)[::order] for f in result.frames[1:-1]] == [
        [2 * n, 2 * n + 1] for n in range(1, 7)
    ]


def test_watermarks_blend_in_order_across_joins_and_on_thumbnails(chunking, tmp_path):
    slot = {"MaxWidth": "25%", "MaxHeight": "25%", "SizingPolicy": "Stretch", "Target": "Frame"}
    slot |= {"HorizontalAlign": "Right", "VerticalAlign": "Bottom", "VerticalOffset": "0px"}
    slots = [
        slot | {"Id": "under", "HorizontalOffset": "0px", "Opacity": "100"},
        slot | {"Id": "over", "HorizontalOffset": "24px", "Opacity": "50"},
    ]
    chunking.add(make_image(tmp_path / "red.jpg", colour=(*RED, 255)))
    chunking.add(make_image(tmp_path / "blue.png", (400, 400), (*BLUE, 255)))
    marks = [
        {"PresetWatermarkId": "under", "InputKey": "red.jpg"},
        {"PresetWatermarkId": "over", "InputKey": "blue.png"},
    ]
    clip = make_clip(tmp_path / "a.mp4", 3, size=(192, 96), audio=None)
    preset = chunking.following(Watermarks=slots)
    path = chunking.convert(clip, preset, Watermarks=marks, ThumbnailPattern="{count}")
    result = decode(path)
    assert result.numbers == list(range(75))
    for image in (
        result.rgb(0),
        result.rgb(40),
        result.rgb(-1),
        decode(path.with_name("00001.png")).rgb(),
    ):
        expected = [RED, (115, 30, 115), (65, 65, 150), (100, 100, 100)]
        assert close([image[84, x] for x in (180, 156, 132, 100)], expected)


def test_a_watermarks_transparency_is_kept(transcoder, tmp_path):
    transcoder.add(make_image(tmp_path / "glass.png", colour=(255, 255, 255, 64)))
    marks = [{"PresetWatermarkId": "BottomLeft", "InputKey": "glass.png"}]
    clip = make_clip(tmp_path / "a.mp4", 0.2, size=(320, 180))
    image = decode(transcoder.convert(clip, GENERIC_720P, Watermarks=marks)).rgb()
    assert close([image[154, 48], image[154, 80]], [[139] * 3, [100] * 3])


def test_location_and_device_are_dropped(transcoder, tmp_path):
    with av.open(str(tmp_path / "a.mov"), "w") as container:
        container.metadata.update(location="+48.8577+002.2950/", make="Pocketphone")
        mux(container, encode_pictures(add_video(container, (192, 128)), [quarters()], [0]))
    assert b"Pocketphone" in (tmp_path / "a.mov").read_bytes()
    written = transcoder.convert(tmp_path / "a.mov", WEB).read_bytes()
    assert not any(trace in written for trace in (b"Pocketphone", b"48.8577", b"loci"))


@pytest.mark.parametrize(("loops", "stated"), [("Infinite", b"\0\0"), ("3", b"\3\0"), ("0", None)])
def test_a_gif_gets_a_palette_for_each_stretch(transcoder, tmp_path, loops, stated):
    ramp = np.linspace(0, 255, 192)[None, :, None] * np.ones((96, 1, 1))
    pictures = [(ramp * tint).astype(np.uint8) for tint in ([1, 0.6, 0.1], [0.1, 0.5, 1])]
    with av.open(str(tmp_path / "a.mkv"), "w") as container:
        stream = add_video(container, (192, 96), rate=1, codec="ffv1", pix_fmt="bgr0")
        mux(container, encode_pictures(stream, [pictures[n // 4] for n in range(5)], range(5)))
    preset = transcoder.preset(system("100200"), Video={"CodecOptions": {"LoopCount": loops}})
    path = transcoder.convert(tmp_path / "a.mkv", preset, key="a.gif")
    result = decode(path)
    assert len(result.frames) == 75
    assert np.abs(result.rgb(0) - pictures[0]).mean() < 2
    assert np.abs(result.rgb(-1) - pictures[1]).mean() < 2
    assert (path.read_bytes().partition(b"NETSCAPE2.0")[2][2:4] or None) == stated
