"""Presets, as the API shows them. Every value is a string."""

from typing import Annotated

import msgspec

from reelastic.frontends.elastictranscoder.wire.shapes import (
    FRAME_RATES,
    AspectRatio,
    Description,
    DigitsOrAuto,
    Flag,
    FrameRate,
    Id,
    ImageFormat,
    Limits,
    Name,
    PaddingPolicy,
    Resolution,
    Shape,
    SizingPolicy,
    one_of,
)

PresetContainer = Annotated[
    str,
    one_of(
        *("mp4", "ts", "webm", "mp3", "flac", "oga", "ogg"),
        *("fmp4", "mpg", "flv", "gif", "mxf", "wav", "mp2"),
    ),
]
VideoCodec = Annotated[
    str, one_of(r"H\.264", "vp8", "vp9", "mpeg2", "gif", extensions=("H.265", "av1"))
]
AudioCodec = Annotated[
    str, one_of("AAC", "vorbis", "mp3", "mp2", "pcm", "flac", extensions=("opus",))
]
SampleRate = Annotated[str, one_of("auto", "22050", "32000", "44100", "48000", "96000", "192000")]
AudioPackingMode = Annotated[
    str, one_of("SingleTrack", "OneChannelPerTrack", "OneChannelPerTrackWithMosTo8Tracks")
]
CodecOption = Annotated[str, Limits(min=1, max=255)]
# The original's samples have "" for an unset MaxBitRate or BufferSize.
CodecOptionValue = Annotated[str, Limits(min=1, max=255, extensions=("",))]
PixelsOrPercent = Annotated[str, Limits(r"(^\d{1,3}(\.\d{0,5})?%$)|(^\d{1,4}?px$)")]


class AudioCodecOptions(Shape, kw_only=True):
    profile: Annotated[str, one_of("auto", "AAC-LC", "HE-AAC", "HE-AACv2")] | None = None
    bit_depth: Annotated[str, one_of("8", "16", "24", "32")] | None = None
    bit_order: Annotated[str, one_of("LittleEndian")] | None = None
    signed: Annotated[str, one_of("Unsigned", "Signed")] | None = None


class AudioParameters(Shape, kw_only=True):
    codec: AudioCodec = ""
    sample_rate: SampleRate | None = None
    bit_rate: Annotated[str, Limits(r"^\d{1,3}$")] | None = None
    channels: Annotated[str, one_of("auto", "0", "1", "2")] | None = None
    audio_packing_mode: AudioPackingMode | None = None
    codec_options: AudioCodecOptions | None = None


class PresetWatermark(Shape, kw_only=True):
    id: Name = ""
    max_width: PixelsOrPercent | None = None
    max_height: PixelsOrPercent | None = None
    sizing_policy: Annotated[str, one_of("Fit", "Stretch", "ShrinkToFit")] | None = None
    horizontal_align: Annotated[str, one_of("Left", "Right", "Center")] | None = None
    horizontal_offset: PixelsOrPercent | None = None
    vertical_align: Annotated[str, one_of("Top", "Bottom", "Center")] | None = None
    vertical_offset: PixelsOrPercent | None = None
    opacity: Annotated[str, Limits(r"^\d{1,3}(\.\d{0,20})?$")] | None = None
    target: Annotated[str, one_of("Content", "Frame")] | None = None


class VideoParameters(Shape, kw_only=True):
    codec: VideoCodec = ""
    codec_options: Annotated[dict[CodecOption, CodecOptionValue], Limits(max=30)] | None = None
    keyframes_max_dist: Annotated[str, Limits(r"^\d{1,6}$")] | None = None
    fixed_gop: Flag | None = msgspec.field(default=None, name="FixedGOP")
    bit_rate: Annotated[str, Limits(r"(^\d{2,5}$)|(^auto$)")] | None = None
    frame_rate: FrameRate | None = None
    max_frame_rate: Annotated[str, one_of(*FRAME_RATES)] | None = None
    resolution: Resolution | None = None
    aspect_ratio: AspectRatio | None = None
    max_width: DigitsOrAuto | None = None
    max_height: DigitsOrAuto | None = None
    display_aspect_ratio: AspectRatio | None = None
    sizing_policy: SizingPolicy | None = None
    padding_policy: PaddingPolicy | None = None
    watermarks: Annotated[list[PresetWatermark], Limits(cap=4)] = []


class Thumbnails(Shape, kw_only=True):
    format: ImageFormat | None = None
    interval: Annotated[str, Limits(r"^\d{1,5}$")] | None = None
    resolution: Annotated[str, Limits(r"^\d{1,5}x\d{1,5}$")] | None = None
    aspect_ratio: AspectRatio | None = None
    max_width: DigitsOrAuto | None = None
    max_height: DigitsOrAuto | None = None
    sizing_policy: SizingPolicy | None = None
    padding_policy: PaddingPolicy | None = None


class Preset(Shape, kw_only=True):
    id: Id = ""
    arn: str = ""
    name: Name = ""
    description: Description | None = None
    container: PresetContainer = ""
    audio: AudioParameters | None = None
    video: VideoParameters | None = None
    thumbnails: Thumbnails | None = None
    type: Annotated[str, one_of("System", "Custom")] = "Custom"
