"""Automated ABR: the rungs that are chosen, and all that must follow them."""

from itertools import pairwise

import m3u8
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reelastic.frontends.mediaconvert.translate.reader import BadSetting
from reelastic.plan.ladder import choose_rungs
from reelastic.spec.facts import Size
from reelastic.spec.failures import Fault
from reelastic.spec.plan import Complexity
from reelastic.spec.quality import Ladder
from tests.support.converting import Api
from tests.support.footage import make_film, scene
from tests.support.media import decode, make_clip
from tests.support.mediaconvert import Converter, file_group, job_settings, output, streaming_group
from tests.support.receiver import Receiver
from tests.support.service import eventually

QVBR = {"codecSettings": {"codec": "H_264", "h264Settings": {"rateControlMode": "QVBR"}}}


def abr_group(kind="hls", container="M3U8", picture=QVBR, **abr):
    video = output(container, videoDescription=picture, audioDescriptions=None, nameModifier="v")
    return streaming_group(kind, video) | {"automatedEncodingSettings": {"abrSettings": abr}}


def sizes(*pairs, **fields):
    return [{"width": width, "height": height} | fields for width, height in pairs]


def rungs_for(source, rate, **limits):
    rungs = choose_rungs(Ladder(**limits), Size(*source), 30, Complexity(rate, 640 * 360))
    return [(rung.size.width, rung.size.height) for rung in rungs]


sides = st.integers(16, 2048).map(lambda half: 2 * half)
contents = st.builds(Complexity, st.floats(1e3, 1e8), st.just(640 * 360), st.floats(0.5, 1.25))


@given(sides, sides, contents, st.integers(3, 15), st.integers(10**5, 10**7))
def test_rungs_descend_from_the_source_within_the_limits(width, height, content, most, highest):
    ladder = Ladder(most_rungs=most, min_bit_rate=100_000, max_bit_rate=highest)
    rungs = choose_rungs(ladder, Size(width, height), 30, content)

    assert rungs[0].size == Size(width, height)
    assert len(rungs) <= most and rungs[0].max_bit_rate <= highest
    for above, below in pairwise(rungs):
        assert above.size.width * above.size.height >= 1.25 * below.size.width * below.size.height
        assert above.max_bit_rate > 0.995 * 1.25**content.exponent * below.max_bit_rate > 0


@given(st.floats(3e5, 1e6), st.floats(0.6, 0.9))
def test_the_rungs_of_1080p_are_evenly_spaced_down_to_the_minimum(rate, exponent):
    content = Complexity(rate, 640 * 360, exponent)
    rungs = choose_rungs(Ladder(), Size(1920, 1080), 30, content)
    rates = [rate * (rung.size.height / 360) ** (2 * exponent) for rung in rungs]

    assert all(1.4 < above / below < 2.6 for above, below in pairwise(rates)), rates
    assert 1 / 1.6 < rates[-1] / 250_000 < 1.6


def test_harder_content_gets_more_rungs_and_upright_video_the_same():
    easy, hard = (rungs_for((1920, 1080), rate) for rate in (100_000, 900_000))
    upright = rungs_for((2160, 3840), 900_000, max_width=1920, max_height=1080)

    assert 1 < len(easy) < len(hard)
    assert upright == [size[::-1] for size in hard]


def test_rules_choose_the_sizes_and_never_enlarge():
    big, odd, small = Size(3840, 2160), Size(1000, 562), Size(320, 180)

    assert rungs_for((1920, 1080), 9e5, allowed=(big, odd, small)) == [(1000, 562), (320, 180)]
    assert rungs_for((1920, 1080), 1e3, required=(big, odd)) == [(1920, 1080), (1000, 562)]
    assert rungs_for((1920, 1080), 9e5, smallest=Size(960, 540))[-1] == (960, 540)


def test_the_reply_the_event_and_the_manifest_list_the_rungs(start_service):
    later = file_group(output(audioDescriptions=None, nameModifier="f"))
    with Receiver() as app:
        rules = {"a": {"target": app.url, "status": ["COMPLETE"]}}
        api = Api(start_service(workers=1, event_rules=rules))
        make_film(api.inputs / "a.mp4", scene(1, 20, (360, 640), detail=0.5, speed=3))
        job = api.run(job_settings("a.mp4", abr_group(minAbrBitrate=100_000), later))
        assert job["Status"] == "COMPLETE", job["ErrorMessage"]
        eventually(lambda: app.requests, "the event")

    variants = m3u8.load(str(api.outputs / "a.m3u8")).playlists
    variants.sort(key=lambda each: -each.stream_info.bandwidth)
    made = [decode(api.outputs / each.uri).size for each in variants]
    assert made[0] == (360, 640) and len(made) > 1 and made == sorted(set(made), reverse=True)
    assert [each.uri for each in variants] == [f"av_{n + 1}.m3u8" for n in range(len(made))]
    replied = [
        [tuple(each["VideoDetails"].values()) for each in group["OutputDetails"]]
        for group in job["OutputGroupDetails"]
    ]
    assert replied == [[size[::-1] for size in made], [(90, 160)]]
    assert api.list_jobs()["Jobs"][0]["OutputGroupDetails"] == job["OutputGroupDetails"]
    ladder, file = app.requests[0][2]["detail"]["outputGroupDetails"]
    top = ladder["outputDetails"][0]["videoDetails"]
    assert 1 < top["qvbrMinQuality"] <= top["qvbrAvgQuality"] <= top["qvbrMaxQuality"] < 10
    assert 0 < top["qvbrMinQualityLocation"] < 800
    assert "qvbrAvgQuality" not in file["outputDetails"][0]["videoDetails"]
    paths = [each["outputFilePaths"] for each in ladder["outputDetails"] + file["outputDetails"]]
    assert paths == [[f"s3://out/{key}"] for key in (*(v.uri for v in variants), "af.mp4")]


@pytest.fixture
def converter(tmp_path):
    return Converter(tmp_path)


def test_forced_sizes_reach_a_dash_manifest(converter):
    make_clip(converter.inputs / "a.mp4", 0.4)
    rule = {"type": "FORCE_INCLUDE_RENDITIONS", "forceIncludeRenditions": sizes((96, 54))}
    converter.converted(job_settings("a.mp4", abr_group("dashIso", "MPD", rules=[rule])))

    assert [decode(converter.outputs / f"av_{n}.mp4").size for n in (1, 2)] == [
        (192, 108),
        (96, 54),
    ]
    assert (converter.outputs / "a.mpd").read_text().count("<Representation ") == 2


def test_noise_that_a_small_picture_would_hide_still_gets_its_rungs(converter):
    make_film(converter.inputs / "a.mp4", scene(5, 25, (960, 540), 0.2, grain=2, speed=0.5))
    result = converter.converted(job_settings("a.mp4", abr_group(minAbrBitrate=250_000)))

    top, *lower = (made.video_bit_rate for made in result.outputs)
    assert top > 1_000_000 and len(lower) >= 2 and 100_000 < lower[-1] < 500_000


def test_a_ladder_that_could_only_enlarge_fails_with_the_cause(converter):
    make_clip(converter.inputs / "a.mp4", 0.4)
    rule = {"type": "ALLOWED_RENDITIONS", "allowedRenditions": sizes((1280, 720))}
    failure = converter.convert(job_settings("a.mp4", abr_group(rules=[rule]))).failures[0]

    assert failure.kind == Fault.INVALID and "192x108" in failure.message


MIN_TOP = {"type": "MIN_TOP_RENDITION_SIZE", "minTopRenditionSize": sizes((1280, 720))[0]}


@pytest.mark.parametrize(
    ("group", "reason"),
    [
        (abr_group(minAbrBitrate=900_000, maxAbrBitrate=800_000), "minAbrBitrate: Must be at most"),
        (abr_group(picture=output()["videoDescription"]), "needs the rateControlMode QVBR"),
        (abr_group(picture=QVBR | {"height": 360}, rules=[MIN_TOP]), "height: Must be at most"),
        (abr_group(rules=[MIN_TOP, MIN_TOP]), "rules/1/type: Each type"),
        (abr_group() | file_group(), "needs a streaming group"),
        (abr_group() | {"outputs": abr_group()["outputs"] * 2}, "exactly one output with video"),
    ],
)
def test_settings_that_make_no_ladder_are_refused(converter, group, reason):
    with pytest.raises(BadSetting, match=reason):
        converter.translate(job_settings("a.mp4", group))
