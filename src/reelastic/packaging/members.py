"""The outputs that a manifest lists, and whether a player can switch between them."""

from collections.abc import Sequence
from fractions import Fraction

from reelastic.spec.captions import CaptionRendition
from reelastic.spec.failures import Fault, JobError
from reelastic.spec.job import ManifestSpec
from reelastic.spec.rendition import Rendition


def distinct_captions(
    renditions: Sequence[Rendition], caption_format: str, *, playlists: bool = False
) -> list[CaptionRendition]:
    """Members share their caption settings, so each language is listed once.

    An output that is in both HLS and DASH has each WebVTT track as a playlist and as a file.
    """
    found: dict[tuple[str, str], CaptionRendition] = {}
    for rendition in renditions:
        for caption in rendition.captions:
            if caption.format == caption_format and caption.key.endswith(".m3u8") == playlists:
                found.setdefault((caption.language, caption.channel), caption)
    return list(found.values())


def hls_peers(manifests: Sequence[ManifestSpec]) -> dict[int, set[int]]:
    """For each output in a master playlist, all that are tied to it through any of them."""
    peers: dict[int, set[int]] = {}
    for manifest in manifests:
        if manifest.format == "hls":
            joined = {peer for index in manifest.outputs for peer in peers.get(index, {index})}
            peers |= dict.fromkeys(joined, joined)
    return peers


def misaligned(renditions: Sequence[Rendition]) -> tuple[Rendition, Rendition] | None:
    """Two videos whose segments do not start together, if there are such.

    Each video can only cut between its own frames, so starts may differ by less than a frame.
    Not in Smooth, whose players ask every rendition for a fragment by one start time.
    """
    videos = [(rendition, rendition.video) for rendition in renditions if rendition.video]
    if not videos:
        return None
    frame = 1 / min(video.rate for _, video in videos)
    # The last frames differ too, so only some renditions may have a segment that starts there.
    end = min(rendition.duration for rendition, _ in videos) - frame
    first, *others = (rendition for rendition, _ in videos)
    slack = Fraction(1, 1_000_000) if first.container == "ismv" else frame
    for other in others:
        ours, theirs = ([segment.start for segment in r.segments] for r in (first, other))
        unmatched = ours[len(theirs) :] + theirs[len(ours) :]
        apart = any(abs(a - b) >= slack for a, b in zip(ours, theirs, strict=False))
        if apart or any(start < end for start in unmatched):
            return first, other
    return None


def check_alignment(renditions: Sequence[Rendition]) -> None:
    if pair := misaligned(renditions):
        raise JobError(
            Fault.SEGMENTS_MISALIGNED,
            f"The keyframes of outputs {pair[0].index + 1} and {pair[1].index + 1} fall at "
            "different times; give them GOPs of the same length in seconds.",
        )
