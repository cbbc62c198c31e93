"""MPEG transport streams, whole or in HLS segments, and HLS's packed audio.

Each segment has a muxer of its own, so that its audio ends at the same instant in every
rendition, whatever the B-frame delay and bit rate. A player that switches then hears no gap.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import chain, groupby, zip_longest
from pathlib import Path
from typing import BinaryIO

from reelastic.media.mux.feeds import (
    Mark,
    Packet,
    Programme,
    Written,
    exact_time,
    segment_starts,
    shown_at,
    timed,
    verify_keyframes,
)
from reelastic.media.mux.writer import TS_PACKET, write
from reelastic.spec.streaming import TS_ORIGIN, ContainerOptions, Streaming

# The muxer of each container that is audio frames alone, and its options.
PACKED_AUDIO: dict[str, tuple[str, dict[str, str]]] = {
    "aac": ("adts", {}),
    "ac3": ("ac3", {}),
    "eac3": ("eac3", {}),
    "mp3": ("mp3", {"id3v2_version": "0", "write_xing": "0"}),
}

_CLOCK = 90_000
_PAT = 0
# These take a packet's second byte to the high bits of its PID, and to its unit start flag.
_PID_HIGH = bytes(byte & 0x1F for byte in range(256))
_UNIT_START = bytes(byte >> 6 & 1 for byte in range(256))
_DELAY = Fraction(7, 10)  # by which data arrives ahead of its time, as in the ffmpeg command
# Tables at the start of each segment and before each keyframe are enough.
_SEGMENT_OPTIONS = {"flush_packets": "0", "pat_period": "3600", "sdt_period": "3600"}
# What a transport stream adds to its tracks: headers and padding, and bit/s of tables.
_OVERHEAD, _TABLES = 1.15, 100_000
_VARIABLE_AUDIO = 512_000  # allowed for a track that has a quality and no bit rate
_TIMESTAMP_OWNER = b"com.apple.streaming.transportStreamTimestamp\0"


def write_transport_stream(programme: Programme, options: ContainerOptions, path: Path) -> None:
    settings = _muxer_options(options)
    if options.dvb_audio:
        settings["mpegts_flags"] = "system_b"
    if options.mux_rate is not None:
        settings |= _constant_rate(programme, options)
    write(path, "mpegts", settings, programme, ids=_track_pids(programme, options))


def _constant_rate(programme: Programme, options: ContainerOptions) -> dict[str, str]:
    """A large frame arrives in time only if the whole VBV is sent ahead of it.

    FFmpeg starts its clock early enough only where it may add twice that delay to every stamp.
    """
    video, delay = programme.video.encode if programme.video else None, _DELAY
    if video and video.buffer_size:
        delay = max(delay, Fraction(video.buffer_size, video.max_bit_rate or video.bit_rate))
    first = Fraction(options.first_timestamp, _CLOCK)
    delay = round(min(delay, first / 3), 3)
    peak = (video.max_bit_rate or video.bit_rate) if video else 0
    peak += sum(feed.encode.bit_rate or _VARIABLE_AUDIO for feed in programme.audio)
    return {
        "muxrate": str(options.mux_rate or round(peak * _OVERHEAD) + _TABLES),
        "mpegts_copyts": "0",
        "max_delay": str(round(delay * 1_000_000)),
        "output_ts_offset": str(float(first - 2 * delay)),
    }


def write_segments(
    programme: Programme, streaming: Streaming, options: ContainerOptions, home: Path
) -> Written:
    paths: list[Path] = []
    segments: list[Mark] = []
    keyframes: list[Mark] = []
    settings, pids = _muxer_options(options) | _SEGMENT_OPTIONS, _track_pids(programme, options)
    counters: Counter[str] = Counter()
    for start, runs in _cut(programme, streaming):
        keys: dict[int, Fraction] = {}
        if programme.video:
            runs[0] = _noting_keyframes(runs[0], keys)
        with _next_file(paths, streaming, home) as file:
            offset = file.tell()
            sink = _SegmentSink(file, counters)
            write(sink, "mpegts", settings, programme, runs, pids)
            segments.append(Mark(max(start, Fraction(0)), offset, file.tell() - offset))
        counters += sink.counts()
        if programme.video:
            verify_keyframes(keys.get(0), start)
            keyframes += sink.locate(keys, pids[0], options.pmt_pid, offset)
    return Written(paths, timed(segments, programme.duration), timed(keyframes, programme.duration))


def write_packed_audio(
    programme: Programme, streaming: Streaming, container: str, home: Path
) -> Written:
    """Bare frames, after an ID3 tag with the time of the first (RFC 8216, 3.4)."""
    paths: list[Path] = []
    segments = []
    for start, runs in _cut(programme, streaming):
        with _next_file(paths, streaming, home) as file:
            offset = file.tell()
            file.write(_timestamp_tag(TS_ORIGIN + round(start * _CLOCK)))
            write(_Unseekable(file), *PACKED_AUDIO[container], programme, runs)
            segments.append(Mark(max(start, Fraction(0)), offset, file.tell() - offset))
    return Written(paths, timed(segments, programme.duration))


def _timestamp_tag(ticks: int) -> bytes:
    """Both sizes are below 128, where ID3's form of them is a plain integer."""
    content = _TIMESTAMP_OWNER + (ticks % 2**33).to_bytes(8)
    frame = b"PRIV" + len(content).to_bytes(4) + bytes(2) + content
    return b"ID3\4\0\0" + len(frame).to_bytes(4) + frame


def _muxer_options(options: ContainerOptions) -> dict[str, str]:
    return {
        "output_ts_offset": str(options.first_timestamp / _CLOCK),
        "mpegts_copyts": "1",
        "max_delay": str(round(_DELAY * 1_000_000)),
        "mpegts_pmt_start_pid": str(options.pmt_pid),
        "mpegts_service_id": str(options.program_number),
        "mpegts_transport_stream_id": str(options.transport_stream_id),
    }


def _track_pids(programme: Programme, options: ContainerOptions) -> list[int]:
    pids = list(options.track_pids[: len(programme.feeds)])
    while len(pids) < len(programme.feeds):
        pids.append(max([options.pmt_pid, *pids]) + 1)
    return pids


def _next_file(paths: list[Path], streaming: Streaming, home: Path) -> BinaryIO:
    if not (streaming.single_file and paths):
        paths.append(home / f"{len(paths):05}.segment")
    return paths[-1].open("ab")


def _cut(
    programme: Programme, streaming: Streaming
) -> Iterator[tuple[Fraction, list[Iterable[Packet]]]]:
    """Each segment's start, and its packets for each track. Audio alone starts before zero."""
    starts, length = segment_starts(programme, streaming), streaming.segment_duration
    assert length
    cuts = [start // length * length for start in starts[1:]]
    audio = [_runs(feed.packets, cuts) for feed in programme.audio]
    if not programme.video:
        for run, *others in zip_longest(*audio, fillvalue=iter(())):
            if (first := next(run, None)) is not None:
                yield exact_time(first), [chain([first], run), *others]
        return
    half_frame = 1 / (2 * programme.video.encode.rate)
    video = _runs(programme.video.packets, [start - half_frame for start in starts[1:]])
    for start, runs in zip(starts, zip_longest(video, *audio, fillvalue=()), strict=True):
        yield start, list(runs)


def _runs(packets: Iterable[Packet], cuts: Sequence[Fraction]) -> Iterator[Iterator[Packet]]:
    times = [float(cut) for cut in cuts]
    return (run for _, run in groupby(packets, lambda p: bisect_right(times, shown_at(p))))


def _noting_keyframes(packets: Iterable[Packet], keys: dict[int, Fraction]) -> Iterator[Packet]:
    for number, packet in enumerate(packets):
        if packet.is_keyframe:
            keys[number] = exact_time(packet)
        yield packet


class _Unseekable:
    """Keeps a muxer from going back to what it takes for the start of the file."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file

    def write(self, data: bytes) -> int:
        return self._file.write(data)


class _SegmentSink:
    """Stores a segment, with its continuity counters carried on from the segments before.

    It keeps each packet's PID as one character, so that they are counted and searched at speed.
    """

    def __init__(self, file: BinaryIO, before: Counter[str]) -> None:
        self._file = file
        self._before = before  # how many packets each PID has had
        self._blocks: list[str] = []
        self._starts = bytearray()  # 1 for each packet that starts a frame or table

    def write(self, data: bytes) -> int:
        block, before = bytearray(data), self._before
        pairs = bytearray(len(block) // TS_PACKET * 2)
        pairs[::2], pairs[1::2] = block[1::TS_PACKET].translate(_PID_HIGH), block[2::TS_PACKET]
        pids = pairs.decode("utf-16-be")
        self._blocks.append(pids)
        self._starts += block[1::TS_PACKET].translate(_UNIT_START)
        if before:
            block[3::TS_PACKET] = [
                byte & 0xF0 | (byte + before[pid]) & 0x0F
                for pid, byte in zip(pids, block[3::TS_PACKET], strict=True)
            ]
        return self._file.write(block)

    @cached_property
    def _pids(self) -> str:
        """Once the segment is written."""
        return "".join(self._blocks)

    def counts(self) -> Counter[str]:
        return Counter({pid: self._pids.count(pid) for pid in set(self._pids)})

    def locate(self, keys: dict[int, Fraction], pid: int, pmt: int, offset: int) -> Iterator[Mark]:
        """The bytes of the frames with these numbers, and of the tables just before each."""
        frames = [*self._frame_starts(chr(pid)), len(self._pids)]
        for number, time in keys.items():
            first = frames[number]
            stop = self._pids.rindex(chr(pid), first, frames[number + 1]) + 1
            if self._pids.endswith(chr(_PAT) + chr(pmt), 0, first):
                first -= 2
            yield Mark(time, offset + first * TS_PACKET, (stop - first) * TS_PACKET)

    def _frame_starts(self, pid: str) -> Iterator[int]:
        position = -1
        while (position := self._starts.find(1, position + 1)) >= 0:
            if self._pids[position] == pid:
                yield position
