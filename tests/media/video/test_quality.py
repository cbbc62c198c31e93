"""Quality, as VMAF-NEG measures it on the decoded output."""

from fractions import Fraction
from itertools import accumulate

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reelastic.media.video.vmaf import vmaf as sampled_vmaf
from reelastic.spec.quality import level_of, score_of
from tests.support.footage import RATE, make_film, scene, scores
from tests.support.media import add_video, decode, encode_pictures, make_clip
from tests.support.mediaconvert import Converter, file_group, h264, job_settings, output

SCENE = 4 * RATE
SIZE = 256, 144


@pytest.fixture(scope="module")
def film(tmp_path_factory):
    """No one CRF suits both of its scenes."""
    calm, busy = scene(1, SCENE, SIZE, 0.08, speed=0.5), scene(2, SCENE, SIZE, 0.6, 2, speed=2)
    return make_film(tmp_path_factory.mktemp("quality") / "film.mp4", calm, busy)


def qvbr(level=7, codec="H_264", **fields):
    own = {"rateControlMode": "QVBR", "maxBitrate": 2_000_000, **fields}
    own["qvbrSettings"] = {"qvbrQualityLevel": level}
    picture = {"codecSettings": {"codec": codec, codec.lower().replace("_", "") + "Settings": own}}
    return output(videoDescription=picture, audioDescriptions=None, nameModifier=f"_{level}")


def scene_scores(path, film):
    made, source = decode(path).frames, decode(film).frames
    log = path.with_suffix(".json")
    return [scores(made[n : n + SCENE], source[n : n + SCENE], log, 5)[0] for n in (0, SCENE)]


@pytest.mark.parametrize(
    ("codec", "levels", "fields"),
    [("H_264", (6, 9), {"gopSize": 50}), ("H_265", (7,), {}), ("AV1", (7,), {})],
)
def test_each_scene_has_the_score_of_its_level(tmp_path, film, codec, levels, fields):
    converter = Converter(tmp_path)
    outputs = [qvbr(level, codec, **fields) for level in levels]
    result = converter.converted(job_settings(converter.add(film), file_group(*outputs)))

    for level, made in zip(levels, result.outputs, strict=True):
        path, target = converter.outputs / made.key, {6: 88, 7: 91, 9: 95}[level]
        found = scene_scores(path, film)
        # Scenes this short barely settle, and SVT-AV1's threads decide when its scores come.
        assert found == pytest.approx([target] * 2, abs=5 if codec == "AV1" else 3)
        assert made.vmaf.mean == pytest.approx(sum(found) / 2, abs=2)
        if fields:
            assert decode(path).keyframes == [0, 50, 100, 150]


def _short_scenes():
    """Each ends before a score of it is known, and opens on a picture that stands still."""
    for seed in range(6):
        first, *rest = scene(seed, 24, SIZE, 0.15, grain=2, speed=0.5)
        yield from [(first, 6), *((frame, 1) for frame in rest)]


def _stop_and_go():
    for number, frame in enumerate(scene(7, 100, SIZE, 0.4, speed=3)):
        yield frame, 15 if number % 20 == 19 else 1


@pytest.mark.parametrize("shots", [_short_scenes, _stop_and_go])
def test_the_level_holds_where_content_changes_faster_than_scores_come(tmp_path, shots):
    converter, (frames, lengths) = Converter(tmp_path), zip(*shots(), strict=True)
    times = [Fraction(start, RATE) for start in accumulate(lengths[:-1], initial=0)]
    with av.open(str(converter.inputs / "a.mp4"), "w") as container:
        stream = add_video(container, SIZE, RATE, options={"crf": "6"})
        container.mux(encode_pictures(stream, frames, times))
    [made] = converter.converted(job_settings("a.mp4", file_group(qvbr()))).outputs

    pictures = zip(decode(converter.inputs / "a.mp4").frames, lengths, strict=True)
    source = [frame for frame, length in pictures for _ in range(length)]
    shown = decode(converter.outputs / made.key).frames
    vmaf, _ = scores(shown, source[: len(shown)], tmp_path / "log.json")
    assert vmaf == pytest.approx(91, abs=2)


def test_the_score_that_is_reported_is_the_one_that_the_maximum_left(tmp_path, film):
    converter = Converter(tmp_path, chunk_seconds=4)
    starved = qvbr(9, maxBitrate=40_000)
    [made] = converter.converted(job_settings(converter.add(film), file_group(starved))).outputs

    calm, busy = scene_scores(converter.outputs / made.key, film)
    assert made.video_bit_rate <= 40_000 and busy < 80
    assert made.vmaf.mean == pytest.approx((calm + busy) / 2, abs=6)
    assert made.vmaf.highest_at < 4 <= made.vmaf.lowest_at


@pytest.mark.parametrize(
    ("frames", "size", "fields", "is_scored"),
    [
        (1, (64, 48), {}, False),
        (4, (64, 48), {}, True),
        (12, (46, 32), {}, False),
        (12, (66, 50), {"codecProfile": "HIGH_422_10BIT"}, True),
        (12, (64, 48), {"interlaceMode": "TOP_FIELD"}, True),
    ],
)
def test_any_video_may_aim_at_a_quality(tmp_path, frames, size, fields, is_scored):
    converter = Converter(tmp_path)
    make_clip(converter.inputs / "a.mp4", frames / RATE, size=size, audio=None)
    [made] = converter.converted(job_settings("a.mp4", file_group(qvbr(**fields)))).outputs

    assert len(decode(converter.outputs / made.key).frames) == frames
    assert (made.vmaf is not None) == is_scored


def test_a_video_that_is_shorter_than_a_trial_follows_its_level(tmp_path):
    converter = Converter(tmp_path)
    make_film(converter.inputs / "a.mp4", scene(1, 4, (160, 96), grain=1))
    [made] = converter.converted(job_settings("a.mp4", file_group(qvbr()))).outputs

    assert made.vmaf.mean == pytest.approx(91, abs=4)


def _between_bars(frame, width):
    picture, left = frame.to_ndarray(format="rgb24"), (width - frame.width) // 2
    padded = np.pad(picture, ((0, 0), (left, left), (0, 0)))
    return av.VideoFrame.from_ndarray(padded, "rgb24").reformat(format="yuv420p")


@pytest.mark.parametrize(("subject", "width"), [(480, 480), (544, 544), (288, 640)])
def test_strips_score_as_whole_frames_do(tmp_path, subject, width):
    """At widths whose quarter libvmaf misreads, and for upright video between bars."""
    sharp = list(scene(1, 6, (subject, 96), speed=0.5))
    soft = [frame.reformat(subject * 5 // 8, 60).reformat(subject, 96) for frame in sharp]
    source, made = ([_between_bars(frame, width) for frame in each] for each in (sharp, soft))

    whole, _ = scores(made, source, tmp_path / "log.json", 1)
    assert sampled_vmaf(made[1:-1], source, 0, tmp_path).value == pytest.approx(whole, abs=1.5)


@given(st.fractions(1, 10))
def test_a_score_is_reported_as_the_level_that_aims_at_it(level):
    assert level_of(score_of(level)) == pytest.approx(float(level))


def test_the_default_is_as_good_as_x264_s(tmp_path):
    """Within the margins for one clip that docs/performance.md calls equal quality."""
    jobs, bit_rate = Converter(tmp_path), 300_000
    film = make_film(jobs.inputs / "a.mp4", scene(3, 4 * RATE, grain=1))
    own = {"rateControlMode": "VBR", "bitrate": bit_rate}
    picture = {"codecSettings": {"codec": "H_264", "h264Settings": own}}
    asked = output(videoDescription=picture, audioDescriptions=None)
    ours, peer = jobs.outputs / "a.mp4", tmp_path / "peer.mp4"
    jobs.converted(job_settings("a.mp4", file_group(asked)))
    source = decode(film).frames
    with av.open(str(peer), "w") as container:
        medium = {"preset": "medium", "profile": "main", "g": "75", "crf": "-1"}
        stream = add_video(container, (320, 180), RATE, options=medium, bit_rate=bit_rate)
        plain = [av.VideoFrame.from_ndarray(each.to_ndarray(), "yuv420p") for each in source]
        container.mux(encode_pictures(stream, plain, [Fraction(n, RATE) for n in range(4 * RATE)]))

    (vmaf, ssim), (peer_vmaf, peer_ssim) = (
        scores(decode(path).frames, source, tmp_path / "log.json") for path in (ours, peer)
    )
    assert vmaf > peer_vmaf - 1.5 and ssim > peer_ssim - 0.003
    assert ours.stat().st_size * 8 / 4 == pytest.approx(bit_rate, rel=0.1)


@pytest.mark.parametrize(("detail", "bit_rate"), [(0.1, 150_000), (0.6, 100_000), (0.6, 600_000)])
def test_a_short_clip_has_its_bit_rate(tmp_path, detail, bit_rate):
    converter = Converter(tmp_path)
    make_film(converter.inputs / "a.mp4", scene(4, 3 * RATE // 2, SIZE, detail, grain=4, speed=2))
    picture = h264(*SIZE, bitrate=bit_rate)
    asked = file_group(output(videoDescription=picture, audioDescriptions=None))
    [made] = converter.converted(job_settings("a.mp4", asked)).outputs

    assert made.video_bit_rate == pytest.approx(bit_rate, rel=0.2)
