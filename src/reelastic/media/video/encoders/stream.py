"""What all video streams have in common."""

from collections.abc import Callable
from typing import cast

import av
from av.container import OutputContainer
from av.video.reformatter import ColorRange

from reelastic.media.video.encoders import av1, h264, h265, mpeg2, prores, vpx
from reelastic.media.video.encoders.chunk_settings import ChunkSettings, Options

ENCODERS: dict[str, tuple[str, Callable[[ChunkSettings], Options]]] = {
    "H.264": ("libx264", h264.options),
    "H.265": ("libx265", h265.options),
    "av1": ("libsvtav1", av1.options),
    "vp8": ("libvpx", vpx.vp8_options),
    "vp9": ("libvpx-vp9", vpx.vp9_options),
    "mpeg2": ("mpeg2video", mpeg2.options),
    "prores": ("prores_aw", prores.options),
}

# FFmpeg's AVFieldOrder. TB and BT are what its own tool declares for interleaved fields.
FIELD_ORDERS = {"progressive": 1, "top": 4, "bottom": 5}


def add_encoder(container: OutputContainer, chunk: ChunkSettings) -> av.VideoStream:
    """Adds a stream for the chunk's frames, with pts from 0 in steps of 1.

    The caller marks segment starts, and each start of a fixed GOP, as I pictures. For interlaced
    output its frames carry their field order.
    """
    spec = chunk.spec
    name = ENCODERS[spec.codec][0]
    if spec.profile in prores.FULL_CHROMA and spec.pixel_format != "yuv444p10le":
        name = "prores_ks"  # several times slower, but it takes 4:2:2 in those profiles
    stream = cast(av.VideoStream, container.add_stream(name, rate=spec.rate))
    stream.time_base = 1 / spec.rate
    _set_up(stream.cctx, chunk)
    return stream


def next_encoder(last: av.VideoCodecContext, chunk: ChunkSettings) -> av.VideoCodecContext:
    """One that goes on with the same stream, from a keyframe."""
    context = cast(av.VideoCodecContext, av.CodecContext.create(last.name, "w"))
    context.framerate, context.flags = chunk.spec.rate, last.flags
    _set_up(context, chunk)
    return context


def _set_up(context: av.VideoCodecContext, chunk: ChunkSettings) -> None:
    spec = chunk.spec
    options = ENCODERS[spec.codec][1](chunk)
    context.width, context.height = spec.size.width, spec.size.height
    context.pix_fmt = spec.pixel_format
    context.time_base = 1 / spec.rate
    context.sample_aspect_ratio = spec.pixel_aspect
    context.colorspace = spec.colour_tags.matrix
    context.color_primaries = spec.colour_tags.primaries
    context.color_trc = spec.colour_tags.transfer
    context.color_range = ColorRange.JPEG if spec.colour.full_range else ColorRange.MPEG
    context.field_order = FIELD_ORDERS[spec.field_order]
    context.thread_count = chunk.threads
    # PyAV's default of slices would cost x264 quality and speed; MPEG-2 has only slices.
    context.thread_type = "SLICE" if spec.codec == "mpeg2" else "FRAME"
    context.options = {key: str(value) for key, value in options.items()}
