"""What is learnt by decoding a job's files, between probing and planning."""

from collections.abc import Mapping
from typing import NamedTuple

from reelastic.spec.encodes import AudioEncode
from reelastic.spec.facts import MediaFacts, Size
from reelastic.spec.failures import Failure
from reelastic.spec.plan import Cut

# In dB; None for audio that is too quiet to be corrected.
Gain = float | Failure | None


class Complexity(NamedTuple):
    """The bit rate that H.264 needs for a timeline at level 7, in pictures of `area` pixels."""

    rate: float
    area: int


class Analysis(NamedTuple):
    """A failure here costs only the outputs that need the measurement."""

    images: dict[str, Size | Failure]  # of overlays, by bucket and key
    audio_files: Mapping[str, MediaFacts | Failure] = {}  # by bucket and key
    # For each encode that is normalised, as it is planned without them.
    gains: Mapping[tuple[tuple[Cut, ...], AudioEncode], Gain] = {}
