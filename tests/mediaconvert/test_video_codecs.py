"""Rate control, GOPs, profiles, timecodes and HDR, read back from the streams."""

import struct
from fractions import Fraction

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reelastic.frontends.mediaconvert.translate.reader import BadSetting
from reelastic.media.probing.picture import hdr_metadata_of
from reelastic.plan.build import make_plan
from reelastic.spec.facts import (
    BT2020,
    HLG,
    PQ,
    HdrMetadata,
    Mastering,
    MediaFacts,
    Rect,
    Size,
    VideoFacts,
)
from reelastic.spec.failures import Fault
from reelastic.spec.plan import Analysis
from tests.support.media import (
    add_video,
    decode,
    encode_pictures,
    make_clip,
    make_image,
    numbered_picture,
)
from tests.support.mediaconvert import (
    Converter,
    file_group,
    job_settings,
    output,
    source,
    streaming_group,
)

CONTAINERS = {"VP8": "WEBM", "VP9": "WEBM", "MPEG2": "MOV", "GIF": "GIF"}
SIZE = (160, 96)


@pytest.fixture
def converter(tmp_path):
    return Converter(tmp_path)


def video(codec, described=None, **fields):
    own = codec.lower().replace("_", "") + "Settings"
    rate = {} if codec == "GIF" else {"bitrate": 300_000}
    return {"codecSettings": {"codec": codec, own: rate | fields}} | (described or {})


def job(inputs, *videos, **fields):
    outputs = [
        output(
            CONTAINERS.get(each["codecSettings"]["codec"], "MP4"),
            videoDescription=each,
            audioDescriptions=None,
            nameModifier=str(number),
            extension="bin",
        )
        for number, each in enumerate(videos)
    ]
    return job_settings(inputs, file_group(*outputs, destination="s3://out/v"), **fields)


def made(converter, inputs, *videos, **fields):
    converter.converted(job(inputs, *videos, **fields))
    return [converter.outputs / f"v{number}.bin" for number in range(len(videos))]


def film(converter, pictures, key="a.mp4", **fields):
    with av.open(str(converter.inputs / key), "w") as container:
        stream = add_video(container, SIZE, **fields)
        times = [Fraction(n, 25) for n in range(len(pictures))]
        container.mux(encode_pictures(stream, pictures, times))
    return key


def bits(path):
    with av.open(str(path)) as container:
        return np.array([8 * packet.size for packet in container.demux() if packet.size])


def test_prores_has_its_profile_its_timecode_and_aiff_audio(converter):
    def master(profile, **fields):
        own = {"codecProfile": f"APPLE_PRORES_{profile}", **fields}
        picture = {"codecSettings": {"codec": "PRORES", "proresSettings": own}}
        picture["timecodeInsertion"] = "PIC_TIMING_SEI"
        return output("MOV", nameModifier=profile, videoDescription=picture, audioDescriptions=aiff)

    aiff = [{"codecSettings": {"codec": "AIFF", "aiffSettings": {"bitDepth": 24}}}]
    make_clip(converter.inputs / "a.mp4", 0.12)
    masters = {
        ("apco", "yuv422p10le", False): master("422_PROXY"),
        ("apch", "yuv422p10le", True): master("422_HQ", interlaceMode="TOP_FIELD"),
        ("ap4h", "yuv444p12le", False): master("4444", chromaSampling="PRESERVE_444_SAMPLING"),
        ("ap4x", "yuv422p12le", False): master("4444_XQ"),
    }
    levels = {"maxContentLightLevel": 900, "maxFrameAverageLightLevel": 300}
    hdr = source("a.mp4", videoSelector={"colorSpace": "HDR10", "hdr10Metadata": levels})
    start = {"source": "SPECIFIEDSTART", "start": "10:00:00:00"}
    group = file_group(*masters.values())
    converter.converted(job_settings([hdr], group, timecodeConfig=start))
    for expected, asked in masters.items():
        whole = decode(path := converter.outputs / f"a{asked['nameModifier']}.mov")
        with av.open(str(path)) as container:
            picture, sound = container.streams[:2]
            frame = whole.frames[0]
            assert (picture.cctx.codec_tag, frame.format.name, frame.interlaced_frame) == expected
            assert (picture.metadata["timecode"], sound.cctx.name) == ("10:00:00:00", "pcm_s24le")
        assert (frame.color_trc, hdr_metadata_of(frame).light_levels) == (PQ, (900, 300))
        assert whole.numbers == [0, 1, 2]
    with pytest.raises(BadSetting, match="AIFF needs the container MOV"):
        raw = output("RAW", videoDescription=None, audioDescriptions=aiff)
        converter.translate(job_settings("a.mp4", file_group(raw)))


def busy_and_calm(converter):
    """Six seconds, of which the middle two would take many times any rate asked for."""
    random = np.random.default_rng(1)
    pictures = [numbered_picture(n, SIZE) for n in range(150)]
    for picture in pictures[50:100]:
        picture[48:] = random.integers(60, 200, (24, 80)).repeat(2, 0).repeat(2, 1)
    return film(converter, pictures)


def fullest_buffer(sizes, rate):
    """In seconds, at 25 frames a second."""
    owed = np.cumsum(sizes - rate / 25)
    return (owed - np.minimum.accumulate(np.minimum(owed, 0))).max() / rate


@pytest.mark.parametrize("chunk_seconds", [3, 60])
def test_cbr_holds_its_rate_and_maxima_hold(tmp_path, chunk_seconds):
    converter = Converter(tmp_path, chunk_seconds=chunk_seconds)
    capped = {"maxBitrate": 300_000, "bitrate": 200_000, "gopSize": 25}
    constant = [
        video(codec, rateControlMode="CBR", gopSize=25)
        for codec in ("H_264", "H_265", "AV1", "MPEG2")
    ]
    others = [
        *(video(codec, rateControlMode="QVBR", **capped) for codec in ("H_264", "H_265", "AV1")),
        *(video(codec, rateControlMode="VBR", **capped) for codec in ("H_264", "VP8", "VP9")),
    ]
    for number, path in enumerate(made(converter, busy_and_calm(converter), *constant, *others)):
        sizes = bits(path)
        assert decode(path).numbers == list(range(150)), number
        assert fullest_buffer(sizes, 300_000) <= 2, number
        if number < len(constant):
            assert sizes.sum() / 6 == pytest.approx(300_000, rel=0.05), number
        else:
            assert sizes.sum() / 6 < 270_000, number


def test_a_higher_quality_level_takes_more_bits_up_to_the_average(converter):
    def qvbr(**quality):
        return video("H_264", rateControlMode="QVBR", maxBitrate=9_000_000, qvbrSettings=quality)

    asked = [qvbr(qvbrQualityLevel=n) for n in (4, 7, 9)] + [qvbr(maxAverageBitrate=60_000)]
    low, middle, high, held = (
        bits(p).sum() for p in made(converter, busy_and_calm(converter), *asked)
    )
    assert held <= 6 * 60_000 < middle
    assert low < middle < high


def test_gops_b_frames_profiles_and_levels(converter):
    make_clip(converter.inputs / "a.mp4", 1, audio=None)
    none = {"numberBFramesBetweenReferenceFrames": 0}
    asked = [
        video("H_264", gopSize=0.4, gopSizeUnits="SECONDS", entropyEncoding="CAVLC", **none),
        video("H_264", gopSize=12, codecProfile="HIGH", numberBFramesBetweenReferenceFrames=1),
        video("H_264", codecProfile="HIGH_422_10BIT", codecLevel="LEVEL_5_1"),
        video("H_265", gopSize=10, codecLevel="LEVEL_4_1", codecProfile="MAIN10_HIGH", **none),
        video("H_265", codecProfile="MAIN_422_8BIT_MAIN"),
        video("MPEG2", codecProfile="PROFILE_422", codecLevel="HIGH"),
        video("MPEG2", codecLevel="HIGH1440", **none),
    ]
    found = []
    paths = made(converter, "a.mp4", *asked, video("GIF", framerateNumerator=10))
    for path in paths[:-1]:
        result = decode(path)
        kinds = "".join("?IPB"[frame.pict_type] for frame in result.frames)
        with av.open(str(path)) as container:
            codec = container.streams.video[0].cctx
            run = max(len(each) for each in kinds.replace("I", "P").split("P"))
            found.append((codec.profile, codec.level, codec.pix_fmt, result.keyframes, run))
    assert found == [
        ("Main", 12, "yuv420p", [0, 10, 20], 0),
        ("High", 12, "yuv420p", [0, 12, 24], 1),
        ("High 4:2:2", 51, "yuv422p10le", [0], 3),
        ("Main 10", 123, "yuv420p10le", [0, 10, 20], 0),
        ("Rext", 60, "yuv422p", [0], found[4][-1]),
        ("4:2:2", 2, "yuv422p", [0, 12, 24], 2),
        ("Main", 6, "yuv420p", [0, 12, 24], 0),
    ]
    assert b"cabac=0" in paths[0].read_bytes()
    assert len(decode(paths[-1]).frames) == 10


def test_tiny_pictures_are_encoded_or_refused(converter):
    make_clip(converter.inputs / "a.mp4", 0.2, audio=None)
    [small] = made(converter, "a.mp4", video("AV1", {"width": 32}))
    assert decode(small).size == (32, 18)
    [failure] = converter.convert(job("a.mp4", video("H_265", {"width": 32}))).failures
    assert (failure.kind, "34x18" in failure.message) == (Fault.INVALID, True)


def test_interlaced_output_can_follow_its_input(converter):
    fields = {"x264-params": "bff=1", "flags": "+ildct"}
    make_clip(converter.inputs / "a.mp4", 0.4, audio=None, options=fields)
    asked = [video("H_264", interlaceMode=mode) for mode in ("TOP_FIELD", "FOLLOW_TOP_FIELD")]
    top, followed = (path.read_bytes() for path in made(converter, "a.mp4", *asked))
    assert b"interlaced=tff" in top
    assert b"interlaced=bff" in followed


def test_timecodes_run_on_across_chunks(tmp_path):
    converter = Converter(tmp_path, chunk_seconds=1)
    make_clip(converter.inputs / "a.mp4", 2, rate=Fraction(30000, 1001), audio=None)
    stamped = {"timecodeInsertion": "PIC_TIMING_SEI"}
    asked = [
        video("H_264", stamped),
        video("H_264", stamped, interlaceMode="TOP_FIELD"),
        video("H_265", stamped),
        video("MPEG2", stamped | {"dropFrameTimecode": "DISABLED"}),
        video("H_264", {"timecodeTrack": "ENABLED"}),
    ]
    start = {"source": "SPECIFIEDSTART", "start": "01:00:59:00"}
    *in_sei, mpeg2, tracked = made(converter, "a.mp4", *asked, timecodeConfig=start)
    for path in in_sei:
        labels = [frame.metadata["timecode"] for frame in decode(path).frames]
        assert labels[:30] == [f"01:00:59;{n:02}" for n in range(30)]
        assert labels[30:58] == [f"01:01:00;{n:02}" for n in range(2, 30)]
    assert decode(mpeg2).frames[0].metadata["timecode"] == "01:00:59:00"
    with av.open(str(tracked)) as container:
        assert container.streams.data[0].metadata["timecode"] == "01:00:59;00"


GRADED = HdrMetadata(
    Mastering((34000, 16000, 13250, 34500, 7500, 3000, 15635, 16450), 10_000_000, 50), (900, 300)
)
# Ten-bit codes of 203 nits, by ITU-R BT.2408, and of 100 nits in PQ.
WHITES, SDR_WHITE = {PQ: 573, HLG: 721}, 509


def hdr_film(converter, transfer):
    """Reference white."""
    planes = np.full((SIZE[1] * 3 // 2, SIZE[0]), 512, np.uint16)
    planes[: SIZE[1]] = WHITES[transfer]
    frames = [av.VideoFrame.from_ndarray(planes, "yuv420p10le") for _ in range(3)]
    display = "G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,50)"
    graded = f":master-display={display}:max-cll=900,300" * (transfer == PQ)
    options = {"preset": "ultrafast", "x265-params": "log-level=none" + graded}
    tags = {"colorspace": BT2020, "color_primaries": BT2020, "color_trc": transfer}
    return film(
        converter,
        frames,
        "hdr.mp4",
        codec="libx265",
        options=options,
        pix_fmt="yuv420p10le",
        **tags,
    )


def luma(frame, x=80, y=48):
    plane, deep = frame.planes[0], frame.format.components[0].bits > 8
    return int(np.frombuffer(plane, "<u2" if deep else "u1").reshape(plane.height, -1)[y, x])


def first_frame_of_the_stream(path):
    """Decoded with no knowledge of the container's boxes."""
    with av.open(str(path)) as container:
        stream = container.streams.video[0].cctx
        decoder = av.CodecContext.create(stream.name, "r")
        decoder.extradata = stream.extradata
        return next(f for packet in container.demux() for f in decoder.decode(packet))


@pytest.mark.parametrize("transfer", [PQ, HLG])
def test_hdr_stays_hdr_beside_tone_mapped_rungs(converter, transfer):
    deep = [video("H_265", codecProfile="MAIN10_MAIN"), video("AV1", bitDepth="BIT_10")]
    paths = made(converter, hdr_film(converter, transfer), *deep, video("H_264"), video("H_265"))
    for path in paths[:2]:
        frame, data = first_frame_of_the_stream(path), path.read_bytes()
        assert (frame.colorspace, frame.color_primaries, frame.color_trc) == (9, 9, transfer)
        assert luma(frame) == pytest.approx(WHITES[transfer], abs=2)
        if transfer == PQ:
            found = hdr_metadata_of(frame)  # AV1 keeps these in other units
            assert found.light_levels == GRADED.light_levels
            assert found.mastering.chromaticities == pytest.approx(
                GRADED.mastering.chromaticities, abs=1
            )
            assert found.mastering.max_luminance == 10_000_000
            assert b"clli" + struct.pack(">2H", 900, 300) in data
            assert b"mdcv" + struct.pack(">2H", 13250, 34500) in data
    for path in paths[2:]:
        frame = decode(path).frames[0]
        assert (frame.format.name, frame.color_trc) == ("yuv420p", 1)
        assert 200 < luma(frame) < 220
        assert b"mdcv" not in path.read_bytes()


def test_sdr_inputs_and_overlays_are_converted_for_hdr(converter):
    white = film(converter, [np.full(SIZE[::-1], 255, np.uint8)] * 3)
    make_image(converter.inputs / "white.png", (32, 32), (255,) * 4)
    image = {"imageInserterInput": "s3://in/white.png", "imageX": 0, "imageY": 0, "opacity": 100}
    inserter = {"insertableImages": [image], "sdrReferenceWhiteLevel": 1000}
    levels = {"maxContentLightLevel": 1000, "maxFrameAverageLightLevel": 400}
    steps = [
        {"imageInserter": inserter, "colorCorrector": {"hdr10Metadata": levels}},
        {"colorCorrector": {"colorSpaceConversion": "FORCE_HLG_2020"}},
    ]
    asked = [video("H_265", {"videoPreprocessors": s}, codecProfile="MAIN10_MAIN") for s in steps]
    inputs = [source(hdr_film(converter, PQ)), source(white)]
    pq, hlg = (decode(path).frames for path in made(converter, inputs, *asked))
    found = [luma(pq[0]), luma(pq[5]), luma(pq[0], 16, 16), luma(hlg[0]), luma(hlg[5])]
    assert found == pytest.approx([WHITES[PQ], SDR_WHITE, 723, WHITES[HLG], WHITES[HLG]], abs=4)
    assert hdr_metadata_of(pq[0]) == HdrMetadata(GRADED.mastering, (1000, 400))


def test_manifests_name_the_dynamic_range(converter):
    rungs = [
        output("CMFC", videoDescription=each, audioDescriptions=None, nameModifier=str(number))
        for number, each in enumerate([video("H_265", codecProfile="MAIN10_MAIN"), video("H_264")])
    ]
    converter.converted(job_settings(hdr_film(converter, PQ), streaming_group("cmaf", *rungs)))
    master = (converter.outputs / "hdr.m3u8").read_text()
    assert "VIDEO-RANGE=PQ" in master
    assert "VIDEO-RANGE=SDR" in master
    assert 'TransferCharacteristics" value="16"' in (converter.outputs / "hdr.mpd").read_text()
    assert b"mdcv" in (converter.outputs / "hdr0.cmfv").read_bytes()


@pytest.mark.parametrize(
    ("asked", "pointer"),
    [
        (video("H_264", rateControlMode="QVBR"), "h264Settings: maxBitrate is a required"),
        (video("H_264", rateControlMode="VBR", maxBitrate=1000), "maxBitrate: Must be at least"),
        (video("H_264", codecProfile="BASELINE", entropyEncoding="CABAC"), "entropyEncoding: The"),
        (video("H_264", framerateNumerator=500), "framerateNumerator: Must give from 1 to 120"),
        (video("H_264", {"crop": {"width": 33, "height": 32}}), "crop/width: Must be an even"),
        (
            video(
                "H_264",
                {"videoPreprocessors": {"colorCorrector": {"colorSpaceConversion": "FORCE_HDR10"}}},
            ),
            "colorSpaceConversion: HDR needs",
        ),
    ],
)
def test_bad_settings_are_refused_with_their_pointer(converter, asked, pointer):
    with pytest.raises(BadSetting, match=pointer):
        converter.translate(job("a.mp4", asked))


@pytest.fixture(scope="module")
def planner(tmp_path_factory):
    return Converter(tmp_path_factory.mktemp("planner"))


sides = st.integers(16, 1000).map(lambda half: 2 * half)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    inputs=st.lists(st.tuples(st.integers(2, 3000), st.integers(2, 3000)), min_size=1, max_size=2),
    shape=st.sampled_from([Fraction(1), Fraction(4, 3), Fraction(10, 11)]),
    box=st.fixed_dictionaries({}, optional={"width": sides, "height": sides}),
    behaviour=st.sampled_from(["DEFAULT", "FIT", "FIT_NO_UPSCALE", "FILL", "STRETCH_TO_OUTPUT"]),
)
def test_every_picture_lies_in_one_even_frame(planner, inputs, shape, box, behaviour):
    def facts(size):
        whole, second = Rect(0, 0, *size), Fraction(1)
        picture = VideoFacts(
            index=0, codec="h264", coded=Size(*size), visible=whole, pixel_aspect=shape,
            rate=second, end=second, bit_rate=1,
        )  # fmt: skip
        return MediaFacts(container="mov", size=1, video=picture)

    asked = video("H_264", box | {"scalingBehavior": behaviour})
    spec = planner.translate(job([source("a")] * len(inputs), asked))
    plan = make_plan(spec, [facts(size) for size in inputs], Analysis({}), planner.settings)
    if plan.failures:
        assert len(box) == 1
        assert plan.failures[0].kind == Fault.INVALID
        return
    [encode] = plan.video.values()
    for layout in encode.layouts:
        content = layout.content
        assert layout.frame == encode.size
        assert not any(n % 2 for n in (content.x, content.y, content.width, content.height))
        assert 0 <= content.x <= encode.size.width - content.width
        assert 0 <= content.y <= encode.size.height - content.height
    for name, length in box.items():
        found = getattr(encode.size, name)
        assert found <= length if behaviour.startswith("FIT") else found == length
    if behaviour == "FIT_NO_UPSCALE":
        assert encode.size.height <= inputs[0][1] + 1
