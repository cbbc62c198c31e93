"""Vorbis through libsndfile, since PyAV has no libvorbis and FFmpeg's own encoder is poor."""

from pathlib import Path

import av
import numpy as np
import soundfile
from mutagen.oggvorbis import OggVorbis

from reelastic.media.audio.writers import AudioWriter, three_letter_code
from reelastic.spec.encodes import AudioEncode

# libsndfile takes only a quality. These are the nominal kbit/s of qualities 0 to 10 at 44.1 kHz.
_STEREO_RATES = (64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 500)
_MONO_RATES = (48, 60, 70, 80, 86, 96, 110, 120, 140, 160, 240)
# Vorbis puts the centre second and the low-frequency channel last.
_CHANNEL_ORDERS = {
    3: [0, 2, 1],
    5: [0, 2, 1, 3, 4],
    6: [0, 2, 1, 4, 5, 3],
    7: [0, 2, 1, 5, 6, 4, 3],
    8: [0, 2, 1, 6, 7, 4, 5, 3],
}


class VorbisWriter(AudioWriter):
    def __init__(self, spec: AudioEncode, path: Path) -> None:
        super().__init__(spec, path)
        rates = _STEREO_RATES if spec.channels == 2 else [r * spec.channels for r in _MONO_RATES]
        quality = float(np.interp((spec.bit_rate or 0) / 1000, rates, np.linspace(0, 1, 11)))
        quality = quality if spec.quality is None else spec.quality / 10
        self._order = _CHANNEL_ORDERS.get(spec.channels, list(range(spec.channels)))
        self._file = soundfile.SoundFile(
            path, "w", spec.sample_rate, spec.channels, "VORBIS", compression_level=1 - quality
        )

    def _write(self, block: av.AudioFrame) -> None:
        self._file.write(block.to_ndarray()[self._order].T)

    def _close(self) -> None:
        self._file.close()
        if self.spec.language:  # libsndfile has no such tag
            file = OggVorbis(self.path)
            file["LANGUAGE"] = three_letter_code(self.spec.language)
            file.save()
