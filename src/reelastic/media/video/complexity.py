"""What a timeline's content costs to encode, by trial encodes of a few small excerpts."""

import math
from collections.abc import Sequence
from contextlib import closing
from fractions import Fraction
from itertools import chain, dropwhile, islice
from statistics import fmean

import av

from reelastic.media.demux import Damage
from reelastic.media.late_tracks import with_all_tracks
from reelastic.media.video.decoding import decode_video
from reelastic.spec.analysis import Complexity
from reelastic.spec.facts import MediaFacts
from reelastic.spec.failures import Fault, JobError
from reelastic.spec.plan import Cut
from reelastic.spec.sources import Source

_AREA = 640 * 360
_FRAMES = 9  # a keyframe, and two runs of B-frames
_SECONDS_APART = 6
_MOST_EXCERPTS = 10  # so that a long input takes no longer than a minute of it
_LONGEST_SKIP = 1  # seconds that are decoded on the way from a keyframe to an excerpt
_KEYFRAME_SECONDS = 3
_TRIAL = {"preset": "superfast", "crf": "24", "x264-params": "mbtree=1:rc-lookahead=8:psy=0"}


def measure_complexity(
    cuts: Sequence[Cut], inputs: Sequence[MediaFacts], sources: Sequence[Source]
) -> Complexity:
    shown = [cut for cut in cuts if inputs[cut.input].video]
    seconds = sum(cut.duration for cut in shown)
    count = min(math.ceil(seconds / _SECONDS_APART), _MOST_EXCERPTS)
    videos = (inputs[cut.input].video for cut in shown)
    area = min(_AREA, *(video.coded.width * video.coded.height for video in videos if video))
    rates = []
    for number in range(count):
        time = seconds * Fraction(2 * number + 1, 2 * count)
        for cut in shown:
            if time < cut.duration:
                break
            time -= cut.duration
        facts = inputs[cut.input]
        source = with_all_tracks(sources[cut.input], facts)
        if rate := _excerpt_rate(source, facts, cut.start + time, area):
            rates.append(rate)
    if not rates:
        raise JobError(Fault.DAMAGED, "No picture of the input can be decoded.")
    return Complexity(fmean(rates), area)


def _excerpt_rate(source: Source, facts: MediaFacts, time: Fraction, area: int) -> float | None:
    assert facts.video
    rate, coded = facts.video.rate, facts.video.coded
    time = min(time, facts.video.last_frame) - _FRAMES / rate / 2
    scale = math.sqrt(area / (coded.width * coded.height))
    encoder = av.CodecContext.create("libx264", "w")
    encoder.width, encoder.height = (
        2 * math.ceil(n * scale / 2) for n in (coded.width, coded.height)
    )
    encoder.pix_fmt, encoder.framerate, encoder.time_base = "yuv420p", rate, 1 / rate
    encoder.thread_count = 1  # the same result on every machine, and so the same rungs
    encoder.options = dict(_TRIAL)
    packets = []
    # Losses are told by the tasks, which decode everything.
    with closing(decode_video(source, facts, time, 2, Damage())) as pictures:
        if not (first := next(pictures, None)):
            return None
        start = min(time, first.time + _LONGEST_SKIP)
        excerpt = dropwhile(lambda picture: picture.time < start, chain([first], pictures))
        for number, picture in enumerate(islice(chain(excerpt, [first]), _FRAMES)):
            if number and picture is first:
                break  # it stands in only for an excerpt that is empty
            frame = picture.frame.reformat(
                encoder.width, encoder.height, "yuv420p", interpolation="BICUBIC"
            )
            frame.pts, frame.time_base = number, 1 / rate
            frame.pict_type = av.video.frame.PictureType.NONE
            packets += encoder.encode(frame)
    keyframe, *others = (8 * packet.size for packet in packets + encoder.encode(None))
    return keyframe / _KEYFRAME_SECONDS + fmean(others or [0]) * float(rate)
