"""Encodes one audio track into a piece on disk."""

from abc import ABC, abstractmethod
from fractions import Fraction
from pathlib import Path

import av
from langcodes import Language

from reelastic.media.audio.mixing import Format, combine
from reelastic.spec.encodes import AudioEncode
from reelastic.spec.tasks import Piece

_ENCODERS = {"AAC": "aac", "mp3": "libmp3lame", "opus": "libopus"}
_AMPLE_AAC_CHANNEL = 64_000  # bit/s
_OPUS_LAYOUTS = {4: "quad"}
_OPUS_CHANNEL_BIT_RATE = 256_000  # the most that libopus takes


def three_letter_code(language: str) -> str:
    """Of ISO 639-2, which is all that most containers have room for."""
    return language.lower() if len(language) == 3 else Language.get(language).to_alpha3()


class AudioWriter(ABC):
    def __init__(self, spec: AudioEncode, path: Path) -> None:
        self.spec, self.path = spec, path
        self._samples = 0

    @property
    def done(self) -> float:
        return self._samples / self.spec.samples

    def write(self, block: av.AudioFrame) -> None:
        """`block` is the whole mix, of which this track may hold one channel or none."""
        spec = self.spec
        if spec.pick == "silence":
            block = Format(spec.sample_rate, 1).silence(block.samples)
        else:
            # A copy, since other writers read the block too and each sets its time.
            planes = block.planes if spec.pick == "all" else [block.planes[spec.pick]]
            block = combine(planes, block.samples, spec.sample_rate)
        block.pts, block.time_base = self._samples, Fraction(1, spec.sample_rate)
        self._write(block)
        self._samples += block.samples

    def close(self) -> Piece:
        self._close()
        return Piece((str(self.path),), 0, self._samples)

    @abstractmethod
    def _write(self, block: av.AudioFrame) -> None: ...

    @abstractmethod
    def _close(self) -> None: ...


class CodecWriter(AudioWriter):
    """For the codecs that FFmpeg encodes."""

    def __init__(self, spec: AudioEncode, path: Path) -> None:
        super().__init__(spec, path)
        options = {"rf64": "auto"} if spec.codec == "pcm" else {}
        if path.suffix == ".mp4":
            # The edit list then hides the encoder's delay and padding to the sample.
            options["movie_timescale"] = str(spec.sample_rate)
        self._container = av.open(str(path), "w", options=options)
        if spec.language:  # for the pieces that are published as they are
            self._container.metadata["language"] = three_letter_code(spec.language)
        stream = self._container.add_stream(_encoder(spec), rate=spec.sample_rate)
        assert isinstance(stream, av.AudioStream)
        self._stream, codec = stream, stream.cctx
        codec.layout = Format(spec.sample_rate, spec.channels).layout
        codec.bit_rate = spec.bit_rate or 0
        codec.thread_count = 1
        if spec.codec == "flac":
            codec.format = "s16" if spec.bit_depth == 16 else "s32"
            codec.bits_per_raw_sample = spec.bit_depth
        elif spec.codec == "AAC" and codec.bit_rate >= _AMPLE_AAC_CHANNEL * spec.channels:
            # The default coder takes three times as long, and is better only when bits are scarce.
            codec.options = {"aac_coder": "fast"}
        elif spec.codec == "opus":
            codec.layout = _OPUS_LAYOUTS.get(spec.channels, codec.layout)
            codec.bit_rate = min(spec.bit_rate or 0, _OPUS_CHANNEL_BIT_RATE * spec.channels)

    def _write(self, block: av.AudioFrame) -> None:
        self._container.mux(self._stream.encode(block))

    def _close(self) -> None:
        self._container.mux(self._stream.encode(None))
        self._container.close()


def _encoder(spec: AudioEncode) -> str:
    if spec.codec == "pcm":
        return f"pcm_{'s' if spec.signed else 'u'}{spec.bit_depth}{'le' * (spec.bit_depth > 8)}"
    return _ENCODERS.get(spec.codec, spec.codec)
