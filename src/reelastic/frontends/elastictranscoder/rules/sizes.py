"""Rules for the sizes in a preset: of the video, its watermarks and its thumbnails."""

from reelastic.frontends.elastictranscoder.rules.problems import (
    Problems,
    either,
    even_size,
    repeated,
    whole_number,
)
from reelastic.frontends.elastictranscoder.wire.preset import Thumbnails, VideoParameters

_SMALLEST_VIDEO = (128, 96)
SMALLEST_PICTURE = (32, 32)
_AUTO_WIDTH, _AUTO_HEIGHT = 1920, 1080


def stated_size(part: VideoParameters | Thumbnails) -> tuple[int | None, int | None]:
    """The legacy resolution or the box; None for a side that is `auto` or unset."""
    width, height = (int(side) if side and side != "auto" else None for side in _sides(part))
    return width, height


def video_size_problems(video: VideoParameters) -> Problems:
    yield from _box_problems("Video", video, _SMALLEST_VIDEO)


def thumbnail_problems(thumbnails: Thumbnails, video: VideoParameters) -> Problems:
    yield from whole_number("Thumbnails:Interval", thumbnails.interval, 1, 99_999)
    least = (2, 2) if thumbnails.resolution else SMALLEST_PICTURE
    yield from _box_problems("Thumbnails", thumbnails, least)
    if thumbnails.resolution and video.resolution:
        sides = zip(stated_size(thumbnails), stated_size(video), strict=True)
        if any(small and large and small > large for small, large in sides):
            yield "Thumbnails:Resolution cannot be larger than Video:Resolution."


def watermark_problems(video: VideoParameters) -> Problems:
    for id in repeated(mark.id for mark in video.watermarks):
        yield f"Watermarks must have different Ids, but '{id}' is repeated."
    width, height = stated_size(video)
    across, down = width or _AUTO_WIDTH, height or _AUTO_HEIGHT
    for mark in video.watermarks:
        for field, value, least, most in (
            ("MaxWidth", mark.max_width, 16, across),
            ("MaxHeight", mark.max_height, 16, down),
            ("HorizontalOffset", mark.horizontal_offset, 0, across),
            ("VerticalOffset", mark.vertical_offset, 0, down),
        ):
            if value and not _is_within(value, least, most):
                yield (
                    f"{field} of watermark '{mark.id}' must be from {least}px to {most}px, "
                    f"or from 0% to 100%, not {value}."
                )
        if mark.opacity and float(mark.opacity) > 100:
            yield f"Opacity of watermark '{mark.id}' must be from 0 to 100, not {mark.opacity}."


def _is_within(length: str, least: int, most: int) -> bool:
    if length.endswith("%"):
        return float(length.removesuffix("%")) <= 100
    return least <= int(length.removesuffix("px")) <= most


def _sides(part: VideoParameters | Thumbnails) -> list[str | None]:
    if part.resolution in (None, "auto"):
        return [part.max_width, part.max_height]
    return [*str(part.resolution).split("x")]


def _box_problems(
    name: str, part: VideoParameters | Thumbnails, least: tuple[int, int]
) -> Problems:
    if not part.resolution:
        yield from even_size(f"{name}:MaxWidth", f"{name}:MaxHeight", _sides(part), least)
        return
    # AspectRatio may stand beside these, since it does in the system preset Generic 1080p.
    modern = {
        "MaxWidth": part.max_width,
        "MaxHeight": part.max_height,
        "SizingPolicy": part.sizing_policy,
        "PaddingPolicy": part.padding_policy,
        "DisplayAspectRatio": isinstance(part, VideoParameters) and part.display_aspect_ratio,
    }
    field = f"{name}:Resolution"
    if given := [key for key, value in modern.items() if value]:
        yield f"{field} cannot be combined with {either(given)}."
    else:
        yield from even_size(f"The width in {field}", f"The height in {field}", _sides(part), least)
