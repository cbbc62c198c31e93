"""The captions that a video's pictures carry."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

from reelastic.captions.commands import FIELD_1, FIELD_2, PACKET_DATA, PACKET_START
from reelastic.captions.read import cea608, cea708
from reelastic.spec.captions import Cue

Pictures = Sequence[tuple[Fraction, bytes]]  # when each is shown, and its triplets


def read_cc_data(pictures: Pictures) -> tuple[Cue, ...]:
    """The first channel that is not empty: CC1 to CC4, and then the CEA-708 services."""
    for field in (FIELD_1, FIELD_2):
        pairs = ((time, pair[0], pair[1]) for time, _, pair in _pairs(pictures, field))
        if cues := cea608.decode(pairs):
            return tuple(cues)
    return next(filter(None, read_services(pictures).values()), ())


def read_services(pictures: Pictures) -> dict[int, tuple[Cue, ...]]:
    pairs = _pairs(pictures, PACKET_START, PACKET_DATA)
    services = cea708.decode((time, kind == PACKET_START, pair) for time, kind, pair in pairs)
    return {number: tuple(cues) for number, cues in services.items()}


def _pairs(pictures: Pictures, *kinds: int) -> Iterator[tuple[Fraction, int, bytes]]:
    for time, triplets in pictures:
        for at in range(0, len(triplets) - 2, 3):
            if (kind := triplets[at] | 0xF8) in kinds:
                yield time, kind, triplets[at + 1 : at + 3]
