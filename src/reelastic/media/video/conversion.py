"""The filters that change a picture's size, colour space and orientation."""

import av

from reelastic.spec.facts import RGB, Colour, Orientation, Rect, Size

_LIMITED, _FULL = 1, 2

# By clockwise rotation, without and with mirroring first.
_TURNS = {
    0: ((), ("hflip",)),
    90: (("transpose=clock",), ("transpose=clock_flip",)),
    180: (("hflip", "vflip"), ("vflip",)),
    270: (("transpose=cclock",), ("transpose=cclock_flip",)),
}


def retag(frame: av.VideoFrame, colour: Colour) -> None:
    frame.colorspace = colour.matrix
    frame.color_primaries = colour.primaries
    frame.color_trc = colour.transfer
    frame.color_range = _FULL if colour.full_range else _LIMITED


def scaling(size: Size, pixel_format: str, colour: Colour, source: Size | None = None) -> list[str]:
    """Converts the matrix and the range as well, but not the primaries or the transfer."""
    # Lanczos keeps the most detail, and down to three quarters it costs little more than bicubic.
    # Beyond that it needs more taps, and a sharpened bicubic comes close to it.
    gentle = source is None or 3 * source.width <= 4 * size.width
    kernel = "flags=lanczos" if gentle else "param0=0:param1=0.8:flags=bicubic"
    scale = f"scale={size.width}:{size.height}:{kernel}"
    if colour.matrix == RGB:
        return [f"{scale}+accurate_rnd+full_chroma_int", f"format={pixel_format}"]
    levels = "pc" if colour.full_range else "tv"
    return [scale, f"format={pixel_format}:color_spaces={colour.matrix}:color_ranges={levels}"]


def narrowing_range() -> list[str]:
    """For full-range yuv420p. swscale takes twice as long, as it runs its scaler for this."""
    chroma = "round((val-128)*224/255+128)"
    return [
        "scale",  # only a copy, from the format yuvj420p, which can have no other range
        "format=yuv420p:color_ranges=pc",
        f"lutyuv=y=round(val*219/255+16):u={chroma}:v={chroma}",
        "setparams=range=tv",
    ]


def flattening(pixels: av.VideoFormat) -> list[str]:
    """Composes a picture with straight alpha on black."""
    planar = "yuva444p" if pixels.name.startswith("yuva") else "gbrap"
    depth = "16le" if pixels.components[0].bits > 8 else ""
    return [f"format={planar}{depth}", "premultiply=inplace=1"]


def as_limited_range(pixels: av.VideoFormat) -> list[str]:
    """Relabels the samples. The yuvj formats are of full range whatever their tag says."""
    if not pixels.name.startswith("yuvj"):
        return []
    plain = pixels.name.replace("yuvj", "yuv")
    return [
        "scale=in_range=pc:out_range=pc",
        f"format={plain}:color_ranges=pc",
        "setparams=range=tv",
    ]


def from_linear() -> list[str]:
    """Encodes linear light for a display, as viewers of OpenEXR images do."""
    curves = ":".join(f"{channel}=gammaval(1/2.2)" for channel in "rgb")
    return ["format=gbrp16le", f"lutrgb={curves}"]


def orienting(orientation: Orientation) -> list[str]:
    return list(_TURNS[orientation.rotation][orientation.mirrored])


def cropping(area: Rect) -> str:
    return f"crop={area.width}:{area.height}:{area.x}:{area.y}:exact=1"


def padding(content: Rect, frame: Size) -> list[str]:
    if content.size == frame:
        return []
    return [f"pad={frame.width}:{frame.height}:{content.x}:{content.y}:black"]
