"""Tracks that a job picks by name: one source in each input, joined whatever their languages."""

from collections.abc import Sequence
from fractions import Fraction
from functools import partial
from itertools import groupby

from msgspec.structs import replace

from reelastic.captions.languages import base_language
from reelastic.captions.read.collector import Parsed
from reelastic.captions.read.streams import read_closed_captions, read_stream
from reelastic.captions.text import plain, stacked
from reelastic.captions.timeline import place
from reelastic.captions.tracks import InputTrack, as_counted, input_track
from reelastic.spec.captions import (
    UNDETERMINED,
    CaptionTrack,
    Cue,
    FoundCaptions,
    NamedTrack,
    TextStream,
)
from reelastic.spec.facts import MediaFacts
from reelastic.spec.failures import Fault, JobError
from reelastic.spec.job import CaptionSource
from reelastic.spec.plan import Cut
from reelastic.spec.times import Timecode, nearest


def file_track(
    source: CaptionSource, captions: Parsed, facts: MediaFacts, timecode: Timecode | None
) -> InputTrack:
    """`timecode` is that of the input's first frame, for a file whose times are on that line."""
    assert source.file
    offset = source.file.offset or Fraction(0)
    if timecode and facts.video:
        whole_frames = nearest(offset * facts.video.rate) / facts.video.rate
        offset = whole_frames + facts.video.start - as_counted(timecode, captions.counting)
    track = CaptionTrack(source.language or UNDETERMINED, captions.cues)
    return InputTrack(track, offset, warnings=tuple(filter(None, [captions.warning])))


def inner_track(
    source: CaptionSource, found: FoundCaptions, facts: MediaFacts, number: int
) -> InputTrack:
    """Closed captions may be absent, but a subtitle track must exist. `number` is the input's."""
    if source.channel:
        read = partial(read_closed_captions, found, source.channel)
        return input_track(source.language or UNDETERMINED, read)
    stream = _stream(source, found, number)
    read = partial(read_stream, stream, facts.video.coded.height if facts.video else 0)
    unasked = stream.forced and not (source.stream or source.track)
    return input_track(stream.language, read, stream.label, unasked)


def _stream(source: CaptionSource, found: FoundCaptions, number: int) -> TextStream:
    texts = {stream.index: stream for stream in found.streams}
    codecs = dict(found.subtitles)
    if source.stream:
        wanted, index = f"stream {source.stream}", source.stream - 1
    elif source.track:
        wanted = f"subtitle track {source.track}"
        index = found.subtitles[source.track - 1][0] if source.track <= len(codecs) else -1
    else:
        tag = source.language and base_language(source.language)
        wanted = f"a text track in {source.language!r}" if tag else "a text track"
        fitting = (
            stream.index
            for stream in sorted(found.streams, key=lambda stream: stream.forced)
            if tag in (None, base_language(stream.language))
        )
        index = next(fitting, -1)
    if index in texts:
        return texts[index]
    if index in codecs:
        problem = f"which is {codecs[index]} and not text; give a caption file instead"
    else:
        present = ", ".join(f"stream {i + 1} ({texts[i].language!r})" for i in sorted(texts)[:8])
        problem = f"whose text tracks are: {present or 'none'}"
    cause = f"The caption source {source.name!r} asks for {wanted} of input #{number}, {problem}."
    raise JobError(Fault.INVALID, cause)


def joined(
    wanted: NamedTrack, parts: Sequence[tuple[Cut, InputTrack]]
) -> tuple[CaptionTrack, list[str]]:
    """With warnings. Cuts of an input that lacks the source are not among the parts."""
    entries = [entry for _, entry in parts]
    if cause := next((entry.unreadable for entry in entries if entry.unreadable), None):
        raise JobError(Fault.EMBEDDED_CAPTIONS_UNREADABLE, f"{cause} Give a caption file instead.")
    cues = [cue for cut, entry in parts for cue in place(entry.track.cues, entry.offset, cut)]
    if not wanted.styled:
        cues = [replace(cue, italics=(), top=False) for cue in cues]
    if wanted.merged:
        cues = _merged(cues)
    warnings = [text for entry in entries for text in entry.warnings]
    if any(entry.track.cues for entry in entries) and not cues:
        warnings.append(
            f"None of the captions of {wanted.source!r} falls within this output; if their times "
            "start elsewhere than the input's, as at 01:00:00, give them a time offset."
        )
    elif entries and not cues and not wanted.channel:
        warnings.append(f"The caption source {wanted.source!r} has no captions.")
    known = (entry.track.language for entry in entries if entry.track.language != UNDETERMINED)
    language = wanted.language or next(known, UNDETERMINED)
    label = plain(wanted.label or "") or next((e.track.label for e in entries), None)
    return CaptionTrack(language, tuple(cues), label), warnings


def _merged(cues: Sequence[Cue]) -> list[Cue]:
    def times(cue: Cue) -> tuple[Fraction, Fraction]:
        return cue.start, cue.end

    return [stacked(*span, [*alike]) for span, alike in groupby(sorted(cues, key=times), times)]
