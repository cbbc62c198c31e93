"""Chooses each input's caption tracks, and joins them across a job's clips."""

from collections.abc import Iterable, Sequence
from fractions import Fraction

from reelastic.captions.languages import standard_tag
from reelastic.captions.timeline import place
from reelastic.spec.captions import MAX_TRACKS, CaptionTrack, Cue, too_many_tracks
from reelastic.spec.job import CaptionMerge
from reelastic.spec.plan import Cut
from reelastic.spec.values import Value


class InputTrack(Value, frozen=True):
    track: CaptionTrack
    offset: Fraction = Fraction(0)


def merge(
    policy: CaptionMerge, embedded: Sequence[InputTrack], sidecars: Sequence[InputTrack]
) -> list[InputTrack]:
    """One track for each language. Sidecars come first, since the first track is the default."""
    given = _by_language(sidecars)
    if policy == "sidecar-only":
        return list(given.values())
    found = _by_language(embedded)
    if policy == "prefer-embedded":
        given |= {tag: found[tag] for tag in given if tag in found}
    return [*given.values(), *(track for tag, track in found.items() if tag not in given)]


def repeated_languages(tracks: Sequence[InputTrack], used: Sequence[InputTrack]) -> list[str]:
    """Those in which one of `tracks` is used, and another of them is lost for that."""
    first = _by_language(tracks)
    return [
        entry.track.language
        for entry in tracks
        if (winner := first[standard_tag(entry.track.language)]) is not entry
        and any(winner is each for each in used)
    ]


def _by_language(tracks: Sequence[InputTrack]) -> dict[str, InputTrack]:
    """The first track of each language."""
    chosen: dict[str, InputTrack] = {}
    for entry in tracks:
        chosen.setdefault(standard_tag(entry.track.language), entry)
    return chosen


def stitch(clips: Iterable[tuple[Cut, Sequence[InputTrack]]]) -> tuple[CaptionTrack, ...]:
    """Tracks join only where their languages are spelt alike."""
    cues: dict[str, list[Cue]] = {}
    labels: dict[str, str | None] = {}
    for cut, tracks in clips:
        for entry in tracks:
            language = entry.track.language
            cues.setdefault(language, []).extend(place(entry.track.cues, entry.offset, cut))
            labels[language] = labels.get(language) or entry.track.label
        if len(cues) > MAX_TRACKS:
            raise too_many_tracks(len(cues))
    return tuple(CaptionTrack(name, tuple(cues[name]), labels[name]) for name in cues)
