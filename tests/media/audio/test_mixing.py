import random
from itertools import count

import av
import numpy as np
import pytest

from reelastic.media.audio.mixing import TimedFrame, batched


def frame_of(first, samples, layout="mono", rate=8000):
    values = np.arange(first, first + samples * av.AudioLayout(layout).nb_channels, dtype=np.int32)
    frame = av.AudioFrame.from_ndarray(values[None], "s32", layout)
    frame.sample_rate = rate
    return frame


def unrolled(frames):
    """Each value with its format, and with a time if it is the first of a frame that has one."""
    return [
        (value, frame.layout.name, frame.sample_rate, None if number else time)
        for frame, time in frames
        for number, value in enumerate(frame.to_ndarray()[0].tolist())
    ]


@pytest.mark.parametrize("seed", range(5))
def test_batches_keep_every_sample_time_and_change_of_format(seed):
    chance, frames, form = random.Random(seed), [], ("mono", 8000)
    for number in range(60):
        if chance.random() < 0.05:
            form = chance.choice(["mono", "stereo"]), chance.choice([4000, 8000])
        time = chance.uniform(-1, 9) if chance.random() < 0.05 else None
        frames.append(TimedFrame(frame_of(number * 2000, chance.randint(1, 900), *form), time))
    batches = list(batched(frames))
    assert unrolled(batches) == unrolled(frames)
    assert len(batches) < len(frames) / 3


def test_reading_stops_soon_after_the_time_that_is_needed():
    endless = (TimedFrame(frame_of(0, 100), None if number else 10.0) for number in count())
    assert sum(frame.samples for frame, _ in batched(endless, until=11.2)) == 1.5 * 8000
