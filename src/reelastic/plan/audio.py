"""The audio tracks that an output makes of the inputs."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import accumulate, zip_longest
from typing import Literal, NamedTuple, TypeVar, get_args

from msgspec.structs import replace

from reelastic.plan.copying import can_pass_through
from reelastic.plan.timeline import Timeline
from reelastic.spec.audio import AudioRole, AudioSelector, AudioSource, Matrix, MixPart
from reelastic.spec.encodes import AudioCodec, AudioEncode
from reelastic.spec.facts import AudioFacts, MediaFacts, channels_of
from reelastic.spec.failures import Failure, Fault, JobError, JobWarning, WarningKind, need
from reelastic.spec.job import AudioSpec, Container, InputSpec, JobSpec
from reelastic.spec.plan import Analysis, Cut
from reelastic.spec.streaming import Streaming
from reelastic.spec.times import nearest

_DEFAULT: AudioSource = (AudioSelector(),)
_SURROUND = (2, 6, 8)  # so many mono tracks are taken for the channels of one layout

AudioFiles = Mapping[str, MediaFacts | Failure]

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


class Signal(NamedTuple):
    """Parts that add up to some channels. Those without a matrix go by their own layouts."""

    parts: tuple[MixPart, ...] = ()
    channels: int = 0


# Signals side by side, whose channels are counted through.
Selection = list[Signal]


def audio_selectors(spec: JobSpec, number: int) -> list[AudioSelector]:
    """All that the outputs use for one input."""
    tracks = (audio for output in spec.outputs for audio in output.audio if audio.sources != ())
    sources = (audio.sources[number] if audio.sources else _DEFAULT for audio in tracks)
    return list(dict.fromkeys(selector for source in sources for selector in source))


def _selections(
    audio: AudioSpec, inputs: Sequence[MediaFacts], files: AudioFiles
) -> list[tuple[Selection, ...]]:
    """For each track that the spec makes, what it takes from each input."""
    sources = (_DEFAULT,) * len(inputs) if audio.sources is None else audio.sources
    if not sources:
        cause = "An output has audio, and no input has an audio selector; add one."
        raise JobError(Fault.INVALID, cause)
    by_input = [
        _of_input(source, number, facts, files)
        for number, (source, facts) in enumerate(zip(sources, inputs, strict=True), 1)
    ]
    return list(zip_longest(*by_input, fillvalue=[]))


def _of_input(
    source: AudioSource, number: int, facts: MediaFacts, files: AudioFiles
) -> list[Selection]:
    selection: Selection = []
    for selector in source:
        path, offset, holder = None, selector.offset, facts
        name = f"Input #{number}"
        if selector.file:
            name, path = selector.file.address, selector.file.path
            holder = need(files[path])
            offset += facts.video.start if facts.video else Fraction(0)
            if not holder.audio:
                raise JobError(Fault.NO_TRACK, f"That input is {name}.", track="audio")
        signals = [
            Signal(tuple(MixPart(track, path, offset) for track in tracks), channels_of(tracks))
            for tracks in selector.select(holder, name)
        ]
        if selector.separate:
            return [[signal] for signal in signals]
        selection += [_remixed(signals, selector.remix)] if selector.remix and signals else signals
    return [selection]


def _channels_in(selection: Selection) -> int:
    return sum(signal.channels for signal in selection)


def mixed(selection: Selection, remix: Matrix | None, channels: int) -> Signal:
    """For a mix of so many channels. The result may have more, which are then mixed down."""
    if remix and selection:
        return _remixed(selection, remix)
    total = _channels_in(selection)
    are_channels = total == channels or (total == len(selection) and total in _SURROUND)
    if len(selection) > 1 and are_channels:
        return _remixed(selection, _identity(total))
    # Whole programmes, such as dialogue and music, are heard together.
    parts = tuple(part for signal in selection for part in signal.parts)
    return Signal(parts, max((signal.channels for signal in selection), default=0))


def _remixed(selection: Selection, matrix: Matrix) -> Signal:
    total = _channels_in(selection)
    if any(any(row[total:]) for row in matrix):
        cause = f"The audio is remixed from {len(matrix[0])} channels, and the input gives {total}."
        raise JobError(Fault.INVALID, cause)
    parts = []
    firsts = accumulate((signal.channels for signal in selection), initial=0)
    for signal, first in zip(selection, firsts, strict=False):
        for part in signal.parts:
            own = _product([row[first : first + signal.channels] for row in matrix], part, signal)
            if any(map(any, own)):
                parts.append(replace(part, remix=own))
    return Signal(tuple(parts), len(matrix))


def _product(outer: Sequence[Sequence[float]], part: MixPart, signal: Signal) -> Matrix:
    """From the part's own channels, by way of the signal's, to the rows of `outer`."""
    inner = part.remix or _placement(part, signal)
    return tuple(
        tuple(
            sum(gain * line[column] for gain, line in zip(row, inner, strict=False))
            for column in range(part.track.channels)
        )
        for row in outer
    )


def _placement(part: MixPart, signal: Signal) -> Matrix:
    """Tracks that are the channels of one layout count in their order; others overlap."""
    earlier = signal.parts[: signal.parts.index(part)] if part.track.speakers else ()
    first = sum(len(each.track.speakers) for each in earlier) % signal.channels
    columns = range(first, first + part.track.channels)
    return tuple(tuple(float(row == n) for n in columns) for row in range(signal.channels))


def _identity(size: int) -> Matrix:
    return tuple(tuple(float(row == column) for column in range(size)) for row in range(size))


def plan_audio(
    wanted: AudioSpec, container: Container, timeline: Timeline, files: AudioFiles
) -> tuple[list[AudioEncode], list[JobWarning]]:
    """An encode for each track, and warnings."""
    encodes: list[AudioEncode] = []
    warnings = list(wanted.warnings)
    for selected in _selections(wanted, timeline.inputs, files):
        audio, copy = wanted, False
        if wanted.passthrough and any(signal.parts for each in selected for signal in each):
            audio, copy = _as_in_input(wanted, selected, container, timeline)
            warnings += [] if copy else [_NOT_PASSED]
        found = next((_channels_in(each) for each in selected if each), _SILENT_CHANNELS)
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
