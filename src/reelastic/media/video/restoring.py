"""Makes whole, progressive, evenly timed pictures of what a decoder gives."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from fractions import Fraction
from itertools import islice

import av
from av.container import InputContainer

from reelastic.media.demux import Damage, Packet, decode, part_of, read_packets, track_parts
from reelastic.media.filters import Chain
from reelastic.media.opening import MAX_PIXELS, reopen_media
from reelastic.media.probing.picture import colour_of, fraction, orientation_of
from reelastic.media.video.conversion import orienting, retag
from reelastic.media.video.decoding import Decoded
from reelastic.media.video.telecine import decimated
from reelastic.spec.facts import UNSPECIFIED, FieldOrder, MediaFacts, Orientation, Tiles, VideoFacts
from reelastic.spec.failures import Fault, JobError
from reelastic.spec.sources import Source

Pictures = Iterator[Decoded]
Matte = tuple[int, av.VideoFrame | None]  # a picture's stamp, and its alpha if it has any

_TICK = Fraction(1, 27_000_000)  # MPEG's system clock: every usual frame time is a whole number
_SMALLEST_DEINTERLACED = 16  # the filter needs a few rows and columns of chroma
_PARITIES = {"top": "tff", "bottom": "bff"}
_ALPHA_ADDITION = (1).to_bytes(8)  # the BlockAddID that FFmpeg puts before WebM's alpha


def restored(pictures: Pictures, source: Source, facts: MediaFacts, fields: bool) -> Pictures:
    """With `fields`, each field becomes a picture; otherwise each frame's first field does."""
    video = facts.video
    assert video
    if video.still:
        pictures = islice(pictures, 1)
    if video.tiles:
        source = part_of(source, facts.parts[0])
        whole = joined_tiles(source, facts.container, video.tiles)
        retag(whole, video.colour)
        if video.alpha_tiles:
            whole = _with_alpha(whole, joined_tiles(source, facts.container, video.alpha_tiles))
        return (Decoded(whole, each.time, video.coded_pixel_aspect) for each in pictures)
    pictures = _retagged(pictures, video.colour.primaries)
    if video.alpha_tiles:
        pictures = _transparent(pictures, source, facts, video.alpha_tiles.indices[0])
    if video.separate_fields:
        pictures = _woven(pictures, video)
    if video.pulldown:
        pictures = _evenly_timed(pictures, video, 1 / (2 * video.pulldown), facts.seekable)
    pictures = _deinterlaced(pictures, video, fields and not video.telecine)
    if video.telecine:
        pictures = decimated(pictures, video.start, video.telecine)
    return _turned_alike(pictures) if len(facts.parts) > 1 else pictures


def _turned_alike(pictures: Pictures) -> Pictures:
    """Joined files may each have their own orientation, and the plan knows only the first's."""
    first, chain, kind = None, None, None
    for picture in pictures:
        frame = picture.frame
        own = orientation_of(frame)
        first = first or own
        if own != first:
            if kind != (kind := (own, frame.width, frame.height, frame.format.name)) or not chain:
                back = first if first.mirrored else Orientation(-first.rotation % 360)
                chain = Chain(frame, [*orienting(own), *orienting(back)])
            shape = picture.coded_pixel_aspect
            shape = 1 / shape if (own.rotation - first.rotation) % 180 else shape
            picture = Decoded(chain(frame), picture.time, shape)
        yield picture


def _retagged(pictures: Pictures, primaries: int) -> Pictures:
    """Filters refuse frames with tags that they do not know."""
    valid_tags = None
    for picture in pictures:
        frame = picture.frame
        if frame.color_primaries == UNSPECIFIED != primaries and frame.side_data.get("ICC_PROFILE"):
            frame.color_primaries = primaries  # as probing read them from it
        tags = frame.colorspace, frame.color_primaries, frame.color_trc
        if tags != valid_tags:
            colour = colour_of(frame)
            if tags == (colour.matrix, colour.primaries, colour.transfer):
                valid_tags = tags
            else:
                retag(frame, colour)
        yield picture


def joined_tiles(source: Source, demuxer: str, tiles: Tiles) -> av.VideoFrame:
    frames: dict[int, av.VideoFrame] = {}
    with reopen_media(source, demuxer) as container:
        for packet in read_packets(container, set(tiles.indices)):
            stream = container.streams[packet.stream_index]
            if stream.cctx and stream.index not in frames:
                stream.cctx.thread_count = 1  # there may be hundreds of decoders
                for frame in decode(stream, [packet], Damage()):
                    retag(frame, colour_of(frame))
                    frames[stream.index] = frame
    kinds = {(frame.width, frame.height, frame.format.name) for frame in frames.values()}
    if frames.keys() != set(tiles.indices) or len(kinds) > 1:
        raise JobError(Fault.DAMAGED, "Parts of its picture cannot be decoded; upload it again.")
    parts = [frames[index] for index in tiles.indices]
    if len(parts) == 1:
        return parts[0]
    chain = Chain(parts[0], [f"tile={tiles.columns}x{len(parts) // tiles.columns}"])
    made: list[av.VideoFrame] = [result for part in parts for result in chain.feed(part)]
    return made[0]


def _with_alpha(frame: av.VideoFrame, matte: av.VideoFrame) -> av.VideoFrame:
    """The matte's luma is the alpha as it stands, whatever range it is tagged with."""
    steps = ["setparams=range=pc", "extractplanes=y"]
    if (matte.width, matte.height) != (frame.width, frame.height):
        steps.append(f"scale={frame.width}:{frame.height}")
    retag(matte, colour_of(matte))
    alpha = Chain(matte, [*steps, "format=gray", "setpts=0"])(matte)
    return Chain(frame, ["setpts=0", ("alphamerge", alpha)])(frame)


def _transparent(pictures: Pictures, source: Source, facts: MediaFacts, index: int) -> Pictures:
    """Adds the alpha that is coded as a video of its own."""
    picture = next(pictures, None)
    if picture is None:
        return
    with closing(_mattes(source, facts, index, picture.frame.pts or 0)) as mattes:
        stamp, matte = next(mattes, (None, None))
        while picture:
            while stamp is not None and stamp < (picture.frame.pts or 0):
                stamp, matte = next(mattes, (None, None))
            if matte and stamp == picture.frame.pts and not _is_opaque(matte):
                picture = picture._replace(frame=_with_alpha(picture.frame, matte))
            yield picture
            picture = next(pictures, None)


def _mattes(
    source: Source, facts: MediaFacts, index: int, start: int
) -> Generator[Matte, None, None]:
    assert facts.video

    def find(container: InputContainer) -> None:
        stream = container.streams[index]
        if facts.seekable and start > (stream.start_time or 0):
            container.seek(start, stream=stream)

    with closing(track_parts(source, facts, index, Damage(), find)) as parts:
        for stream, packets in parts:
            if index != facts.video.index:
                yield from ((each.pts or 0, each) for each in decode(stream, packets, Damage()))
            else:
                yield from _added_mattes(facts.video.codec, packets)


def _added_mattes(codec: str, packets: Iterator[Packet]) -> Iterator[Matte]:
    """In WebM alpha rides with the colour's packets, and FFmpeg's own decoders pass it over."""
    decoder = av.CodecContext.create(codec, "r")
    assert isinstance(decoder, av.VideoCodecContext)
    decoder.options, decoder.thread_count = {"max_pixels": str(MAX_PIXELS)}, 1
    for packet in packets:
        decoded = []
        addition = bytes(packet.get_sidedata("matroska_block_additional"))
        if addition.startswith(_ALPHA_ADDITION) and addition != _ALPHA_ADDITION:
            with suppress(av.InvalidDataError):
                decoded = decoder.decode(av.Packet(addition.removeprefix(_ALPHA_ADDITION)))
        yield packet.pts or 0, decoded[-1] if decoded else None


def _is_opaque(matte: av.VideoFrame) -> bool:
    """Browsers record an alpha channel whether or not anything is transparent."""
    plane = matte.planes[0]
    data, opaque = bytes(plane), b"\xff" * plane.width
    rows = range(0, plane.height * plane.line_size, plane.line_size)
    return all(data.startswith(opaque, row) for row in rows)


def field_parity(like: av.VideoFrame) -> Callable[[av.VideoFrame], FieldOrder]:
    """Tells which field a picture is, by a filter, as PyAV hides that flag."""
    chain = Chain(like, [r"select=eq(interlace_type\,TOPFIRST)"])
    return lambda frame: "top" if list(chain.feed(frame)) else "bottom"


def _woven(fields: Pictures, video: VideoFacts) -> Pictures:
    """A frame of each two fields. One whose partner is lost stands in for it."""
    first: Decoded | None = None
    shape = None

    def frame_of(one: Decoded, other: Decoded) -> Decoded:
        [frame] = [result for field in (one, other) for result in weave.feed(field.frame)]
        return one._replace(frame=frame)

    for field in fields:
        frame = field.frame
        kind = frame.width, frame.height, frame.format.name, frame.interlaced_frame
        if kind != shape:
            if first:
                yield frame_of(first, first)
            first, shape = None, kind
            parity, weave = field_parity(frame), Chain(frame, [f"weave={video.field_order}"])
        if not frame.interlaced_frame:
            yield field
        elif parity(frame) == video.field_order:
            if first:
                yield frame_of(first, first)
            first = field
        else:
            yield frame_of(first or field, field)
            first = None
    if first:
        yield frame_of(first, first)


def _evenly_timed(pictures: Pictures, video: VideoFacts, field: Fraction, exact: bool) -> Pictures:
    """Pulldown puts frames between an output's, where a rounded time would drop some.

    Unless the times are `exact`, FFmpeg has guessed most of them, and the flags know better.
    """
    following = None
    for picture in pictures:
        time = video.start + round((picture.time - video.start) / field) * field
        if following is not None and not exact:
            time = (
                following if picture.frame.pts is None or abs(time - following) <= field else time
            )
        shown = (2 + picture.frame.repeat_pict) * field
        following = time + shown
        if video.rate != video.pulldown:
            # A film's frames are shown for uneven times, but their middles lie evenly.
            time += (shown - 1 / video.rate) / 2
        yield picture._replace(time=time)


def _deinterlaced(pictures: Pictures, video: VideoFacts, fields: bool) -> Pictures:
    mode = "send_field" if fields else "send_frame"
    which = "all" if video.deinterlace == "all" and not video.telecine else "interlaced"
    parity = _PARITIES.get(video.field_order or "", "auto")
    # Of film, only fields that find no partner from the same moment are left to interpolate.
    steps = [f"fieldmatch=order={parity}:combmatch=full"] if video.telecine else []
    steps.append(f"bwdif=mode={mode}:parity={parity}:deint={which}")
    chain: Chain | None = None
    shape = None
    last: Decoded | None = None

    def drain(frame: av.VideoFrame | None) -> Pictures:
        if chain and last:
            for result in chain.feed(frame):
                time = result.pts * (fraction(result.time_base) or _TICK)
                yield last._replace(frame=result, time=time)

    for picture in pictures:
        frame = picture.frame
        wanted = video.deinterlace == "all" or frame.interlaced_frame
        too_small = min(frame.width, frame.height) < _SMALLEST_DEINTERLACED
        if video.deinterlace == "none" or too_small or not (chain or wanted):
            yield picture
            continue
        frame.pts, frame.time_base = round(picture.time / _TICK), _TICK
        frame.duration = round(1 / (video.telecine or video.rate) / _TICK)
        if shape != (frame.width, frame.height, frame.format.name):
            yield from drain(None)
            shape = (frame.width, frame.height, frame.format.name)
            chain = Chain(frame, steps)
        last = picture
        yield from drain(frame)
    yield from drain(None)
