"""MP3 through LAME, ended without a flush.

LAME 4 runs some fifty frames behind, and FFmpeg has no room for them all at once when it flushes.
So silence pushes the last frames out, and the final one is marked with how much of it is padding.
"""

import struct
from pathlib import Path

import av

from reelastic.media.audio.mixing import Format
from reelastic.media.audio.writers import CodecWriter
from reelastic.spec.encodes import AudioEncode

_QUALITY_STEP = 118  # FFmpeg's FF_QP2LAMBDA


class Mp3Writer(CodecWriter):
    def __init__(self, spec: AudioEncode, path: Path) -> None:
        super().__init__(spec, path)
        self._skip: av.packet.PacketSideData | None = None
        self._ended = False
        # An eighth faster than LAME's default, and as exact.
        self._stream.cctx.compression_level = 5
        if spec.quality is not None:
            self._stream.cctx.bit_rate = 0
            self._stream.cctx.options = {
                "flags": "+qscale",
                "global_quality": str(spec.quality * _QUALITY_STEP),
            }

    def _write(self, block: av.AudioFrame) -> None:
        for packet in self._stream.encode(block):
            if self._ended:
                return
            # The whole delay is stated at once: below 32 kHz it is longer than the first frame.
            delay = 0 if self._skip else self._stream.cctx.initial_padding
            # PyAV cannot make side data, so the first packet's is used again for the others.
            self._skip = self._skip or packet.get_sidedata("skip_samples")
            padding = (packet.pts or 0) + (packet.duration or 0) - self.spec.samples
            self._ended = padding >= 0
            memoryview(self._skip)[:8] = struct.pack("<II", delay, max(padding, 0))
            packet.set_sidedata(self._skip)
            self._container.mux_one(packet)

    def _close(self) -> None:
        spec = self.spec
        silence = Format(spec.sample_rate, spec.channels).silence(self._stream.cctx.frame_size)
        position = self._samples
        while not self._ended:
            silence.pts, position = position, position + silence.samples
            silence.time_base = av.AVRational(1, spec.sample_rate)
            self._write(silence)
        self._container.close()
