from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from reelastic.frontends.elastictranscoder.translate import thumbnail_sizing, video_sizing
from reelastic.frontends.elastictranscoder.wire.job import JobWatermark
from reelastic.frontends.elastictranscoder.wire.preset import Thumbnails, VideoParameters
from reelastic.plan.geometry import Shown, fit, lay_out
from reelastic.spec.facts import Orientation, Rect, Size
from tests.plan.plans import facts, plan, preset

POLICIES = ("fit", "fill", "keep", "shrink-to-fit", "shrink-to-fill")


def shown(width, height):
    return Shown(Fraction(width), Fraction(height))


@pytest.mark.parametrize(
    ("source", "box", "expected"),
    [
        ((1280, 720), (400, 288), (400, 224)),
        ((1280, 720), (426, 240), (426, 240)),
        ((1280, 720), (854, 480), (854, 480)),
        ((560, 320), (400, 288), (400, 228)),
        ((480, 640), (640, 432), (324, 432)),
        ((640, 360), (1024, 768), (640, 360)),
    ],
)
def test_rounds_as_the_original_did(source, box, expected):
    assert fit(Size(*source), Size(*box), "shrink-to-fit").frame == Size(*expected)


@pytest.mark.parametrize(
    ("source", "box", "expected"),
    [
        ((200, 200), (300, 400), [(300, 300), (300, 400), (200, 200), (200, 200), (200, 200)]),
        ((400, 200), (300, 300), [(300, 150), (300, 300), (300, 200), (300, 150), (300, 200)]),
        (
            (1080, 1920),
            (1280, 720),
            [(404, 720), (1280, 720), (1080, 720), (404, 720), (1080, 720)],
        ),
    ],
)
def test_each_policy(source, box, expected):
    frames = [fit(Size(*source), Size(*box), policy).frame for policy in POLICIES]
    assert frames == [Size(*each) for each in expected]


sizes = st.builds(Size, st.integers(1, 8192), st.integers(1, 8192))
boxes = st.builds(lambda w, h: Size(2 * w, 2 * h), st.integers(16, 2048), st.integers(16, 1536))


@settings(derandomize=True, deadline=None)
@given(sizes, boxes, st.sampled_from([*POLICIES, "stretch"]), st.booleans())
def test_a_layout_is_even_and_inside_its_box(source, box, sizing, padding):
    layout = fit(source, box, sizing, padding)
    content, frame = layout.content, layout.frame
    assert not any(n % 2 for n in (content.x, content.y, frame.width, frame.height))
    assert content.x + content.width <= frame.width <= box.width
    assert content.y + content.height <= frame.height <= box.height
    if padding or sizing in ("fill", "stretch"):
        assert frame == box
    if sizing != "stretch":
        skew = layout.scaled.width * source.height - layout.scaled.height * source.width
        assert abs(skew) <= 2 * (source.width + source.height)


@pytest.mark.parametrize(
    ("source", "resolution", "shape", "content", "pixel_aspect"),
    [
        ((1920, 1080), "640x480", "4:3", (0, 60, 640, 360), 1),
        ((640, 480), "1280x720", "16:9", (160, 0, 960, 720), 1),
        ((1920, 1080), "640x480", "auto", (0, 0, 640, 480), Fraction(4, 3)),
        ((640, 360), "auto", "auto", (0, 0, 640, 360), 1),
    ],
)
def test_legacy_resolution(source, resolution, shape, content, pixel_aspect):
    video = VideoParameters(resolution=resolution, aspect_ratio=shape)
    layout, aspect = lay_out(shown(*source), video_sizing(video))
    assert (layout.content, aspect) == (Rect(*content), pixel_aspect)


def test_a_legacy_thumbnail_has_its_exact_size_and_is_not_distorted():
    layout, _ = lay_out(shown(640, 480), thumbnail_sizing(Thumbnails(resolution="192x108")))
    assert (layout.frame, layout.content) == (Size(192, 108), Rect(24, 0, 144, 108))


def test_a_display_aspect_squeezes_the_stored_picture():
    layout, aspect = lay_out(shown(1920, 1080), video_sizing(preset("100160").video))
    assert (layout.content, layout.scaled, aspect) == (
        Rect(0, 0, 720, 480),
        Size(720, 480),
        Fraction(32, 27),
    )


def test_size_follows_rotation_and_pixel_shape():
    turned = facts(size=(1440, 1080), pixel_aspect=Fraction(4, 3), orientation=Orientation(90))
    made = plan([turned], preset("000010"), (preset("000010"), {"rotate": "0"}))
    assert [encode.size for encode in made.video.values()] == [Size(404, 720), Size(1280, 720)]


@pytest.mark.parametrize(
    ("size", "target", "area"),
    [
        ((1280, 720), "Content", (1024, 584, 128, 64)),
        ((960, 720), "Content", (928, 600, 96, 48)),
        ((960, 720), "Frame", (1024, 584, 128, 64)),
    ],
)
def test_watermark_placement(size, target, area):
    used = preset("000010", padding_policy="Pad")
    used.video.watermarks = [replace(slot, target=target) for slot in used.video.watermarks]
    marks = [JobWatermark(preset_watermark_id="BottomRight", input_key="logo.png")]
    made = plan(
        [facts(size=size)], (used, {"watermarks": marks}), images={"logo.png": Size(200, 100)}
    )
    assert made.video["video0"].layouts[0].marks[0].area == Rect(*area)
