"""Reads and writes single images."""

import struct
from collections.abc import Callable
from fractions import Fraction
from itertools import chain

import av

from reelastic.media.filters import Chain
from reelastic.media.opening import open_image
from reelastic.media.probing.picture import colour_of, is_cut_jpeg, orientation_of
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
_JPEG_QUALITY = 80
_TARGA_HEADER = struct.Struct("<xBB9xHHBx")
_TARGA_KINDS = (1, 2, 3, 9, 10, 11)  # with a palette, in colour or grey; plain or run-length coded


class UnreadableImage(Exception):
    pass


class ImageTooLarge(Exception):
    def __init__(self, size: Size) -> None:
        super().__init__(f"{size.width}x{size.height}")


def read_image(source: Source, largest: Size | None = None) -> av.VideoFrame:
    """The picture in RGBA, upright as its EXIF data has it."""

    def check(size: Size) -> None:
        if largest and (size.width > largest.width or size.height > largest.height):
            raise ImageTooLarge(size)

    try:
        if not (frame := _read_targa(source, check)):
            with open_image(source) as container:
                codec = container.streams.video[0].cctx
                check(Size(codec.width, codec.height))
                packets = container.demux(video=0)
                first = next(packets)
                if codec.name == "mjpeg" and is_cut_jpeg(bytes(first)):
                    raise UnreadableImage
                frame = next(f for packet in chain([first], packets) for f in packet.decode())
    except (av.FFmpegError, IndexError, StopIteration) as error:
        if isinstance(error, MemoryError):
            raise
        raise UnreadableImage from None
    size = Size(frame.width, frame.height)
    retag(frame, colour_of(frame).assumed(size, BT470BG))
    frame.pts = 0
    steps = [*scaling(size, "rgba", _FORMATS["png"][2]), *orienting(orientation_of(frame))]
    return Chain(frame, [*steps, "sidedata=delete"])(frame)


def _read_targa(source: Source, check: Callable[[Size], None]) -> av.VideoFrame | None:
    """TGA has no signature and so no demuxer, but no other image starts as it does."""
    with source.open() as file:
        header = file.read(_TARGA_HEADER.size)
        if len(header) < _TARGA_HEADER.size:
            return None
        has_palette, kind, width, height, depth = _TARGA_HEADER.unpack(header)
        if has_palette > 1 or kind not in _TARGA_KINDS or depth not in (8, 15, 16, 24, 32):
            return None
        check(Size(width, height))
        # At worst a byte of run length for each pixel, and a palette.
        rest = file.read(5 * width * height + 2**19)
    decoder = av.CodecContext.create("targa", "r")
    assert isinstance(decoder, av.VideoCodecContext)
    return decoder.decode(av.Packet(header + rest))[0]


def _quantiser(quality: int) -> int:
    """For libjpeg's scale, on which 50 means the tables as they stand."""
    share = 50 / quality if quality < 50 else 2 - quality / 50
    return min(max(round(8 * share), 1), 31)


def write_image(frame: av.VideoFrame, image_format: str, quality: int | None = None) -> bytes:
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
    codec.qmin = codec.qmax = _quantiser(quality or _JPEG_QUALITY)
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
