"""The playlists that list one HLS output's segments, keyframes and trick-play images."""

import math
from collections.abc import Iterator, Sequence
from datetime import datetime, time, timedelta
from fractions import Fraction
from itertools import pairwise

from reelastic.packaging.names import init_key, media_key, media_playlist_key, relative_uri
from reelastic.packaging.text import lines, quoted, url
from reelastic.spec.drm import HlsKey
from reelastic.spec.rendition import ImageTrack, Rendition, Segment
from reelastic.spec.streaming import HlsOptions
from reelastic.spec.times import nearest

_IMAGES_VERSION = 7


def hls_options(rendition: Rendition) -> HlsOptions:
    assert rendition.streaming and rendition.streaming.hls, "the output is not one of HLS"
    return rendition.streaming.hls


def media_playlist(rendition: Rendition, peers: Sequence[Rendition] = ()) -> str:
    return lines(_playlist(rendition, peers, iframes=False))


def iframe_playlist(rendition: Rendition, peers: Sequence[Rendition] = ()) -> str:
    return lines(_playlist(rendition, peers, iframes=True))


def key_tag(method: str, key: HlsKey, iv: bytes = b"") -> str:
    attributes = {
        "METHOD": method,
        "URI": f'"{url(key.uri)}"',
        "KEYID": key.key_id and f"0x{key.key_id.hex()}",
        "IV": iv and f"0x{iv.hex()}",
        "KEYFORMAT": key.format and quoted(key.format),
        "KEYFORMATVERSIONS": key.versions and quoted(key.versions),
    }
    return "#EXT-X-KEY:" + ",".join(f"{name}={text!s}" for name, text in attributes.items() if text)


def _playlist(rendition: Rendition, peers: Sequence[Rendition], iframes: bool) -> Iterator[str]:
    options = hls_options(rendition)
    entries = rendition.keyframes if iframes else rendition.segments

    def uri(key: str) -> str:
        return url(options.base_url) + relative_uri(key, media_playlist_key(rendition))

    sequence = f"#EXT-X-MEDIA-SEQUENCE:{rendition.names.first_number}"
    yield from ("#EXTM3U", f"#EXT-X-VERSION:{options.version}")
    if options.legacy:
        yield from (sequence, "#EXT-X-ALLOW-CACHE:YES")
        yield f"#EXT-X-TARGETDURATION:{math.ceil(max(entry.duration for entry in entries))}"
    else:
        if options.forbid_cache:
            yield "#EXT-X-ALLOW-CACHE:NO"
        # RFC 8216, 6.2.4: every playlist of a stream has the same.
        yield f"#EXT-X-TARGETDURATION:{max(map(_target_duration, [rendition, *peers]))}"
        yield from (sequence, "#EXT-X-PLAYLIST-TYPE:VOD")
    if rendition.init_path:
        yield f'#EXT-X-MAP:URI="{uri(init_key(rendition))}"'
    elif rendition.header_size:
        header = f"{rendition.header_size}@{rendition.header_offset}"
        yield f'#EXT-X-MAP:URI="{uri(media_key(rendition))}",BYTERANGE="{header}"'
    if iframes:
        yield "#EXT-X-I-FRAMES-ONLY"
    keys = dict(rendition.key_tags)
    dates = _date_tags(options, [entry.start for entry in entries])
    for entry, duration in zip(entries, _durations(rendition, entries, iframes), strict=True):
        segment = rendition.segment_at(entry.start)
        yield from keys.pop(segment, ())  # after the map, since a key applies to all that follows
        yield from next(dates)
        yield f"#EXTINF:{duration},"
        if iframes or rendition.single_file:
            yield f"#EXT-X-BYTERANGE:{entry.size}@{entry.offset}"
        yield uri(media_key(rendition, segment))
    yield "#EXT-X-ENDLIST"


def _date_tags(options: HlsOptions, starts: Sequence[Fraction]) -> Iterator[list[str]]:
    """For each entry: a tag if it is the first in its period, and else none."""
    clock, due = options.wall_clock, 0
    for start in starts:
        # Audio is cut within a frame of the video, on either side.
        if not clock or nearest(start) < due:
            yield []
            continue
        due = clock.period and (nearest(start) // clock.period + 1) * clock.period
        since = timedelta(milliseconds=nearest((clock.start + start) * 1000))
        moment = datetime.combine(clock.day, time()) + since
        yield [f"#EXT-X-PROGRAM-DATE-TIME:{moment.isoformat(timespec='milliseconds')}Z"]


def _target_duration(rendition: Rendition) -> int:
    """It follows the planned length, also where the only segment is shorter."""
    assert rendition.streaming
    options, planned = hls_options(rendition), rendition.streaming.segment_duration
    longest = max(planned or Fraction(0), *(segment.duration for segment in rendition.segments))
    target = math.ceil(longest) if options.round_target_up else nearest(longest)
    return max(1, target, *(_whole_seconds(rendition) if options.decimals == 0 else ()))


def _durations(rendition: Rendition, entries: Sequence[Segment], iframes: bool) -> list[str]:
    decimals = hls_options(rendition).decimals
    if decimals == 0 and not iframes:  # keyframes may be less than a second apart
        return [str(seconds) for seconds in _whole_seconds(rendition)]
    return [_seconds(entry.duration, 3 if decimals == 0 else decimals) for entry in entries]


def _whole_seconds(rendition: Rendition) -> list[int]:
    """The starts are rounded, not the lengths, so that a player's sum of them does not drift."""
    starts = [nearest(segment.start) for segment in rendition.segments]
    return [max(1, b - a) for a, b in pairwise([*starts, math.ceil(rendition.duration)])]


def _seconds(duration: Fraction, decimals: int | None) -> str:
    """Never in exponent form, which the format does not allow."""
    if decimals:
        return f"{float(duration):.{decimals}f}"
    whole, rest = f"{float(duration):.6f}".split(".")
    return f"{whole}.{rest.rstrip('0') or '0'}"


def image_playlist(rendition: Rendition, images: ImageTrack) -> str:
    """As in the Image Media Playlist specification of Roku, Disney and WarnerMedia."""
    length, size = images.sheet_duration, images.thumbnail
    tags = [
        "#EXTM3U",
        f"#EXT-X-VERSION:{_IMAGES_VERSION}",
        f"#EXT-X-TARGETDURATION:{math.ceil(length)}",
        "#EXT-X-MEDIA-SEQUENCE:1",
        "#EXT-X-PLAYLIST-TYPE:VOD",
        "#EXT-X-IMAGES-ONLY",
    ]
    starts = [number * length for number in range(len(images.sizes))]
    for number, dates in enumerate(_date_tags(hls_options(rendition), starts)):
        tags += dates
        tags.append(f"#EXTINF:{_seconds(min(length, rendition.duration - number * length), 3)},")
        if images.columns * images.rows > 1:
            tags.append(
                f"#EXT-X-TILES:RESOLUTION={size.width}x{size.height},"
                f"LAYOUT={images.columns}x{images.rows},DURATION={_seconds(images.interval, 3)}"
            )
        uri = relative_uri(images.name.format(number=number + 1), images.playlist.format())
        tags.append(url(hls_options(rendition).base_url) + uri)
    return lines([*tags, "#EXT-X-ENDLIST"])
