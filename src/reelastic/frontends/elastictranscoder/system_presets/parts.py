"""The parts that system presets are made of."""

from reelastic.frontends.elastictranscoder.wire.preset import (
    AudioCodecOptions,
    AudioParameters,
    Preset,
    PresetWatermark,
    Thumbnails,
    VideoParameters,
)

ID_PREFIX = "1351620000001-"
NAME_PREFIX = "System preset: "

_CORNERS = [
    PresetWatermark(
        id=vertical + horizontal,
        max_width="10%",
        max_height="10%",
        sizing_policy="ShrinkToFit",
        horizontal_align=horizontal,
        horizontal_offset="10%",
        vertical_align=vertical,
        vertical_offset="10%",
        opacity="100",
        target="Content",
    )
    for vertical in ("Top", "Bottom")
    for horizontal in ("Left", "Right")
]


def audio(codec: str, kbps: int | None, hertz: int = 44100, **options: str) -> AudioParameters:
    return AudioParameters(
        codec=codec,
        sample_rate=str(hertz),
        bit_rate=str(kbps) if kbps else None,
        channels="2",
        codec_options=AudioCodecOptions(**options) if options else None,
    )


def aac(kbps: int, hertz: int = 44100, profile: str = "AAC-LC") -> AudioParameters:
    return audio("AAC", kbps, hertz, profile=profile)


def pcm(bits: int, hertz: int, channels: str, packing: str) -> AudioParameters:
    signed = "Unsigned" if bits == 8 else "Signed"
    return AudioParameters(
        codec="pcm",
        sample_rate=str(hertz),
        channels=channels,
        audio_packing_mode=packing,
        codec_options=AudioCodecOptions(
            bit_depth=str(bits), bit_order="LittleEndian", signed=signed
        ),
    )


def h264(profile: str, level: str, references: int = 3) -> dict[str, str]:
    return {
        "ColorSpaceConversionMode": "None",
        "InterlacedMode": "Progressive",
        "Level": level,
        "MaxReferenceFrames": str(references),
        "Profile": profile,
    }


def capped(kbps: int, buffer_seconds: int) -> dict[str, str]:
    return {"BufferSize": str(kbps * buffer_seconds), "MaxBitRate": str(kbps)}


def video(
    codec: str, options: dict[str, str], size: str, kbps: int, rate: str, fixed_gop: int = 0
) -> VideoParameters:
    width, height = size.split("x")
    return VideoParameters(
        codec=codec,
        codec_options=dict(sorted(options.items())),
        keyframes_max_dist=str(fixed_gop or 90),
        fixed_gop="true" if fixed_gop else "false",
        bit_rate=str(kbps),
        frame_rate=rate,
        max_width=width,
        max_height=height,
        display_aspect_ratio="auto",
        sizing_policy="ShrinkToFit",
        padding_policy="NoPad",
        watermarks=_CORNERS,
    )


def _thumbnails(height: int, interval: int) -> Thumbnails:
    return Thumbnails(
        format="png",
        interval=str(interval),
        max_width="192",
        max_height=str(height),
        sizing_policy="ShrinkToFit",
        padding_policy="NoPad",
    )


def preset(
    number: str,
    name: str,
    container: str,
    sound: AudioParameters | None,
    picture: VideoParameters | None = None,
    *,
    about: str = "",
    thumbnail_height: int = 108,
    thumbnail_interval: int = 60,
) -> Preset:
    return Preset(
        id=ID_PREFIX + number,
        name=NAME_PREFIX + name,
        description=NAME_PREFIX + (about or name),
        container=container,
        audio=sound,
        video=picture,
        thumbnails=_thumbnails(thumbnail_height, thumbnail_interval) if picture else None,
        type="System",
    )
