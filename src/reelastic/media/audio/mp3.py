"""MP3 through LAME, ended without a flush, whole or from parts that are made side by side."""

import struct
from collections import deque
from collections.abc import Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import av

from reelastic.media.audio.mixing import Format
from reelastic.media.audio.writers import CodecWriter
from reelastic.media.demux import Packet
from reelastic.spec.encodes import AudioEncode

_QUALITY_STEP = 118  # FFmpeg's FF_QP2LAMBDA

_FRAME = 1152  # samples in MPEG-1
_LOWEST_RATE = 32_000  # of MPEG-1
_RUN_UP = 24  # frames in which an encoder settles
_GROUP = _RUN_UP * _FRAME  # samples
# In groups. The overlap is the run-up, the frames to choose from, and those that LAME runs behind.
_PART, _OVERLAP = 48, 5
_MOST_THREADS = 4  # decoding feeds no more
_MONO = 3  # the channel mode


class Mp3Writer(CodecWriter):
    def __init__(self, spec: AudioEncode, path: Path) -> None:
        super().__init__(spec, path)
        self._skip: av.packet.PacketSideData | None = None
        self._ended = False
        self._encoder = self._tuned(self._stream.cctx)

    def _tuned(self, encoder: av.AudioCodecContext) -> av.AudioCodecContext:
        encoder.compression_level = 5  # an eighth faster than LAME's default, and as exact
        if (quality := self.spec.quality) is not None:
            encoder.bit_rate = 0
            encoder.options = {"flags": "+qscale", "global_quality": str(quality * _QUALITY_STEP)}
        return encoder

    def _new_encoder(self) -> av.AudioCodecContext:
        """Like the stream's own."""
        encoder, model = av.CodecContext.create("libmp3lame", "w"), self._stream.cctx
        assert model.format
        encoder.format, encoder.layout = model.format, model.layout
        encoder.sample_rate, encoder.bit_rate = model.sample_rate, self.spec.bit_rate or 0
        return self._tuned(encoder)

    def _write(self, block: av.AudioFrame) -> None:
        self._mux(self._encoder.encode(block))

    def _mux(self, packets: Iterable[Packet]) -> None:
        for packet in packets:
            if self._ended:
                return
            # The whole delay is stated at once: below 32 kHz it is longer than the first frame.
            delay = 0 if self._skip else self._encoder.initial_padding
            # PyAV cannot make side data, so the first packet's is used again for the others.
            self._skip = self._skip or packet.get_sidedata("skip_samples")
            padding = (packet.pts or 0) + (packet.duration or 0) - self.spec.samples
            self._ended = padding >= 0
            memoryview(self._skip)[:8] = struct.pack("<II", delay, max(padding, 0))
            packet.set_sidedata(self._skip)
            packet.stream = self._stream
            self._container.mux_one(packet)

    def _close(self) -> None:
        spec = self.spec
        silence = Format(spec.sample_rate, spec.channels).silence(self._encoder.frame_size)
        position = self._samples
        while not self._ended:
            silence.pts, position = position, position + silence.samples
            silence.time_base = av.AVRational(1, spec.sample_rate)
            self._mux(self._encoder.encode(silence))
        self._container.close()


def is_worth_parts(spec: AudioEncode) -> bool:
    return spec.sample_rate >= _LOWEST_RATE and spec.samples > 1.5 * _PART * _GROUP


class _SideInfo(NamedTuple):
    """ISO/IEC 11172-3, 2.4.1.7. LAME writes no checksum before it."""

    end: int  # in the frame, where its room for main data begins
    reservoir: int  # bytes of its main data that lie in the frames before
    long_windows: bool

    @classmethod
    def of(cls, packet: Packet) -> "_SideInfo":
        frame = bytes(packet)
        size, first, granules = (17, 18, 2) if frame[3] >> 6 == _MONO else (32, 20, 4)
        bits = f"{int.from_bytes(frame[4 : 4 + size]):0{8 * size}b}"
        switching = (bits[first + 59 * granule + 33] for granule in range(granules))
        return cls(4 + size, int(bits[:9], 2), "1" not in switching)


def spliced(one: Sequence[Packet], other: Sequence[Packet]) -> list[Packet] | None:
    """The frames of `one` up to a place where `other` can take over, and then the other's."""
    numbers = {packet.pts: number for number, packet in enumerate(one)}
    for number, packet in enumerate(other[_RUN_UP:], _RUN_UP):
        if (place := numbers.get(packet.pts)) is None:
            break
        old, new = _SideInfo.of(one[place]), _SideInfo.of(packet)
        if old.long_windows and new.long_windows and new.reservoir <= old.reservoir:
            data = b"".join(bytes(each)[new.end :] for each in other[:number])
            _overwrite_end(one[:place], old.end, data[len(data) - new.reservoir :])
            return [*one[:place], *other[number:]]
    return None


def _overwrite_end(packets: Sequence[Packet], start: int, data: bytes) -> None:
    """Of the room that the frames have together, each from `start` on."""
    for packet in reversed(packets):
        if not (size := min(len(data), packet.size - start)):
            return
        memoryview(packet)[-size:], data = data[-size:], data[:-size]


def _encode(encoder: av.AudioCodecContext, groups: Sequence[av.AudioFrame]) -> list[Packet]:
    return [packet for group in groups for packet in encoder.encode(group)]


class _Part(NamedTuple):
    encoder: av.AudioCodecContext
    groups: Sequence[av.AudioFrame]
    packets: Future[list[Packet]]


class Mp3PartsWriter(Mp3Writer):
    def __init__(self, spec: AudioEncode, path: Path, threads: int) -> None:
        super().__init__(spec, path)
        self._width = min(threads, _MOST_THREADS)
        self._threads = ThreadPoolExecutor(self._width)
        self._fifo = av.AudioFifo()
        self._groups: list[av.AudioFrame] = []  # of the next part
        self._parts: deque[_Part] = deque()
        self._packets: list[Packet] = []  # the latest, into which a splice may still reach

    def _write(self, block: av.AudioFrame) -> None:
        self._fifo.write(block)
        for group in self._fifo.read_many(_GROUP):
            self._groups.append(group)
            if len(self._groups) == _PART + _OVERLAP:
                self._start_part()
                if len(self._parts) > self._width:
                    self._join(self._parts.popleft())

    def _close(self) -> None:
        self._groups += filter(None, [self._fifo.read()])
        self._start_part()
        self._threads.shutdown()
        for part in self._parts:
            self._join(part)
        self._mux(self._packets)
        super()._close()

    def _start_part(self) -> None:
        encoder = self._new_encoder()
        groups, self._groups = self._groups, self._groups[-_OVERLAP:]
        self._parts.append(_Part(encoder, groups, self._threads.submit(_encode, encoder, groups)))

    def _join(self, part: _Part) -> None:
        packets = part.packets.result()
        if joined := spliced(self._packets, packets) if self._packets else packets:
            self._encoder = part.encoder
        else:
            joined = self._packets + _encode(self._encoder, part.groups[_OVERLAP:])
        kept = _OVERLAP * _RUN_UP
        self._mux(joined[:-kept])
        self._packets = joined[-kept:]
