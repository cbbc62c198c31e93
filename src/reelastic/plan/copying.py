"""Whether a stream of the input already meets an output's spec, so that it can be copied."""

from collections.abc import Sequence
from fractions import Fraction

from msgspec.structs import replace

from reelastic.plan.timeline import Timeline
from reelastic.spec.audio import MixPart
from reelastic.spec.encodes import AudioEncode, Layout, VideoEncode
from reelastic.spec.facts import MediaFacts, Orientation, Rect, VideoFacts
from reelastic.spec.failures import Fault, JobError
from reelastic.spec.plan import Cut
from reelastic.spec.times import nearest

_PROFILES = ("baseline", "main", "high")
# Encoders overshoot, so a stream that was made for this very bit rate measures a little more.
_OVERSHOOT = Fraction(105, 100)


def _whole_input(timeline: Timeline) -> MediaFacts | None:
    facts = timeline.inputs[0]
    whole = Cut(0, Fraction(0), facts.duration, Fraction(0))
    return facts if timeline.cuts == (whole,) and not timeline.segmented else None


def _unchanged_video(encode: VideoEncode, timeline: Timeline) -> VideoFacts | None:
    """The input's, if it can be copied and has the very pictures of the encode."""
    facts = _whole_input(timeline)
    if not (facts and facts.video and facts.video.copyable and encode.codec == "H.264"):
        return None
    source = facts.video
    whole = Rect(0, 0, source.coded.width, source.coded.height)
    same = (
        encode.layouts == (Layout(Orientation(), whole.size, whole, whole, whole.size),)
        and source.visible == whole
        and source.pixel_aspect == encode.pixel_aspect
        and source.rate == encode.rate
        and source.colour.assumed(source.coded, encode.untagged_matrix) == encode.colour
        and encode.field_order == "progressive"
        and encode.frames == nearest(timeline.length(source.end) * encode.rate)
        and not encode.captions
    )
    return source if same else None


def passed_through(encode: VideoEncode, timeline: Timeline) -> VideoEncode:
    """In the input's own colours, also where an encode would convert them."""
    source = timeline.inputs[0].video
    if not (source and source.copyable):
        raise JobError(
            Fault.INVALID,
            "Video is passed through only if it is upright, progressive 8-bit 4:2:0 H.264 at a "
            "constant frame rate, from a whole MP4 or MOV file; give the output a codec.",
        )
    encode = replace(encode, colour=source.colour.assumed(source.coded))
    if not _unchanged_video(encode, timeline):
        raise JobError(
            Fault.INVALID,
            "Video that is passed through cannot be turned, cropped or padded with black; "
            "give the output a codec.",
        )
    return replace(encode, copy=True, profile=source.copyable.profile)


def can_copy_video(encode: VideoEncode, timeline: Timeline) -> bool:
    if not (source := _unchanged_video(encode, timeline)):
        return False
    stream = source.copyable
    assert stream
    return (
        source.bit_rate <= encode.bit_rate * _OVERSHOOT
        and _PROFILES.index(stream.profile) <= _PROFILES.index(encode.profile or "high")
        and stream.level <= Fraction((encode.level or "4.1").removesuffix("b"))
        and stream.reference_frames <= (encode.reference_frames or 1)
        and stream.longest_gop <= encode.gop
        # Neither of these can be told from the stream's header.
        and not encode.fixed_gop
        and encode.max_bit_rate is None
    )


def can_pass_through(parts: Sequence[MixPart], timeline: Timeline) -> bool:
    """`parts` are what a track takes from the first input. Segments need not match its frames."""
    if len(parts) != 1 or not _whole_input(timeline._replace(segmented=False)):
        return False
    track = parts[0].track
    return (
        track.copyable
        and parts[0] == MixPart(track)
        and nearest((timeline.length(track.end) - track.end) * track.sample_rate) <= 0
    )


def can_copy_audio(encode: AudioEncode, timeline: Timeline) -> bool:
    facts = _whole_input(timeline)
    if not facts or len(facts.audio) != 1:
        return False
    source = facts.audio[0]
    return (
        source.copyable
        and source.codec == "aac"
        and not (encode.sources or encode.loudness)
        and encode.profile == "AAC-LC"
        and (source.sample_rate, source.channels) == (encode.sample_rate, encode.mix)
        and source.bit_rate <= (encode.bit_rate or 0) * _OVERSHOOT
    )
