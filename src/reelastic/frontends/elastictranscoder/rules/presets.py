"""Creating presets."""

from msgspec.structs import asdict, replace

from reelastic.frontends.elastictranscoder.rules.codecs import (
    OPTION_DEFAULTS,
    audio_problems,
    thumbnail_problems,
    video_problems,
    video_size_problems,
    watermark_problems,
    with_proper_names,
)
from reelastic.frontends.elastictranscoder.rules.problems import Problems, either, refuse
from reelastic.frontends.elastictranscoder.wire.messages import CreatePresetRequest
from reelastic.frontends.elastictranscoder.wire.pipeline import arn
from reelastic.frontends.elastictranscoder.wire.preset import (
    AudioCodecOptions,
    AudioParameters,
    Preset,
    VideoParameters,
)
from reelastic.refusals import invalid
from reelastic.settings import Settings

_MP4_VIDEO = ("H.264", "H.265", "av1")

# Container: (video codecs, audio codecs).
CODECS: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "mp4": (_MP4_VIDEO, ("AAC", "mp3", "opus")),
    "fmp4": (_MP4_VIDEO, ("AAC", "opus")),
    "ts": (("H.264", "H.265"), ("AAC", "mp3")),
    "flv": (("H.264",), ("AAC", "mp3")),
    "webm": (("vp8", "vp9", "av1"), ("vorbis", "opus")),
    "mpg": (("mpeg2",), ("mp2",)),
    "mxf": (("mpeg2",), ("pcm",)),
    "gif": (("gif",), ()),
    "mp3": ((), ("mp3",)),
    "mp2": ((), ("mp2",)),
    "flac": ((), ("flac",)),
    "oga": ((), ("vorbis", "flac", "opus")),
    "ogg": ((), ("vorbis", "flac", "opus")),
    "wav": ((), ("pcm",)),
}


def new_preset(request: CreatePresetRequest, id: str, settings: Settings) -> Preset:
    video, audio = request.video, request.audio
    if video and video.codec_options is None:
        raise invalid("The ''codecOptions'' field in video is not allowed to be null.")
    preset = Preset(id=id, arn=arn(settings, "preset", id), **asdict(request))
    preset.video = video = video and with_proper_names(video)
    refuse(_container_problems(preset))
    refuse(_setting_problems(preset))
    # Terraform replaces a preset whose echo differs, so only the original's defaults are added.
    return replace(
        preset,
        video=_video_with_defaults(video) if video else None,
        audio=_audio_with_defaults(audio) if audio else None,
    )


def _container_problems(preset: Preset) -> Problems:
    container = preset.container
    parts = (("Video", preset.video), ("Audio", preset.audio))
    for (kind, part), codecs in zip(parts, CODECS[container], strict=True):
        if part and not codecs:
            yield f"The {container} container cannot hold {kind.lower()}; remove {kind}."
        elif part and part.codec not in codecs:
            yield (
                f"{kind}:Codec must be {either(codecs)} in the {container} container, "
                f"not {part.codec}."
            )
    if preset.video:
        return
    if not preset.audio:
        yield "A preset needs Audio, Video or both."
    elif preset.audio.channels == "0":
        yield "Audio:Channels cannot be 0 in a preset without Video: the output would be empty."
    elif container == "mxf":
        yield "The mxf container needs Video."
    if preset.thumbnails:
        yield "Thumbnails need Video; remove Thumbnails from an audio-only preset."


def _setting_problems(preset: Preset) -> Problems:
    if video := preset.video:
        yield from video_problems(video, preset.container)
        yield from video_size_problems(video)
        yield from watermark_problems(video)
        if preset.thumbnails:
            yield from thumbnail_problems(preset.thumbnails, video)
    if preset.audio:
        yield from audio_problems(preset.audio, preset.container)


def _video_with_defaults(video: VideoParameters) -> VideoParameters:
    options = {key: value for key, value in (video.codec_options or {}).items() if value}
    if video.codec == "H.264":
        options = OPTION_DEFAULTS | options
    default_rate = "30" if video.frame_rate == "auto" else None
    return replace(
        video, codec_options=options, max_frame_rate=video.max_frame_rate or default_rate
    )


def _audio_with_defaults(audio: AudioParameters) -> AudioParameters:
    if audio.codec != "AAC" or (audio.codec_options and audio.codec_options.profile):
        return audio
    return replace(audio, codec_options=AudioCodecOptions(profile="AAC-LC"))
