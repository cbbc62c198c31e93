"""The outputs that a playlist lists, and whether a player can switch between them."""

from collections.abc import Sequence
from fractions import Fraction

from reelastic.spec.captions import CaptionRendition
from reelastic.spec.failures import Fault, JobError
from reelastic.spec.rendition import Rendition


def distinct_captions(
    renditions: Sequence[Rendition], caption_format: str
) -> list[CaptionRendition]:
    """Members share their caption settings, so each language is listed once."""
    found: dict[str, CaptionRendition] = {}
    for rendition in renditions:
        for caption in rendition.captions:
            if caption.format == caption_format:
                found.setdefault(caption.language, caption)
    return list(found.values())


def check_alignment(renditions: Sequence[Rendition]) -> None:
    """Raises unless the segments of all the video start together.

    Each video can only cut between its own frames, so starts may differ by less than a frame.
    Not in Smooth, whose players ask every rendition for a fragment by one start time.
    """
    videos = [(rendition, rendition.video) for rendition in renditions if rendition.video]
    if not videos:
        return
    frame = 1 / min(video.rate for _, video in videos)
    # The last frames differ too, so only some renditions may have a segment that starts there.
    end = min(rendition.duration for rendition, _ in videos) - frame
    first, *others = (rendition for rendition, _ in videos)
    slack = Fraction(1, 1_000_000) if first.delivery == "smooth" else frame
    for other in others:
        ours, theirs = ([segment.start for segment in r.segments] for r in (first, other))
        unmatched = ours[len(theirs) :] + theirs[len(ours) :]
        apart = any(abs(a - b) >= slack for a, b in zip(ours, theirs, strict=False))
        if apart or any(start < end for start in unmatched):
            raise JobError(
                Fault.SEGMENTS_MISALIGNED,
                f"The keyframes of outputs {first.index + 1} and {other.index + 1} fall at "
                "different times; give them GOPs of the same length in seconds.",
            )
