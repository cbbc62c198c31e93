"""Describes what was written as a rendition."""

from fractions import Fraction
from pathlib import Path
from typing import Literal, TypeVar

from msgspec.structs import replace

from reelastic.media.mux.feeds import Feed, Programme, Written
from reelastic.spec.encodes import AudioEncode, VideoEncode
from reelastic.spec.failures import JobWarning, WarningKind
from reelastic.spec.plan import OutputPlan, Plan
from reelastic.spec.rendition import AudioTrack, Rendition, Track, VideoTrack

TrackT = TypeVar("TrackT", bound=Track)

_RANGES: dict[int, Literal["PQ", "HLG"]] = {16: "PQ", 18: "HLG"}  # by transfer characteristics
_HEVC_IN_TS = JobWarning(
    WarningKind.COMPATIBILITY,
    "Apple's players do not play H.265 from transport streams; use fragmented MP4 for HLS.",
)
_UNEVEN_RATIO = 1.5  # of the densest segment's bit rate to the average
_UNEVEN = JobWarning(
    WarningKind.PEAK_BIT_RATE,
    "Some segments have a much higher bit rate than the average, and manifests state that peak.",
)

_START_CODE = b"\0\0\0\1"
_AAC_EXTENSIONS: dict[str | None, int] = {"HE-AAC": 5, "HE-AACv2": 29}
# The most luma samples in a picture and in a second.
_VP9_LEVELS = {
    10: (36_864, 829_440), 11: (73_728, 2_764_800), 20: (122_880, 4_608_000),
    21: (245_760, 9_216_000), 30: (552_960, 20_736_000), 31: (983_040, 36_864_000),
    40: (2_228_224, 83_558_400), 41: (2_228_224, 160_432_128), 50: (8_912_896, 311_951_360),
    51: (8_912_896, 588_251_136), 52: (8_912_896, 1_176_502_272), 61: (35_651_584, 2_353_004_544),
}  # fmt: skip
_FIXED = {"mp3": "mp4a.40.34", "opus": "opus", "flac": "fLaC", "ac3": "ac-3", "eac3": "ec-3"}


def duration_of(plan: Plan, output: OutputPlan) -> Fraction:
    """Of the longest track. The counts of frames and samples are verified against the plan."""
    ends = [Fraction(plan.audio[n].samples, plan.audio[n].sample_rate) for n in output.audio]
    if output.video:
        ends.append(plan.video[output.video].frames / plan.video[output.video].rate)
    return max(ends)


def describe(plan: Plan, output: OutputPlan, written: Written, folder: Path) -> Rendition:
    video = audio = None
    if output.video:
        picture = plan.video[output.video]
        video = VideoTrack(
            size=picture.size,
            rate=picture.rate,
            pixel_aspect=picture.pixel_aspect,
            interlaced=picture.field_order != "progressive",
            dynamic_range=_RANGES.get(picture.colour.transfer, "SDR"),
            target_bit_rate=picture.bit_rate,
            max_bit_rate=picture.max_bit_rate or 0,
            fragments=written.video_fragments,
        )
    if output.audio:
        track = plan.audio[output.audio[0]]
        audio = AudioTrack(
            sample_rate=track.sample_rate,
            channels=track.channels,
            language=_language(track) if output.streaming else None,
            target_bit_rate=track.bit_rate or 0,
            fragments=written.audio_fragments,
        )
    return Rendition(
        index=output.index,
        names=output.names,
        container=output.container,
        streaming=output.streaming,
        paths=tuple(path.relative_to(folder).as_posix() for path in written.paths),
        size=sum(path.stat().st_size for path in written.paths),
        init_path=written.init.relative_to(folder).as_posix() if written.init else "",
        timescale=written.timescale,
        duration=duration_of(plan, output),
        video=video,
        audio=audio,
        header_size=written.header_size,
        index_size=written.index_size,
        segments=written.segments,
        keyframes=written.keyframes,
    )


def _language(encode: AudioEncode) -> str | None:
    if not encode.language:
        return None
    from langcodes import standardize_tag  # slow to load, and most audio has no tag

    return standardize_tag(encode.language)


def with_measurements(rendition: Rendition, programme: Programme) -> Rendition:
    """Adds what the packets showed on their way through the muxer."""
    video, audio = rendition.video, rendition.audio
    if video and programme.video:
        video = _measured(video, programme.video, programme.duration)
    if audio:
        audio = _measured(audio, programme.audio[0], programme.duration)
    warnings = []
    if rendition.streaming and rendition.streaming.hls:
        if _is_uneven(rendition, programme):
            warnings.append(_UNEVEN)
        if rendition.container == "ts" and video and video.codecs.startswith("hvc1"):
            warnings.append(_HEVC_IN_TS)
    others = tuple(map(_codec_string, programme.audio[1:]))
    return replace(
        rendition, video=video, audio=audio, other_audio_codecs=others, warnings=tuple(warnings)
    )


def _measured(track: TrackT, feed: Feed[VideoEncode | AudioEncode], duration: Fraction) -> TrackT:
    bit_rate = round(feed.size * 8 / duration)
    return replace(track, codecs=_codec_string(feed), setup=_decoder_setup(feed), bit_rate=bit_rate)


def _is_uneven(rendition: Rendition, programme: Programme) -> bool:
    """Only HLS playlists record the peak, and one below the rate asked for surprises nobody."""
    asked = sum(feed.encode.bit_rate or 0 for feed in programme.feeds)
    return rendition.peak_bit_rate > max(asked, _UNEVEN_RATIO * rendition.bit_rate)


def _codec_string(feed: Feed[VideoEncode | AudioEncode]) -> str:
    """As in RFC 6381, and empty for a codec that no manifest lists."""
    config = feed.extradata
    match feed.encode.codec:
        case "H.264":
            return f"avc1.{config[1:4].hex()}"
        case "H.265":
            return _hevc(config)
        case "vp9" if isinstance(feed.encode, VideoEncode):
            return _vp9(feed.encode)
        case "av1":
            return _av1(config)
        case "AAC":  # HE-AAC's configuration starts like that of its AAC-LC core
            return f"mp4a.40.{_AAC_EXTENSIONS.get(feed.encode.profile, config[0] >> 3)}"
    return _FIXED.get(feed.encode.codec, "")


def _decoder_setup(feed: Feed[VideoEncode | AudioEncode]) -> bytes:
    """For H.264 the parameter sets with start codes; for the others, their configuration."""
    if feed.encode.codec != "H.264":
        return feed.extradata
    config, position, setup = feed.extradata, 5, b""
    for count_mask in (0x1F, 0xFF):  # sequence sets, then picture sets
        count = config[position] & count_mask
        position += 1
        for _ in range(count):
            end = position + 2 + int.from_bytes(config[position : position + 2])
            setup += _START_CODE + config[position + 2 : end]
            position = end
    return setup


def _hevc(config: bytes) -> str:
    """ISO/IEC 14496-15, annex E."""
    space = ("", "A", "B", "C")[config[1] >> 6]
    compatibility = int(f"{int.from_bytes(config[2:6]):032b}"[::-1], 2)
    tier = "H" if config[1] & 0x20 else "L"
    constraints = "".join(f".{byte:02X}" for byte in config[6:12].rstrip(b"\0"))
    return f"hvc1.{space}{config[1] & 0x1F}.{compatibility:X}.{tier}{config[12]}{constraints}"


def _vp9(encode: VideoEncode) -> str:
    """It has no configuration to read, so the level is the lowest that the stream fits."""
    area = encode.size.width * encode.size.height
    fitting = (
        n for n, (most, rate) in _VP9_LEVELS.items() if area <= most and area * encode.rate <= rate
    )
    deep = "10" in encode.pixel_format
    return f"vp09.{'02' if deep else '00'}.{next(fitting, 62)}.{'10' if deep else '08'}"


def _av1(config: bytes) -> str:
    tier = "H" if config[2] & 0x80 else "M"
    depth = 12 if config[2] & 0x20 else 10 if config[2] & 0x40 else 8
    return f"av01.{config[1] >> 5}.{config[1] & 0x1F:02}{tier}.{depth:02}"
