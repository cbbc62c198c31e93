"""What a user is told when captions do not come out quite as they went in."""

from collections.abc import Iterator, Sequence

from reelastic.captions.write.cea608 import can_spell
from reelastic.spec.captions import CaptionTrack

NO_TRACKS = "No caption tracks were found, so this output has no captions."


def repeated(language: str) -> str:
    return f"An input has several caption tracks in {language!r}; only the first was used."


def out_of_range(language: str) -> str:
    return (
        f"None of the captions in {language!r} falls within this output; "
        "if their times start late, as at 01:00:00, give a negative TimeOffset."
    )


def cea608_limits(tracks: Sequence[CaptionTrack], late: int) -> Iterator[str]:
    for track in tracks:
        if not can_spell(track.cues):
            yield (
                f"The captions in {track.language!r} have characters that CEA-608 lacks, "
                "which it shows as question marks."
            )
    if late:
        yield f"{late} caption(s) come too fast for CEA-608, and are over a second late or lost."
