"""Common Encryption (ISO/IEC 23001-7): puts encrypted samples into our fragmented MP4."""

import struct
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from io import BytesIO
from itertools import accumulate, pairwise
from pathlib import Path
from typing import BinaryIO, NamedTuple

from msgspec.structs import replace

from reelastic import boxes
from reelastic.packaging import shaka
from reelastic.spec.drm import SampleEncryption
from reelastic.spec.rendition import Rendition, Segment

_WAY_TO_DESCRIPTIONS = (b"mdia", b"minf", b"stbl")
_ENTRY_FIELDS = {b"encv": 78, b"enca": 28}  # the bytes before a sample entry's own boxes
_HAS_SUBSAMPLES = 0x2
_SUBSAMPLE_SIZE = 6
_HAS_DESCRIPTION = 0x2  # a flag of `tfhd`
_CLEAR_DESCRIPTION = 2
# The header bytes of AV1's OBUs. Our encoder starts a keyframe with its sequence header and
# metadata, whose sizes each fit in one byte.
_SEQUENCE_HEADER, _METADATA, _PADDING = b"\x0a", b"\x2a", b"\x7a"


class _Sample(NamedTuple):
    data: memoryview
    entry: bytes  # its IV and subsamples, as in `senc`
    flags: bytes  # of that box


class _Track:
    def __init__(self, made: shaka.Track, heads: Mapping[int, bytes]) -> None:
        with made.header.open("rb") as file:
            stsd = boxes.locate(file, b"moov", b"trak", *_WAY_TO_DESCRIPTIONS, b"stsd").read(file)
        self._kind, entry = boxes.children(stsd[8:])[0]
        sinf = dict(boxes.children(entry[_ENTRY_FIELDS[self._kind] :]))[b"sinf"]
        self._scheme = {kind: body for kind, body in boxes.children(sinf) if kind != b"frma"}
        self._iv_size = dict(boxes.children(self._scheme[b"schi"]))[b"tenc"][7]
        samples = (sample for data in made.segments() for sample in self._read(data))
        self.samples = (
            each._replace(data=memoryview(heads[n] + each.data[len(heads[n]) :]))
            if n in heads
            else each
            for n, each in enumerate(samples)
        )

    def _read(self, segment: bytes) -> Iterator[_Sample]:
        for box in boxes.scan(BytesIO(segment)):
            if box.kind != b"moof":
                continue
            traf = dict(boxes.children(segment[box.body : box.end]))[b"traf"]
            run, senc = boxes.read_run(traf), dict(boxes.children(traf))[b"senc"]
            position, start = box.start + run.offset, 8
            for size in run.sizes:
                end = start + self._iv_size
                if senc[3] & _HAS_SUBSAMPLES:
                    end += 2 + _SUBSAMPLE_SIZE * int.from_bytes(senc[end : end + 2])
                data = memoryview(segment)[position : position + size]
                yield _Sample(data, senc[start:end], senc[:4])
                position, start = position + size, end

    def described(self, content: bytes, keep_clear: bool) -> bytes:
        """A `trak` that says how it is encrypted. Clear fragments use a second description."""
        parts = []
        for kind, body in boxes.children(content):
            if kind in _WAY_TO_DESCRIPTIONS:
                body = self.described(body, keep_clear)
            elif kind == b"stsd":
                [(codec, entry)] = boxes.children(body[8:])
                scheme = (boxes.build(*each) for each in self._scheme.items())
                sinf = boxes.build(b"sinf", boxes.build(b"frma", codec), *scheme)
                entries = [boxes.build(self._kind, entry, sinf), *[body[8:]] * keep_clear]
                body = body[:4] + len(entries).to_bytes(4) + b"".join(entries)
            parts.append(boxes.build(kind, body))
        return b"".join(parts)


class _Growth:
    """Where the bytes of a file have moved to, as its boxes grew."""

    def __init__(self) -> None:
        self._ends, self._shifts = [0], [0]

    def note(self, old_end: int, new_end: int) -> None:
        self._ends.append(old_end)
        self._shifts.append(new_end - old_end)

    def position(self, old: int) -> int:
        return old + self._shifts[bisect_right(self._ends, old) - 1]

    def segment(self, old: Segment) -> Segment:
        offset = self.position(old.offset)
        return replace(old, offset=offset, size=self.position(old.offset + old.size) - offset)


def hide_av1_metadata(path: Path) -> dict[int, bytes]:
    """Shaka Packager 3.8 fails at a metadata OBU, so empty padding OBUs take its place.

    Gives how the samples that were changed began, by their number. That part stays clear.
    """
    heads = {}
    with path.open("r+b") as file:
        for number, start in enumerate(_video_positions(file)):
            file.seek(start)
            head = hidden = b""
            while (kind := file.read(1)) in (_SEQUENCE_HEADER, _METADATA):
                unit = kind + (size := file.read(1)) + file.read(size[0])
                pairs, odd = divmod(len(unit), 2)
                padding = _PADDING + b"\x80" * odd + b"\0" + (_PADDING + b"\0") * (pairs - 1)
                head, hidden = head + unit, hidden + (padding if kind == _METADATA else unit)
            if hidden != head:
                heads[number] = head
                file.seek(start)
                file.write(hidden)
    return heads


def _video_positions(file: BinaryIO) -> Iterator[int]:
    for box in boxes.scan(file):
        for kind, body in boxes.children(box.read(file)) if box.kind == b"moof" else ():
            if kind == b"traf" and (run := boxes.read_run(body)).track == 1:
                yield from accumulate(run.sizes[:-1], initial=box.start + run.offset)


def rewrite(
    rendition: Rendition,
    made: Sequence[shaka.Track],
    heads: Mapping[int, bytes],
    settings: SampleEncryption,
    folder: Path,
    home: str,
) -> Rendition:
    """Writes new files under `home`, with the same fragments and times.

    `heads` are what `hide_av1_metadata` gave.
    """
    tracks, growths = [_Track(each, {} if n else heads) for n, each in enumerate(made)], []
    clear = rendition.segments[: settings.clear_segments]

    def copy(source: str, name: str, clear_until: int) -> str:
        with (folder / source).open("rb") as plain, (folder / home / name).open("wb") as out:
            growths.append(_rewrite_file(plain, out, tracks, settings, clear_until))
        return f"{home}/{name}"

    def number(segment: Segment) -> int:
        return 0 if rendition.single_file else rendition.segment_at(segment.start)

    clear_ends = {number(segment): segment.offset + segment.size for segment in clear}
    paths = [copy(path, f"{n}.m4s", clear_ends.get(n, 0)) for n, path in enumerate(rendition.paths)]
    init_path = rendition.init_path and copy(rendition.init_path, "init.mp4", 0)
    if any(next(track.samples, None) for track in tracks):
        raise shaka.mismatch()
    return replace(
        rendition,
        paths=tuple(paths),
        init_path=init_path,
        header_size=growths[0].position(rendition.header_size),
        segments=tuple(growths[number(each)].segment(each) for each in rendition.segments),
        keyframes=tuple(growths[number(each)].segment(each) for each in rendition.keyframes),
    )


def _rewrite_file(
    plain: BinaryIO,
    out: BinaryIO,
    tracks: Sequence[_Track],
    settings: SampleEncryption,
    clear_until: int,
) -> _Growth:
    growth, indexes, tops = _Growth(), [], boxes.scan(plain)
    for box in tops:
        content = box.read(plain)
        if box.kind == b"moof":
            media, clear = next(tops), box.start < clear_until
            trafs = [body for kind, body in boxes.children(content) if kind == b"traf"]
            samples = [_samples_of(boxes.read_run(traf), tracks) for traf in trafs]
            out.write(_moof(content, samples, clear))
            growth.note(box.end, out.tell())
            plain.seek(media.start)
            out.write(plain.read((media.end if clear else media.body) - media.start))
            out.writelines(sample.data for run in samples for sample in run if not clear)
            if out.tell() != growth.position(media.end):
                raise shaka.mismatch()
            continue
        if box.kind == b"moov":
            content = _moov(content, tracks, settings)
        elif box.kind == b"sidx":
            indexes.append(box)
        out.write(boxes.build(box.kind, content))
        growth.note(box.end, out.tell())
    for box in indexes:
        out.seek(growth.position(box.body))
        out.write(_reindexed(box.read(plain), box.end, growth))
    return growth


def _samples_of(run: boxes.Run, tracks: Sequence[_Track]) -> list[_Sample]:
    samples = [shaka.take(tracks[run.track - 1].samples) for _ in run.sizes]
    if tuple(len(sample.data) for sample in samples) != run.sizes:
        raise shaka.mismatch()
    return samples


def _moov(content: bytes, tracks: Sequence[_Track], settings: SampleEncryption) -> bytes:
    own, keep_clear = iter(tracks), settings.clear_segments > 0
    parts = [
        boxes.build(kind, next(own).described(body, keep_clear) if kind == b"trak" else body)
        for kind, body in boxes.children(content)
    ]
    return b"".join([*parts, *dict.fromkeys(system.pssh for system in settings.systems)])


def _moof(content: bytes, samples: Sequence[Sequence[_Sample]], clear: bool) -> bytes:
    def built(growth: int) -> bytes:
        runs, moof = iter(samples), b""
        for kind, body in boxes.children(content):
            if kind == b"traf":
                body = _traf(body, growth, clear)
                start = 16 + len(moof) + len(body)  # after the headers of `moof` and `traf`
                body += b"" if clear else _encryption_boxes(next(runs), start)
            moof += boxes.build(kind, body)
        return moof

    return boxes.build(b"moof", built(len(built(0)) - len(content)))


def _traf(content: bytes, growth: int, clear: bool) -> bytes:
    parts = []
    for kind, body in boxes.children(content):
        if kind == b"trun":  # the samples now lie further from the start of the `moof`
            body = body[:8] + (int.from_bytes(body[8:12]) + growth).to_bytes(4) + body[12:]
        elif kind == b"tfhd" and clear:
            flags, track = struct.unpack_from(">II", body)
            rest = body[12 if flags & _HAS_DESCRIPTION else 8 :]
            body = struct.pack(">III", flags | _HAS_DESCRIPTION, track, _CLEAR_DESCRIPTION) + rest
        parts.append(boxes.build(kind, body))
    return b"".join(parts)


def _encryption_boxes(samples: Sequence[_Sample], start: int) -> bytes:
    """`start` is where they will stand, counted from the `moof`."""
    count, entries = len(samples).to_bytes(4), [sample.entry for sample in samples]
    senc = boxes.build(b"senc", samples[0].flags, count, *entries)
    if not any(entries):  # whole samples under a constant IV
        return senc
    sizes = bytes(map(len, entries))
    table = (sizes[:1], count) if len(set(sizes)) == 1 else (b"\0", count, sizes)
    saiz = boxes.build(b"saiz", bytes(4), *table)

    def saio(first_entry: int) -> bytes:
        return boxes.build(b"saio", struct.pack(">III", 0, 1, first_entry))

    return saiz + saio(start + len(saiz) + len(saio(0)) + 16) + senc


def _reindexed(sidx: bytes, end: int, growth: _Growth) -> bytes:
    """Each reference has its size, its duration and where to start decoding."""
    table, width = (32, 8) if sidx[0] else (24, 4)
    first = end + int.from_bytes(sidx[table - 4 - width : table - 4])
    entries = list(struct.iter_unpack(">I8s", sidx[table:]))
    edges = map(growth.position, accumulate((size for size, _ in entries), initial=first))
    return sidx[:table] + b"".join(
        struct.pack(">I8s", stop - start, rest)
        for (start, stop), (_, rest) in zip(pairwise(edges), entries, strict=True)
    )
