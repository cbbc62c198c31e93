"""Carries the metadata of 360-degree and stereoscopic video from an input to its outputs.

HDR metadata reaches a container by the same way.
"""

import io
import struct
from typing import NamedTuple

import av
from av.container import OutputContainer
from av.video.stream import VideoStream
from msgspec.structs import replace

from reelastic.media.opening import WITHOUT_TRIAL_DECODING
from reelastic.spec.encodes import Layout
from reelastic.spec.facts import HdrMetadata, Spherical, Stereo, VideoFacts
from reelastic.spec.failures import JobWarning, WarningKind
from reelastic.spec.plan import OutputPlan, Plan

# FFmpeg's AVSphericalProjection and AVStereo3DType.
_EQUIRECTANGULAR, _CUBEMAP, _TILE, _HALF, _RECTILINEAR = range(5)
_FLAT = (0, 8)
_STEREO: dict[tuple[int, int], Stereo] = {  # by the type, and whether the eyes are exchanged
    (1, 0): "left_right",
    (1, 1): "right_left",
    (2, 0): "top_bottom",
    (2, 1): "bottom_top",
}
_QUARTER = 2**30  # of the picture, as a bound

_MATROSKA_STEREO = {"left_right": 1, "bottom_top": 2, "top_bottom": 3, "right_left": 11}
_MATROSKA_CODECS = {
    "h264": b"V_MPEG4/ISO/AVC",
    "hevc": b"V_MPEGH/ISO/HEVC",
    "av1": b"V_AV1",
    "mpeg2video": b"V_MPEG2",
    "prores": b"V_PRORES",
    "vp8": b"V_VP8",
    "vp9": b"V_VP9",
}
# The containers that have a place for it, and the orders of the eyes that each can name.
_MP4_STEREO = (None, "left_right", "top_bottom")
_CARRIERS = {"mp4": _MP4_STEREO, "fmp4": _MP4_STEREO, "webm": (None, *_MATROSKA_STEREO)}


class Spatial(NamedTuple):
    spherical: Spherical | None
    stereo: Stereo | None


def with_spatial(video: VideoFacts, frame: av.VideoFrame) -> VideoFacts:
    """FFmpeg puts it on each frame, whether the container or the codec has it."""
    lost = []
    if (mapping := frame.side_data.get("SPHERICAL")) is not None:
        kind, yaw, pitch, roll, left, top, right, bottom, padding = struct.unpack_from(
            "=4i5I", bytes(mapping)
        )
        pose = yaw / 2**16, pitch / 2**16, roll / 2**16
        if kind == _CUBEMAP:
            video = replace(video, spherical=Spherical("cubemap", pose, padding=padding))
        elif kind in (_EQUIRECTANGULAR, _TILE, _HALF):
            bounds = (0, 0, _QUARTER, _QUARTER) if kind == _HALF else (top, bottom, left, right)
            video = replace(video, spherical=Spherical("equirectangular", pose, bounds))
        elif kind != _RECTILINEAR:
            lost.append(_loss("360-degree", "its projection is not equirectangular or a cube map"))
    if (packing := frame.side_data.get("STEREO3D")) is not None:
        kind, flags = struct.unpack_from("=2i", bytes(packing))
        video = replace(video, stereo=_STEREO.get((kind, flags & 1)))
        if not video.stereo and kind not in _FLAT:
            lost.append(_loss("3D", "its two views are not beside or above each other"))
    return replace(video, warnings=(*video.warnings, *lost))


def _loss(kind: str, cause: str) -> JobWarning:
    text = f"The input is {kind} video, but the output is not marked as such, because {cause}."
    return JobWarning(WarningKind.PICTURE, text)


def spatial_of_output(
    plan: Plan, output: OutputPlan
) -> tuple[Spatial | None, tuple[JobWarning, ...]]:
    """The metadata, if it is still true of an output, or a warning of its loss."""
    videos = [video for cut in output.cuts if (video := plan.inputs[cut.input].video)]
    found = {Spatial(video.spherical, video.stereo) for video in videos}
    if not output.video or found <= {Spatial(None, None)}:
        return None, ()
    encode, container = plan.video[output.video], output.container
    spatial = Spatial(videos[0].spherical, videos[0].stereo)
    if len(found) > 1:
        cause = "the inputs are not all marked alike"
    elif container not in _CARRIERS:
        cause = "only MP4 and WebM have a place for that"
    elif spatial.stereo not in _CARRIERS[container]:
        cause = "MP4 cannot say that the right eye comes first"
    elif not all(map(_shows_whole, videos, encode.layouts)):
        cause = "its picture is cropped, padded or turned"
    else:
        if sphere := spatial.spherical:
            padding = round(sphere.padding * encode.size.width / videos[0].visible.width)
            spatial = spatial._replace(spherical=replace(sphere, padding=padding))
        return spatial, ()
    kind = "360-degree" if any(each.spherical for each in found) else "3D"
    return None, (_loss(kind, cause),)


def _shows_whole(video: VideoFacts, layout: Layout) -> bool:
    return (
        not layout.window
        and layout.orientation == video.orientation
        and (layout.scaled == layout.crop.size == layout.frame)
    )


def add_described_stream(
    container: OutputContainer, like: VideoStream, spatial: Spatial | None, hdr: HdrMetadata
) -> VideoStream:
    """Adds a stream for the packets of another. An MP4 keeps `spatial` only if `strict=unofficial`.

    PyAV cannot set a stream's side data, but it passes on what a demuxer has read. So this writes
    the header of a Matroska track, and takes that for the template.
    """
    header = io.BytesIO(_matroska_header(like.cctx, spatial or Spatial(None, None), hdr))
    with av.open(header, "r", "matroska", container_options=WITHOUT_TRIAL_DECODING) as read:
        stream = container.add_stream_from_template(read.streams.video[0], opaque=True)
    for name in ("pix_fmt", "level", "field_order", "reorder_depth", "chroma_sample_location"):
        setattr(stream.cctx, name, getattr(like.cctx, name))
    if like.profile in stream.cctx.profiles:
        stream.cctx.profile = like.profile
    return stream


def _matroska_colour(hdr: HdrMetadata) -> bytes:
    levels = [_element(0x55BC + n, nits) for n, nits in enumerate(hdr.light_levels or ())]  # MaxCLL
    if display := hdr.mastering:
        values = [each / 50_000 for each in display.chromaticities]
        values += display.max_luminance / 10_000, display.min_luminance / 10_000
        numbers = (_element(0x55D1 + n, struct.pack(">d", each)) for n, each in enumerate(values))
        levels.append(_element(0x55D0, *numbers))  # MasteringMetadata
    return _element(0x55B0, *levels) if levels else b""


def _matroska_header(codec: av.VideoCodecContext, spatial: Spatial, hdr: HdrMetadata) -> bytes:
    video = [_element(0xB0, codec.width), _element(0xBA, codec.height)]  # PixelWidth, PixelHeight
    video.append(_matroska_colour(hdr))
    if spatial.stereo:
        video.append(_element(0x53B8, _MATROSKA_STEREO[spatial.stereo]))  # StereoMode
    if sphere := spatial.spherical:
        cube = sphere.projection == "cubemap"
        numbers = (0, sphere.padding) if cube else sphere.bounds
        projection = [
            _element(0x7671, 2 if cube else 1),  # ProjectionType
            _element(0x7672, struct.pack(f">4x{len(numbers)}I", *numbers)),  # ProjectionPrivate
            *(_element(0x7673 + n, struct.pack(">d", a)) for n, a in enumerate(sphere.pose)),
        ]
        video.append(_element(0x7670, *projection))
    track = [
        _element(0xD7, 1),  # TrackNumber
        _element(0x83, 1),  # TrackType
        _element(0x86, _MATROSKA_CODECS[codec.codec.canonical_name]),  # CodecID
        _element(0x63A2, codec.extradata or b""),  # CodecPrivate
        _element(0xE0, *video),
    ]
    tracks, cluster = _element(0x1654AE6B, _element(0xAE, *track)), _element(0x1F43B675)
    doc_type = _element(0x1A45DFA3, _element(0x4282, b"matroska"))
    return doc_type + _element(0x18538067, tracks, cluster)


def _element(name: int, *parts: bytes | int) -> bytes:
    body = b"".join(part.to_bytes(4) if isinstance(part, int) else part for part in parts)
    return name.to_bytes((name.bit_length() + 7) // 8) + (2**56 + len(body)).to_bytes(8) + body
