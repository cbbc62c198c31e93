"""Each encoder keeps the promises of its preset."""

from fractions import Fraction
from functools import cache

import av
import numpy as np
import pytest
from av.video.frame import PictureType
from hypothesis import given, settings
from hypothesis import strategies as st

from reelastic.media.video.encoders import add_encoder
from reelastic.media.video.encoders.chunk_settings import ChunkSettings
from reelastic.spec.encodes import VideoEncode
from reelastic.spec.facts import BT709, Colour, Size

CODECS = ["H.264", "H.265", "av1", "vp8", "vp9", "mpeg2"]
WIDTH, HEIGHT, RATE = 128, 96, 25


def spec_for(codec="H.264", **fields):
    defaults = {"size": Size(WIDTH, HEIGHT), "rate": Fraction(RATE), "frames": 50}
    return VideoEncode(codec=codec, **defaults | {"bit_rate": 150_000} | fields)


@cache
def scene(number):
    rng = np.random.default_rng(number)
    blocks = rng.integers(30, 220, (HEIGHT * 3 // 16, WIDTH // 8)).repeat(8, 0).repeat(8, 1)
    return blocks + rng.integers(-12, 12, blocks.shape)


def panning(number):
    """A grainy pan, with a cut every 33 frames."""
    grain = np.random.default_rng(number).integers(-3, 4, scene(0).shape)
    return (np.roll(scene(number // 33), number, axis=1) + grain).astype(np.uint8)


def still_at_first(number):
    return panning(max(number, 50))


def encode(folder, spec, picture=panning, joined=False, overran=False, demand=None):
    path = folder / ("piece.nut" if spec.codec in ("vp8", "vp9", "mpeg2") else "piece.mp4")
    forced = set(spec.gop_starts() if spec.fixed_gop else spec.segment_starts())
    with av.open(path, "w") as container:
        chunk = ChunkSettings(spec, spec.frames, 1, joined, overran, demand=demand)
        stream = add_encoder(container, chunk)
        for number in range(spec.frames):
            frame = av.VideoFrame.from_ndarray(picture(number), "yuv420p")
            frame = frame.reformat(format=spec.pixel_format)
            frame.pts = number
            frame.pict_type = PictureType.I if number in forced else PictureType.NONE
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def frames_of(path):
    with av.open(path) as container:
        return list(container.decode(video=0))


def keyframes_of(path):
    return [number for number, frame in enumerate(frames_of(path)) if frame.key_frame]


def bits_of(path):
    with av.open(path) as container:
        return [packet.size * 8 for packet in container.demux() if packet.size]


def header_of(path):
    with av.open(path) as container:
        return container.streams.video[0].cctx.extradata


def buffer_needed(bits, rate):
    level = most = 0
    for size in bits:
        level += size
        most, level = max(most, level), max(0, level - rate / RATE)
    return most


def sequence_parameters(path):
    """profile_idc, the constraint flags, level_idc and max_num_ref_frames."""
    sps = header_of(path)[9:]
    bits = "".join(f"{byte:08b}" for byte in sps[3:12])

    def number():
        nonlocal bits
        zeros = bits.index("1")
        value, bits = int(bits[: 2 * zeros + 1], 2) - 1, bits[2 * zeros + 1 :]
        return value

    number()  # the set's ID
    if sps[0] == 100:  # chroma format, two bit depths and two flags
        number(), number(), number()
        bits = bits[2:]
    number()  # the width of frame numbers
    if number() == 0:  # pictures carry their order
        number()
    return sps[0], sps[1], sps[2], number()


@pytest.mark.parametrize("codec", CODECS)
def test_a_fixed_gop_has_its_keyframes_and_no_others(tmp_path, codec):
    spec = spec_for(codec, gop=20, fixed_gop=True, segment_duration=Fraction(1))
    assert keyframes_of(encode(tmp_path, spec)) == [0, 20, 25, 45]


@pytest.mark.parametrize("codec", CODECS)
def test_keyframes_are_never_further_apart_than_the_gop(tmp_path, codec):
    keyframes = keyframes_of(encode(tmp_path, spec_for(codec, gop=14)))
    assert max(np.diff([*keyframes, 50])) <= 14


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize(
    "edge", [{"gop": 1}, {"gop": 1, "fixed_gop": True}, {"gop": 100_000}, {"buffer_size": 1000}]
)
def test_the_edges_of_a_preset_can_be_encoded(tmp_path, codec, edge):
    joined = codec != "mpeg2"  # which is never made in chunks
    assert len(frames_of(encode(tmp_path, spec_for(codec, frames=8, **edge), joined=joined))) == 8


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("effort", ["fast", "balanced", "best"])
def test_every_effort_gives_the_picture(tmp_path, codec, effort):
    frames = frames_of(encode(tmp_path, spec_for(codec, frames=6, bit_rate=600_000, effort=effort)))
    assert len(frames) == 6
    assert np.abs(frames[5].to_ndarray().astype(int) - panning(5)).mean() < 8


@pytest.mark.parametrize("codec", CODECS)
def test_the_bit_rate_is_the_presets(tmp_path, codec):
    bits = bits_of(encode(tmp_path, spec_for(codec, frames=200, bit_rate=200_000)))
    # SVT-AV1 evens out over a longer time than this.
    assert sum(bits) / 8 == pytest.approx(200_000, rel=0.4 if codec == "av1" else 0.2)


def test_easy_content_takes_fewer_bits(tmp_path):
    easy, usual = (
        sum(bits_of(encode(tmp_path, spec_for(bit_rate=2_000_000), demand=demand)))
        for demand in (0.05, 0.5)
    )
    assert easy < 0.8 * usual


@pytest.mark.parametrize("codec", ["H.264", "H.265", "vp8", "vp9", "mpeg2"])
def test_the_bit_rate_holds_when_motion_follows_a_still(tmp_path, codec):
    spec = spec_for(codec, frames=200, bit_rate=200_000)
    bits = bits_of(encode(tmp_path, spec, still_at_first))
    assert 0.6 < sum(bits) / (200_000 * 8) < 1.4


@pytest.mark.parametrize("codec", ["H.264", "H.265", "mpeg2"])
@pytest.mark.parametrize("max_bit_rate", [None, 200_000])
def test_the_buffer_never_runs_dry(tmp_path, codec, max_bit_rate):
    spec = spec_for(
        codec, frames=100, bit_rate=200_000, max_bit_rate=max_bit_rate, buffer_size=100_000
    )
    assert buffer_needed(bits_of(encode(tmp_path, spec, still_at_first)), 200_000) <= 100_000


@pytest.mark.parametrize("codec", ["H.264", "H.265"])
def test_the_buffer_holds_across_joins(tmp_path, codec):
    spec = spec_for(codec, max_bit_rate=150_000, buffer_size=150_000)
    bits = bits_of(encode(tmp_path, spec, joined=True))
    assert buffer_needed(bits * 20, 150_000) <= 150_000


@given(
    rate=st.integers(16_000, 62_500_000),
    seconds=st.floats(0.05, 20),
    frames=st.integers(8, 10_000),
)
@settings(derandomize=True)
def test_a_chunk_repays_what_it_borrows(rate, seconds, frames):
    size = round(rate * seconds)
    spec = spec_for(bit_rate=rate, max_bit_rate=rate, buffer_size=size)
    chunk = ChunkSettings(spec, frames, 1, joined=True)
    buffer = chunk.buffer()
    assert buffer.initial + buffer.rate * chunk.seconds <= rate * chunk.seconds
    assert 0 < buffer.initial <= buffer.size <= size - buffer.initial


@pytest.mark.parametrize("codec", ["H.264", "H.265", "av1"])
@pytest.mark.parametrize("mode", [{}, {"rate_mode": "qvbr", "vmaf": 88}])
def test_chunks_have_equal_parameter_sets(tmp_path, codec, mode):
    limits = {"max_bit_rate": 150_000, "buffer_size": 300_000, **mode}
    headers = {
        header_of(encode(tmp_path, spec_for(codec, frames=frames, **limits), picture, joined=True))
        for frames, picture in ((8, panning), (20, still_at_first))
    }
    assert len(headers) == 1


@pytest.mark.parametrize("profile", ["baseline", "main", "high"])
def test_h264_chunks_agree_whatever_their_length_content_and_try(tmp_path, profile):
    specs = [spec_for(frames=frames, profile=profile, level="3") for frames in (8, 16 * RATE)]
    headers = {
        header_of(encode(tmp_path, spec, joined=True, overran=overran, demand=demand))
        for spec in specs
        for overran, demand in ((False, 0.01), (True, 1), (False, 100))
    }
    assert len(headers) == 1


@pytest.mark.parametrize("codec", CODECS[:-1])
def test_higher_quality_takes_more_bits_up_to_the_bit_rate(tmp_path, codec):
    specs = (
        spec_for(codec, frames=75, rate_mode="qvbr", vmaf=vmaf, bit_rate=rate)
        for vmaf, rate in ((71, 4_000_000), (95, 4_000_000), (95, 100_000))
    )
    low, high, capped = (sum(bits_of(encode(tmp_path, spec))) for spec in specs)
    assert high > 2 * low
    assert capped < 100_000 * (3 + 2)  # three seconds, and two of buffer


@pytest.mark.parametrize(
    ("profile", "level", "declared"),
    [
        ("baseline", "1b", (66, 11)),
        ("high", "1b", (100, 9)),
        ("main", "1", (77, 10)),  # which this stream exceeds
        ("high", "4.1", (100, 41)),
    ],
)
@pytest.mark.parametrize("effort", ["fast", "balanced", "best"])
def test_h264_declares_the_profile_and_level(tmp_path, profile, level, declared, effort):
    spec = spec_for(frames=3, profile=profile, level=level, effort=effort)
    profile_idc, constraints, level_idc, _ = sequence_parameters(encode(tmp_path, spec))
    assert (profile_idc, level_idc) == declared
    assert bool(constraints & 0x10) == (declared == (66, 11))


@pytest.mark.parametrize(("profile", "declared"), [("baseline", 66), ("main", 77), ("high", 100)])
@pytest.mark.parametrize("plain", [{"reference_frames": 0}, {"reference_frames": 1}, {"gop": 1}])
@pytest.mark.parametrize("tuning", [{"effort": "fast"}, {}])
def test_h264_declares_the_profile_with_few_tools_in_use(
    tmp_path, profile, declared, plain, tuning
):
    spec = spec_for(frames=2, bit_rate=50_000, profile=profile, **plain, **tuning)
    assert sequence_parameters(encode(tmp_path, spec, demand=4))[0] == declared


def test_h264_keeps_to_the_buffer_of_its_level(tmp_path):
    spec = spec_for(frames=300, profile="main", level="1", bit_rate=60_000)
    bits = bits_of(encode(tmp_path, spec, lambda number: panning(max(number, 200))))
    assert buffer_needed(bits, 64_000) <= 175_000


@pytest.mark.parametrize("allowed", [0, 1, 2, 3, 4, 16])
@pytest.mark.parametrize("effort", ["balanced", "best"])
def test_h264_declares_no_more_references_than_allowed(tmp_path, allowed, effort):
    spec = spec_for(frames=6, profile="main", level="3", reference_frames=allowed, effort=effort)
    assert sequence_parameters(encode(tmp_path, spec))[3] <= allowed


def test_xdcam_has_a_constant_rate_even_for_a_still(tmp_path):
    limits = {"bit_rate": 5_000_000, "max_bit_rate": 5_000_000, "buffer_size": 1_000_000}
    spec = spec_for("mpeg2", pixel_format="yuv422p", gop=12, fixed_gop=True, **limits)
    bits = bits_of(encode(tmp_path, spec, still_at_first))
    assert sum(bits) == pytest.approx(2 * 5_000_000, abs=1_000_000)


@pytest.mark.parametrize("codec", ["H.264", "H.265", "mpeg2"])
def test_colour_and_pixel_aspect_are_in_the_stream(tmp_path, codec):
    spec = spec_for(
        codec, frames=3, colour=Colour(BT709, BT709, BT709), pixel_aspect=Fraction(4, 3)
    )
    with av.open(encode(tmp_path, spec)) as container:
        frame = next(container.decode(video=0))
        assert container.streams.video[0].cctx.sample_aspect_ratio == Fraction(4, 3)
    assert (frame.colorspace, frame.color_primaries, frame.color_trc) == (BT709, BT709, BT709)
