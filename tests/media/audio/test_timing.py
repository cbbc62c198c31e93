"""Stamps that only waver must not bend the audio's pitch."""

import random

import pytest

from reelastic.media.audio.mixing import Format, TimedFrame
from reelastic.media.audio.timing import retimed
from reelastic.media.damage import Damage

RATE, FRAME, FRAMES = 8000, 160, 1000


def jitter():
    chance, delay = random.Random(2), 0.0
    while True:
        if chance.random() < 0.3:
            delay = chance.uniform(0, 0.045)
        yield delay


def sawtooth():
    """Stamps that run fast, and are set right every two seconds."""
    return (n % 100 / 1000 for n in range(FRAMES))


@pytest.mark.parametrize("errors", [jitter, sawtooth])
def test_errors_that_come_and_go_are_not_resampled(errors):
    frames = [
        TimedFrame(Format(RATE, 1).silence(FRAME), n * FRAME / RATE + error)
        for n, error in zip(range(FRAMES), errors(), strict=False)
    ]
    made = list(retimed(frames, Damage(), joined=False))
    assert [(each.frame.samples, each.time) for each in made[1:]] == [(FRAME, None)] * (FRAMES - 1)
