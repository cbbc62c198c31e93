"""The captions that go inside an output's own file."""

from collections.abc import Sequence
from typing import NamedTuple

from reelastic.captions.languages import three_letter_code
from reelastic.captions.timeline import flatten
from reelastic.captions.write.cea608 import cea608_limits
from reelastic.captions.write.cea708 import CHANNELS, FASTEST, RATES, SLOWEST, Slot, frame_captions
from reelastic.spec.captions import CaptionRendition, CaptionTrack, EmbeddedCaptions
from reelastic.spec.encodes import VideoEncode
from reelastic.spec.failures import Fault, JobError
from reelastic.spec.times import format_rate


class Embedding(NamedTuple):
    captions: EmbeddedCaptions
    renditions: Sequence[CaptionRendition] = ()
    warnings: Sequence[str] = ()


def mov_text(tracks: Sequence[CaptionTrack]) -> Embedding:
    flat = (
        CaptionTrack(three_letter_code(track.language), tuple(flatten(track.cues)), track.label)
        for track in tracks
        if track.cues
    )
    return Embedding(EmbeddedCaptions(mov_text=tuple(flat)))


def cea708(tracks: Sequence[CaptionTrack], video: VideoEncode, in_playlist: bool) -> Embedding:
    if video.rate not in RATES:
        cause = "Use a preset whose FrameRate is one of those, or another caption format."
        raise JobError(Fault.CAPTION_FRAME_RATE, cause, rate=format_rate(video.rate))
    if len(tracks) > len(CHANNELS):
        if in_playlist:
            raise JobError(
                Fault.TOO_MANY_CLOSED_CAPTIONS, "Use fewer languages, or webvtt.", count=len(tracks)
            )
        cause = f"There are {len(tracks)}; use fewer languages, or another caption format."
        raise JobError(Fault.CAPTION_FORMAT_FULL, cause, format="cea-708", count=len(CHANNELS))
    if not tracks:
        return Embedding(EmbeddedCaptions())
    frames, late = frame_captions(tracks, video.rate, video.frames)
    renditions = [
        CaptionRendition(
            format="cea-708", language=track.language, label=track.label, channel=f"CC{channel}"
        )
        for track, channel in zip(tracks, CHANNELS, strict=False)
    ]
    warnings = list(cea608_limits(tracks, late))
    return Embedding(EmbeddedCaptions(cea708=frames), renditions, warnings)


def in_slots(placed: Sequence[tuple[CaptionTrack, Slot]], video: VideoEncode) -> Embedding:
    """Closed captions on the channels that the job names. Empty tracks are left out."""
    if not (placed := [(track, slot) for track, slot in placed if track.cues]):
        return Embedding(EmbeddedCaptions())
    if not SLOWEST <= video.rate <= FASTEST:
        raise JobError(
            Fault.INVALID,
            f"Closed captions need {SLOWEST} to {FASTEST} frames a second, not "
            f"{format_rate(video.rate)}; set such a frame rate, or use another caption format.",
        )
    tracks, slots = zip(*placed, strict=True)
    frames, late = frame_captions(tracks, video.rate, video.frames, slots)
    renditions = [
        CaptionRendition(
            format="cea-708", language=t.language, label=t.label, channel=f"CC{slot.channel}"
        )
        for t, slot in placed
    ]
    return Embedding(EmbeddedCaptions(cea708=frames), renditions, [*cea608_limits(tracks, late)])
