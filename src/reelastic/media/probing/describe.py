"""Turns what was sampled and measured of a track into its facts."""

import math
from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import pairwise
from statistics import mean

import av
from av.stream import Stream
from av.video.stream import VideoStream
from msgspec.structs import replace

from reelastic.media.demux import offset_at, stamp_of, time_base
from reelastic.media.probing import picture
from reelastic.media.probing.scan import Extent, Scan
from reelastic.media.probing.tracks import Sampled
from reelastic.spec.facts import AudioFacts, Copyable, InputOverrides, Size, VideoFacts
from reelastic.spec.failures import Fault, JobError
from reelastic.spec.times import Timecode, parse_timecode

_H264_PROFILES = {"Constrained Baseline": "baseline", "Main": "main", "High": "high"}
_PLAIN_FORMATS = ("yuv420p", "yuvj420p")  # the second is in the full range
_SAMPLE_RATES = range(1000, 768_001)

_NTSC = [Fraction(n * 1000, 1001) for n in (24, 30, 48, 60, 120)]
_SCREEN = [*map(Fraction, (10, 12, 15, 20, 30, 60, 120, 240))]  # even on a 60 Hz display
_USUAL = [*_SCREEN, *map(Fraction, (24, 25, 48, 50, 90, 100)), *_NTSC]
_SLOWEST, _FASTEST = Fraction(1), Fraction(240)
_SLOWEST_MOTION = Fraction(19, 2)  # what is slower is a slide show
_SLIDES = Fraction(30)


def start_of(track: Sampled, found: Scan) -> Fraction:
    """In the file's own time."""
    extent = found.extents[track.stream.index]
    if extent.numbered and extent.first is not None:
        return extent.first * extent.tick
    return _first_stamp(track, extent) - extent.lag * extent.tick


def _first_stamp(track: Sampled, extent: Extent) -> Fraction:
    stream = track.stream
    stamp = stamp_of(track.frame, stream)
    if stamp is not None and extent.shift:
        stamp += round(offset_at(extent.shift, float(stamp * extent.tick)) / extent.tick)
    if stamp is None and stream.container.format.name.startswith("matroska"):
        stamp = (extent.first or 0) - extent.untimed_ticks  # FFmpeg drops times before zero
    return (stream.start_time or 0 if stamp is None else stamp) * time_base(stream)


def _length(track: Sampled, extent: Extent, unit: Fraction) -> Fraction:
    """`unit` is the length of a packet that states none."""
    if extent.first is None or extent.last_end is None:
        return extent.packets * unit
    start = _first_stamp(track, extent) if extent.shown else extent.first * extent.tick
    end = extent.last_end * extent.tick + (0 if extent.ticks else unit)
    stream = track.stream
    if stream.container.format.name.startswith(("mov", "mp3")) and stream.duration:
        # An edit list, or the encoder's note of its padding, may end inside the last packet.
        stated = ((stream.start_time or 0) + stream.duration) * extent.tick
        if end - 4 * unit < stated < end:
            end = stated
    return max(end - start, Fraction(0))


def _bit_rate(extent: Extent, unit: Fraction) -> int:
    return int(extent.bytes * 8 / (extent.ticks * extent.tick or max(extent.packets, 1) * unit))


def _overall_rate(stream: VideoStream, found: Scan) -> int:
    """A film's two ends say little about its video's bit rate, but enough about its audio's."""
    container = stream.container
    assert isinstance(container, av.container.InputContainer)
    audio = (found.extents[each.index] for each in container.streams.audio)
    audio_rate = sum(_bit_rate(extent, Fraction(1)) for extent in audio)
    return stream.cctx.bit_rate or max(container.bit_rate - audio_rate, 0)


def video_facts(
    track: Sampled, found: Scan, origin: Fraction, overrides: InputOverrides
) -> VideoFacts:
    stream, frame, extent = track.stream, track.frame, found.extents[track.stream.index]
    assert isinstance(stream, VideoStream) and isinstance(frame, av.VideoFrame)
    picture.check_colours(stream, frame)
    coded = Size(frame.width, frame.height)
    visible = picture.visible_part(stream, coded)
    coded_aspect = picture.fraction(stream.cctx.sample_aspect_ratio) or Fraction(1)
    pixel_aspect = picture.fraction(stream.sample_aspect_ratio) or coded_aspect
    # mkvmerge adds a crop and leaves the display size of the whole picture, which would stretch it.
    whole = coded_aspect * Fraction(coded.width, coded.height)
    stretch = pixel_aspect * Fraction(visible.width, visible.height) / whole
    is_cropped = (visible.width, visible.height) != (coded.width, coded.height)
    if is_cropped and abs(stretch - 1) < 0.01 and "matroska" in stream.container.format.name:
        pixel_aspect = coded_aspect
    if shape := overrides.display_aspect:
        pixel_aspect = shape * visible.height / visible.width
    stated = picture.fraction(stream.guessed_rate)
    rate = _measured_rate(extent.times, extent.tick, stated)
    if frame.interlaced_frame and rate > 45:
        rate /= 2  # each field came in a packet of its own
    rate = overrides.frame_rate or rate
    start = start_of(track, found) - origin
    end = start + (_length(track, extent, 1 / rate) or 1 / rate)
    last_frame = (extent.last - extent.lag) * extent.tick - origin
    if rate < _SLOWEST_MOTION:
        end = max(end, last_frame + 1 / rate)  # files often give their last slide no time
    facts = VideoFacts(
        index=stream.index,
        codec=stream.cctx.codec.canonical_name,
        coded=coded,
        visible=visible,
        pixel_aspect=pixel_aspect,
        coded_pixel_aspect=coded_aspect,
        orientation=picture.orientation_of(frame),
        interlaced=frame.interlaced_frame,
        colour=picture.colour_of(frame),
        rate=rate,
        start=start,
        lag=_first_stamp(track, extent) - start_of(track, found),
        end=end,
        last_frame=last_frame,
        bit_rate=_bit_rate(extent, 1 / rate) if found.whole else _overall_rate(stream, found),
    )
    if overrides.interlaced:
        return replace(facts, interlaced=True, deinterlace="all")
    if overrides.interlaced is False:
        return replace(facts, interlaced=False, deinterlace="none")
    profile = _H264_PROFILES.get(stream.profile or "") if facts.codec == "h264" else None
    plain = frame.format.name in _PLAIN_FORMATS and not (facts.interlaced or extent.hidden or start)
    if (
        profile
        and plain
        and found.whole
        and _is_constant(extent.times)
        and _is_mp4(stream.container)
    ):
        level = Fraction(stream.cctx.level, 10)
        return replace(
            facts, copyable=Copyable(profile, level, stream.cctx.refs, extent.longest_gop)
        )
    return facts


def audio_facts(track: Sampled, found: Scan, origin: Fraction) -> AudioFacts:
    stream, frame, extent = track.stream, track.frame, found.extents[track.stream.index]
    assert stream.cctx and isinstance(frame, av.AudioFrame)
    if frame.sample_rate not in _SAMPLE_RATES:
        cause = f"Its audio has {frame.sample_rate} Hz; resample it to between 1 and 768 kHz."
        raise JobError(Fault.UNSUPPORTED, cause)
    unit = Fraction(max(frame.samples, 1024), frame.sample_rate)
    start, length = start_of(track, found) - origin, _length(track, extent, unit)
    gapless = found.whole and abs(extent.ticks * extent.tick - length) <= 2 * unit
    known = stream.profile == "LC" or stream.cctx.codec.canonical_name in ("ac3", "eac3")
    return AudioFacts(
        index=stream.index,
        codec=stream.cctx.codec.canonical_name,
        sample_rate=frame.sample_rate,
        channels=frame.layout.nb_channels,
        start=start,
        end=start + length,
        bit_rate=_bit_rate(extent, unit),
        copyable=known and gapless and not start and _is_mp4(stream.container),
    )


def _is_mp4(container: av.container.Container) -> bool:
    """Its parameter sets stand in the header, so the stream is alike from end to end."""
    return container.format.name.startswith("mov")


def _intervals(times: Sequence[int]) -> list[int]:
    return sorted(b - a for a, b in pairwise(sorted(set(times))))


def _is_constant(times: Sequence[int]) -> bool:
    """Allowing for a clock too coarse to hit each frame's time."""
    steps = _intervals(times)
    return bool(steps) and steps[-1] - steps[0] <= min(1, steps[0] // 4)


def _measured_rate(times: Sequence[int], tick: Fraction, stated: Fraction | None) -> Fraction:
    """For a variable rate, that of the busy stretches, so that they lose no frames."""
    steps = _intervals(times)
    if not steps:
        return stated if stated and _SLOWEST <= stated <= _FASTEST else Fraction(25)
    usual = steps[len(steps) // 4]
    # Rounding may add a tick, but where that doubles a step, as in AVI, a frame was dropped.
    similar = [s for s in steps if usual * 2 <= s * 3 <= usual * 4 + 3 and s < 2 * usual]
    rate = 1 / (mean(map(Fraction, similar)) * tick)
    closest = min(_USUAL, key=lambda usual_rate: abs(usual_rate - rate))
    if _is_constant(times):
        # The times are rounded to ticks, so a short track tells its rate only this well.
        precision = rate * max(Fraction(1, sum(similar)), Fraction(1, 1000))
        guesses = [stated if stated in _USUAL else None, closest, stated]
        exact = rate.limit_denominator(1001) or rate
        rate = next((each for each in guesses if each and abs(each - rate) <= precision), exact)
    elif rate < _SLOWEST_MOTION:
        # Slides change at any moment, and so slow a rate would shift some and skip others.
        rate = stated if stated and stated in _USUAL and stated <= _SLIDES else _SLIDES
    elif abs(closest - rate) <= rate / 20:
        rate = closest
    else:
        rate = next((each for each in _SCREEN if each >= rate), _FASTEST)
    return min(rate * math.ceil(_SLOWEST / rate), _FASTEST)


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
