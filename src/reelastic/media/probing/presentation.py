"""How a track's pictures are meant to be shown, which its first frame does not say alone.

Only a track that gives a sign of something unusual is read again for this.
"""

from collections.abc import Generator, Sequence
from contextlib import closing, suppress
from fractions import Fraction
from itertools import islice, pairwise, takewhile
from statistics import fmean

import av
from av.video.stream import VideoStream
from msgspec.structs import replace

from reelastic.media import spherical
from reelastic.media.demux import Damage, decode, read_packets, time_base
from reelastic.media.filters import Chain
from reelastic.media.opening import STILL_DEMUXERS, reopen_media
from reelastic.media.probing import heif, picture
from reelastic.media.probing.scan import Extent
from reelastic.media.probing.tracks import Sampled
from reelastic.media.video import telecine
from reelastic.media.video.conversion import retag
from reelastic.media.video.restoring import field_parity, joined_tiles
from reelastic.spec.facts import (
    UNSPECIFIED,
    FieldOrder,
    HdrMetadata,
    InputOverrides,
    Orientation,
    Rect,
    Size,
    Tiles,
    VideoFacts,
)
from reelastic.spec.failures import Fault, JobError, JobWarning, WarningKind
from reelastic.spec.sources import Source

# By FFmpeg's AVFieldOrder. Despite its docs, its tools and QuickTime mean "top first" by TB.
_DECLARED_ORDERS: dict[int, FieldOrder] = {2: "top", 3: "bottom", 4: "top", 5: "bottom"}
# These have no place for a field order, so FFmpeg's comes from the codec, which frames tell better.
_UNDECLARING = ("mpegts", "mpeg", "mpegvideo", "h264", "hevc")
_PULLDOWN_CODECS = ("mpeg2video", "h264", "vc1")
# By the video rate that 3:2 pulldown makes of them.
_FILM_RATES = {Fraction(n, d): Fraction(24000, d) for n in (30000, 60000) for d in (1001, 1000)}
_CADENCE_BREAKS = Fraction(1, 200)  # the share of frames that edits may add to a film
_TIFF_EXTRA_SAMPLES = "0x0152"
_HEAD_FRAMES = 12  # a few rounds of any cadence
_REORDERED_FRAMES = 30
_TELECINE_SAMPLES, _TELECINE_FRAMES = 8, 11  # places in a file, and frames at each
_LONGEST_GOP = 300  # frames
_LONGEST_INVISIBLE = 30  # seconds


def presented(
    video: VideoFacts,
    source: Source,
    sampled: Sampled,
    extent: Extent,
    overrides: InputOverrides,
) -> VideoFacts:
    """Completes the facts of a track from its first frame and the times of its first packets."""
    stream, frame = sampled.stream, sampled.frame
    assert isinstance(stream, VideoStream) and isinstance(frame, av.VideoFrame)
    track = _Track(source, stream, frame)
    found = video
    if found.orientation == Orientation():
        found = replace(found, orientation=picture.tagged_orientation(stream))
    found = _with_alpha(_with_still(found, track), track)
    found = _with_fields(found, track, overrides)
    if not overrides.frame_rate:
        found = _with_pulldown(found, track, extent.times)
    if not overrides.frame_rate and overrides.interlaced is None:
        found = _with_telecine(found, track)
    if extent.rises and track.is_reordered():
        found = replace(found, stamped_as_stored=True)
    if overrides.display_aspect:
        shape = overrides.display_aspect * found.visible.height / found.visible.width
        found = replace(found, pixel_aspect=shape)
    found = _with_colours(found, track.frame)
    if found != video or found.orientation != Orientation():
        found = replace(found, copyable=None)  # a copy would keep what is to be put right
    return spherical.with_spatial(_with_job_settings(found, track.frame, overrides), frame)


def _with_job_settings(
    video: VideoFacts, frame: av.VideoFrame, overrides: InputOverrides
) -> VideoFacts:
    """With what the job says of its colours, and what an output may follow."""
    colour = overrides.colour.applied(video.colour)
    own = picture.hdr_metadata_of(frame) if colour.hdr else HdrMetadata()
    given = overrides.colour.metadata
    first_field = video.field_order or "progressive"
    if frame.interlaced_frame and not video.field_order:
        first_field = field_parity(frame)(frame)
    return replace(
        video,
        colour=colour,
        colour_override=overrides.colour,
        hdr_metadata=given.before(own) if overrides.colour.forced else own.before(given),
        first_field="progressive" if video.deinterlace == "none" else first_field,
        alpha="unused" if overrides.ignore_alpha else video.alpha,
        padded=overrides.pad_video,
    )


def _warned(video: VideoFacts, kind: WarningKind, text: str) -> VideoFacts:
    return replace(video, warnings=(*video.warnings, JobWarning(kind, text)))


class _Track:
    def __init__(self, source: Source, stream: VideoStream, frame: av.VideoFrame) -> None:
        self.source, self.stream, self.frame = source, stream, frame
        self.demuxer = stream.container.format.name

    def frames(self, after: Fraction = Fraction(0)) -> Generator[av.VideoFrame, None, None]:
        """From about so many seconds on; from earlier where a seek fails or lands far off."""
        with reopen_media(self.source, self.demuxer) as container:
            stream = container.streams[self.stream.index]
            frames = decode(stream, read_packets(container, [stream.index]), Damage())
            if after:
                stamp = (stream.start_time or 0) + int(after / time_base(stream))
                with suppress(av.FFmpegError):
                    container.seek(stamp, stream=stream)
                for frame in islice(frames, _LONGEST_GOP):
                    if frame.pts is None or frame.pts >= stamp:
                        break
            yield from frames

    def head_is_flagged(self, interlaced: bool = False) -> bool:
        """Whether an early frame repeats a field, or with `interlaced` says that it is so."""
        with closing(self.frames()) as frames:
            head = islice(frames, _HEAD_FRAMES)
            return any(f.repeat_pict or (interlaced and f.interlaced_frame) for f in head)

    def is_reordered(self) -> bool:
        """Whether early frames leave the decoder out of the order of their times.

        A muxer stamps them so if it copies a raw stream, or has no index of their order, as in MXF.
        """
        if self.stream.name not in ("h264", "hevc") or not self.stream.cctx.reorder_depth:
            return False
        with closing(self.frames()) as frames:
            stamps = (f.pts for f in islice(frames, _REORDERED_FRAMES) if f.pts is not None)
            return any(b < a for a, b in pairwise(stamps))

    def measure(self, field: float) -> tuple[int, int]:
        """How many packets it has, and how many fields of so many ticks they last."""
        count = fields = 0
        with reopen_media(self.source, self.demuxer) as container:
            for packet in read_packets(container, [self.stream.index]):
                if not packet.is_discard:
                    count, fields = count + 1, fields + round((packet.duration or 0) / field)
        return count, fields


def _with_colours(video: VideoFacts, frame: av.VideoFrame) -> VideoFacts:
    if wrong := picture.wrong_tags(frame):
        text = (
            f"The input's colour tags ({', '.join(wrong)}) are reserved or do not suit its "
            "pixels, so the usual ones for such video were assumed."
        )
        video = _warned(video, WarningKind.COLOUR, text)
    if frame.color_primaries != UNSPECIFIED:
        return video
    primaries = picture.profile_primaries(frame)
    if primaries is None:
        text = "The input's ICC profile was not applied; export it as sRGB or Display P3."
        return _warned(video, WarningKind.COLOUR, text)
    return replace(video, colour=replace(video.colour, primaries=primaries))


def _with_still(video: VideoFacts, track: _Track) -> VideoFacts:
    if image := heif.image_of(track.source, track.stream):
        alpha = "premultiplied" if image.premultiplied else video.alpha
        video = replace(video, alpha=alpha, alpha_tiles=image.alpha)
        if not (image.tiles and image.visible):
            return video
        # The track that was sampled may be any tile, or a thumbnail.
        first = Tiles(image.tiles.indices[:1])
        tile = track.frame = joined_tiles(track.source, track.demuxer, first)
        picture.check_colours(track.stream, tile)
        rows = len(image.tiles.indices) // image.tiles.columns
        coded, part = Size(tile.width * image.tiles.columns, tile.height * rows), image.visible
        if part.x + part.width > coded.width or part.y + part.height > coded.height:
            raise JobError(Fault.DAMAGED, "Its tiles do not cover its picture; upload it again.")
        return replace(
            video,
            still=True,
            tiles=image.tiles,
            coded=coded,
            visible=part if part.width and part.height else Rect(0, 0, coded.width, coded.height),
            orientation=image.orientation,
            colour=picture.colour_of(tile),
        )
    if track.demuxer in STILL_DEMUXERS and video.codec == "mjpeg":
        with reopen_media(track.source, track.demuxer) as container:
            if picture.is_cut_jpeg(bytes(next(read_packets(container, [video.index])))):
                raise JobError(Fault.TRUNCATED, "It ends inside its picture; upload it again.")
    if track.demuxer not in STILL_DEMUXERS or video.last_frame <= video.start:
        return video
    # Cameras append previews, gain maps and clips to a photo. In a video, like follows like.
    with closing(track.frames()) as frames:
        kinds = [(f.width, f.height, f.format.name) for f in islice(frames, 2)]
    if len(kinds) == 2 and kinds[0] == kinds[1]:
        return video
    return replace(video, still=True, last_frame=video.start, end=video.start + 1 / video.rate)


def _with_alpha(video: VideoFacts, track: _Track) -> VideoFacts:
    tags = {name.lower(): value for name, value in track.stream.metadata.items()}
    if video.codec in ("vp8", "vp9") and tags.get("alpha_mode") == "1":
        return replace(video, alpha_tiles=Tiles((video.index,)))
    if not picture.has_alpha(track.frame):
        return video
    if _is_premultiplied(track.frame):
        video = replace(video, alpha="premultiplied")
    if _hides_everything(track, int(_LONGEST_INVISIBLE * video.rate)):
        text = "The input's alpha channel would hide its whole picture, so it was ignored."
        return _warned(replace(video, alpha="unused"), WarningKind.PICTURE, text)
    return video


def _is_premultiplied(frame: av.VideoFrame) -> bool:
    """PyAV hides a frame's alpha mode, but the filter shows it by leaving such frames alone."""
    if frame.metadata.get(_TIFF_EXTRA_SAMPLES, "").strip() == "1":
        return True  # FFmpeg passes this tag on, but does not act on it
    sample = _planar(frame, Size(2, 2))
    for plane in sample.planes:
        plane.update(b"\x80" * plane.buffer_size)
    return bytes(Chain(sample, ["premultiply=inplace=1"])(sample).planes[0])[0] == 0x80


def _planar(frame: av.VideoFrame, size: Size) -> av.VideoFrame:
    retag(copy := Chain(frame, ["null"])(frame), picture.colour_of(frame))
    return copy.reformat(size.width, size.height, "gbrap", threads=1)


def _hides_everything(track: _Track, most_frames: int) -> bool:
    """Screen recorders write 32-bit pixels and leave the fourth byte at zero."""

    def levels(frame: av.VideoFrame) -> tuple[bool, bool]:
        """Whether anything is visible, and whether the colours show any detail."""
        pixels = _planar(frame, Size(frame.width, frame.height)).to_ndarray()
        return bool(pixels[..., 3].any()), bool((pixels != pixels[0, 0]).any())

    if levels(track.frame)[0]:
        return False
    hidden = False
    with closing(track.frames()) as frames:
        for visible, detailed in map(levels, islice(frames, most_frames)):
            if visible:
                return False
            hidden |= detailed
    return hidden


def _with_fields(video: VideoFacts, track: _Track, overrides: InputOverrides) -> VideoFacts:
    frame = track.frame
    if video.codec == "hevc" and frame.interlaced_frame:
        # HEVC has no interlaced frames, and FFmpeg gives its fields as pictures of half the height.
        part = video.visible
        return replace(
            video,
            separate_fields=True,
            field_order=field_parity(frame)(frame),
            coded=Size(video.coded.width, 2 * video.coded.height),
            visible=Rect(part.x, 2 * part.y, part.width, 2 * part.height),
        )
    declared = _DECLARED_ORDERS.get(track.stream.cctx.field_order)
    if not declared or frame.interlaced_frame or overrides.interlaced is False:
        return video
    if track.demuxer in _UNDECLARING or track.head_is_flagged(interlaced=True):
        return video
    return replace(video, interlaced=True, deinterlace="all", field_order=declared)


def _with_pulldown(video: VideoFacts, track: _Track, times: Sequence[int]) -> VideoFacts:
    """Film that flags stretch to a video rate gets its own back, unless video is mixed in."""
    stated = picture.fraction(track.stream.cctx.framerate)
    if video.codec not in _PULLDOWN_CODECS or stated is None or stated not in _FILM_RATES:
        return video
    field = float(1 / (2 * stated * time_base(track.stream)))  # in ticks
    steps = [(b - a) / field for a, b in pairwise(sorted(times))]
    # As many frames as a film has, or no times to tell by.
    sparse = not steps or 0.9 < fmean(steps) * _FILM_RATES[stated] / (2 * stated) < 1.1
    # It may open with video, which has no flags. Rounding allows for a clock of milliseconds.
    uneven = {round(step * 5) / 5 for step in steps} == {2, 3}
    if not (uneven or ((track.frame.repeat_pict or sparse) and track.head_is_flagged())):
        return video
    count, fields = track.measure(field)
    length = fields / (2 * stated)
    if times and abs(video.start + length - video.end) > 1 / stated:
        length = video.end - video.start  # it has gaps, or its packets do not know their lengths
    rate = _FILM_RATES[stated]
    surplus = abs(rate * length - count)  # up to one frame comes of where the cadence ends
    if surplus > 1 + count * _CADENCE_BREAKS:
        return replace(video, rate=stated, pulldown=stated, end=video.start + length)
    end = video.start + (count / rate if surplus <= 1 else length)
    interlaced = video.deinterlace == "all"
    return replace(video, rate=rate, pulldown=stated, end=end, interlaced=interlaced)


def _with_telecine(video: VideoFacts, track: _Track) -> VideoFacts:
    """Interlaced video is film if its fields have that cadence wherever a sample of it moves."""
    if not video.interlaced or video.pulldown or video.separate_fields:
        return video
    kind = video.coded.width, video.coded.height, track.frame.format.name
    if video.rate not in _FILM_RATES or video.rate > 30 or kind[2] not in telecine.FORMATS:
        return video
    top_first = (video.field_order or field_parity(track.frame)(track.frame)) == "top"
    cadences = []
    for number in range(_TELECINE_SAMPLES):
        after = (video.end - video.start) * number / _TELECINE_SAMPLES
        with closing(track.frames(after)) as frames:
            alike = takewhile(lambda f: (f.width, f.height, f.format.name) == kind, frames)
            sample = list(islice(alike, _TELECINE_FRAMES))
        if len(sample) == _TELECINE_FRAMES:
            cadences.append(telecine.cadence(sample, top_first))
        if "video" in cadences:
            return video
    if cadences.count("film") < _TELECINE_SAMPLES / 2:
        return video
    return replace(video, rate=_FILM_RATES[video.rate], telecine=video.rate)
