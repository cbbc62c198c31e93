"""HLS's SAMPLE-AES: puts encrypted frames into our transport streams and packed audio.

Apple's "MPEG-2 Stream Encryption Format for HTTP Live Streaming" lays it down.
"""

import struct
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, pairwise
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from reelastic.packaging import shaka
from reelastic.spec.rendition import Rendition, Segment

_PACKET, _PAYLOAD = 188, 184
_UNIT_START, _HAS_ADAPTATION, _HAS_PAYLOAD, _HAS_PCR = 0x40, 0x20, 0x10, 0x10
_PES_START, _PMT_START = b"\0\0\1", b"\0\2"
_VIDEO_STREAMS = range(0xE0, 0xF0)
_REGISTRATION = 0x05
_AUDIO_SETUP = b"apad"
_SETUP_OWNER = b"com.apple.streaming.audioDescription\0"
_ID3_HEADER = 10

# A rewritten segment, and where each of its parts has moved to.
Rewritten = tuple[bytes, dict[int, int]]


class _Stream(NamedTuple):
    """An entry of a PMT."""

    kind: int
    pid: int
    descriptors: list[bytes]  # each with its tag and length


class _Track:
    def __init__(self, made: shaka.Track) -> None:
        units = (_payload(unit) for data in made.segments() for _, unit in _units(data))
        [self.stream] = _streams(next(unit for unit in units if unit.startswith(_PMT_START)))
        self.frames = (unit[9 + unit[8] :] for unit in units if unit.startswith(_PES_START))

    def audio(self, size: int) -> bytes:
        """The next frames, which encryption has left as long as they were."""
        frames = bytearray()
        while len(frames) < size:
            frames += shaka.take(self.frames)
        if len(frames) != size:
            raise shaka.mismatch()
        return bytes(frames)


def rewrite(
    rendition: Rendition, made: Sequence[shaka.Track], folder: Path, home: str
) -> Rendition:
    """Writes new files under `home`, with the same segments, PIDs and times."""
    tracks = [_Track(each) for each in made]
    convert: Callable[[bytes], Rewritten] = (
        _Remuxer(tracks).segment
        if rendition.container == "ts"
        else lambda data: (_packed_audio(data, tracks[0]), {})
    )
    keyframes_of: dict[int, list[Segment]] = {}
    for keyframe in rendition.keyframes:
        keyframes_of.setdefault(rendition.segment_at(keyframe.start), []).append(keyframe)
    paths = tuple(f"{home}/{number}.segment" for number in range(len(rendition.paths)))
    segments, keyframes = [], []
    for number, segment in enumerate(rendition.segments):
        file = 0 if rendition.single_file else number
        with (folder / rendition.paths[file]).open("rb") as plain:
            plain.seek(segment.offset)
            data, moved = convert(plain.read(segment.size))
        with (folder / paths[file]).open("ab") as out:
            offset = out.tell()
            segments.append(replace(segment, offset=offset, size=out.write(data)))
        for keyframe in keyframes_of.get(number, ()):
            within = keyframe.offset - segment.offset
            start, stop = moved[within], moved[within + keyframe.size]
            keyframes.append(replace(keyframe, offset=offset + start, size=stop - start))
    if any(next(track.frames, None) for track in tracks):
        raise shaka.mismatch()
    return replace(rendition, paths=paths, segments=tuple(segments), keyframes=tuple(keyframes))


def _packed_audio(data: bytes, track: _Track) -> bytes:
    """With no PMT, the ID3 tag says how to set the decoder up. Each frame is below 128 bytes."""
    end = _ID3_HEADER + int.from_bytes(data[6:_ID3_HEADER])
    setup = next(each[6:] for each in track.stream.descriptors if each[2:6] == _AUDIO_SETUP)
    content = _SETUP_OWNER + setup
    frames = data[_ID3_HEADER:end] + b"PRIV" + len(content).to_bytes(4) + bytes(2) + content
    size = bytes([0, 0, *divmod(len(frames), 128)])  # ID3 uses seven bits of each byte
    return data[:6] + size + frames + track.audio(len(data) - end)


class _Remuxer:
    """Keeps the order and headers of our PES packets, which FFmpeg writes each in one run."""

    def __init__(self, tracks: Sequence[_Track]) -> None:
        self._tracks = tracks
        self._by_pid: dict[int, _Track] = {}
        self._counters: Counter[int] = Counter()

    def segment(self, data: bytes) -> Rewritten:
        out, moved = bytearray(), {}
        for offset, unit in _units(data):
            moved[offset] = len(out)
            pid, first = int.from_bytes(unit[1:3]) & 0x1FFF, _payload(unit[:_PACKET])
            if track := self._by_pid.get(pid):
                out += self._packets(pid, _adaptation(unit), _pes(first, track))
            elif first.startswith(_PMT_START):
                out += self._packets(pid, b"", self._pmt(_payload(unit)))
            else:
                out += unit
        return bytes(out), moved | {len(data): len(out)}

    def _pmt(self, plain: bytes) -> bytes:
        body = plain[4 : _first_stream(plain)]
        for ours, track in zip(_streams(plain), self._tracks, strict=True):
            self._by_pid[ours.pid] = track
            kept = (each for each in ours.descriptors if each[0] != _REGISTRATION)
            info = b"".join(chain(track.stream.descriptors, kept))
            entry = struct.pack(">BHH", track.stream.kind, 0xE000 | ours.pid, 0xF000 | len(info))
            body += entry + info
        section = plain[1:2] + (0xB000 | len(body) + 4).to_bytes(2) + body
        table = plain[:1] + section + _crc(section)
        return table + b"\xff" * (-len(table) % _PAYLOAD)

    def _packets(self, pid: int, adaptation: bytes, payload: bytes) -> bytearray:
        """`adaptation` goes into the first; the last is filled up through its own."""
        out, position, start, counter = bytearray(), 0, _UNIT_START << 8, self._counters[pid]
        while position < len(payload):
            part = payload[position : position + _PAYLOAD - len(adaptation) - bool(adaptation)]
            room = _PAYLOAD - len(part)
            control = _HAS_PAYLOAD | (_HAS_ADAPTATION if room else 0) | counter % 16
            out += struct.pack(">BHB", 0x47, start | pid, control)
            if room:
                out.append(room - 1)
                out += (adaptation or b"\0").ljust(room - 1, b"\xff")[: room - 1]
            out += part
            position, start, adaptation, counter = position + len(part), 0, b"", counter + 1
        self._counters[pid] = counter
        return out


def _pes(first: bytes, track: _Track) -> bytes:
    """Our header, from the first packet's payload, with the encrypted frames."""
    header = first[: 9 + first[8]]
    if header[3] in _VIDEO_STREAMS:  # it may have grown, and need not state its length
        return header[:4] + bytes(2) + header[6:] + shaka.take(track.frames)
    return header + track.audio(6 + int.from_bytes(header[4:6]) - len(header))


def _units(data: bytes) -> Iterator[tuple[int, bytes]]:
    """The offset and packets of each table and PES packet."""
    starts = [n * _PACKET for n, byte in enumerate(data[1::_PACKET]) if byte & _UNIT_START]
    return ((start, data[start:stop]) for start, stop in pairwise([*starts, len(data)]))


def _payload(packets: bytes) -> bytes:
    return b"".join(
        packets[n + (5 + packets[n + 4] if packets[n + 3] & _HAS_ADAPTATION else 4) : n + _PACKET]
        for n in range(0, len(packets), _PACKET)
    )


def _adaptation(packet: bytes) -> bytes:
    """Its flags and clock reference, without the stuffing."""
    if not (packet[3] & _HAS_ADAPTATION and packet[4] and packet[5]):
        return b""
    return packet[5 : 12 if packet[5] & _HAS_PCR else 6]


def _first_stream(pmt: bytes) -> int:
    return 13 + (int.from_bytes(pmt[11:13]) & 0xFFF)


def _streams(pmt: bytes) -> Iterator[_Stream]:
    position, end = _first_stream(pmt), int.from_bytes(pmt[2:4]) & 0xFFF  # where its CRC starts
    while position < end:
        kind, pid, length = struct.unpack_from(">BHH", pmt, position)
        position, descriptors = position + 5, []
        stop = position + (length & 0xFFF)
        while position < stop:
            descriptors.append(pmt[position : position + 2 + pmt[position + 1]])
            position += len(descriptors[-1])
        yield _Stream(kind, pid & 0x1FFF, descriptors)


def _crc(section: bytes) -> bytes:
    """CRC-32/MPEG-2, which unlike zlib's takes the highest bit first."""
    crc = 0xFFFF_FFFF
    for byte in section:
        crc ^= byte << 24
        for _ in range(8):
            crc = crc << 1 ^ (0x1_04C1_1DB7 if crc >> 31 else 0)
    return crc.to_bytes(4)
