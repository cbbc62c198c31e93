"""Sizes, crops, overlays, clips and joins, seen in decoded frames."""

import struct
from fractions import Fraction

import av
import numpy as np
import pytest

from reelastic.frontends.mediaconvert.translate.reader import BadSetting
from reelastic.spec.failures import Fault
from tests.support.media import add_video, decode, encode_pictures, make_clip, make_image
from tests.support.mediaconvert import Converter, file_group, h264, job_settings, output, source

RED, GREEN, BLUE, WHITE, BLACK = (255, 0, 0), (0, 255, 0), (0, 0, 255), (255,) * 3, (0,) * 3


@pytest.fixture
def converter(tmp_path):
    return Converter(tmp_path)


def film(converter, key, pictures, **settings):
    with av.open(str(converter.inputs / key), "w") as container:
        height, width = pictures[0].shape[:2]
        stream = add_video(container, (width, height), options={"crf": "5"}, **settings)
        times = [Fraction(n, 25) for n in range(len(pictures))]
        container.mux(encode_pictures(stream, pictures, times))
    return key


def quarters(converter, key="a.mp4", **settings):
    """Red and green above blue and white, at 192x108."""
    picture = np.array([[RED, GREEN], [BLUE, WHITE]], np.uint8).repeat(54, 0).repeat(96, 1)
    return film(converter, key, [picture] * 3, **settings)


def video(width=None, height=None, codec=None, **fields):
    given = h264(width, height, bitrate=2_000_000, **codec or {}) | fields
    return {name: value for name, value in given.items() if value is not None}


def job(inputs, *videos, **fields):
    outputs = [
        output(
            "RAW" if each["codecSettings"]["codec"] == "FRAME_CAPTURE" else "MP4",
            videoDescription=each,
            audioDescriptions=None,
            nameModifier=str(number),
        )
        for number, each in enumerate(videos)
    ]
    return job_settings(inputs, file_group(*outputs, destination="s3://out/v"), **fields)


def made(converter, inputs, *videos, **fields):
    converter.converted(job(inputs, *videos, **fields))
    return [decode(converter.outputs / f"v{number}.mp4") for number in range(len(videos))]


def failure(converter, inputs, *videos):
    return converter.convert(job(inputs, *videos)).failures[0]


def colours(picture, *points):
    return [tuple(255 * (picture[y, x] > 127)) for x, y in points]


def area(x, y, width, height):
    return {"x": x, "y": y, "width": width, "height": height}


def black(milliseconds, **fields):
    return {"videoGenerator": {"duration": milliseconds}} | fields


def test_black_video_goes_between_files_and_follows_them(converter):
    clip = source(converter.add(make_clip(converter.outputs.parent / "clip.mp4", 0.2)))
    track = {"audioSelectors": {"Audio Selector 1": {"tracks": [1]}}}
    cropped = output(videoDescription=video(crop=area(0, 0, 192, 100)))
    inputs = [black(200, **track), clip, black(80)]
    [result] = converter.converted(job_settings(inputs, file_group(cropped))).outputs
    whole = decode(converter.outputs / "clip.mp4")
    assert (whole.size, result.warnings) == ((192, 100), ())
    assert [whole.rgb(n).max() > 8 for n in range(len(whole.frames))] == [0] * 5 + [1] * 5 + [0] * 2
    assert np.abs(whole.sound[:, :8000]).max() < 0.01 < np.abs(whole.sound[:, 11000:]).max()


def test_black_video_alone_has_its_own_form_and_takes_overlays(converter):
    make_image(converter.inputs / "logo.png")
    logo = {"imageInserterInput": "s3://in/logo.png", "imageX": 0, "imageY": 0, "opacity": 100}
    own = {"duration": 300, "width": 128, "height": 64, "framerateNumerator": 10}
    given = {"videoGenerator": own, "imageInserter": {"insertableImages": [logo]}}
    converter.converted(job_settings([given], file_group(output(videoDescription=video()))))
    whole = decode(converter.outputs / "video.mp4")
    assert (whole.size, whole.times) == ((128, 64), pytest.approx([0, 0.1, 0.2]))
    assert colours(whole.rgb(2), (10, 10), (100, 50)) == [RED, BLACK]
    with pytest.raises(BadSetting, match=r"^/inputs/0: Give videoGenerator or fileInput"):
        converter.translate(job_settings([source("a") | black(1)]))


def test_an_input_with_no_file_is_as_long_as_its_audio_or_its_captions(converter):
    make_clip(converter.inputs / "voice.mp4", 0.4)
    (converter.inputs / "words.srt").write_text("1\n00:00:00,100 --> 00:00:00,200\nHello\n")
    voice = {"externalAudioFileInput": "s3://in/voice.mp4", "offset": 100}
    words = {"sourceType": "SRT", "fileSourceSettings": {"sourceFile": "s3://in/words.srt"}}
    inputs = [
        {"audioSelectors": {"Audio Selector 1": voice}},
        {"captionSelectors": {"en": {"sourceSettings": words}}},
    ]
    sidecar = {"captionSelectorName": "en", "destinationSettings": {"destinationType": "WEBVTT"}}
    converter.converted(job_settings(inputs, file_group(output(captionDescriptions=[sidecar]))))
    whole = decode(converter.outputs / "voice.mp4")
    assert len(whole.frames) == 21 and whole.rgb(5).max() < 8 and np.abs(whole.sound).max() > 0.1
    assert "00:00:00.600 --> 00:00:00.700" in (converter.outputs / "voice.vtt").read_text()
    assert failure(converter, inputs[:1], video()).kind == Fault.INVALID  # no output has its audio


def test_each_scaling_behaviour(converter):
    names = ["DEFAULT", "FIT", "FIT_NO_UPSCALE", "FILL", "STRETCH_TO_OUTPUT"]
    asked = [video(240, 240, scalingBehavior=name) for name in names]
    padded, fitted, small, filled, stretched, *others = made(
        converter, quarters(converter), *asked, video(), video(height=120), video(width=72)
    )
    assert [each.size for each in (padded, filled, stretched)] == [(240, 240)] * 3
    assert (fitted.size, small.size) == ((240, 136), (192, 108))
    assert [each.size for each in others] == [(192, 108), (214, 120), (72, 42)]
    assert colours(padded.rgb(), (5, 45), (5, 60), (235, 180)) == [BLACK, RED, WHITE]
    for each in (filled, stretched):
        assert colours(each.rgb(), (2, 2), (237, 237)) == [RED, WHITE]
    assert colours(others[2].rgb(), (0, 0), (71, 41)) == [RED, WHITE]


def test_pixels_keep_their_shape_unless_it_is_given(converter):
    key = quarters(converter, sample_aspect_ratio=Fraction(4, 3))
    square = {"parControl": "SPECIFIED", "parNumerator": 1, "parDenominator": 1}
    followed, given = made(converter, key, video(), video(height=108, codec=square))
    assert (followed.size, given.size) == ((192, 108), (256, 108))
    with av.open(str(converter.outputs / "v0.mp4")) as container:
        assert container.streams.video[0].sample_aspect_ratio == Fraction(4, 3)


@pytest.mark.parametrize(
    ("rotate", "corner"),
    [("DEGREE_0", GREEN), ("DEGREES_90", RED), ("DEGREES_180", BLUE), ("DEGREES_270", WHITE)],
)
def test_a_crop_is_of_the_turned_picture(converter, rotate, corner):
    across = 64 if rotate in ("DEGREES_90", "DEGREES_270") else 120
    turned = source(quarters(converter), videoSelector={"rotate": rotate})
    whole, part = made(converter, [turned], video(), video(crop=area(across, 4, 40, 32)))
    assert colours(whole.rgb(), (across, 4)) == [corner]
    assert part.size == (40, 32)
    assert colours(part.rgb(), (0, 0), (39, 31)) == [corner] * 2


def test_an_inputs_crop_and_position_win(converter):
    placed = source(quarters(converter), crop=area(96, 0, 96, 108), position=area(20, 40, 60, 40))
    [result] = made(converter, [placed], video(100, 100, crop=area(0, 0, 32, 32)))
    points = (22, 42), (77, 77), (17, 42), (82, 77), (50, 37), (50, 82)
    assert colours(result.rgb(), *points) == [GREEN, WHITE, *[BLACK] * 4]


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        (video(101, 90), "width is 101"),
        (video(crop=area(100, 0, 100, 50)), "crop, 100x50 at 100,0"),
        (video(64, 64, position=area(0, 32, 64, 64)), "position"),
        (video(1920, 1080, {"codecLevel": "LEVEL_3_1"}), "use level 4 or higher"),
    ],
)
def test_settings_that_do_not_suit(converter, asked, cause):
    found = failure(converter, quarters(converter), asked)
    assert found.kind == Fault.INVALID
    assert cause in found.message


def image(key, x=0, y=0, **fields):
    placed = {"imageInserterInput": f"s3://in/{key}", "imageX": x, "imageY": y, "opacity": 100}
    return placed | fields


def overlaid(*images, **fields):
    return video(videoPreprocessors={"imageInserter": {"insertableImages": list(images)}}, **fields)


def test_overlays_lie_in_layers_to_the_pixel(converter):
    key = film(converter, "a.mp4", [np.zeros((108, 192), np.uint8)] * 2)
    make_image(converter.inputs / "white.png", (21, 11), (*WHITE, 255))
    header = struct.pack("<BBB9xHHBB", 0, 0, 2, 16, 16, 32, 0x28)
    converter.add(header + bytes([255, 0, 0, 255]) * 256, "blue.tga")
    half = image("white.png", 100, 50, width=2_000_000_000, height=20)
    del half["opacity"]
    images = image("blue.tga", 60, 60, layer=9), image("white.png", 66, 66, layer=1)
    [result] = made(converter, key, overlaid(image("white.png", 7, 5), half, *images))
    rows, columns = np.nonzero(result.rgb()[:40, :, 1] > 127)
    assert (columns.min(), columns.max(), rows.min(), rows.max()) == (7, 27, 5, 15)
    assert colours(result.rgb(), (70, 70), (82, 70)) == [BLUE, WHITE]
    assert result.rgb()[60, 190] == pytest.approx([128] * 3, abs=4)


def test_a_turned_picture_in_422_takes_overlays(converter):
    make_image(converter.inputs / "green.png", (16, 16), (*GREEN, 255))
    turned = source(quarters(converter), videoSelector={"rotate": "DEGREES_90"})
    asked = overlaid(image("green.png"), codec={"codecProfile": "HIGH_422"})
    [result] = made(converter, [turned], asked)
    assert result.frames[0].format.name == "yuv422p"
    assert colours(result.rgb(), (8, 8), (30, 30), (100, 8)) == [GREEN, BLUE, RED]


def test_444_video_takes_overlays(converter):
    make_image(converter.inputs / "green.png", (16, 16), (*GREEN, 255))
    own = {"codecProfile": "APPLE_PRORES_4444", "chromaSampling": "PRESERVE_444_SAMPLING"}
    asked = overlaid(image("green.png"), codecSettings={"codec": "PRORES", "proresSettings": own})
    master = output("MOV", videoDescription=asked, audioDescriptions=None)
    converter.converted(job_settings(quarters(converter), file_group(master)))
    assert colours(decode(converter.outputs / "a.mov").rgb(), (8, 8), (30, 30)) == [GREEN, RED]


def test_an_inputs_overlay_is_scaled_and_cut_with_its_picture(converter):
    key = film(converter, "a.mp4", [np.zeros((108, 192), np.uint8)] * 2)
    make_image(converter.inputs / "white.png", (40, 40), (*WHITE, 255))
    marked = source(key, imageInserter={"insertableImages": [image("white.png", 20, 88)]})
    [result] = made(converter, [marked, source(key)], video(96, 94))
    rows, columns = np.nonzero(result.rgb()[..., 1] > 127)
    assert (columns.min(), columns.max(), rows.min(), rows.max()) == (10, 29, 64, 73)
    assert result.rgb(2).max() < 30


def test_an_overlay_fades_across_chunks(tmp_path):
    converter = Converter(tmp_path, chunk_seconds=1)
    key = film(converter, "a.mp4", [np.zeros((64, 64), np.uint8)] * 100)
    make_image(converter.inputs / "white.png", (64, 64), (*WHITE, 255))
    timed = image("white.png", startTime="01:00:00:10", duration=1400, fadeIn=1000, fadeOut=800)
    start = {"source": "SPECIFIEDSTART", "start": "01:00:00:00"}
    [result] = made(converter, key, overlaid(timed), timecodeConfig=start)
    expected = np.interp(range(100), [10, 35, 45, 65], [0, 255, 255, 0])
    assert [result.rgb(n)[32, 32, 1] for n in range(100)] == pytest.approx(expected, abs=5)


def clips(*ends):
    return [{"startTimecode": first, "endTimecode": last} for first, last in ends]


def stamped(converter):
    path = make_clip(converter.inputs / "plain.mov", audio=None)
    with av.open(str(path)) as plain, av.open(str(converter.inputs / "a.mov"), "w") as container:
        container.metadata["timecode"] = "10:00:00:00"
        stream = container.add_stream_from_template(plain.streams[0])
        for packet in plain.demux():
            if packet.size:
                packet.stream = stream
                container.mux(packet)
    return "a.mov"


def test_clips_count_frames_on_each_inputs_timeline(converter):
    key = stamped(converter)
    two = clips(("10:00:00:03", "10:00:00:05"), ("10:00:01:23", "10:00:09:00"))
    inputs = [
        source(key, inputClippings=two),
        source(key, timecodeSource="ZEROBASED", inputClippings=[{"endTimecode": "00:00:00:01"}]),
        source(
            key,
            timecodeSource="SPECIFIEDSTART",
            timecodeStart="00:59:59:20",
            inputClippings=clips(("01:00:00:00", "01:00:00:00"), ("01:00:00:20@50", "01:00:00:11")),
        ),
    ]
    assert made(converter, inputs, video())[0].numbers == [3, 4, 5, 48, 49, 0, 1, 5, 15, 16]


@pytest.mark.parametrize("start", ["00:00:01:00", "10:00:02:00"])
def test_a_clip_outside_the_input(converter, start):
    clipped = source(stamped(converter), inputClippings=[{"startTimecode": start}])
    found = failure(converter, [clipped], video())
    assert found.kind == Fault.CLIP_OUTSIDE
    assert "from 10:00:00:00 to 10:00:01:24" in found.message


def test_unlike_inputs_follow_the_one_that_is_named(converter):
    make_clip(converter.inputs / "wide.mp4", 0.4)
    make_clip(converter.inputs / "sound.wav", 0.5, video=None, audio="pcm_s16le")
    make_clip(converter.inputs / "tall.mp4", 0.5, size=(96, 128), rate=10, audio=None)
    inputs = [source(key) for key in ("wide.mp4", "sound.wav", "tall.mp4")]
    fitted = output(videoDescription=video(scalingBehavior="FIT"))
    converter.converted(job_settings(inputs, file_group(fitted), followSource=3))
    result = decode(converter.outputs / "wide.mp4")
    assert (result.size, len(result.frames)) == ((96, 128), 14)
    assert result.rgb(0)[[10, 80], 48, 0] == pytest.approx([0, 100], abs=5)
    assert max(result.rgb(n).max() for n in range(4, 9)) < 8
    assert result.numbers[9:] == [0, 1, 2, 3, 4]
    assert result.sound_seconds == pytest.approx(1.4, abs=0.05)
    loud = [np.abs(result.sound[0, n : n + 4800]).max() > 0.1 for n in (4800, 28800, 52800)]
    assert loud == [True, True, False]


def test_video_is_padded_with_black_to_its_audio(converter):
    make_clip(converter.inputs / "a.mp4", 0.4, audio_seconds=0.8)
    padded = job([source("a.mp4", videoSelector={"padVideo": "BLACK"})], video())
    [told], result = converter.converted(padded).outputs, decode(converter.outputs / "v0.mp4")
    assert told.padding == pytest.approx(0.4, abs=0.03)
    assert [result.rgb(n).max() > 50 for n in range(20)] == [True] * 10 + [False] * 10


def test_interpolation_mixes_neighbours_also_across_chunks(tmp_path):
    converter = Converter(tmp_path, chunk_seconds=1)
    levels = [20 + 200 * (n % 2) for n in range(50)]
    key = film(converter, "a.mp4", [np.full((64, 64), level, np.uint8) for level in levels])
    rate = {"framerateNumerator": 30, "framerateConversionAlgorithm": "INTERPOLATE"}
    [result] = made(converter, key, video(codec=rate))
    expected = np.interp(np.arange(60) * 25 / 30, range(50), levels)
    assert [result.rgb(n)[32, 32, 1] for n in range(60)] == pytest.approx(expected, abs=9)


@pytest.mark.parametrize("rates", [(10, 50), (50, 10)])
def test_a_capture_near_a_join_of_two_frame_rates_is_made_once(converter, rates):
    for rate in rates:
        make_clip(converter.inputs / f"{rate}.mp4", 0.2, rate=rate, audio=None)
    inputs = [source(f"{rate}.mp4") for rate in rates]
    every = captures(framerateNumerator=100, framerateDenominator=18, maxCaptures=2)
    converter.converted(job(inputs, video(), every))
    assert converter.files() == ["v0.mp4", "v1.0000000.jpg", "v1.0000001.jpg"]


def captures(width=None, **fields):
    codec = {"codec": "FRAME_CAPTURE", "frameCaptureSettings": fields}
    return video(width, codecSettings=codec)


def test_frame_captures(converter):
    make_clip(converter.inputs / "a.mp4", 2, audio=None)
    often = captures(96, framerateNumerator=5, framerateDenominator=2, maxCaptures=3)
    result = converter.converted(job("a.mp4", often, captures(), captures(quality=5), video()))
    assert converter.files() == [
        *(f"v0.000000{n}.jpg" for n in range(3)),
        *(f"v{v}.000000{n}.jpg" for v in (1, 2) for n in range(2)),
        "v3.mp4",
    ]
    images = [decode(converter.outputs / key) for key in converter.files()[:5]]
    assert [each.numbers[0] for each in images] == [0, 10, 20, 0, 25]
    assert (images[0].size, images[3].size) == ((96, 54), (192, 108))
    assert (result.outputs[0].duration, result.outputs[0].size.width) == (Fraction(6, 5), 96)
    good, poor = ((converter.outputs / f"v{v}.0000001.jpg").stat().st_size for v in (1, 2))
    assert poor < good


@pytest.mark.parametrize(
    ("selector", "same"),
    [
        ({}, False),
        ({"colorSpace": "REC_709", "colorSpaceUsage": "FALLBACK"}, False),
        ({"colorSpace": "REC_709", "colorSpaceUsage": "FORCE"}, True),
    ],
)
def test_a_colour_space_is_overridden_and_converted(converter, selector, same):
    """Only an input that is taken for BT.709 keeps its samples in a BT.709 output."""
    key = quarters(converter, colorspace=6, color_primaries=6, color_trc=6)
    forced = video(videoPreprocessors={"colorCorrector": {"colorSpaceConversion": "FORCE_709"}})
    inputs = [source(key, videoSelector=selector)]
    tagged, bare = made(converter, inputs, forced, forced | {"colorMetadata": "IGNORE"})
    for result, tag in ((tagged, 1), (bare, 2)):
        frame = result.frames[0]
        assert (frame.colorspace, frame.color_primaries, frame.color_trc) == (tag,) * 3
        assert frame.to_ndarray()[20, 20] == pytest.approx(81 if same else 63, abs=2)


def test_forced_deinterlacing_is_for_the_whole_job(converter):
    combed = np.zeros((64, 64), np.uint8)
    frames = [combed.copy() for _ in range(4)]
    for number, frame in enumerate(frames):
        frame[::2, 16 * number :][:, :8] = frame[1::2, 16 * number + 8 :][:, :8] = 255
    key = film(converter, "a.mp4", frames)
    forced = video(videoPreprocessors={"deinterlacer": {"control": "FORCE_ALL_FRAMES"}})

    def combing(asked):
        return np.abs(np.diff(made(converter, key, asked)[0].rgb(1)[8:-8], axis=0)).mean()

    assert combing(forced) < combing(video()) / 5
    with pytest.raises(BadSetting, match="deinterlacer/control: FORCE_ALL_FRAMES must be set on"):
        converter.translate(job(key, forced, video()))


@pytest.mark.parametrize(
    ("stored", "given", "grey"), [(1, "FULL_RANGE", 50), (2, "LIMITED_RANGE", 28)]
)
def test_a_wrong_sample_range_is_overridden(converter, stored, given, grey):
    key = film(converter, "a.mp4", [np.full((64, 64), 40, np.uint8)] * 2, color_range=stored)
    [result] = made(converter, [source(key, videoSelector={"sampleRange": given})], video())
    assert result.rgb()[32, 32, 1] == pytest.approx(grey, abs=2)


def processed(codec=None, size=(), **steps):
    return video(*size, videoPreprocessors=steps) | ({"codecSettings": codec} if codec else {})


DEEP = {"codec": "H_264", "h264Settings": {"bitrate": 2_000_000, "codecProfile": "HIGH_422_10BIT"}}


@pytest.mark.parametrize("codec", [None, DEEP])
def test_colour_adjustment_leaves_the_bars_black(converter, codec):
    key = film(converter, "a.mp4", [np.full((108, 192, 3), (120, 60, 60), np.uint8)] * 2)
    asked = [{"brightness": 60}, {"contrast": 25}, {"saturation": 1}, {"hue": 180}, {"hue": 0}]
    videos = (processed(codec, (192, 192), colorCorrector=each) for each in asked)
    pictures = [each.rgb() for each in made(converter, key, *videos)]
    brighter, flatter, grey, turned, plain = (picture[96, 96] for picture in pictures)
    assert brighter - plain == pytest.approx([25.5] * 3, abs=3)
    assert flatter - plain == pytest.approx([(128 - grey[1]) / 2] * 3, abs=3)
    assert np.ptp(grey) <= 3
    assert turned - grey == pytest.approx(grey - plain, abs=4)
    assert max(picture[8, 96].max() for picture in pictures) <= 2


def test_each_noise_reducer_changes_the_noise_by_its_strength(converter):
    noise = np.random.default_rng(1).normal(128, 6, (2, 108, 192, 1)).repeat(3, 3)
    key = film(converter, "a.mp4", list(noise.astype(np.uint8)))
    reducers = [
        {"filter": "NONE"},
        {"filter": "SHARPEN", "filterSettings": {"strength": 3}},
        *({"filter": "TEMPORAL", "temporalFilterSettings": {"strength": n}} for n in (2, 16)),
        {},
        *({"filter": name} for name in ("MEAN", "GAUSSIAN", "CONSERVE")),
    ]
    videos = (processed(noiseReducer=each) for each in reducers)
    plain, sharper, weak, strong, *others = (v.rgb().std() for v in made(converter, key, *videos))
    assert strong < weak < plain < sharper
    assert max(others) < 0.9 * plain


def lettering(text):
    [screen] = av.VideoCodecContext.create("ansi", "r").decode(av.Packet(text.encode()))
    return screen.to_ndarray(format="gray")[:16, : 8 * len(text)] > 0


@pytest.mark.parametrize("codec", [None, DEEP])
def test_each_frame_shows_its_timecode(converter, codec):
    key = film(converter, "a.mp4", [np.full((108, 192, 3), 100, np.uint8)] * 3)
    burned = {"fontSize": 16, "position": "BOTTOM_LEFT", "prefix": "{a}:'"}
    videos = [
        processed(codec, timecodeBurnin=burned),
        processed(size=(384, 216), timecodeBurnin={}),
        processed(size=(32, 32), timecodeBurnin={"fontSize": 48}),
        video(),
    ]
    start = {"source": "SPECIFIEDSTART", "start": "09:59:59:24"}
    small, usual, _, plain = made(converter, key, *videos, timecodeConfig=start)
    for number, text in enumerate(["09:59:59:24", "10:00:00:00", "10:00:00:01"]):
        assert ((small.rgb(number)[86:102, 8:136, 1] > 127) == lettering("{a}:'" + text)).all()
        assert ((usual.rgb(number)[10:42:2, 104:280:2, 1] > 127) == lettering(text)).all()
        assert np.ptp(plain.rgb(number)) <= 4


def test_a_frame_capture_shows_the_timecode_of_its_frame(converter):
    make_clip(converter.inputs / "a.mp4", 1.2, rate=Fraction(30000, 1001), audio=None)
    burned = {"fontSize": 16, "position": "BOTTOM_LEFT"}
    converter.converted(
        job("a.mp4", processed({"codec": "FRAME_CAPTURE"}, timecodeBurnin=burned), video())
    )
    second = decode(converter.outputs / "v0.0000001.jpg")
    assert second.numbers == [30]
    assert ((second.rgb()[86:102, 8:96, 1] > 127) == lettering("00:00:01;00")).all()


COPIED = {"codecSettings": {"codec": "PASSTHROUGH"}, "scalingBehavior": "DEFAULT"}


@pytest.mark.parametrize(
    "tags",
    [
        {"color_range": 2, "colorspace": 1, "color_primaries": 1, "color_trc": 1},
        {"color_range": 1, "colorspace": 1, "color_primaries": 12, "color_trc": 13},
        {"color_range": 1, "colorspace": 5, "color_primaries": 5, "color_trc": 5},
    ],
)
def test_passthrough_keeps_colours_that_an_encode_would_convert(converter, tags):
    original = decode(make_clip(converter.inputs / "a.mp4", 0.2, audio=None, **tags))
    [made] = converter.converted(job("a.mp4", COPIED)).outputs

    with av.open(str(converter.outputs / made.key)) as container:
        track = container.streams.video[0].cctx
        assert {name: getattr(track, name) for name in tags} == tags
        assert (next(container.decode()).to_ndarray() == original.frames[0].to_ndarray()).all()


def test_passthrough_adds_no_frames_for_longer_audio(converter):
    make_clip(converter.inputs / "a.mp4", 0.4, audio_seconds=0.42)
    make_clip(converter.inputs / "b.mp4", 0.4, audio_seconds=1)
    wav = {"codecSettings": {"codec": "WAV", "wavSettings": {"channels": 2, "sampleRate": 48000}}}
    mxf = file_group(output("MXF", videoDescription=COPIED, audioDescriptions=[wav]))
    converter.converted(job_settings("a.mp4", mxf))
    assert decode(converter.outputs / "a.mxf").numbers == [*range(10)]

    padded = job([source("b.mp4", videoSelector={"padVideo": "BLACK"})], COPIED)
    for settings, cause in [(job_settings("b.mp4", mxf), "MXF needs"), (padded, "padded")]:
        [refused] = converter.convert(settings).failures
        assert refused.kind == Fault.INVALID and cause in refused.message


def test_passthrough_keeps_every_picture(converter):
    make_clip(converter.inputs / "a.mp4", 1)
    outputs = [output(name, videoDescription=COPIED) for name in ("MP4", "MOV", "M2TS")]
    converter.converted(job_settings("a.mp4", file_group(*outputs)))
    original = decode(converter.inputs / "a.mp4")
    for name in converter.files():
        frames = zip(original.frames, decode(converter.outputs / name).frames, strict=True)
        assert all((a.to_ndarray() == b.to_ndarray()).all() for a, b in frames)

    make_clip(converter.inputs / "b.mp4", 0.2, video="mpeg4")
    refused = failure(converter, "b.mp4", COPIED)
    assert (refused.kind, "give the output a codec" in refused.message) == (Fault.INVALID, True)
    clipped = [source("a.mp4", inputClippings=[{"startTimecode": "00:00:00:05"}])]
    for settings, pointer in [
        (job(clipped, COPIED), "codecSettings/codec"),
        (job("a.mp4", COPIED | {"width": 64}), "width"),
        (job("a.mp4", COPIED | {"videoPreprocessors": {"timecodeBurnin": {}}}), "videoPre"),
        (job("a.mp4", processed(dolbyVision={})), "videoPreprocessors/dolbyVision"),
    ]:
        with pytest.raises(BadSetting, match=f"/videoDescription/{pointer}"):
            converter.translate(settings)
