"""The audio tracks that an output makes of the inputs."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import Literal

from msgspec.structs import replace

from reelastic.plan.timeline import Timeline
from reelastic.spec.encodes import AudioEncode
from reelastic.spec.failures import JobWarning, WarningKind
from reelastic.spec.job import AudioSpec, Container
from reelastic.spec.times import nearest

_MOST_CHANNELS = 8
_SILENT_CHANNELS, _SILENT_RATE = 2, 48000  # where the input has no audio to follow
_MPEG1_RATES = (32000, 44100, 48000)
_MPEG2_RATES = (16000, 22050, 24000)  # these carry at most 160 kbit/s
_AAC_RATES = (8000, 11025, 12000, *_MPEG2_RATES, *_MPEG1_RATES, 64000, 88200, 96000)
_VORBIS_RATES = range(8000, 192_001)
# What each quality takes for one channel, on average.
_CHANNEL_KILOBITS = {
    "AAC": (40, 56, 72, 96),
    "mp3": (122, 112, 95, 88, 82, 65, 58, 50, 42, 32),
    "vorbis": (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 250),
}


def plan_audio(
    audio: AudioSpec, container: Container, timeline: Timeline
) -> tuple[list[AudioEncode], list[JobWarning]]:
    """An encode for each track, and warnings."""
    tracks = timeline.inputs[0].audio
    found = timeline.inputs[0].audio_channels if tracks else 0
    mix = audio.channels or _channels(audio, found or _SILENT_CHANNELS)
    sample_rate = audio.sample_rate or (tracks[0].sample_rate if tracks else _SILENT_RATE)
    rates = _sample_rates(audio.codec, audio.profile, container, audio.bit_rate or 0)
    if rates and not audio.sample_rate:
        sample_rate = rates[min(bisect_left(rates, sample_rate), len(rates) - 1)]
    last = timeline.inputs[-1]
    length = timeline.length(max((track.end for track in last.audio), default=last.duration))
    languages = {facts.audio_language for facts in timeline.inputs} - {None}
    whole = AudioEncode(
        codec=audio.codec,
        sample_rate=sample_rate,
        samples=max(1, nearest(length * sample_rate)),
        mix=mix,
        bit_rate=audio.bit_rate or _usual_bit_rate(audio, mix),
        quality=None if audio.codec == "AAC" else audio.quality,
        dolby=audio.dolby,
        profile=audio.profile,
        bit_depth=audio.bit_depth,
        signed=audio.signed,
        language=languages.pop() if len(languages) == 1 else None,
    )
    warnings = [*audio.warnings, *[_downmixed(found, mix)] * (found > mix)]
    if not audio.mono_tracks:
        return [whole], warnings
    picks: list[int | Literal["silence"]] = [*range(mix)]
    picks.extend("silence" for _ in range(audio.least_tracks - mix))
    return [replace(whole, pick=pick) for pick in picks], warnings


def _downmixed(found: int, wanted: int) -> JobWarning:
    text = f"The input's {found} audio channels were mixed down to {wanted}."
    return JobWarning(WarningKind.DOWNMIXED, text, (("found", str(found)), ("wanted", str(wanted))))


def _usual_bit_rate(audio: AudioSpec, channels: int) -> int | None:
    if audio.codec in ("ac3", "eac3"):
        return 96_000 * min(channels, 4)  # as ETSI TS 102 366 advises
    if audio.quality is None:
        return None
    full_range = min(channels, 5)
    if audio.codec == "AAC" and audio.profile != "AAC-LC":
        full_range = 1 if audio.profile == "HE-AACv2" else full_range
        return 500 * _CHANNEL_KILOBITS["AAC"][audio.quality] * full_range
    return 1000 * _CHANNEL_KILOBITS[audio.codec][audio.quality] * full_range


def _channels(audio: AudioSpec, found: int) -> int:
    if choices := audio.channel_choices:
        return next((count for count in choices if count >= found), choices[-1])
    if audio.profile == "HE-AACv2":
        return 2
    if audio.codec in ("mp3", "mp2") or audio.profile == "HE-AAC":
        return min(found, 2)
    if audio.codec == "AAC" and found == 7:
        return _MOST_CHANNELS  # few decoders know AAC's 6.1
    return min(found, _MOST_CHANNELS)


def _sample_rates(codec: str, profile: str | None, container: str, bit_rate: int) -> Sequence[int]:
    """The rates to choose from, rising; empty where any will do."""
    if codec == "opus" or container == "mxf":
        return (48000,)
    if codec == "mp3" and container == "flv":
        return (44100,)
    if codec in ("mp3", "mp2"):
        return _MPEG1_RATES if bit_rate > 160_000 else _MPEG2_RATES + _MPEG1_RATES
    if codec == "AAC":
        return _MPEG1_RATES if profile in ("HE-AAC", "HE-AACv2") else _AAC_RATES
    return _VORBIS_RATES if codec == "vorbis" else ()
