"""What is added to coded pictures: timecodes and filler. H.264 and H.265 are in Annex B form."""

import re
from collections import deque
from collections.abc import Iterator

import av
from msgspec.structs import replace

from reelastic.media.demux import Packet
from reelastic.media.video.encoders.chunk_settings import ChunkSettings
from reelastic.spec.encodes import VideoEncode
from reelastic.spec.times import Timecode

_START_CODE = b"\0\0\0\1"
_FILLER_HEADERS = {"H.264": b"\x0c", "H.265": b"\x4c\x01"}
_LEAST_FILLER = 8  # bytes, for a unit's header or a longer size field
_OBU_EXTENSION = 0x04
_TRAILING_BITS = b"\x80"
# An SEI unit's header, and the type of its message.
_PICTURE_TIMING, _TIME_CODE = b"\x06\x01", b"\x4e\x01\x88"
_X264_TIMING = re.compile(b"\0?\0\0\1" + _PICTURE_TIMING + b"\x01.\x80", re.DOTALL)
_H265_SLICE = re.compile(rb"(?=\x00?\x00\x00\x01[\x00-\x3f])")
_PICTURE_STRUCTURES = {"progressive": 0, "top": 3, "bottom": 4}
_LONGEST_LOOK_AHEAD = 10  # seconds


def _like(packet: Packet, data: bytes) -> Packet:
    new: Packet = av.Packet(data)
    new.stream, new.time_base, new.is_keyframe = packet.stream, packet.time_base, packet.is_keyframe
    new.pts, new.dts, new.duration = packet.pts, packet.dts, packet.duration
    return new


def with_timecode(packet: Packet, spec: VideoEncode, frame: int) -> Packet:
    if not spec.timecode or spec.codec not in ("H.264", "H.265"):
        return packet
    timecode = replace(spec.timecode, frames=spec.timecode.frames + frame)
    if spec.codec == "H.265":  # D.2.27: one timestamp, with no offset
        place, unit = _H265_SLICE, _sei(_TIME_CODE, f"0110{_clock(timecode, 9)}{0:05b}")
    else:  # D.1.3: a timestamp for the first field; with no HRD an offset has 24 bits
        structure = _PICTURE_STRUCTURES[spec.field_order]
        fields = bool(structure)
        bits = f"{structure:04b}1{fields:02b}1{_clock(timecode, 8)}{0:024b}" + "0" * fields
        place, unit = _X264_TIMING, _sei(_PICTURE_TIMING, bits)
    return _like(packet, place.sub(lambda _: unit, bytes(packet), count=1))


def _clock(timecode: Timecode, frame_bits: int) -> str:
    """From counting_type to hours_value, which the two codecs have alike."""
    hours, minutes, seconds, frame = timecode.label
    drop = timecode.drop_frame
    return (
        f"{4 * drop:05b}10{drop:b}{frame:0{frame_bits}b}{seconds:06b}{minutes:06b}{hours % 24:05b}"
    )


def _sei(header: bytes, bits: str) -> bytes:
    if spare := -len(bits) % 8:
        bits += "1".ljust(spare, "0")
    body = bytes([len(bits) // 8]) + int(bits, 2).to_bytes(len(bits) // 8) + _TRAILING_BITS
    return _START_CODE + header + re.sub(b"\0\0(?=[\0-\3])", b"\0\0\3", body)


class Filler:
    """Pads a stream of constant rate, where its pictures need fewer bits than that.

    Packets are held back, so that no filler takes the room of a burst that is about to come.
    The encoders' own filler leaves each chunk short by its buffer.
    """

    def __init__(self, chunk: ChunkSettings) -> None:
        spec, buffer = chunk.spec, chunk.buffer()
        self._codec = spec.codec
        self._is_needed = spec.rate_mode == "cbr" and spec.codec != "mpeg2"  # which pads itself
        seconds = min(4 * buffer.size / buffer.rate, _LONGEST_LOOK_AHEAD) if buffer else 0
        self._look_ahead = round(seconds * spec.rate)
        self._frame_bytes = float(spec.bit_rate / spec.rate / 8)
        self._held: deque[Packet] = deque()
        self._unspent: deque[float] = deque()  # by the encoder, up to each held packet
        self._balance: float = 0
        self._added = 0

    def feed(self, packet: Packet | None) -> Iterator[Packet]:
        """None ends the stream."""
        if not self._is_needed:
            yield from [packet] if packet else []
            return
        if packet:
            self._balance += self._frame_bytes - packet.size
            self._held.append(packet)
            self._unspent.append(self._balance)
        while len(self._held) > (self._look_ahead if packet else 0):
            room = int(min(self._unspent)) - self._added
            self._unspent.popleft()
            yield self._padded(self._held.popleft(), room)

    def _padded(self, packet: Packet, room: int) -> Packet:
        if room < _LEAST_FILLER:
            return packet
        if self._codec == "av1":
            data = _with_trailing_zeros(bytes(packet), room - _LEAST_FILLER)
        else:
            unit = (_START_CODE + _FILLER_HEADERS[self._codec]).ljust(room - 1, b"\xff")
            data = bytes(packet) + unit + _TRAILING_BITS
        self._added += len(data) - packet.size
        return _like(packet, data)


def _with_trailing_zeros(unit: bytes, count: int) -> bytes:
    """Any OBU may end in zeros. Padding OBUs are not allowed in MP4, and its muxer drops them."""
    end = 0
    while end < len(unit):
        size_at = start = end + 1 + bool(unit[end] & _OBU_EXTENSION)
        while unit[start] & 0x80:
            start += 1
        start += 1
        size = sum((byte & 0x7F) << 7 * n for n, byte in enumerate(unit[size_at:start]))
        end = start + size
    size += count
    last = max(size.bit_length() - 1, 0) // 7
    leb128 = bytes(size >> 7 * n & 0x7F | 0x80 * (n < last) for n in range(last + 1))
    return unit[:size_at] + leb128 + unit[start:] + bytes(count)
