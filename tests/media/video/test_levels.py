"""An H.264 stream stays within the rate and buffer of its level."""

from fractions import Fraction

import av
import numpy as np
import pytest

from tests.media.conftest import Transcoder
from tests.media.video.test_encoders import RATE, bits_of, buffer_needed
from tests.support.media import add_video, decode, encode_pictures, mux, numbered_picture

SIZE, CALM, FRAMES = (176, 144), 32 * RATE, 40 * RATE
LEVEL_RATE, LEVEL_BUFFER = 192_000, 500_000  # of level 1.1


@pytest.fixture(scope="module")
def storm_after_calm(tmp_path_factory):
    """The encoder saves up its bits for half a minute, and then meets noise."""
    rng = np.random.default_rng(1)

    def picture(number):
        image = numbered_picture(max(number, CALM), SIZE)
        if number > CALM:
            image[72:] = rng.integers(0, 256, (36, 88)).repeat(2, 0).repeat(2, 1)
        return image

    path = tmp_path_factory.mktemp("levels") / "storm.mp4"
    with av.open(path, "w") as container:
        times = [Fraction(number, RATE) for number in range(FRAMES)]
        mux(
            container,
            encode_pictures(add_video(container, SIZE), map(picture, range(FRAMES)), times),
        )
    return path


@pytest.mark.parametrize("chunk_seconds", [60, 20])
def test_a_burst_is_held_to_the_level(tmp_path, storm_after_calm, chunk_seconds):
    transcoder = Transcoder(tmp_path, chunk_seconds=chunk_seconds)
    outputs = []
    for level in ("1.1", "4"):
        options = {"Profile": "main", "Level": level, "MaxReferenceFrames": "3"}
        preset = transcoder.following(BitRate="64", CodecOptions=options)
        outputs.append({"Key": f"{level}.mp4", "PresetId": preset})
    transcoder.complete(Input={"Key": transcoder.add(storm_after_calm)}, Outputs=outputs)
    held, free = (transcoder.outputs / output["Key"] for output in outputs)
    assert buffer_needed(bits_of(held), LEVEL_RATE) <= LEVEL_BUFFER
    assert buffer_needed(bits_of(free), LEVEL_RATE) > LEVEL_BUFFER
    assert decode(held).numbers == [max(number, CALM) for number in range(FRAMES)]
