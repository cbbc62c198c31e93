"""Files with several audio tracks, told apart by their tones."""

from fractions import Fraction

import av
import numpy as np
from av.stream import Disposition

from reelastic.media.probe import probe
from reelastic.settings import Settings
from reelastic.spec.facts import InputOverrides
from reelastic.spec.sources import LocalFile
from tests.support.media import (
    add_audio,
    add_video,
    encode_pictures,
    encode_sound,
    mux,
    numbered_picture,
    tone,
)

TONES = [400, 500, 600, 700, 800, 900, 1000, 1100]


def track(*channels, flags=0, layout=None, codec="aac", start=0, seconds=1, **tags):
    """Each channel is a tone's frequency, 0 for silence, or samples."""
    rows = [tone(each, seconds) if np.isscalar(each) else each for each in channels]
    layout = layout or {1: "mono", 2: "stereo", 6: "5.1", 8: "7.1"}[len(rows)]

    def add(container):
        stream = add_audio(container, codec, layout=layout)
        stream.disposition = Disposition(flags)
        stream.metadata.update(tags)
        if codec == "aac":
            stream.cctx.options = {"aac_coder": "fast"}
        if "ambisonic" in layout:
            stream.cctx.options = {"mapping_family": "2"}
        return lambda: encode_sound(stream, rows, start)

    return add


def pictures(first, count, flags=0, rate=10, start=0, codec="libx264"):
    def add(container):
        stream = add_video(container, rate=rate, codec=codec, options={"g": "10"})
        stream.disposition = Disposition(flags)
        images = [numbered_picture(first + n) for n in range(count)]
        times = [start + Fraction(n, rate) for n in range(count)]
        return lambda: encode_pictures(stream, images, times)

    return add


def make(path, *tracks, **options):
    with av.open(str(path), "w", container_options=options) as container:
        encoders = [add(container) for add in tracks]
        mux(container, [packet for encode in encoders for packet in encode()])
    return path


def heard(result):
    channels = range(len(result.sound))
    return [[each for each in TONES if result.level(each, n) > 0.02] for n in channels]


def facts_of(path):
    return probe(LocalFile(path), InputOverrides(), Settings())
