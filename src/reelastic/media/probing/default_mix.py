"""Decides which audio tracks are heard when a job names none, and where each goes."""

import math
import re
import struct
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import NamedTuple

import av
from av.stream import Disposition, Stream
from msgspec.structs import replace

from reelastic import boxes
from reelastic.media.audio.limiter import HEADROOM
from reelastic.media.audio.mixing import HALF_POWER, NO_SPEAKER, speakers_of
from reelastic.media.late_tracks import HEADERLESS
from reelastic.media.probing import levels
from reelastic.media.probing.tracks import (
    Sampled,
    Tracks,
    is_secondary,
    is_titled,
    language_of,
    left_out,
    number_of,
    title_of,
)
from reelastic.spec.facts import AudioFacts, MediaFacts
from reelastic.spec.failures import Fault, JobError, JobWarning, WarningKind
from reelastic.spec.sources import Source

# Matroska has no channel labels, so editors put them in the title.
_TITLED_SPEAKERS = {
    **dict.fromkeys(("l", "fl", "left", "front left"), "FL"),
    **dict.fromkeys(("r", "fr", "right", "front right"), "FR"),
    **dict.fromkeys(("c", "fc", "center", "centre"), "FC"),
    **dict.fromkeys(("ls", "sl", "left surround", "surround left"), "SL"),
    **dict.fromkeys(("rs", "sr", "right surround", "surround right"), "SR"),
    **dict.fromkeys(("lrs", "bl", "back left", "rear left"), "BL"),
    **dict.fromkeys(("rrs", "br", "back right", "rear right"), "BR"),
    "lfe": "LFE",
    "lt": "DL",
    "rt": "DR",
}
_DOWNMIX_SIDES = {"DL": "FL", "DR": "FR"}
_MICROPHONE = re.compile(r"\bmi(c|[ck]r[oó](ph|f)on[eo]?)\d*\b")
# A `tkhd` box's track ID and alternate group, by its version (ISO/IEC 14496-12).
_TRACK_HEADERS = (struct.Struct(">12xI18xH"), struct.Struct(">20xI22xH"))
_HANDOVER = Fraction(1)  # seconds for which a track may overlap the one that replaces it


class Mixed(NamedTuple):
    """A track with its place in the mix, as `AudioFacts` records it."""

    track: Sampled
    speakers: tuple[str, ...] = ()
    gain: float = 1.0
    turned_down: float = 1.0  # the part of that gain which brings it under full scale


# One track, or several that are the channels of one layout.
Version = list[Mixed]


def default_mix(source: Source, tracks: Sequence[Sampled], also: Collection[int]) -> list[Mixed]:
    """Of tracks that are ranked, the best first. Those whose index is in `also` are added."""
    if not tracks:
        return []
    data = {
        t.stream.index: levels.data_channels(source, t.stream, _frame(t), len(tracks) > 1)
        for t in tracks
    }
    tracks = [t for t in tracks if len(data[t.stream.index]) < _frame(t).layout.nb_channels]
    if not tracks:
        cause = "Its audio is Dolby E or other data (SMPTE 337); export it decoded."
        raise JobError(Fault.UNSUPPORTED, cause)
    mix = _around_first(source, tracks) if len(tracks) > 1 else [Mixed(tracks[0])]
    if len(mix) < len(tracks) and not levels.is_audible(source, _streams(mix)):
        # Any voice, in any language, is more use than a track that is silent to its end.
        rest = (track for track in tracks if track.stream not in _streams(mix))
        if audible := next((t for t in rest if levels.is_audible(source, [t.stream])), None):
            mix = _around_first(source, [audible, *(t for t in tracks if t is not audible)])
    used = [each.track for each in mix]
    mix += [Mixed(track) for track in tracks if track.stream.index in also and track not in used]
    mix = [_without_data(each, data[each.track.stream.index]) for each in mix]
    return _within_full_scale(source, mix)


def _without_data(mixed: Mixed, data: Collection[int]) -> Mixed:
    """The other channels are taken in the usual order, as a label for all cannot be right."""
    if not data:
        return mixed
    count = _frame(mixed.track).layout.nb_channels
    rest = iter(speakers_of(av.AudioLayout(f"{count - len(data)} channels")))
    return mixed._replace(
        speakers=tuple(NO_SPEAKER if n in data else next(rest) for n in range(count))
    )


def _around_first(source: Source, tracks: Sequence[Sampled]) -> list[Mixed]:
    """The first track, and those that belong with it. A dub or a commentary never does."""
    role = _role(tracks[0])
    peers = [
        track
        for track in tracks
        if _role(track) == role
        or (_role(track) == (None, False) and _is_microphone([track.stream]))
    ]
    versions = _versions(source, sorted(peers, key=lambda track: track.stream.index))
    versions.sort(key=lambda version: min(peers.index(each.track) for each in version))
    return _heard(source, versions) if len(versions) > 1 else versions[0]


def _role(track: Sampled) -> tuple[str | None, bool]:
    from langcodes import standardize_tag  # slow to load

    language = language_of(track.stream)  # "ger", "deu" and "de" are one language
    return language and standardize_tag(language), is_secondary(track.stream)


def _is_microphone(streams: Sequence[Stream]) -> bool:
    return any(is_titled(stream, _MICROPHONE) for stream in streams)


def _frame(track: Sampled) -> av.AudioFrame:
    assert isinstance(track.frame, av.AudioFrame)
    return track.frame


def _label(track: Sampled) -> tuple[str, ...]:
    """The speakers of a track that says it is part of a layout; else none."""
    speakers = speakers_of(_frame(track).layout)
    if speakers == ("FC",):  # FFmpeg does not tell the centre from plain mono
        titled = _TITLED_SPEAKERS.get((title_of(track.stream) or "").lower())
        return (titled,) if titled else ()
    is_whole = len(speakers) > 2 or speakers in (("FL", "FR"), ("DL", "DR"))
    return () if is_whole else speakers


def _versions(source: Source, tracks: Sequence[Sampled]) -> list[Version]:
    versions: list[Version] = []
    plain: list[Sampled] = []
    for run in _runs(tracks):
        if len(run) > 1 and any(_label(each.track) for each in run):
            versions.append(run)
        else:
            plain += (each.track for each in run)
    monos = [track for track in plain if _frame(track).layout.nb_channels == 1]
    if len(monos) > 1 and _are_channels(source, [track.stream for track in monos]):
        left, right, *rest = monos
        repeats = levels.copies(source, [track.stream for track in monos]) if rest else []
        rest = [track for track in rest if track.stream not in repeats]
        sides = [Mixed(left, ("FL",)), Mixed(right, ("FR",))]
        versions.append(sides + [Mixed(track, gain=HALF_POWER) for track in rest])
        plain = [track for track in plain if track not in monos]
    return versions + [[Mixed(track)] for track in plain]


def _are_channels(source: Source, monos: Sequence[Stream]) -> bool:
    """Whether unlabelled mono tracks are the channels of one recording, as they mostly are."""
    defaults = [bool(stream.disposition & Disposition.default) for stream in monos]
    if any(defaults) and not defaults[0]:
        return False  # someone chose among them
    if all((stream.name or "").startswith("pcm_") for stream in monos):
        return True  # as cameras and editing systems write them, used or not
    if not all(levels.is_audible(source, [stream]) for stream in monos[:2]):
        return False  # a voice beside a silent track belongs on both sides
    is_mp4 = monos[0].container.format.name.startswith("mov")
    if language_of(monos[0]) or (is_mp4 and all(defaults[:2])):
        return True
    # A player plays only the first, so the second may be a dub.
    return levels.delay_between(*(levels.excerpt(source, [each]) for each in monos[:2])) == 0


def _runs(tracks: Sequence[Sampled]) -> Iterator[Version]:
    """Neighbouring tracks that have no speaker in common."""
    run: Version = []
    for track in tracks:
        named = _label(track) or speakers_of(_frame(track).layout)
        speakers = tuple(_DOWNMIX_SIDES.get(speaker, speaker) for speaker in named)
        if any(speaker in each.speakers for each in run for speaker in speakers):
            yield run
            run = []
        run.append(Mixed(track, speakers))
    yield run


def _streams(version: Version) -> list[Stream]:
    return [each.track.stream for each in version]


def _heard(source: Source, versions: Sequence[Version]) -> list[Mixed]:
    """The best version with those that play beside it, and another if all these begin silent."""
    together = _played_together(source, versions)
    mix = _without_repeats(source, together) if len(together) > 1 else together[0]

    def is_audible(version: Version) -> bool:
        return levels.is_audible(source, _streams(version), levels.EXCERPT_SECONDS)

    others = [version for version in versions if version not in together]
    if others and not is_audible(mix):
        # It is no alternative to a track that is silent meanwhile, and that one may yet begin.
        return mix + next(filter(is_audible, others), [])
    return mix


def _played_together(source: Source, versions: Sequence[Version]) -> list[Version]:
    """MP4 and MOV play every enabled track, but one of each alternate group.

    Other formats play one track, so only a title shows that a microphone goes with another.
    """
    best, *others = versions
    is_mp4 = _streams(best)[0].container.format.name.startswith("mov")
    groups = _alternate_groups(source) if is_mp4 else {}
    together = [best]
    for version in others:
        streams = _streams(version)
        taken = {groups.get(stream.id) for each in together for stream in _streams(each)}
        is_alternate = bool({groups.get(stream.id) for stream in streams} & taken - {0})
        enabled = is_mp4 and any(stream.disposition & Disposition.default for stream in streams)
        is_downmix = speakers_of(_frame(version[0].track).layout)[0] in _DOWNMIX_SIDES
        accompanies = all(_is_microphone(_streams(each)) for each in together)
        if _is_microphone(streams) or accompanies or (enabled and not (is_alternate or is_downmix)):
            together.append(version)
    return together


def _alternate_groups(source: Source) -> dict[int, int]:
    """By track ID, as far as the header is whole. FFmpeg does not read them."""
    groups = {}
    with source.open() as file, suppress(StopIteration, struct.error):
        movie = boxes.locate(file, b"moov")
        for track in boxes.scan(file, movie.body, movie.end):
            for box in boxes.scan(file, track.body, track.end) if track.kind == b"trak" else ():
                if box.kind == b"tkhd":
                    header = file.read(_TRACK_HEADERS[1].size)
                    track_id, group = _TRACK_HEADERS[header.startswith(b"\1")].unpack_from(header)
                    groups[track_id] = group
    return groups


def _without_repeats(source: Source, versions: Sequence[Version]) -> list[Mixed]:
    """Recorders often put one signal on several tracks, and remuxers enable every encode of it."""

    def form(version: Version) -> list[object]:
        return [(each.track.stream.name, _frame(each.track).layout.name) for each in version]

    mix, excerpts = list(versions[0]), [levels.excerpt(source, _streams(versions[0]))]
    for version in versions[1:]:
        excerpt = levels.excerpt(source, _streams(version))
        delay = levels.delay_between(excerpts[0], excerpt)
        # An exact copy does no harm, and may differ later on. A delayed one would echo.
        if delay is None or (delay == 0 and form(version) == form(versions[0])):
            mix += version
            excerpts.append(excerpt)
    gain = levels.gain_of_sum(excerpts)
    return [each._replace(gain=each.gain * gain) for each in mix]


def _within_full_scale(source: Source, mix: list[Mixed]) -> list[Mixed]:
    """One gain for all, which keeps their balance and their dynamics."""
    floats = (e.track for e in mix if levels.has_float_samples(e.track.stream, _frame(e.track)))
    peak = max((levels.peak(source, track.stream) for track in floats), default=1)
    if peak <= 1:
        return mix
    return [e._replace(gain=e.gain * HEADROOM / peak, turned_down=HEADROOM / peak) for e in mix]


def with_tracks(
    facts: MediaFacts,
    tracks: Tracks,
    mix: Sequence[Mixed],
    measure: Callable[[Sampled], AudioFacts],
) -> MediaFacts:
    """Adds what the tracks say of themselves, those not in use, and warnings about them."""
    audio = [_labelled(*pair) for pair in zip(facts.audio, mix, strict=True)]
    used = [each.track for each in mix]
    rest = [track for track in (*tracks.audio, *tracks.foreign_audio) if track not in used]
    others = []
    for track in rest:
        with suppress(JobError):  # only a track in use can fail a job
            others.append(_labelled(measure(track), Mixed(track)))
    unused = [*tracks.unused, *(track.stream for track in rest)]
    if audio:
        warnings = (*left_out(unused, "audio"), *_level_warnings(mix[0].turned_down))
        audio[0] = replace(audio[0], warnings=audio[0].warnings + warnings)
    video = facts.video
    if video:
        video = replace(video, warnings=video.warnings + left_out(unused, "video"))
    return replace(facts, video=video, audio=tuple(audio), other_audio=tuple(others))


def _level_warnings(gain: float) -> Iterator[JobWarning]:
    if gain < 1:
        decibels = -20 * math.log10(gain)
        text = f"The input's audio is above full scale, and was turned down by {decibels:.1f} dB."
        yield JobWarning(WarningKind.AUDIO_LEVEL, text)


def _labelled(facts: AudioFacts, mixed: Mixed) -> AudioFacts:
    stream = mixed.track.stream
    return replace(
        facts,
        number=number_of(stream),
        language=language_of(stream),
        title=title_of(stream),
        layout=_frame(mixed.track).layout.name,
        dispositions=tuple(flag.name or "" for flag in stream.disposition),
        id=stream.id,
        gain_alone=mixed.turned_down,
        speakers=mixed.speakers,
        gain=mixed.gain,
        warnings=(*facts.warnings, *_data_warnings(mixed)),
    )


def _data_warnings(mixed: Mixed) -> Iterator[JobWarning]:
    if data := [str(n) for n, speaker in enumerate(mixed.speakers, 1) if speaker == NO_SPEAKER]:
        yield JobWarning(
            WarningKind.TRACK_LEFT_OUT,
            f"Channels {', '.join(data)} of the input's audio track "
            f"{number_of(mixed.track.stream)} hold Dolby E or other data, and were left out.",
        )


def successors(facts: MediaFacts, tracks: Tracks) -> set[int]:
    """The indices of unused tracks that fill the time before or after the mix.

    A broadcast may go on in another track when its codec or its programme changes.
    """
    if facts.container not in HEADERLESS:
        return set()
    eligible = {track.stream.index for track in tracks.audio if not is_secondary(track.stream)}
    taken = list(facts.audio)
    for track in facts.other_audio:
        overlap = max(min(track.end, each.end) - max(track.start, each.start) for each in taken)
        if track.index in eligible and overlap < min(_HANDOVER, (track.end - track.start) / 2):
            taken.append(track)
    return {track.index for track in taken[len(facts.audio) :]}
