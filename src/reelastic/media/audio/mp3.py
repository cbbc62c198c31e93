"""MP3 through LAME, ended without a flush.

LAME 4 runs some fifty frames behind, and FFmpeg has no room for them all at once when it flushes.
So silence pushes the last frames out, and the final one is marked with how much of it is padding.
"""

import struct
from collections.abc import Iterable
from pathlib import Path

import av

from reelastic.media.audio.mixing import Format
from reelastic.media.audio.writers import CodecWriter
from reelastic.media.demux import Packet
from reelastic.spec.encodes import AudioEncode

_QUALITY_STEP = 118  # FFmpeg's FF_QP2LAMBDA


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
