"""Thumbnails, the poster frame and sprite sheets."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Literal

from msgspec.structs import replace

from reelastic.plan.framing import (
    ImageSizes,
    Picture,
    even_up,
    framed,
    leading,
    pictures_of,
    with_timecode,
)
from reelastic.plan.geometry import lay_out, resized, with_overlays
from reelastic.plan.timeline import Timeline
from reelastic.plan.video import output_colour, size_mismatch, video_length
from reelastic.spec.encodes import StillEncode, VideoEncode
from reelastic.spec.facts import BT709, Colour, Size
from reelastic.spec.failures import Fault, JobError
from reelastic.spec.job import Capture, Overlay, Thumbnails
from reelastic.spec.streaming import LARGEST_SHEET, TrickPlay
from reelastic.spec.times import nearest

_POSTER_CANDIDATES = 24
_SPRITE_SIDE = 160


def plan_thumbnails(
    thumbnails: Thumbnails,
    video: VideoEncode,
    pictures: Sequence[Picture],
    overlays: Sequence[tuple[Overlay, Size]],
) -> StillEncode:
    layouts = []
    for number, (picture, on_video) in enumerate(zip(pictures, video.layouts, strict=True), 1):
        layout = picture.laid_out(lay_out(picture.shown, thumbnails.sizing)[0])
        pixel = Fraction(layout.content.height, on_video.content.height)
        layouts.append(with_overlays(layout, overlays, pixel=pixel))
        if layout.frame != layouts[0].frame:
            raise JobError(
                Fault.THUMBNAIL_SIZES_DIFFER,
                size_mismatch(layouts[0], layout, number),
                count=len(pictures),
            )
    interval = thumbnails.interval
    return StillEncode(
        kind="thumbnails",
        format=thumbnails.format,
        size=layouts[0].frame,
        layouts=tuple(layouts),
        colour=output_colour(pictures[0].facts),
        interval=interval,
        count=_count(video, interval),
    )


def plan_capture(capture: Capture, timeline: Timeline, images: ImageSizes) -> StillEncode:
    pictures = pictures_of(timeline)
    lead = leading(pictures, timeline)
    framing = replace(capture.framing, pixel_aspect=Fraction(1))
    if not (framing.width or framing.height) and lead.pixel_aspect != 1:
        framing = replace(framing, height=even_up(lead.size.height))  # a JPEG's pixels are square
    layouts, _ = framed(framing, capture.graphics, pictures, timeline, images)
    rate = lead.facts.rate
    last_frame = max(nearest(video_length(timeline) * rate) - 1, 0) / rate
    count = math.floor(last_frame / capture.interval) + 1
    return StillEncode(
        kind="thumbnails",
        format="jpg",
        size=layouts[0].frame,
        layouts=with_timecode(layouts, framing, timeline, rate, capture.drop_frame),
        colour=output_colour(lead.facts),
        interval=capture.interval,
        count=min(count, capture.limit or count),
        quality=capture.quality,
    )


def plan_poster(video: VideoEncode) -> StillEncode:
    """Evenly spaced candidates, of which one is chosen once all are made."""
    interval = max(video.frames // _POSTER_CANDIDATES, 1) / video.rate
    return _like_video("poster", video, Fraction(1), interval)


def plan_sprites(video: VideoEncode, interval: Fraction) -> StillEncode:
    scale = _SPRITE_SIDE / max(video.size.width * video.pixel_aspect, Fraction(video.size.height))
    return _like_video("sprites", video, scale, interval)


def plan_trick_play(wanted: TrickPlay, video: VideoEncode) -> StillEncode:
    """The thumbnails of its sheets."""
    interval = video.gop / video.rate
    if wanted.interval:
        interval = max(1, nearest(wanted.interval * video.rate)) / video.rate
    elif video.segment_duration and (wanted.per_segment or video.segment_duration < interval):
        interval = video.segment_duration
    shown = video.size.width * video.pixel_aspect
    scale = (wanted.width or shown) / shown
    down = Fraction(wanted.height, video.size.height) if wanted.height else None
    encode = _like_video("sprites", video, scale, interval, down)
    if wanted.columns * wanted.rows == 1:
        return replace(encode, format="jpg")  # each is its own sheet
    width, height = encode.size.width * wanted.columns, encode.size.height * wanted.rows
    if max(width, height) > LARGEST_SHEET:
        raise JobError(
            Fault.INVALID,
            f"The trick-play sheets would be {width}x{height}, and a side may be {LARGEST_SHEET}; "
            "use fewer or smaller thumbnails.",
        )
    return encode


def _like_video(
    kind: Literal["poster", "sprites"],
    video: VideoEncode,
    scale: Fraction,
    interval: Fraction,
    down: Fraction | None = None,
) -> StillEncode:
    across = scale * video.pixel_aspect
    layouts = tuple(resized(each, across, down or scale) for each in video.layouts)
    return StillEncode(
        kind=kind,
        format="jpg" if kind == "poster" else "png",  # tiles are compressed once, on their sheet
        size=layouts[0].frame,
        layouts=layouts,
        colour=Colour(BT709, BT709, BT709) if video.colour.hdr else video.colour,
        interval=interval,
        count=_count(video, interval),
    )


def _count(video: VideoEncode, interval: Fraction) -> int:
    # Measured to the last frame's start: 60 s at 29.97 fps may round to a little more than 60.
    return math.floor((video.frames - 1) / video.rate / interval) + 1
