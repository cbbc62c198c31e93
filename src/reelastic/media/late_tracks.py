"""Opens files in which a track first appears after the stretch that FFmpeg examines.

FLV and the MPEG streams have no header that lists every track, and PyAV gives no packets of a
stream that FFmpeg finds after opening.
"""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import BinaryIO

import av.logging
from av.container import InputContainer
from msgspec.structs import replace

from reelastic.spec.facts import MediaFacts
from reelastic.spec.sources import Source

HEADERLESS = ("flv", "live_flv", "mpeg", "mpegts")
_LISTED = re.compile(r"^ *Stream #\d+:(\d+)\S*: (?:Audio|Video):", re.MULTILINE)
_USUAL_PROBE_BYTES = 5_000_000  # FFmpeg's default
_CHEAP_BYTES = 64 * 2**20


@dataclass(frozen=True)
class Examined:
    """A source of which so many bytes are examined whenever it is opened."""

    source: Source
    demuxer: str
    length: int
    known: frozenset[int] = frozenset()  # the streams that the usual opening describes

    def open(self) -> BinaryIO:
        return self.source.open()


def with_all_tracks(source: Source, facts: MediaFacts) -> Source:
    return Examined(source, facts.container, facts.announced_by) if facts.announced_by else source


class LateTrackError(Exception):
    """The file must be opened again as `source`."""

    def __init__(self, source: Examined) -> None:
        self.source = source


def known_streams(container: InputContainer) -> frozenset[int]:
    """Before decoding. FFmpeg cannot time the packets of audio that it has only seen announced."""
    # A later table of a transport stream may give an audio track's identifier to video.
    audio = (s.index for s in container.streams.audio if getattr(s.cctx, "sample_rate", 0))
    return frozenset((*audio, *(s.index for s in container.streams.video)))


def require(
    source: Source, container: InputContainer, known: frozenset[int], indices: Collection[int]
) -> None:
    """Raises if examining the whole file would make more of these streams known."""
    may_help = container.format.name in HEADERLESS and not isinstance(source, Examined)
    if may_help and not known.issuperset(indices):
        length = (container.size or 0) + _USUAL_PROBE_BYTES
        raise LateTrackError(Examined(source, container.format.name, length, known))


def check(source: Source, container: InputContainer) -> None:
    """After reading through: raises if that met tracks that opening did not."""
    if container.format.name in HEADERLESS:
        listed = map(int, _LISTED.findall(_summary(container)))
        new = [index for index in listed if index >= len(container.streams)]
        require(source, container, known_streams(container), new)


def _summary(container: InputContainer) -> str:
    """FFmpeg's own, which alone shows every stream. PyAV takes it from the log."""
    level = av.logging.get_level()
    av.logging.set_level(av.logging.INFO)
    try:
        return container.dumps_format()
    finally:
        av.logging.set_level(level)


def announcing(facts: MediaFacts, source: Source, positions: Mapping[int, int]) -> MediaFacts:
    """`positions` says where in the file each track in use begins, by its index."""
    if not isinstance(source, Examined) or source.known >= positions.keys():
        return facts
    length = max(positions.values()) + _USUAL_PROBE_BYTES
    # Every chunk reads that much first, so a file with a very late track is decoded in one.
    return replace(facts, announced_by=length, seekable=facts.seekable and length <= _CHEAP_BYTES)


def options(source: Source) -> dict[str, str]:
    """For opening. `nobuffer` keeps memory flat by dropping the packets that were examined."""
    if not isinstance(source, Examined):
        return {}
    return {
        "probesize": str(source.length),
        "analyzeduration": str(2**62),
        "fflags": "+nobuffer",
    } | ({"scan_all_pmts": "1"} if source.demuxer == "mpegts" else {})


def rewind(source: Source, container: InputContainer) -> None:
    """After opening with `options`."""
    if isinstance(source, Examined):
        container.seek(0, unsupported_byte_offset=True)
