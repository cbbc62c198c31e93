"""Times that FFmpeg leaves out or guesses wrongly."""

from fractions import Fraction
from types import SimpleNamespace

import av

from reelastic.media.audio.mixing import Format
from reelastic.media.demux import Damage, decode, stamp_of
from reelastic.media.probing.scan import Extent

MILLISECOND = Fraction(1, 1000)


def packet_at(pts, duration=0):
    packet = av.Packet(b"x")
    packet.pts, packet.duration = pts, duration
    return packet


def test_wma_pro_is_timed_by_its_packets():
    """FFmpeg has no encoder for it. Its decoder drops the first frame, and times none."""
    counts = iter([3, 4, 0])
    stream = SimpleNamespace(
        name="wmapro",
        type="audio",
        time_base=MILLISECOND,
        cctx=av.CodecContext.create("wmapro", "r"),
        container=SimpleNamespace(format=SimpleNamespace(name="asf"), metadata={}),
        decode=lambda _: [Format(48000, 2).silence(2048) for _ in range(next(counts))],
    )
    frames = decode(stream, [packet_at(153), packet_at(324)], Damage())
    assert [stamp_of(frame, stream) for frame in frames] == [196, None, None, 324, None, None, None]


def test_frames_that_all_last_one_millisecond_state_no_length():
    extent = Extent(MILLISECOND, numbered=False)
    for pts in (0, 33, 67):
        extent.add(packet_at(pts, 1))
    assert (extent.ticks, extent.last_end) == (0, 67)
