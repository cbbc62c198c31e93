"""What content costs to encode, by trial encodes of a few frames."""

import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from fractions import Fraction
from itertools import chain, islice
from pathlib import Path
from statistics import fmean

import av
from av.video.frame import PictureType

from reelastic.media.demux import Damage, Packet
from reelastic.media.late_tracks import with_all_tracks
from reelastic.media.video.decoding import decode_video
from reelastic.media.video.encoders.chunk_settings import (
    LOSS_GROWTH,
    TRIAL_QUANTISER,
    ChunkSettings,
)
from reelastic.media.video.vmaf import (
    LEAST_LOSS,
    SCORED_FRAMES,
    SHORTEST_SIDE,
    Score,
    ceiling,
    vmaf,
)
from reelastic.spec.facts import MediaFacts
from reelastic.spec.failures import Fault, JobError
from reelastic.spec.plan import Complexity, Cut
from reelastic.spec.quality import score_of
from reelastic.spec.sources import Source

_AREA = 1920 * 1080  # at most; a smaller trial would not see the noise, which may cost most
_SHRINKING = 16  # in area, of a second trial, which stands for the low rungs
_LEAST_EXPONENT, _MOST_EXPONENT = 0.5, 1.25  # from flat shapes, whose edges cost, to noise
_FRAMES = 9  # a keyframe, and two runs of B-frames
_SECONDS_APART = 6
_MOST_EXCERPTS = 10  # so that a long input takes no longer than a minute of it
_LONGEST_SKIP = 1  # seconds that are decoded on the way from a keyframe to an excerpt
_KEYFRAME_SECONDS = 3
_THREADS = 2
_TRIAL = {"preset": "superfast", "crf": "24", "x264-params": "mbtree=1:rc-lookahead=8:psy=0"}
_LEVEL_SCORE = score_of(Fraction(7))
_CRF_PER_DOUBLING = 5
# In CRF. The motion that lets an excerpt be coarse seldom lasts, and a low estimate starves rungs.
_MOST_FINER, _MOST_COARSER = 8, 2
DEMAND_FRAMES = 3
_BLANK_BITS = 0.05  # for each pixel of a keyframe; one colour takes about half of that
_HEADER_BITS = 5000  # mostly x264's note of its settings
_DEMAND_TRIAL = {"preset": "ultrafast", "qp": str(TRIAL_QUANTISER), "x264-params": "subme=1"}


def trial_encode(
    frames: Iterable[av.VideoFrame], rate: Fraction, options: Mapping[str, str], threads: int = 1
) -> list[Packet]:
    """With x264. It sets the frames' times. The result depends on the threads, not the machine."""
    encoder, packets = av.CodecContext.create("libx264", "w"), []
    encoder.framerate, encoder.time_base, encoder.options = rate, 1 / rate, dict(options)
    encoder.thread_type, encoder.thread_count = "FRAME", threads
    for number, frame in enumerate(frames):
        if not number:
            encoder.width, encoder.height = frame.width, frame.height
            encoder.pix_fmt = frame.format.name
        frame.pts, frame.time_base, frame.pict_type = number, 1 / rate, PictureType.NONE
        packets += encoder.encode(frame)
    return packets + encoder.encode(None)


def trial_score(packets: Sequence[Packet], sources: Sequence[av.VideoFrame], folder: Path) -> Score:
    """Of the frames just after a trial's keyframe."""
    decoder = av.CodecContext.create("h264", "r")
    decoder.thread_count = 1
    decoded = (frame for packet in (*packets, None) for frame in decoder.decode(packet))
    return vmaf(list(islice(decoded, 1, 1 + SCORED_FRAMES)), sources, 0, folder)


def _bit_rate(packets: Sequence[Packet], rate: Fraction, gop: float) -> float:
    """Of a stream like the trial, which has one keyframe."""
    keyframe, *others = (8 * packet.size for packet in packets)
    return (keyframe + (gop - 1) * fmean(others or [0])) / gop * float(rate)


def measure_demand(frames: Sequence[av.VideoFrame], chunk: ChunkSettings) -> float:
    """See ChunkSettings. It takes about as long as encoding two of the frames."""
    spec = chunk.spec
    gop = 1 if spec.reference_frames == 0 else min(spec.gop, chunk.frames)
    packets = trial_encode(frames, spec.rate, _DEMAND_TRIAL)
    if 8 * packets[0].size - _HEADER_BITS < _BLANK_BITS * spec.size.width * spec.size.height:
        return 1  # an opening in black says nothing of what follows
    return _bit_rate(packets, spec.rate, gop) / spec.bit_rate


def measure_complexity(
    cuts: Sequence[Cut], inputs: Sequence[MediaFacts], sources: Sequence[Source], folder: Path
) -> Complexity:
    """Of a whole timeline, from short excerpts that are spread over it."""
    shown = [cut for cut in cuts if inputs[cut.input].video]
    seconds = sum(cut.duration for cut in shown)
    count = min(math.ceil(seconds / _SECONDS_APART), _MOST_EXCERPTS)
    videos = (inputs[cut.input].video for cut in shown)
    area = min(_AREA, *(video.coded.width * video.coded.height for video in videos if video))
    found: dict[tuple[int, Fraction], list[float]] = {}  # by input and time
    rates = []
    for number in range(count):
        time = seconds * Fraction(2 * number + 1, 2 * count)
        for cut in shown:
            if time < cut.duration:
                break
            time -= cut.duration
        facts = inputs[cut.input]
        assert facts.video
        rate = facts.video.rate
        time = min(cut.start + time, facts.video.last_frame) - _FRAMES / rate / 2
        source = with_all_tracks(sources[cut.input], facts)
        # Losses are told by the tasks, which decode everything.
        with closing(decode_video(source, facts, time, _THREADS, Damage())) as pictures:
            if not (first := next(pictures, None)):
                continue
            start = min(time, first.time + _LONGEST_SKIP)
            if (cut.input, start) not in found:  # a long GOP leads to one excerpt again and again
                later = (each.frame for each in chain([first], pictures) if each.time >= start)
                frames = _resized(islice(later, _FRAMES), area) or _resized([first.frame], area)
                found[cut.input, start] = _excerpt_rates(frames, rate, area, folder)
        rates.append(found[cut.input, start])
    if not rates:
        raise JobError(Fault.DAMAGED, "No picture of the input can be decoded.")
    large, *small = map(fmean, zip(*rates, strict=False))
    if not small:
        return Complexity(large, area)
    exponent = math.log(large / small[0], _SHRINKING)
    return Complexity(large, area, min(max(exponent, _LEAST_EXPONENT), _MOST_EXPONENT))


def _excerpt_rates(
    frames: Sequence[av.VideoFrame], rate: Fraction, area: int, folder: Path
) -> list[float]:
    """In these pictures of `area` pixels, and in much smaller ones if those can be scored."""
    small = _resized(frames, area / _SHRINKING)
    trials = [frames, small] if min(small[0].width, small[0].height) >= SHORTEST_SIDE else [frames]
    return [_needed_rate(each, rate, folder) for each in trials]


def _resized(frames: Iterable[av.VideoFrame], area: float) -> list[av.VideoFrame]:
    """In the first one's shape. Each is resized as it comes, so large ones are not held."""
    resized: list[av.VideoFrame] = []
    for frame in frames:
        if not resized:
            scale = math.sqrt(area / (frame.width * frame.height))
            width, height = (2 * math.ceil(n * scale / 2) for n in (frame.width, frame.height))
        resized.append(frame.reformat(width, height, "yuv420p", interpolation="BICUBIC"))
    return resized


def _needed_rate(frames: Sequence[av.VideoFrame], rate: Fraction, folder: Path) -> float:
    packets = trial_encode(frames, rate, _TRIAL, _THREADS)
    bit_rate = _bit_rate(packets, rate, max(1, _KEYFRAME_SECONDS * float(rate)))
    if len(frames) < _FRAMES or min(frames[0].width, frames[0].height) < SHORTEST_SIDE:
        return bit_rate
    score = trial_score(packets, frames, folder)
    allowed = max(ceiling(score.motion) - _LEVEL_SCORE, LEAST_LOSS)
    steps = min(max(math.log(score.loss / allowed) / LOSS_GROWTH, -_MOST_COARSER), _MOST_FINER)
    return float(bit_rate * 2 ** (steps / _CRF_PER_DOUBLING))
