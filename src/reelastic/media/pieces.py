"""Joins the pieces that tasks made of one encode."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from av.stream import Stream

from reelastic.media.opening import WITHOUT_TRIAL_DECODING
from reelastic.spec.encodes import VideoEncode
from reelastic.spec.failures import Fault, JobError
from reelastic.spec.plan import Plan
from reelastic.spec.tasks import Piece, TaskResult

# Where a codec has a file format of its own, its piece is a finished file.
_EXTENSIONS = {
    **dict.fromkeys(("H.264", "H.265", "av1", "AAC", "opus", "ac3", "eac3"), "mp4"),
    **dict.fromkeys(("vp8", "vp9", "mpeg2"), "nut"),
    "prores": "mov",
    "pcm": "wav",
    "vorbis": "ogg",
}


@dataclass(frozen=True)
class Track:
    stream: Stream  # a template for the stream in an output
    packets: Iterator[av.Packet[Any]]  # the first frame or sample is at time zero


def piece_name(encode: str, codec: str) -> str:
    return f"{encode}.{_EXTENSIONS.get(codec, codec)}"


def pieces_of(name: str, results: Sequence[TaskResult]) -> list[Piece]:
    """Raises the failure of any task that could not make its piece."""
    for result in results:
        if name in result.failures:
            raise JobError.of(result.failures[name])
    pieces = [result.pieces[name] for result in results if name in result.pieces]
    return sorted(pieces, key=lambda piece: piece.first)


def piece_paths(name: str, results: Sequence[TaskResult], folder: Path) -> list[Path]:
    return [folder / path for piece in pieces_of(name, results) for path in piece.paths]


def verify(found: int, planned: int, unit: str) -> None:
    if found != planned:
        raise JobError(
            Fault.INTERNAL, f"The output has {found} {unit} where {planned} were planned."
        )


@contextmanager
def read_track(
    name: str, plan: Plan, results: Sequence[TaskResult], folder: Path
) -> Iterator[Track]:
    pieces = pieces_of(name, results)
    with av.open(str(folder / pieces[0].paths[0])) as first:
        if name in plan.video:
            packets = _video_packets(first, pieces, plan.video[name], folder)
        else:
            verify(pieces[0].count, plan.audio[name].samples, "samples")
            packets = _audio_packets(first)
        with closing(packets):
            yield Track(first.streams[0], packets)


def _audio_packets(container: InputContainer) -> Generator[av.Packet[Any], None, None]:
    # An MP3's first sample comes after the encoder's delay, where FFmpeg sets the start.
    start = container.streams[0].start_time or 0
    for packet in container.demux():
        if packet.size and packet.pts is not None:
            packet.pts = packet.dts = packet.pts - max(start, 0)
            yield packet


def _video_packets(
    first: InputContainer, pieces: Sequence[Piece], spec: VideoEncode, folder: Path
) -> Generator[av.Packet[Any], None, None]:
    # One delay for all pieces keeps the decoding times rising across joins.
    delay = max(piece.delay for piece in pieces)
    tick = av.AVRational(1 / spec.rate)
    count = 0
    for piece in pieces:
        verify(count, piece.first, "frames before a join")
        container = first if piece is pieces[0] else _open_later_piece(folder / piece.paths[0])
        try:
            stream = container.streams[0]
            if stream.cctx and first.streams[0].cctx:
                _check_alike(stream.cctx.extradata, first.streams[0].cctx.extradata)
            frames_per_tick = float(stream.time_base * spec.rate)
            origin = None
            for packet in container.demux():
                if not packet.size or packet.pts is None:
                    continue
                origin = packet.pts if origin is None else origin
                packet.pts = piece.first + round((packet.pts - origin) * frames_per_tick)
                packet.dts, packet.duration, packet.time_base = count - delay, 1, tick
                count += 1
                yield packet
        finally:
            if container is not first:
                container.close()
    verify(count, spec.frames, "frames")


def _open_later_piece(path: Path) -> InputContainer:
    return av.open(str(path), "r", container_options=WITHOUT_TRIAL_DECODING)


def _check_alike(header: bytes | None, first: bytes | None) -> None:
    if header != first:
        raise JobError(
            Fault.INTERNAL, "Two chunks were encoded differently; run one version on all workers."
        )
