"""The audio tracks that an output makes of the inputs."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, TypeVar, get_args

from msgspec.structs import replace

from reelastic.plan.copying import can_pass_through
from reelastic.plan.mixes import AudioFiles, Selection, Signal, channels_in, mixed, selections
from reelastic.plan.timeline import Timeline
from reelastic.spec.analysis import Analysis
from reelastic.spec.audio import AudioRole, AudioSelector, MixPart
from reelastic.spec.encodes import AudioCodec, AudioEncode
from reelastic.spec.facts import AudioFacts, MediaFacts
from reelastic.spec.failures import Fault, JobError, JobWarning, WarningKind, need
from reelastic.spec.job import AudioSpec, Container, InputSpec
from reelastic.spec.plan import Cut
from reelastic.spec.streaming import Streaming
from reelastic.spec.times import nearest

T = TypeVar("T")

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


_PASSED: dict[str, AudioCodec] = {"aac": "AAC", "ac3": "ac3", "eac3": "eac3"}
_NOT_PASSED = JobWarning(
    WarningKind.COMPATIBILITY,
    "The audio was encoded again in its own codec. Only an unbroken track of AAC-LC, AC-3 or "
    "E-AC-3 that starts with an MP4 or MOV file, and is not cut or mixed, is passed through.",
)


def plan_audio(
    wanted: AudioSpec, container: Container, timeline: Timeline, files: AudioFiles
) -> tuple[list[AudioEncode], list[JobWarning]]:
    """An encode for each track, and warnings."""
    encodes: list[AudioEncode] = []
    warnings = list(wanted.warnings)
    for selected in selections(wanted, timeline.inputs, files):
        audio, copy = wanted, False
        if wanted.passthrough and any(signal.parts for each in selected for signal in each):
            audio, copy = _as_in_input(wanted, selected, container, timeline)
            warnings += [] if copy else [_NOT_PASSED]
        found = next((channels_in(each) for each in selected if each), _SILENT_CHANNELS)
        mix = audio.channels or _channels(audio, len(audio.remix) if audio.remix else found)
        signals = [mixed(each, audio.remix, mix) for each in selected]
        whole = _encode(audio, container, timeline, signals, mix)
        if audio.sources is not None:
            warnings += _about_sources(selected, files, timeline.spec.inputs)
        if (most := max((each.channels for each in signals if each.parts), default=0)) > mix:
            warnings.append(_downmixed(most, mix))
        picks: list[int | Literal["all", "silence"]] = ["all"]
        if audio.mono_tracks:
            picks = [*range(mix)]
            picks.extend("silence" for _ in range(audio.least_tracks - mix))
        encodes += (replace(whole, pick=pick, copy=copy) for pick in picks)
    return encodes, warnings


def _as_in_input(
    audio: AudioSpec, selected: Sequence[Selection], container: Container, timeline: Timeline
) -> tuple[AudioSpec, bool]:
    """With the format of the first track that is selected, and whether that can be copied."""
    parts = [[part for signal in each for part in signal.parts] for each in selected]
    track = next(part.track for each in parts for part in each)
    codec = _PASSED.get(track.codec)
    if not codec or (codec != "AAC" and container in ("aac", "ismv")):
        cause = f"{track.codec} audio cannot be passed through into {container}; choose a codec."
        raise JobError(Fault.INVALID, cause)
    audio = replace(audio, codec=codec, profile=audio.profile if codec == "AAC" else None)
    if can_pass_through(parts[0], timeline):
        same = {"sample_rate": track.sample_rate, "channels": track.channels}
        return replace(audio, bit_rate=track.bit_rate, quality=None, **same), True
    if codec == "AAC":
        return audio, False
    return replace(audio, sample_rate=48000, quality=None, channel_choices=(1, 2, 6)), False


def _encode(
    audio: AudioSpec, container: Container, timeline: Timeline, signals: Sequence[Signal], mix: int
) -> AudioEncode:
    """`signals` has one for each input."""
    sources = tuple(signal.parts for signal in signals)
    leading = [parts[0].track for parts in sources if parts]
    sample_rate = audio.sample_rate or (leading[0].sample_rate if leading else _SILENT_RATE)
    rates = _sample_rates(audio.codec, audio.profile, container, audio.bit_rate or 0)
    if rates and not audio.sample_rate:
        sample_rate = rates[min(bisect_left(rates, sample_rate), len(rates) - 1)]
    # Audio that is moved, or from another file, lasts as long as the input.
    whole = timeline.inputs[-1].duration
    ends = (whole if part.file or part.offset else part.track.end for part in sources[-1])
    length = timeline.length(max(ends, default=whole))
    by_default = tuple(tuple(map(MixPart, facts.audio)) for facts in timeline.inputs)
    labels = audio.labels
    language = _agreed(track.language for track in leading)
    role = _agreed(_role(track) for track in leading) if audio.sources is not None else None
    return AudioEncode(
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
        sources=None if sources == by_default else sources,
        loudness=audio.loudness,
        language=labels.language if labels.force_language else language or labels.language,
        role=labels.role if labels.force_role else role or labels.role,
        name=labels.name,
    )


def _agreed(values: Iterable[T | None]) -> T | None:
    stated = {value for value in values if value}
    return stated.pop() if len(stated) == 1 else None


def _role(track: AudioFacts) -> AudioRole | None:
    return next((role for role in get_args(AudioRole) if role in track.dispositions), None)


def _about_sources(
    selected: Sequence[Selection], files: AudioFiles, inputs: Sequence[InputSpec]
) -> Iterator[JobWarning]:
    if silent := [f"#{n + 1}" for n, each in enumerate(selected) if not (each or inputs[n].black)]:
        whose = "The input" if len(selected) == 1 else f"Input {', '.join(silent)}"
        text = f"{whose} has no audio for a track of the output, which is silent there."
        yield JobWarning(WarningKind.NO_AUDIO, text)
    parts = (part for each in selected for signal in each for part in signal.parts)
    for path in dict.fromkeys(part.file for part in parts if part.file):
        yield from (
            replace(w, text=f"Of a separate audio file: {w.text}")
            for w in need(files[path]).warnings
        )


def track_warnings(facts: MediaFacts, selectors: Sequence[AudioSelector]) -> Iterator[JobWarning]:
    """Of an input, for which the job has these selectors. What it chose is no news to it."""
    chose = any(each.by != "default" for each in selectors) or all(each.file for each in selectors)
    for track in facts.audio:
        yield from (
            w for w in track.warnings if not (chose and w.kind == WarningKind.TRACK_LEFT_OUT)
        )


def with_role(streaming: Streaming, audio: Sequence[AudioEncode]) -> Streaming:
    """Manifests mark an audio description as the track itself does."""
    if streaming.audio and any(track.role == "visual_impaired" for track in audio):
        return replace(streaming, audio=replace(streaming.audio, describes_video=True))
    return streaming


def normalised(
    encodes: Sequence[AudioEncode], cuts: tuple[Cut, ...], analysis: Analysis
) -> tuple[list[AudioEncode], list[JobWarning]]:
    """With the gains that were measured for them."""
    tracks, warnings = [], []
    for encode in encodes:
        gain = need(analysis.gains.get((cuts, encode), 0.0))
        if gain is not None:
            tracks.append(replace(encode, gain=gain))
            continue
        assert encode.loudness
        tracks.append(replace(encode, loudness=replace(encode.loudness, target=None)))
        text = f"The audio is below {encode.loudness.floor:g} LUFS, so its level was left as it is."
        warnings.append(JobWarning(WarningKind.AUDIO_LEVEL, text))
    return tracks, warnings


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
