"""Thumbnails, the poster frame and sprite sheets."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Literal

from reelastic.plan.geometry import lay_out, resized, with_overlays
from reelastic.plan.video import Picture, output_colour, size_mismatch
from reelastic.spec.encodes import StillEncode, VideoEncode
from reelastic.spec.facts import Size
from reelastic.spec.failures import Fault, JobError
from reelastic.spec.job import Overlay, Thumbnails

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


def plan_poster(video: VideoEncode) -> StillEncode:
    """Evenly spaced candidates, of which one is chosen once all are made."""
    interval = max(video.frames // _POSTER_CANDIDATES, 1) / video.rate
    return _like_video("poster", video, Fraction(1), interval)


def plan_sprites(video: VideoEncode, interval: Fraction) -> StillEncode:
    scale = _SPRITE_SIDE / max(video.size.width * video.pixel_aspect, Fraction(video.size.height))
    return _like_video("sprites", video, scale, interval)


def _like_video(
    kind: Literal["poster", "sprites"], video: VideoEncode, scale: Fraction, interval: Fraction
) -> StillEncode:
    layouts = tuple(resized(each, scale * video.pixel_aspect, scale) for each in video.layouts)
    return StillEncode(
        kind=kind,
        format="jpg" if kind == "poster" else "png",  # tiles are compressed once, on their sheet
        size=layouts[0].frame,
        layouts=layouts,
        colour=video.colour,
        interval=interval,
        count=_count(video, interval),
    )


def _count(video: VideoEncode, interval: Fraction) -> int:
    # Measured to the last frame's start: 60 s at 29.97 fps may round to a little more than 60.
    return math.floor((video.frames - 1) / video.rate / interval) + 1
