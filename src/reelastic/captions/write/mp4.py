"""Text tracks in fragmented MP4, with one TTML document in each fragment.

Smooth Streaming has a form of its own; DASH and CMAF have that of ISO/IEC 14496-30.
"""

import struct
from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

from reelastic.boxes import TFXD, build
from reelastic.captions.languages import three_letter_code
from reelastic.captions.timeline import place, segment
from reelastic.captions.write.documents import dfxp
from reelastic.spec.captions import CaptionTrack
from reelastic.spec.plan import Cut
from reelastic.spec.rendition import SMOOTH_TIMESCALE
from reelastic.spec.times import nearest

TIMESCALE = 90_000

_TRACK = 1
_VERSION_1 = 1 << 24  # in the word that holds a box's version and flags; times have 64 bits
_UNITY = struct.pack(">9I", 1 << 16, 0, 0, 0, 1 << 16, 0, 0, 0, 1 << 30)
_TRUN_FLAGS = 0x301  # a data offset, and each sample's duration and size
_BASE_IS_MOOF = 0x20000
_STARTS_WITH_SAP = 0x9000_0000  # of type 1


class _TrackKind(NamedTuple):
    handler: bytes
    media_header: bytes
    entry: bytes
    setup: bytes = b""


_SMOOTH_KIND = _TrackKind(b"text", b"nmhd", b"dfxp")
_STPP_KIND = _TrackKind(b"subt", b"sthd", b"stpp", b"http://www.w3.org/ns/ttml\0\0\0")


def fragment_lengths(bounds: Sequence[Fraction]) -> tuple[int, ...]:
    return tuple(_ticks(end) - _ticks(start) for start, end in pairwise(bounds))


def ismt(track: CaptionTrack, bounds: Sequence[Fraction]) -> bytes:
    file = bytearray(build(b"ftyp", b"isml", struct.pack(">I", 1), b"piffiso2"))
    file += _movie(track.language, SMOOTH_TIMESCALE, _ticks(bounds[-1]), _SMOOTH_KIND)
    index = []
    spans = zip(pairwise(bounds), segment(track.cues, bounds), strict=True)
    for number, ((start, end), cues) in enumerate(spans, 1):
        # In Smooth Streaming, a document's times count from the start of its fragment.
        fragment = Cut(0, start, end - start, position=Fraction(0))
        shown = [cue for whole in cues for cue in place([whole], Fraction(0), fragment)]
        document = dfxp(shown, track.language).encode()
        index.append(struct.pack(">QQBBB", _ticks(start), len(file), 1, 1, 1))
        length = _ticks(end) - _ticks(start)
        times = _box(b"uuid", "16sIQQ", TFXD, _VERSION_1, _ticks(start), length)
        file += _fragment(number, length, document, _box(b"tfhd", "4xI", _TRACK), times)
    tfra = _box(b"tfra", "IIII", _VERSION_1, _TRACK, 0, len(index), rest=b"".join(index))
    return bytes(file + build(b"mfra", tfra, _box(b"mfro", "II", 0, 8 + len(tfra) + 16)))


def stpp_header(language: str) -> bytes:
    brands = build(b"ftyp", b"iso6", struct.pack(">I", 0), b"iso6cmfcdash")
    return brands + _movie(language, TIMESCALE, 0, _STPP_KIND)


def stpp_fragment(number: int, start: Fraction, end: Fraction, document: bytes) -> bytes:
    """The document's times count from the start of the track."""
    first, stop = nearest(start * TIMESCALE), nearest(end * TIMESCALE)
    header = _box(b"tfhd", "II", _BASE_IS_MOOF, _TRACK) + _box(b"tfdt", "IQ", _VERSION_1, first)
    return _fragment(number, stop - first, document, header)


def segment_index(fragments: Sequence[bytes], bounds: Sequence[Fraction]) -> bytes:
    """For a file in which the fragments follow it."""
    ticks = pairwise(nearest(time * TIMESCALE) for time in bounds)
    references = (
        struct.pack(">III", len(fragment), stop - first, _STARTS_WITH_SAP)
        for fragment, (first, stop) in zip(fragments, ticks, strict=True)
    )
    return _box(b"sidx", "4xII10xH", _TRACK, TIMESCALE, len(fragments), rest=b"".join(references))


def _ticks(time: Fraction) -> int:
    return nearest(time * SMOOTH_TIMESCALE)


def _box(kind: bytes, layout: str, *fields: int | bytes, rest: bytes = b"") -> bytes:
    return build(kind, struct.pack(f">{layout}", *fields), rest)


def _movie(language: str, scale: int, length: int, kind: _TrackKind) -> bytes:
    code = three_letter_code(language)
    letters = sum((ord(letter) - 0x60) << 5 * at for at, letter in enumerate(reversed(code)))
    samples = build(
        b"stbl",
        _box(b"stsd", "II", 0, 1, rest=_box(kind.entry, "6xH", 1, rest=kind.setup)),
        *(_box(name, "8x") for name in (b"stts", b"stsc", b"stco")),
        _box(b"stsz", "12x"),
    )
    in_this_file = build(b"dinf", _box(b"dref", "II", 0, 1, rest=_box(b"url ", "I", 1)))
    media = build(
        b"mdia",
        _box(b"mdhd", "I16xIQH2x", _VERSION_1, scale, length, letters),
        _box(b"hdlr", "8x4s12x", kind.handler, rest=b"Captions\0"),
        build(b"minf", _box(kind.media_header, "4x"), in_this_file, samples),
    )
    enabled = _VERSION_1 | 3
    speed, volume = 1 << 16, 1 << 8
    header = (_VERSION_1, scale, length, speed, volume, _UNITY, _TRACK + 1)
    return build(
        b"moov",
        _box(b"mvhd", "I16xIQIH10x36s24xI", *header),
        build(b"trak", _box(b"tkhd", "I16xI4xQ16x36s8x", enabled, _TRACK, length, _UNITY), media),
        build(b"mvex", _box(b"trex", "4xII12x", _TRACK, 1)),
    )


def _fragment(
    number: int, length: int, document: bytes, before: bytes, after: bytes = b""
) -> bytes:
    def header(data_offset: int) -> bytes:
        run = _box(b"trun", "5I", _TRUN_FLAGS, 1, data_offset, length, len(document))
        track = build(b"traf", before, run, after)
        return build(b"moof", _box(b"mfhd", "4xI", number), track)

    return header(len(header(0)) + 8) + build(b"mdat", document)
