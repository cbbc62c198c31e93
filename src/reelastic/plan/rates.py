"""An output's frame rate."""

from fractions import Fraction

from reelastic.frontends.elastictranscoder.wire.preset import VideoParameters
from reelastic.frontends.elastictranscoder.wire.shapes import FRAME_RATES
from reelastic.spec.times import parse_rate

_SUPPORTED = [parse_rate(text) for text in FRAME_RATES]
_MPEG2 = sorted([*(rate for rate in _SUPPORTED if rate > 15), Fraction(60000, 1001)])


def output_rate(source: Fraction, video: VideoParameters) -> Fraction:
    if video.frame_rate and video.frame_rate != "auto":
        return parse_rate(video.frame_rate)
    limit = parse_rate(video.max_frame_rate or "30")
    rate = source
    if source > limit:
        rate = max((r for r in _SUPPORTED if r <= limit and source % r == 0), default=limit)
    if video.codec == "mpeg2" and rate not in _MPEG2:
        # MPEG-2 can state only a few rates. A multiple repeats frames evenly.
        allowed = [r for r in _MPEG2 if rate <= r <= limit] or [limit]
        return next((r for r in allowed if r % rate == 0), allowed[0])
    return rate
