"""HE-AAC through Fraunhofer's `aac-enc`, since FFmpeg's own encoder makes only AAC-LC."""

import struct
import subprocess
from fractions import Fraction
from pathlib import Path

import av

from reelastic.media.audio.mixing import Format
from reelastic.media.audio.writers import AudioWriter
from reelastic.spec.encodes import AudioEncode
from reelastic.spec.failures import Fault, JobError

# The audio object type, and the samples by which encoder and decoder together delay the audio.
_PROFILES = {"HE-AAC": (5, 5058), "HE-AACv2": (29, 7106)}
_RATE_INDICES = {48000: 3, 44100: 4, 32000: 5, 24000: 6, 22050: 7, 16000: 8, 12000: 9, 11025: 10}
_FRAME_SAMPLES = 2048
_ADTS_HEADER = 7


class HeAacWriter(AudioWriter):
    def __init__(self, spec: AudioEncode, path: Path) -> None:
        super().__init__(spec, path)
        object_type, self._delay = _PROFILES[spec.profile or ""]
        self._raw = path.with_suffix(".aac")
        command = ["aac-enc", "-r", str(spec.bit_rate), "-t", str(object_type), "-", str(self._raw)]
        try:
            self._encoder = subprocess.Popen(command, stdin=subprocess.PIPE)
        except FileNotFoundError:
            cause = f"{spec.profile} needs the program aac-enc on every worker; install it."
            raise JobError(Fault.INVALID, cause) from None
        self._to_pcm = av.AudioResampler("s16", Format(spec.sample_rate, spec.channels).layout)
        rate, block = spec.sample_rate, 2 * spec.channels
        wave_format = struct.pack("<IHHIIHH", 16, 1, spec.channels, rate, rate * block, block, 16)
        # Lengths of zero make it read to the end.
        self._send(b"RIFF\0\0\0\0WAVEfmt " + wave_format + b"data\0\0\0\0")

    def _send(self, data: bytes) -> None:
        assert self._encoder.stdin
        self._encoder.stdin.write(data)

    def _write(self, block: av.AudioFrame) -> None:
        for frame in self._to_pcm.resample(block):
            self._send(bytes(frame.planes[0])[: frame.samples * 2 * self.spec.channels])

    def _close(self) -> None:
        self._encoder.communicate()
        if self._encoder.returncode:
            raise JobError(Fault.INVALID, f"aac-enc refused these {self.spec.profile} settings.")
        spec, tick = self.spec, Fraction(1, self.spec.sample_rate)
        options = {"movie_timescale": str(spec.sample_rate)}
        with (
            av.open(str(self._raw)) as reader,
            av.open(str(self.path), "w", options=options) as mp4,
        ):
            stream = mp4.add_stream_from_template(reader.streams.audio[0])
            stream.cctx.extradata = _configuration(spec)
            stream.cctx.layout = Format(spec.sample_rate, spec.channels).layout
            stream.time_base = tick
            starts = range(-self._delay, spec.samples, _FRAME_SAMPLES)
            for start, framed in zip(starts, reader.demux(), strict=False):
                packet = av.Packet(bytes(framed)[_ADTS_HEADER:])
                packet.stream, packet.time_base, packet.is_keyframe = stream, tick, True
                packet.pts = packet.dts = start
                packet.duration = min(_FRAME_SAMPLES, spec.samples - start)
                mp4.mux_one(packet)
        self._raw.unlink()


def _configuration(spec: AudioEncode) -> bytes:
    """An AudioSpecificConfig that states the extensions, which ADTS leaves to be guessed."""
    parametric = spec.profile == "HE-AACv2"
    core_rate, full_rate = _RATE_INDICES[spec.sample_rate // 2], _RATE_INDICES[spec.sample_rate]
    core = f"{2:05b}{core_rate:04b}{1 if parametric else spec.channels:04b}000"
    bits = f"{core}{0x2B7:011b}{5:05b}1{full_rate:04b}{0x548:011b}{parametric:b}"
    return int(bits.ljust(56, "0"), 2).to_bytes(7)
