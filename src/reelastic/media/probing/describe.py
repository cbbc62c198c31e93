"""Turns what was sampled and measured of a track into its facts."""

from fractions import Fraction

import av
from av.video.stream import VideoStream
from msgspec.structs import replace

from reelastic.media.demux import offset_at, stamp_of, time_base
from reelastic.media.probing import picture
from reelastic.media.probing.rate import SLOWEST_MOTION, is_constant, measured_rate
from reelastic.media.probing.scan import Extent, Scan
from reelastic.media.probing.tracks import Sampled
from reelastic.spec.facts import AudioFacts, Copyable, InputOverrides, Size, VideoFacts
from reelastic.spec.failures import Fault, JobError

_H264_PROFILES = {"Constrained Baseline": "baseline", "Main": "main", "High": "high"}
_PLAIN_FORMATS = ("yuv420p", "yuvj420p")  # the second is in the full range
_SAMPLE_RATES = range(1000, 768_001)


def start_of(track: Sampled, found: Scan) -> Fraction:
    """In the file's own time."""
    extent = found.extents[track.stream.index]
    if extent.numbered and extent.first is not None:
        return extent.first * extent.tick
    return _first_stamp(track, extent)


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
    rate = measured_rate(extent.times, extent.tick, stated)
    if frame.interlaced_frame and rate > 45:
        rate /= 2  # each field came in a packet of its own
    rate = overrides.frame_rate or rate
    start = start_of(track, found) - origin
    end = start + (_length(track, extent, 1 / rate) or 1 / rate)
    last_frame = extent.last * extent.tick - origin
    if rate < SLOWEST_MOTION:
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
        and is_constant(extent.times)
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
