"""The caption data of each frame: every track both as CEA-608 and as a CEA-708 service."""

from collections.abc import Sequence
from fractions import Fraction

from reelastic.captions.commands import FIELD_1, FIELD_2, PACKET_DATA, PACKET_START
from reelastic.captions.write import cea608, cea708
from reelastic.captions.write.popon import schedule
from reelastic.spec.captions import CaptionTrack, FrameCaptions

RATES = (Fraction(30000, 1001), Fraction(30))
# The CEA-608 channel of each track. The first two have a field, and its bandwidth, to themselves.
CHANNELS = (1, 3, 2, 4)

_PACKET_PAIRS = 18  # with the two fields, the 20 triplets that make 9,600 bit/s at these rates
_LONGEST_BLOCK = 31
_NO_CHARACTERS = b"\x80\x80"
_PADDING = b"\xfa\x00\x00"


def frame_captions(
    tracks: Sequence[CaptionTrack], rate: Fraction, frames: int
) -> tuple[FrameCaptions, int]:
    """Also returns how many captions come too fast for CEA-608 to show on time."""
    last = frames - 1
    channels = [
        cea608.pop_ons(track.cues, rate, last, CHANNELS[n], shared=len(tracks[n % 2 :: 2]) > 1)
        for n, track in enumerate(tracks)
    ]
    first, second = schedule(channels[0::2], last), schedule(channels[1::2], last)
    block_size = min((2 * _PACKET_PAIRS - 1) // len(tracks) - 1, _LONGEST_BLOCK)
    services = [
        schedule([cea708.pop_ons(track.cues, rate, last, service, block_size)], last).frames
        for service, track in enumerate(tracks, 1)
    ]
    busy = {}
    packets = 0
    for frame in sorted(set(first.frames).union(second.frames, *services)):
        blocks = b"".join(service.get(frame, b"") for service in services)
        one, two = (field.frames.get(frame, _NO_CHARACTERS) for field in (first, second))
        busy[frame] = _triplets(one, two, _packet(blocks, packets))
        packets += bool(blocks)
    idle = _triplets(_NO_CHARACTERS, _NO_CHARACTERS, packet=b"")
    return FrameCaptions(rate, busy, idle), first.late + second.late


def _packet(blocks: bytes, number: int) -> bytes:
    if not blocks:
        return b""
    pairs = len(blocks) // 2 + 1
    return (bytes([number % 4 << 6 | pairs]) + blocks).ljust(2 * pairs, b"\0")


def _triplets(first: bytes, second: bytes, packet: bytes) -> bytes:
    data = bytes([FIELD_1, *first, FIELD_2, *second])
    for at in range(0, len(packet), 2):
        data += bytes([PACKET_DATA if at else PACKET_START]) + packet[at : at + 2]
    return data + _PADDING * (_PACKET_PAIRS - len(packet) // 2)
