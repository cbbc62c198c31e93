"""Fragmented MP4 for DASH, HLS and CMAF: one indexed file, or a header and a file a segment."""

import math
import struct
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import accumulate, chain, groupby
from pathlib import Path
from typing import BinaryIO, NamedTuple

from msgspec.structs import replace

from reelastic import boxes
from reelastic.media.mux.feeds import (
    SHORTEST_AUDIO,
    Mark,
    Packet,
    Programme,
    Written,
    exact_time,
    segment_starts,
    timed,
    verify_keyframes,
)
from reelastic.media.mux.writer import write
from reelastic.spec.encodes import VideoEncode
from reelastic.spec.failures import Fault, JobError
from reelastic.spec.rendition import Segment
from reelastic.spec.streaming import ContainerOptions, Streaming

_MAX_INDEX_ENTRIES = 0xFFFF
_DEFAULT_LENGTH = Fraction(2)
_LONGEST_LENGTH = Fraction(2000)  # FFmpeg holds it as 32 bits of microseconds
# With the header delayed, edit lists can take out the B-frame delay and the audio priming.
_FLAGS = ("dash", "frag_keyframe", "delay_moov", "skip_trailer")
_SEGMENT_TYPE = boxes.build(b"styp", b"msdh", bytes(4), b"msdh", b"msix")
_STARTS_WITH_SAP_1 = 0x9000_0000
_COPY_SIZE = 2**20


class Fragment(NamedTuple):
    """One track's part of a `moof` and its `mdat`."""

    start: int
    end: int
    run: boxes.Run
    traf: bytes


def write_fragmented(
    programme: Programme, streaming: Streaming, options: ContainerOptions, path: Path
) -> Written:
    flags = [*_FLAGS, "global_sidx" if streaming.single_file else "skip_sidx"]
    settings = mp4_options(options, flags) | cutting_options(programme, streaming.segment_duration)
    if programme.video:
        written = _write_video(programme, streaming, settings, path)
    else:
        written = _write_audio(programme, streaming, settings, path)
    # So far each fragment is a segment. They are joined wherever the plan says where to cut.
    fragments = written.segments
    planned = streaming.cut != "each-gop" if programme.video else streaming.fragment_duration
    if not planned:
        return written
    starts = segment_starts(programme, streaming)
    runs = [list(run) for _, run in groupby(fragments, lambda f: bisect_right(starts, f.start))]
    if not streaming.single_file:
        return _split(written, runs)
    marks = [Mark(run[0].start, run[0].offset, sum(part.size for part in run)) for run in runs]
    return written._replace(segments=timed(marks, programme.duration))


def mp4_options(options: ContainerOptions, flags: Sequence[str]) -> dict[str, str]:
    if options.signed_composition_offsets:
        flags = [*flags, "negative_cts_offsets"]
    settings = {"movflags": "+".join(flags), "brand": options.major_brand}
    return {name: value for name, value in settings.items() if value}


def cutting_options(programme: Programme, length: Fraction | None) -> dict[str, str]:
    """Audio alone has no keyframes to cut at."""
    if programme.video:
        return {}
    seconds = max(length or _DEFAULT_LENGTH, programme.duration / (_MAX_INDEX_ENTRIES - 1))
    return {"frag_duration": str(round(min(seconds, _LONGEST_LENGTH) * 1_000_000))}


def fragment_starts(encode: VideoEncode, least: Fraction | None) -> list[int]:
    """The first frames: of each segment, and of each GOP that comes `least` seconds later."""
    segments, starts = set(encode.segment_starts()), list[int]()
    for frame in encode.gop_starts():
        if frame in segments or frame - starts[-1] >= round((least or 0) * encode.rate):
            starts.append(frame)
    return starts


def cut_only_at(frames: Sequence[int], packets: Iterable[Packet]) -> Iterator[Packet]:
    """FFmpeg starts a fragment at every packet that is marked as a keyframe."""
    starts = set(frames)
    for number, packet in enumerate(packets):
        if packet.is_keyframe and number not in starts:
            packet.is_keyframe = False
        yield packet


def read_fragments(file: BinaryIO) -> Iterator[Fragment]:
    tops = boxes.scan(file)
    for box in tops:
        if box.kind == b"moof":
            trafs = [body for kind, body in boxes.children(box.read(file)) if kind == b"traf"]
            end = next(tops).end
            yield from (Fragment(box.start, end, boxes.read_run(traf), traf) for traf in trafs)


def verify_fragments(encode: VideoEncode, starts: Sequence[int], counts: Sequence[int]) -> None:
    """Checks the number of frames in each fragment."""
    verify_keyframes(list(accumulate(counts, initial=0)), [*starts, encode.frames])


def _write_video(
    programme: Programme, streaming: Streaming, settings: dict[str, str], path: Path
) -> Written:
    assert programme.video
    encode = programme.video.encode
    frames = fragment_starts(encode, streaming.fragment_duration)
    _check_index(len(frames), streaming)
    runs = [cut_only_at(frames, programme.video.packets), *(a.packets for a in programme.audio)]
    write(path, "mp4", settings, programme, runs)
    keyframes, fragments, counts = [], [], []
    with path.open("rb") as file:
        leading = (fragment for fragment in read_fragments(file) if fragment.run.track == 1)
        for frame, (start, end, run, _) in zip(frames, leading, strict=False):
            keyframes.append(Mark(frame / encode.rate, start, run.offset + run.sizes[0]))
            fragments.append(Mark(frame / encode.rate, start, end - start))
            counts.append(len(run.sizes))
        verify_fragments(encode, frames, counts)
        return _with_header(file, path)._replace(
            segments=timed(fragments, programme.duration),
            keyframes=timed(keyframes, programme.duration),
        )


def _write_audio(
    programme: Programme, streaming: Streaming, settings: dict[str, str], path: Path
) -> Written:
    first = next(packets := programme.audio[0].packets)
    priming = -exact_time(first)
    write(path, "mp4", settings, programme, [chain([first], packets)])
    with path.open("rb") as file:
        written = _with_header(file, path)
        if not streaming.fragment_duration:
            return written._replace(segments=_by_samples(read_fragments(file), written.timescale))
        segments = segment_starts(programme, streaming)
        ends = [*segments[1:], programme.duration]
        length = streaming.fragment_duration
        cuts = [
            start + number * length
            for start, end in zip(segments, ends, strict=True)
            for number in range(max(1, math.ceil((end - start - SHORTEST_AUDIO) / length)))
        ]
        _check_index(len(cuts), streaming)
        recut = _recut(file, written, cuts, priming, programme.duration, streaming.single_file)
    path.unlink()
    return recut


def _check_index(fragments: int, streaming: Streaming) -> None:
    if streaming.single_file and fragments > _MAX_INDEX_ENTRIES:
        raise JobError(
            Fault.INVALID,
            f"A fragmented MP4 file can index at most {_MAX_INDEX_ENTRIES} fragments; "
            "put the keyframes further apart.",
        )


def _with_header(file: BinaryIO, path: Path) -> Written:
    mdhd = boxes.locate(file, b"moov", b"trak", b"mdia", b"mdhd").read(file)
    position = 20 if mdhd[0] else 12
    after = next(box for box in boxes.scan(file) if box.kind in (b"sidx", b"moof"))
    return Written(
        [path],
        timescale=int.from_bytes(mdhd[position : position + 4]),
        header_size=after.start,
        index_size=after.end - after.start if after.kind == b"sidx" else 0,
    )


def _by_samples(fragments: Iterator[Fragment], timescale: int) -> tuple[Segment, ...]:
    marks, time = [], Fraction(0)
    for fragment in fragments:
        marks.append(Mark(time, fragment.start, fragment.end - fragment.start))
        time += Fraction(sum(fragment.run.durations), timescale)
    return timed(marks, time)


def _recut(
    source: BinaryIO,
    written: Written,
    cuts: Sequence[Fraction],
    priming: Fraction,
    end: Fraction,
    indexed: bool,
) -> Written:
    """A copy of an audio file whose fragments start with the first packet from each cut.

    FFmpeg rounds every fragment up to whole packets, so its own drift away from the video's.
    """
    scale, path = written.timescale, written.paths[0].with_suffix(".m4a")
    ticks = [math.ceil((cut + priming) * scale) for cut in cuts[1:]]
    room = len(_index([Segment(end, Fraction(0), 0, 0)] * len(cuts), scale)) if indexed else 0
    marks = []
    with path.open("wb") as out:
        _copy(source, 0, written.header_size, out)
        out.write(bytes(room))
        runs = groupby(_samples(source), lambda sample: bisect_right(ticks, sample[0]))
        for number, (_, run) in enumerate(runs, 1):
            samples, offset = list(run), out.tell()
            size = out.write(_audio_fragment(number, samples))
            marks.append(Mark(max(Fraction(samples[0][0], scale) - priming, cuts[0]), offset, size))
        written = written._replace(paths=[path], segments=timed(marks, end))
        if not indexed:
            return written
        index = _index(written.segments, scale)
        out.seek(written.header_size)
        if spare := room - len(index):  # no packet started in some short last fragment
            out.write(boxes.build(b"free", bytes(spare - 8)))
        out.write(index)
    return written._replace(header_size=written.header_size + spare, index_size=len(index))


def _samples(file: BinaryIO) -> Iterator[tuple[int, int, bytes]]:
    """The decoding time, duration and bytes of each."""
    time = 0
    for start, _, run, _ in read_fragments(file):
        file.seek(start + run.offset)
        for duration, size in zip(run.durations, run.sizes, strict=True):
            yield time, duration, file.read(size)
            time += duration


def _audio_fragment(number: int, samples: Sequence[tuple[int, int, bytes]]) -> bytes:
    table = b"".join(struct.pack(">II", duration, len(data)) for _, duration, data in samples)

    def moof(data_offset: int) -> bytes:
        traf = boxes.build(
            b"traf",
            # Offsets count from the moof, and every sample is a sync sample.
            boxes.build(b"tfhd", struct.pack(">III", 0x02_0020, 1, 0x0200_0000)),
            boxes.build(b"tfdt", struct.pack(">IQ", 1 << 24, samples[0][0])),
            boxes.build(b"trun", struct.pack(">IIi", 0x301, len(samples), data_offset), table),
        )
        return boxes.build(b"moof", boxes.build(b"mfhd", struct.pack(">II", 0, number)), traf)

    return moof(len(moof(0)) + 8) + boxes.build(b"mdat", *(data for _, _, data in samples))


def _index(fragments: Sequence[Segment], timescale: int) -> bytes:
    """A `sidx` of the first track, for fragments that follow it at once."""
    first = round(fragments[0].start * timescale)
    entries = (
        struct.pack(">III", each.size, round(each.duration * timescale), _STARTS_WITH_SAP_1)
        for each in fragments
    )
    head = struct.pack(">IIIQQHH", 1 << 24, 1, timescale, first, 0, 0, len(fragments))
    return boxes.build(b"sidx", head, *entries)


def _split(written: Written, runs: Sequence[Sequence[Segment]]) -> Written:
    """Moves the header and each run of fragments to a file of its own."""
    [whole], keyframes = written.paths, iter(written.keyframes)
    init, paths, segments, moved = whole.with_name("init.mp4"), [], [], []
    with whole.open("rb") as source:
        with init.open("wb") as out:
            _copy(source, 0, written.header_size, out)
        # With several tracks, a last fragment may hold none of the first.
        stops = [*(run[0].offset for run in runs[1:]), whole.stat().st_size]
        for number, (run, stop) in enumerate(zip(runs, stops, strict=True)):
            paths.append(whole.with_name(f"{number:05}.m4s"))
            with paths[-1].open("wb") as out:
                shift = out.write(_SEGMENT_TYPE + _index(run, written.timescale)) - run[0].offset
                _copy(source, run[0].offset, stop, out)
                duration = sum((part.duration for part in run), Fraction(0))
                segments.append(Segment(run[0].start, duration, 0, out.tell()))
            own = (keyframe for _, keyframe in zip(run, keyframes, strict=False))
            moved += [replace(keyframe, offset=keyframe.offset + shift) for keyframe in own]
    whole.unlink()
    return Written(paths, tuple(segments), tuple(moved), init, written.timescale)


def _copy(source: BinaryIO, start: int, stop: int, out: BinaryIO) -> None:
    source.seek(start)
    for position in range(start, stop, _COPY_SIZE):
        out.write(source.read(min(_COPY_SIZE, stop - position)))
