"""Scores windows of a stream while it is being encoded, on a thread of its own."""

from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import av

from reelastic.media.demux import Packet
from reelastic.media.video.vmaf import Score, vmaf

_DECODERS = {"H.264": "h264", "H.265": "hevc", "av1": "libdav1d", "vp8": "vp8", "vp9": "vp9"}
_LAG = 6  # packets that may wait for the decoder


@dataclass(eq=False)
class Window:
    """Frames in a row, with a neighbour on each side that is not scored."""

    scored: range
    sources: list[av.VideoFrame] = field(default_factory=list)
    decoded: list[av.VideoFrame] = field(default_factory=list)

    @property
    def has_sources(self) -> bool:
        return len(self.sources) == len(self.scored) + 2

    @property
    def is_decoded(self) -> bool:
        return len(self.decoded) == len(self.scored)


Scored = list[tuple[Window, Score]]


class Meter:
    """It decodes only from the keyframe before a window to the window's end."""

    def __init__(self, codec: str, folder: Path) -> None:
        self._decoder = av.CodecContext.create(_DECODERS[codec], "r")
        self._decoder.thread_count = 1
        self._may_skip, self._folder = codec in ("H.264", "H.265"), folder
        self._thread = ThreadPoolExecutor(1)
        self._work: deque[tuple[int, Future[Scored]]] = deque()  # with the packet that it awaits
        self._windows: list[Window] = []  # whose scores have not been given yet
        self._undecoded: list[Packet] = []
        self._packets = self._latest = 0
        self._turn = 0  # the thread's

    def expect(self, window: Window) -> None:
        """Before any of its frames is encoded."""
        self._windows.append(window)

    def feed(self, packet: Packet, header: bytes | None) -> Scored:
        """A score comes at a set packet, so that the threads' pace does not change the stream."""
        own: Packet = av.Packet(bytes(packet))  # the muxer changes the one that it gets
        own.pts = packet.pts
        if not self._packets:
            self._decoder.extradata = header
        if packet.is_keyframe:
            self._undecoded.clear()
        self._undecoded.append(own)
        self._packets, self._latest = self._packets + 1, max(self._latest, own.pts or 0)
        if self._windows and self._latest >= self._windows[0].scored.start:
            self._submit(self._undecoded)
            self._undecoded = []
        return self._collect(self._packets)

    def close(self) -> Scored:
        if self._windows:
            self._submit([None])
        self._thread.shutdown()
        return self._collect(self._packets + _LAG)

    def _submit(self, packets: Sequence[Packet | None]) -> None:
        # VP8 gives each packet at once, before the next source. The thread might see that come.
        sourced = [window for window in self._windows if window.has_sources]
        work = self._thread.submit(self._decode, packets, tuple(self._windows), sourced)
        self._work.append((self._packets + _LAG, work))

    def _collect(self, packets: int) -> Scored:
        scored = []
        while self._work and self._work[0][0] <= packets:
            scored += self._work.popleft()[1].result()
        del self._windows[: len(scored)]
        return scored

    def _decode(
        self, packets: Sequence[Packet | None], windows: Sequence[Window], sourced: Sequence[Window]
    ) -> Scored:
        decoder = self._decoder
        assert isinstance(decoder, av.VideoCodecContext)
        for packet in packets:
            if packet and self._may_skip:
                wanted = any(packet.pts in window.scored for window in windows)
                decoder.skip_frame = "DEFAULT" if wanted else "NONREF"
            for frame in decoder.decode(packet):
                for window in windows:
                    if frame.pts in window.scored:
                        window.decoded.append(frame)
        return [(window, self._score(window)) for window in sourced if window.is_decoded]

    def _score(self, window: Window) -> Score:
        decoded, window.decoded = window.decoded, []
        self._turn += 1
        return vmaf(decoded, window.sources, self._turn, self._folder)
