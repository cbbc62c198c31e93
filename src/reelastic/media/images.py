"""Reads and writes single images."""

from fractions import Fraction

import av

from reelastic.media.filters import Chain
from reelastic.media.opening import open_image
from reelastic.media.probing.picture import colour_of, orientation_of
from reelastic.media.video.conversion import orienting, retag, scaling
from reelastic.settings import Settings
from reelastic.spec.facts import BT470BG, RGB, Colour, Size
from reelastic.spec.failures import Fault, JobError
from reelastic.spec.sources import Source

# The encoder, and the pixels and colour space that the format implies.
_FORMATS = {
    "png": ("png", "rgb24", Colour(RGB, full_range=True)),
    "jpg": ("mjpeg", "yuv420p", Colour(BT470BG, full_range=True)),
}
_JPEG_QUANTISER = 3


class UnreadableImage(Exception):
    pass


class ImageTooLarge(Exception):
    def __init__(self, size: Size) -> None:
        super().__init__(f"{size.width}x{size.height}")


def read_image(source: Source, largest: Size | None = None) -> av.VideoFrame:
    """The picture in RGBA, upright as its EXIF data has it."""
    try:
        with open_image(source) as container:
            codec = container.streams.video[0].cctx
            if largest and (codec.width > largest.width or codec.height > largest.height):
                raise ImageTooLarge(Size(codec.width, codec.height))
            frame = next(container.decode(video=0))
    except (av.FFmpegError, IndexError, StopIteration) as error:
        if isinstance(error, MemoryError):
            raise
        raise UnreadableImage from None
    size = Size(frame.width, frame.height)
    retag(frame, colour_of(frame).assumed(size, BT470BG))
    frame.pts = 0
    steps = [*scaling(size, "rgba", _FORMATS["png"][2]), *orienting(orientation_of(frame))]
    return Chain(frame, [*steps, "sidedata=delete"])(frame)


def write_image(frame: av.VideoFrame, image_format: str) -> bytes:
    """`image_format` is "png" or "jpg"."""
    name, pixel_format, colour = _FORMATS[image_format]
    steps = [*scaling(Size(frame.width, frame.height), pixel_format, colour), "sidedata=delete"]
    # Viewers take untagged images for sRGB, which is how video looks in a browser too.
    untagged = "setparams=color_primaries=unknown:color_trc=unknown"
    frame = Chain(frame, [*steps, untagged, "setsar=1"])(frame)
    codec = av.CodecContext.create(name, "w")
    assert isinstance(codec, av.VideoCodecContext)
    codec.width, codec.height, codec.pix_fmt = frame.width, frame.height, pixel_format
    codec.time_base, codec.color_range, codec.thread_count = Fraction(1), frame.color_range, 1
    codec.qmin = codec.qmax = _JPEG_QUANTISER
    codec.options = {"flags": "+bitexact"}
    frame.pts, frame.time_base = 0, Fraction(1)
    return b"".join(bytes(packet) for packet in [*codec.encode(frame), *codec.encode(None)])


def probe_watermark(source: Source, settings: Settings, bucket: str, key: str) -> Size:
    side = settings.max_input_side
    try:
        frame = read_image(source, Size(side, side))
    except UnreadableImage:
        raise JobError(
            Fault.OVERLAY_UNREADABLE, "Save it again as PNG or JPEG.", bucket=bucket, key=key
        ) from None
    except ImageTooLarge as error:
        cause = f"It is {error}, and the limit is {side} pixels each way."
        raise JobError(Fault.OVERLAY_TOO_LARGE, cause, bucket=bucket, key=key) from None
    return Size(frame.width, frame.height)
