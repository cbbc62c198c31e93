"""An output's caption tracks: lines up each input's, chooses among them and joins them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import partial

from reelastic.captions.languages import base_language, standard_tag
from reelastic.captions.read.collector import Parsed, Unreadable
from reelastic.captions.read.streams import read_closed_captions, read_stream
from reelastic.captions.text import plain
from reelastic.captions.timeline import place
from reelastic.spec.captions import (
    MAX_TRACKS,
    UNDETERMINED,
    CaptionTrack,
    Cue,
    FoundCaptions,
    too_many_tracks,
)
from reelastic.spec.facts import MediaFacts
from reelastic.spec.failures import Fault, JobError
from reelastic.spec.job import CaptionFile, CaptionMerge
from reelastic.spec.plan import Cut
from reelastic.spec.times import Timecode
from reelastic.spec.values import Value

_NAMED_TRACKS = 4


class InputTrack(Value, frozen=True):
    track: CaptionTrack
    offset: Fraction = Fraction(0)
    forced: bool = False
    # These concern only an output that uses the track.
    warnings: tuple[str, ...] = ()
    unreadable: str | None = None  # why


class CutCaptions(Value, frozen=True):
    """A cut of an input, with the captions that it could have."""

    cut: Cut
    policy: CaptionMerge
    sidecars: Sequence[InputTrack]
    embedded: Sequence[InputTrack] = ()
    unsupported: Sequence[tuple[str, str]] = ()  # as in FoundCaptions


def sidecar_track(file: CaptionFile, captions: Parsed, facts: MediaFacts) -> InputTrack:
    language = file.language or UNDETERMINED
    track = CaptionTrack(language, captions.cues, plain(file.label or "") or None)
    offset, doubt = (file.offset, None) if file.offset is not None else _line_up(captions, facts)
    if doubt:
        doubt = (
            f"The times in {file.location.key!r} were taken to follow the input's timecode, which "
            f"starts at {doubt}; if they count from zero, give the file a time offset of 0."
        )
    return InputTrack(track, offset, warnings=tuple(filter(None, (captions.warning, doubt))))


def _line_up(captions: Parsed, facts: MediaFacts) -> tuple[Fraction, str | None]:
    """The offset that the input's timecode calls for, and that timecode if zero fits as well."""
    if not (facts.timecode and facts.timecode.frames and facts.video):
        return Fraction(0), None
    start = as_counted(facts.timecode, captions.counting) - facts.video.start
    length, cues = facts.duration, captions.cues
    by_timecode = [cue for cue in cues if cue.end > start and cue.start < start + length]
    from_zero = sum(cue.start < length for cue in cues)
    # A file that follows the timecode may have a title card before it, so one cue proves nothing.
    too_early = sum(cue.start < start for cue in cues) if from_zero else 0
    too_late = sum(cue.start >= length for cue in by_timecode)
    if not by_timecode or too_early > too_late:
        return Fraction(0), None
    return -start, str(facts.timecode) if from_zero >= len(by_timecode) else None


def as_counted(timecode: Timecode, counting: Timecode | None) -> Fraction:
    """The time that a caption file means by the same label. 01:00:00 is 3600 s in SRT, and
    3603.6 s in an SCC file that drops no frames, whichever kind of timecode the input has."""
    hours, minutes, seconds, frame = timecode.label
    whole = Fraction((hours * 60 + minutes) * 60 + seconds)
    if counting:
        whole = Timecode.at(hours, minutes, seconds, 0, counting.rate, counting.drop_frame).seconds
    return whole + frame / timecode.rate


def embedded_tracks(found: FoundCaptions, facts: MediaFacts) -> list[InputTrack]:
    """The best first."""
    height = facts.video.coded.height if facts.video else 0
    tracks = [
        input_track(
            stream.language, partial(read_stream, stream, height), stream.label, stream.forced
        )
        for stream in found.streams
    ]
    tracks.append(input_track(UNDETERMINED, partial(read_closed_captions, found)))
    used = (entry for entry in tracks if entry.track.cues or entry.unreadable)
    return sorted(used, key=lambda entry: entry.forced)


def input_track(
    language: str, read: Callable[[], Parsed], label: str | None = None, forced: bool = False
) -> InputTrack:
    try:
        cues, warning, _ = read()
    except Unreadable as error:
        cause = f"Its track in {language!r} has no usable caption. {error}"
        return InputTrack(CaptionTrack(language, ()), forced=forced, unreadable=cause)
    warnings = [warning] if warning else []
    if forced:
        warnings.append(
            f"The input's only subtitles in {language!r} are forced ones, "
            "which leave out most of the dialogue."
        )
    track = CaptionTrack(language, cues, plain(label or "") or None)
    return InputTrack(track, forced=forced, warnings=tuple(warnings))


def output_tracks(clips: Sequence[CutCaptions]) -> tuple[tuple[CaptionTrack, ...], list[str]]:
    """With warnings of what was lost on the way."""
    chosen = [(clip, _merge(clip)) for clip in clips]
    used = [entry for _, entries in chosen for entry in entries]
    if cause := next((entry.unreadable for entry in used if entry.unreadable), None):
        remedy = "Give a sidecar file in its place, or leave the input's own captions out."
        raise JobError(Fault.EMBEDDED_CAPTIONS_UNREADABLE, f"{cause} {remedy}")
    names = _joined_names([entries for _, entries in chosen])
    tracks = _stitch(((clip.cut, entries) for clip, entries in chosen), names)
    warnings = [text for entry in used for text in entry.warnings]
    warnings += (text for clip, entries in chosen for text in _left_out(clip, entries))
    have_cues = {names[entry.track.language] for entry in used if entry.track.cues}
    warnings += (
        f"None of the captions in {track.language!r} falls within this output; if their times "
        "start late, as at 01:00:00, and the input's timecode does not, give a negative "
        "time offset."
        for track in tracks
        if not track.cues and track.language in have_cues
    )
    if not tracks:
        warnings.append("No caption tracks were found, so this output has no captions.")
    return tracks, warnings


def _merge(clip: CutCaptions) -> list[InputTrack]:
    """One track for each language. Sidecars come first, since the first track is the default."""
    given, found = _by_language(clip.sidecars), _by_language(clip.embedded)
    if clip.policy == "prefer-embedded":
        given |= {tag: entry for tag, entry in found.items() if tag in given and not entry.forced}
    return [*given.values(), *(entry for tag, entry in found.items() if tag not in given)]


def _left_out(clip: CutCaptions, used: Sequence[InputTrack]) -> Iterator[str]:
    """Warnings of tracks that are lost, and not because the merge policy says so."""
    for tracks in (clip.sidecars, clip.embedded):
        first = _by_language(tracks)
        for entry in tracks:
            language = entry.track.language
            winner = first[standard_tag(language)]
            if winner is not entry and any(winner is each for each in used):
                kept = "the full one" if entry.forced and not winner.forced else "one"
                yield f"An input has several caption tracks in {language!r}; only {kept} was used."
    covered = _by_language([entry for entry in used if not entry.forced])
    lost = [
        f"{tag!r} ({codec})" for tag, codec in clip.unsupported if standard_tag(tag) not in covered
    ]
    if lost:
        named = ", ".join(list(dict.fromkeys(lost))[:_NAMED_TRACKS])
        yield f"Subtitle tracks that cannot be read as text were left out, such as {named}."


def _by_language(tracks: Sequence[InputTrack]) -> dict[str, InputTrack]:
    """The first track of each language."""
    chosen: dict[str, InputTrack] = {}
    for entry in tracks:
        chosen.setdefault(standard_tag(entry.track.language), entry)
    return chosen


def _joined_names(clips: Sequence[Sequence[InputTrack]]) -> dict[str, str]:
    """For each spelling of a language, that of the first track which it joins.

    `en` joins `en-US`, unless an input has both or the job also has another kind, such as `en-GB`.
    """
    spellings = [entry.track.language for tracks in clips for entry in tracks]
    kinds: dict[str, set[str]] = defaultdict(set)
    for each in spellings:
        kinds[base_language(each)].add(standard_tag(each))
    apart = {base for base, tags in kinds.items() if len(tags - {base}) > 1}
    for tracks in clips:
        counts = Counter(base_language(entry.track.language) for entry in tracks)
        apart.update(base for base, count in counts.items() if count > 1)
    first: dict[str, str] = {}
    return {
        each: first.setdefault(
            standard_tag(each) if base_language(each) in apart else base_language(each), each
        )
        for each in spellings
    }


def _stitch(
    clips: Iterable[tuple[Cut, Sequence[InputTrack]]], names: Mapping[str, str]
) -> tuple[CaptionTrack, ...]:
    cues: dict[str, list[Cue]] = {}
    labels: dict[str, str | None] = {}
    for cut, tracks in clips:
        for entry in tracks:
            language = names[entry.track.language]
            cues.setdefault(language, []).extend(place(entry.track.cues, entry.offset, cut))
            labels[language] = labels.get(language) or entry.track.label
        if len(cues) > MAX_TRACKS:
            raise too_many_tracks(len(cues))
    return tuple(CaptionTrack(name, tuple(cues[name]), labels[name]) for name in cues)
