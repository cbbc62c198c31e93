"""Fragmented MP4 with an index, for DASH and HLS: one fragment for each GOP."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import accumulate, groupby
from pathlib import Path
from typing import BinaryIO, NamedTuple

from reelastic import boxes
from reelastic.media.mux.feeds import Programme, verify_keyframes
from reelastic.media.mux.layout import Mark, Written, timed
from reelastic.media.mux.writer import write
from reelastic.spec.encodes import VideoEncode
from reelastic.spec.failures import Fault, JobError

_MAX_INDEX_ENTRIES = 0xFFFF
_DEFAULT_LENGTH = Fraction(2)
# With the header delayed, edit lists can take out the B-frame delay and the audio priming.
_FLAGS = "dash+global_sidx+frag_keyframe+delay_moov+skip_trailer"


class Fragment(NamedTuple):
    """One track's part of a `moof` and its `mdat`."""

    start: int
    end: int
    run: boxes.Run
    traf: bytes


def write_indexed(programme: Programme, length: Fraction | None, path: Path) -> Written:
    if programme.video and sum(1 for _ in programme.video.encode.gop_starts()) > _MAX_INDEX_ENTRIES:
        raise JobError(
            Fault.INVALID,
            f"A fragmented MP4 file can index at most {_MAX_INDEX_ENTRIES} keyframes; "
            "raise the preset's KeyframesMaxDist.",
        )
    write(path, "mp4", {"movflags": _FLAGS, **cutting_options(programme, length)}, programme)
    with path.open("rb") as file:
        index = boxes.locate(file, b"sidx")
        timescale = int.from_bytes(index.read(file)[8:12])
        leading = (fragment for fragment in read_fragments(file) if fragment.run.track == 1)
        if programme.video:
            written = _by_keyframes(programme.video.encode, leading, programme.duration)
        else:
            written = _by_samples(leading, timescale)
    return written._replace(
        paths=[path], header_size=index.start, index_size=index.end - index.start
    )


def cutting_options(programme: Programme, length: Fraction | None) -> dict[str, str]:
    """Sound alone has no keyframes to cut at."""
    if programme.video:
        return {}
    seconds = max(length or _DEFAULT_LENGTH, programme.duration / (_MAX_INDEX_ENTRIES - 1))
    return {"frag_duration": str(round(seconds * 1_000_000))}


def read_fragments(file: BinaryIO) -> Iterator[Fragment]:
    tops = boxes.scan(file)
    for box in tops:
        if box.kind == b"moof":
            trafs = [body for kind, body in boxes.children(box.read(file)) if kind == b"traf"]
            end = next(tops).end
            yield from (Fragment(box.start, end, boxes.read_run(traf), traf) for traf in trafs)


def verify_gops(encode: VideoEncode, counts: Sequence[int]) -> list[int]:
    """Checks the number of frames in each fragment, and returns the first frame of each."""
    starts = list(encode.gop_starts())
    verify_keyframes(list(accumulate(counts, initial=0)), [*starts, encode.frames])
    return starts


def _by_keyframes(
    encode: VideoEncode, fragments: Iterator[Fragment], duration: Fraction
) -> Written:
    extents = [(f.start, f.end, f.run.offset + f.run.sizes[0], len(f.run.sizes)) for f in fragments]
    frames = verify_gops(encode, [count for *_, count in extents])
    keyframes, gops = [], []
    for frame, (start, end, key_size, _) in zip(frames, extents, strict=True):
        keyframes.append(Mark(frame / encode.rate, start, key_size))
        gops.append(Mark(frame / encode.rate, start, end - start))
    if length := encode.segment_duration:
        runs = [list(run) for _, run in groupby(gops, lambda gop: gop.start // length)]
        gops = [run[0]._replace(size=sum(gop.size for gop in run)) for run in runs]
    return Written([], timed(gops, duration), timed(keyframes, duration))


def _by_samples(fragments: Iterator[Fragment], timescale: int) -> Written:
    marks, time = [], Fraction(0)
    for fragment in fragments:
        marks.append(Mark(time, fragment.start, fragment.end - fragment.start))
        time += Fraction(sum(fragment.run.durations), timescale)
    return Written([], timed(marks, time))
