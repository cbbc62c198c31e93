"""Finds the timecode of a video's first picture."""

from contextlib import suppress
from fractions import Fraction

import av
from av.stream import Stream

from reelastic.spec.times import Timecode, parse_timecode


def start_timecode(
    video: Stream, first: av.VideoFrame | av.AudioFrame, rate: Fraction
) -> Timecode | None:
    """FFmpeg gives each kind as a tag: MXF, DV and AVI on the file, `tmcd` on the streams, and an
    MPEG-2 GOP header or an SEI on the frame.

    The file's comes first, because the streams of an MXF file keep that of their source tape.
    """
    container = video.container
    for tagged in (container, video, *container.streams, first):
        for name, text in tagged.metadata.items():
            if name.lower() == "timecode":
                with suppress(ValueError):
                    return parse_timecode(text, rate)
    return None
