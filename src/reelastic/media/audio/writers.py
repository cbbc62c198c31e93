"""Encodes one audio track into a piece on disk."""

from abc import ABC, abstractmethod
from fractions import Fraction
from pathlib import Path

import av

from reelastic.media.audio.mixing import HALF_POWER, LAYOUTS, Format, channel_of
from reelastic.media.filters import Chain
from reelastic.spec.audio import Dolby
from reelastic.spec.encodes import AudioEncode
from reelastic.spec.tasks import Piece

_ENCODERS = {"AAC": "aac", "mp3": "libmp3lame", "opus": "libopus"}
_AMPLE_AAC_CHANNEL = 64_000  # bit/s
_OPUS_LAYOUTS = {4: "quad"}
_OPUS_CHANNEL_BIT_RATE = 256_000  # the most that libopus takes
_QUIETEST_DIALOGUE = -31  # dB; decoders leave such audio as it is


def three_letter_code(language: str) -> str:
    """Of ISO 639-2, which is all that most containers have room for."""
    if len(code := language.lower().partition("-")[0]) == 3:
        return code
    from langcodes import Language  # slow to load

    return Language.get(code).to_alpha3()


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
        elif spec.pick != "all":
            block = channel_of(block, spec.pick)
        # The writers that share a block all give it the same time: its place in the mix.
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
        options = {}
        if spec.codec == "pcm":
            options["rf64"] = "always" if spec.profile == "RF64" else "auto"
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
            # The default coder takes three times as long. It is better only when bits are scarce,
            # and where peaks are limited, as it adds less to them.
            codec.options = {} if spec.level else {"aac_coder": "fast"}
        elif spec.codec == "opus":
            codec.layout = _OPUS_LAYOUTS.get(spec.channels, codec.layout)
            codec.bit_rate = min(spec.bit_rate or 0, _OPUS_CHANNEL_BIT_RATE * spec.channels)
        self._filters: Chain | None = None
        if spec.dolby:
            codec.options = {**_dolby_options(spec, spec.dolby)}
            if steps := _dolby_filters(spec.dolby, spec.channels):
                model = Format(spec.sample_rate, spec.channels).silence(1)
                model.time_base = Fraction(1, spec.sample_rate)
                self._filters = Chain(model, steps)

    def _write(self, block: av.AudioFrame) -> None:
        for frame in self._filters.feed(block) if self._filters else [block]:
            self._container.mux(self._stream.encode(frame))

    def _close(self) -> None:
        self._container.mux(self._stream.encode(None))
        self._container.close()


def _dolby_options(spec: AudioEncode, dolby: Dolby) -> dict[str, str]:
    target = spec.loudness.target if spec.loudness else None
    level = dolby.dialogue_level or (_QUIETEST_DIALOGUE if target is None else round(target))
    return dict(dolby.metadata, dialnorm=str(min(max(level, _QUIETEST_DIALOGUE), -1)))


def _dolby_filters(dolby: Dolby, channels: int) -> list[str]:
    steps = ["highpass=f=3:p=1"] * dolby.dc_highpass
    if dolby.lfe_lowpass and channels == 6:
        steps += ["lowpass=f=120:c=LFE"] * 2
    if dolby.quieter_surrounds and channels >= 5:
        rows = (f"c{n}={HALF_POWER if n >= channels - 2 else 1}*c{n}" for n in range(channels))
        steps.append(f"pan={LAYOUTS[channels - 1]}|{'|'.join(rows)}")
    return steps


def _encoder(spec: AudioEncode) -> str:
    if spec.codec == "pcm":
        return f"pcm_{'s' if spec.signed else 'u'}{spec.bit_depth}{'le' * (spec.bit_depth > 8)}"
    return _ENCODERS.get(spec.codec, spec.codec)
