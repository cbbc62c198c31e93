"""An MP3 made in parts is as long and as close to its source as one made whole."""

import av
import numpy as np
import pytest

from reelastic.media.audio import mp3
from reelastic.media.audio.mp3 import Mp3PartsWriter, Mp3Writer
from reelastic.spec.encodes import AudioEncode
from tests.support.media import decode, tone

RATE = 44100
SECONDS = 11


@pytest.fixture(autouse=True)
def short_parts(monkeypatch):
    monkeypatch.setattr(mp3, "_PART", 5)


def music(channels):
    """Tones, and a click five times a second, for which LAME takes short windows."""
    samples = np.array([tone(440 + 110 * n, SECONDS, RATE) for n in range(channels)], np.float32)
    samples += np.random.default_rng(1).normal(0, 0.003, samples.shape)
    samples[:, :: RATE // 5] += 0.5
    return samples[:, :-77]


def written(kind, path, samples, *arguments, **fields):
    channels, count = samples.shape
    spec = AudioEncode(codec="mp3", sample_rate=RATE, samples=count, mix=channels, **fields)
    writer = kind(spec, path, *arguments)
    for part in np.array_split(samples, 20, axis=1):
        block = av.AudioFrame.from_ndarray(part.copy(), "fltp", ("mono", "stereo")[channels - 1])
        block.sample_rate = RATE
        writer.write(block)
    writer.close()
    return path


@pytest.mark.parametrize(("channels", "fields"), [(2, {"bit_rate": 128_000}), (1, {"quality": 4})])
def test_a_splice_adds_no_error(tmp_path, channels, fields):
    source = music(channels)
    whole = written(Mp3Writer, tmp_path / "a.mp3", source, **fields)
    parts = written(Mp3PartsWriter, tmp_path / "b.mp3", source, 2, **fields)
    assert parts.read_bytes() != whole.read_bytes()
    assert parts.stat().st_size == pytest.approx(whole.stat().st_size, rel=0.01)

    def errors(path):
        squares = np.square(decode(path).sound - source).sum(axis=0)
        return np.add.reduceat(squares, range(0, len(squares), 1152))

    found, usual = errors(parts), errors(whole)
    assert found.sum() == pytest.approx(usual.sum(), rel=0.05)
    assert found.max() < 1.5 * usual.max()  # a wrong splice has some eighty times as much


def test_with_no_place_to_splice_the_first_encoder_goes_on(tmp_path, monkeypatch):
    monkeypatch.setattr(mp3, "spliced", lambda one, other: None)
    whole = written(Mp3Writer, tmp_path / "a.mp3", music(1), bit_rate=64_000)
    parts = written(Mp3PartsWriter, tmp_path / "b.mp3", music(1), 2, bit_rate=64_000)
    assert parts.read_bytes() == whole.read_bytes()
