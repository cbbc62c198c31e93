"""What is learnt by decoding a job's files, between probing and planning."""

from typing import NamedTuple

from reelastic.spec.facts import Size
from reelastic.spec.failures import Failure


class Analysis(NamedTuple):
    """A failure here costs only the outputs that need the measurement."""

    images: dict[str, Size | Failure]  # of overlays, by bucket and key
