from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from reelastic.frontends.elastictranscoder.errors import error_number
from reelastic.frontends.elastictranscoder.wire.job import Clip, TimeSpan
from reelastic.plan.timeline import input_timecode, seconds_until
from reelastic.spec.facts import BT601, BT709, BT2020, PQ, Colour
from reelastic.spec.failures import WarningKind
from reelastic.spec.job import InputSpec
from reelastic.spec.plan import Cut, Plan
from reelastic.spec.values import dumps, loads
from tests.plan.plans import facts, plan, preset

NTSC = Fraction(30000, 1001)
LADDER = ("200010", "200020", "200030", "200040", "200050")


@pytest.mark.parametrize(
    ("source", "limit", "expected"),
    [
        (25, "60", 25),
        (50, None, 25),
        (60, "25", 15),
        (60, "10", 10),
        (2 * NTSC, "30", NTSC),
        (48, "30", 24),
        (120, "60", 60),
        (NTSC, "25", 25),
    ],
)
def test_automatic_frame_rate(source, limit, expected):
    made = plan([facts(rate=source)], preset("200050", max_frame_rate=limit))
    assert made.video["video0"].rate == expected


def test_mpeg2_takes_a_rate_that_it_can_state():
    made = plan([facts(rate=15)], preset("100160", frame_rate="auto"))
    assert made.video["video0"].rate == 30


def test_equal_streams_are_encoded_once():
    rungs = [(preset(number), {"segment_duration": "6"}) for number in LADDER]
    same_video = replace(preset("000010"), id="other", container="flv")
    made = plan([facts()], *rungs, preset("000010"), same_video)
    assert (len(made.video), len(made.audio), len(made.tasks)) == (6, 2, 1)
    assert made.outputs[-1].video == made.outputs[-2].video
    assert loads(dumps(made), Plan) == made


def test_clips_join_in_order_and_warn_when_shortened():
    spans = [TimeSpan(start_time="00:01.5", duration="2"), TimeSpan(start_time="8", duration="5")]
    [output] = plan([facts(), facts()], preset("000010"), spans=spans).outputs
    assert output.cuts == (Cut(0, Fraction(3, 2), 2, 0), Cut(1, 8, 2, 2))
    assert [each.kind for each in output.warnings] == [WarningKind.CLIP_SHORTENED]


def test_a_composition_clips_its_own_output_only():
    clip = {"composition": [Clip(time_span=TimeSpan(duration="2"))]}
    late = {"composition": [Clip(time_span=TimeSpan(start_time="11"))]}
    made = plan([facts()], preset("100070"), (preset("100070"), clip), (preset("100070"), late))
    assert [encode.frames for encode in made.video.values()] == [300, 60]
    assert {index: error_number(failure) for index, failure in made.failures.items()} == {2: 4014}


def test_a_short_track_is_filled_out_only_for_streaming():
    source = facts(seconds=10)
    source = replace(source, video=replace(source.video, end=Fraction(4)))
    made = plan([source], preset("200050"), (preset("200050"), {"segment_duration": "2"}))
    assert [encode.frames for encode in made.video.values()] == [100, 250]


@pytest.mark.parametrize(("seconds", "count"), [(1, 1), (60, 1), (61, 2), (130, 3)])
def test_thumbnail_count(seconds, count):
    output = (preset("000010"), {"thumbnail_pattern": "t/{resolution}-{count}"})
    made = plan([facts(seconds)], output)
    [files], spec = made.outputs[0].stills, made.stills["stills0"]
    assert (spec.count, files.key(1)) == (count, "t/192x108-00001.png")


@pytest.mark.parametrize(
    ("size", "number", "conversion", "matrix"),
    [
        ((720, 480), "100180", "601-to-709", BT709),
        ((1920, 1080), "100160", "709-to-601", BT601),
        ((1280, 720), "100160", None, BT709),
        ((720, 480), "000010", None, BT601),
    ],
)
def test_automatic_colour_conversion(size, number, conversion, matrix):
    made = plan([facts(size=size)], preset(number))
    assert made.outputs[0].colour_conversion == conversion
    assert made.video["video0"].colour.matrix == matrix


def test_hdr_becomes_bt709():
    made = plan([facts(colour=Colour(BT2020, BT2020, PQ))], preset("000010"))
    assert made.video["video0"].colour == Colour(BT709, BT709, BT709)


@pytest.mark.parametrize(("cap", "expected"), [({}, 3_000_000), ({"MaxBitRate": "800"}, 800_000)])
def test_automatic_bit_rate_is_the_inputs(cap, expected):
    options = preset("000010").video.codec_options | cap
    made = plan([facts()], preset("000010", bit_rate="auto", codec_options=options))
    assert made.video["video0"].bit_rate == expected


def test_an_input_that_cannot_be_sought_is_one_task():
    assert len(plan([facts(600)], preset("000010")).tasks) == 11
    assert len(plan([replace(facts(600), seekable=False)], preset("000010")).tasks) == 1


def test_the_limit_on_length_holds_for_the_stitched_whole():
    made = plan([facts(86_400)] * 200, preset("000010"))
    assert (made.tasks, error_number(made.failures[0])) == ((), 1000)
    assert "17280000 s long, and the limit is 86400 s" in made.failures[0].cause


def test_a_plan_grows_no_faster_than_its_inputs():
    small, large = (len(dumps(plan([facts(400)] * n, preset("000010")))) for n in (20, 200))
    assert large < 11 * small


outputs = st.tuples(
    st.sampled_from(["000010", "000061", "100200", "200010", "200055", "500050", "300040"]),
    st.sampled_from(["1", "2.5", "6", "60"]),
)


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.fractions(Fraction(1, 10), 400, max_denominator=1000), min_size=1, max_size=3),
    st.sampled_from([1, 15, 25, NTSC, 60]),
    st.lists(outputs, min_size=1, max_size=4),
    st.integers(1, 90),
)
def test_tasks_cover_each_encode_once_and_join_on_its_keyframes(lengths, rate, wanted, chunk):
    requests = [
        (
            preset(n),
            {"segment_duration": s if n[0] in "25" else None, "thumbnail_pattern": "{count}"},
        )
        for n, s in wanted
    ]
    made = plan([facts(n, rate=rate) for n in lengths], *requests, chunk_seconds=chunk)
    assert sum(task.weight for task in made.tasks) == pytest.approx(1)
    assert sorted(name for task in made.tasks for name in task.audio) == sorted(made.audio)
    spans = [span for task in made.tasks for span in (*task.video, *task.stills)]
    for name, encode in (made.video | made.stills).items():
        own = [span for span in spans if span.encode == name]
        starts = [span.first for span in own]
        assert starts == [0, *(span.stop for span in own[:-1])]
        assert own[-1].stop == (encode.frames if name in made.video else encode.count)
        if name in made.video and encode.segment_duration:
            assert set(starts) <= set(encode.segment_starts())
        elif name in made.video and encode.fixed_gop:
            assert set(starts) <= set(encode.gop_starts())


@pytest.mark.parametrize("kind", ["pulldown", "telecine"])
def test_film_with_pulldown_counts_its_timecodes_as_video(kind):
    ntsc = Fraction(30000, 1001)
    film = facts(rate=ntsc * 4 / 5, **{kind: ntsc})
    assert seconds_until("00:00:01:29", input_timecode(InputSpec(None), film)) == 59 / ntsc
