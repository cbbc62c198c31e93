"""Writers of video that aims at a quality. They differ in how an encoder is given a new CRF."""

from collections.abc import Iterator
from pathlib import Path

import av
from msgspec.structs import replace

from reelastic.media.demux import Packet
from reelastic.media.filters import Chain
from reelastic.media.video.compositing import Images
from reelastic.media.video.encoders.chunk_settings import ChunkSettings
from reelastic.media.video.encoders.stream import next_encoder
from reelastic.media.video.quality import QualityControl, Rated
from reelastic.media.video.vmaf import SHORTEST_SIDE
from reelastic.media.video.writers import VideoWriter
from reelastic.spec.encodes import VideoEncode
from reelastic.spec.plan import Span
from reelastic.spec.tasks import Piece

_LEAST_RESTART_STEP, _URGENT_STEP = 0.5, 2  # in CRF; the second is worth a keyframe


def quality_writer(spec: VideoEncode) -> type[VideoWriter]:
    if min(spec.size.width, spec.size.height) < SHORTEST_SIDE:
        return VideoWriter  # it has the usual CRF, and no score
    if spec.codec in ("H.264", "H.265"):
        return _OffsetWriter if spec.field_order == "progressive" else _MeasuringWriter
    return _RestartingWriter


class _MeasuringWriter(VideoWriter):
    """Keeps the usual CRF: x264 takes no offsets for fields, and a restart would lose its VBV."""

    def __init__(
        self, span: Span, chunk: ChunkSettings, images: Images, folder: Path, woven: bool
    ) -> None:
        super().__init__(span, chunk, images, folder, woven)
        self._control = QualityControl(chunk, folder)
        assert chunk.crf
        self._crf = chunk.crf

    def _steered(self, rated: Rated) -> av.VideoFrame:
        """The frame for the encoder, which is to have `_crf`."""
        return rated.frame

    def _take(self, frame: av.VideoFrame | None) -> None:
        for rated in self._control.feed(frame):
            steered = self._steered(rated)
            self._control.encoding(rated.frame, self._crf)
            super()._take(steered)

    def _mux(self, packet: Packet | None) -> None:
        if packet and self._stream:
            self._control.encoded(packet, self._stream.cctx.extradata)
        super()._mux(packet)

    def close(self) -> Piece:
        self._take(None)
        return replace(super().close(), scores=self._control.close(self.span.first))


class _OffsetWriter(_MeasuringWriter):
    """A region of interest that is the whole frame acts as a change of CRF, with no keyframe."""

    _offset: Chain | None = None

    def _steered(self, rated: Rated) -> av.VideoFrame:
        if not self._offset or rated.crf != self._crf:
            assert self._chunk.crf
            quantisers = 51 + 6 * (rated.frame.format.components[0].bits - 8)
            share = (rated.crf - self._chunk.crf) / quantisers
            self._crf, self._offset = rated.crf, Chain(rated.frame, [f"addroi=0:0:iw:ih:{share:f}"])
        return self._offset(rated.frame)


class _RestartingWriter(_MeasuringWriter):
    """libvpx and SVT-AV1 get a new CRF by starting anew, where a keyframe is due or welcome."""

    _encoder: av.VideoCodecContext | None = None
    _since_keyframe = 0

    def _steered(self, rated: Rated) -> av.VideoFrame:
        step = abs(rated.crf - self._crf)
        urgent = step >= _URGENT_STEP and self._since_keyframe >= self.spec.rate
        free = urgent or rated.starts_scene or self._since_keyframe >= self.spec.gop
        if self._at_forced_keyframe or not self._fed or (free and not self.spec.fixed_gop):
            self._since_keyframe = 0
            if step >= _LEAST_RESTART_STEP:
                self._crf, self._chunk = rated.crf, replace(self._chunk, scene_crf=rated.crf)
                if self._encoder:
                    self._encode(None)
                    self._encoder = next_encoder(self._encoder, self._chunk)
        self._since_keyframe += 1
        return rated.frame

    def _packets_of(self, frame: av.VideoFrame | None) -> Iterator[Packet]:
        self._stream = self._stream or self._open()
        self._encoder = self._encoder or self._stream.cctx
        self._container.start_encoding()
        for packet in self._encoder.encode(frame):
            packet.stream, packet.time_base = self._stream, self._tick
            yield packet
