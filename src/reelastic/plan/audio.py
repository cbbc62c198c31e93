"""The audio tracks that a preset makes of the inputs."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import Literal

from msgspec.structs import replace

from reelastic.frontends.elastictranscoder.wire.preset import AudioCodecOptions, AudioParameters
from reelastic.plan.timeline import Timeline
from reelastic.spec.encodes import AudioEncode
from reelastic.spec.failures import JobWarning, WarningKind
from reelastic.spec.times import nearest

_MOST_CHANNELS = 8
_MPEG1_RATES = (32000, 44100, 48000)
_MPEG2_RATES = (16000, 22050, 24000)  # these carry at most 160 kbit/s
_AAC_RATES = (8000, 11025, 12000, *_MPEG2_RATES, *_MPEG1_RATES, 64000, 88200, 96000)
_VORBIS_RATES = range(8000, 192_001)
_DEFAULT_BIT_RATE = 128_000


def plan_audio(
    audio: AudioParameters, container: str, timeline: Timeline
) -> tuple[list[AudioEncode], list[JobWarning]]:
    """An encode for each track, and warnings."""
    options = audio.codec_options or AudioCodecOptions()
    tracks = timeline.inputs[0].audio
    found = sum(track.channels for track in tracks)
    mix = _channels(audio, options, found)
    bit_rate = None
    if audio.codec not in ("pcm", "flac"):
        bit_rate = int(audio.bit_rate) * 1000 if audio.bit_rate else _DEFAULT_BIT_RATE
    if audio.sample_rate and audio.sample_rate != "auto":
        sample_rate = int(audio.sample_rate)
    else:
        sample_rate = tracks[0].sample_rate
        if rates := _sample_rates(audio.codec, options.profile, container, bit_rate or 0):
            sample_rate = rates[min(bisect_left(rates, sample_rate), len(rates) - 1)]
    length = timeline.length(max(track.end for track in timeline.inputs[-1].audio))
    bit_depth = int(options.bit_depth or 16)
    whole = AudioEncode(
        codec=audio.codec,
        sample_rate=sample_rate,
        samples=max(1, nearest(length * sample_rate)),
        mix=mix,
        bit_rate=bit_rate,
        profile=_aac_profile(options) if audio.codec == "AAC" else None,
        bit_depth=bit_depth,
        signed=options.signed == "Signed" if options.signed else bit_depth > 8,
    )
    warnings = [_downmixed(found, mix)] * (found > mix)
    if audio.audio_packing_mode in (None, "SingleTrack"):
        return [whole], warnings
    picks: list[int | Literal["silence"]] = [*range(mix)]
    if audio.audio_packing_mode == "OneChannelPerTrackWithMosTo8Tracks":
        picks.extend("silence" for _ in range(_MOST_CHANNELS - mix))
    return [replace(whole, pick=pick) for pick in picks], warnings


def _downmixed(found: int, wanted: int) -> JobWarning:
    text = f"The input's {found} audio channels were mixed down to {wanted}."
    return JobWarning(WarningKind.DOWNMIXED, text, (("found", str(found)), ("wanted", str(wanted))))


def _aac_profile(options: AudioCodecOptions) -> str:
    return options.profile if options.profile and options.profile != "auto" else "AAC-LC"


def _channels(audio: AudioParameters, options: AudioCodecOptions, found: int) -> int:
    if audio.channels and audio.channels != "auto":
        return int(audio.channels)
    if options.profile == "HE-AACv2":
        return 2
    if audio.codec in ("mp3", "mp2") or options.profile == "HE-AAC":
        return min(found, 2)
    if audio.codec == "AAC" and found == 7:
        return _MOST_CHANNELS  # few decoders know AAC's 6.1
    return min(found, _MOST_CHANNELS)


def _sample_rates(codec: str, profile: str | None, container: str, bit_rate: int) -> Sequence[int]:
    """The rates that `auto` may choose from, rising; empty where any will do."""
    if codec == "opus" or container == "mxf":
        return (48000,)
    if codec == "mp3" and container == "flv":
        return (44100,)
    if codec in ("mp3", "mp2"):
        return _MPEG1_RATES if bit_rate > 160_000 else _MPEG2_RATES + _MPEG1_RATES
    if codec == "AAC":
        return _MPEG1_RATES if profile in ("HE-AAC", "HE-AACv2") else _AAC_RATES
    return _VORBIS_RATES if codec == "vorbis" else ()
