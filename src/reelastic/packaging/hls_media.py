"""The playlists that list one HLS output's segments and keyframes."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction

from reelastic.packaging.names import media_key, media_playlist_key, relative_uri
from reelastic.packaging.text import lines
from reelastic.spec.rendition import Rendition, Segment

_VERSIONS = {"hls3": 3, "hls4": 4, "hls-fmp4": 7}


def media_playlist(rendition: Rendition, key_tags: Sequence[str] = ()) -> str:
    return lines(_playlist(rendition, rendition.segments, key_tags))


def iframe_playlist(rendition: Rendition, key_tags: Sequence[str] = ()) -> str:
    return lines(_playlist(rendition, rendition.keyframes, ["#EXT-X-I-FRAMES-ONLY", *key_tags]))


def _playlist(
    rendition: Rendition, entries: Sequence[Segment], tags: Sequence[str]
) -> Iterator[str]:
    def uri(segment: int) -> str:
        return relative_uri(media_key(rendition, segment), media_playlist_key(rendition))

    fragmented = rendition.delivery == "hls-fmp4"
    yield "#EXTM3U"
    yield f"#EXT-X-VERSION:{_VERSIONS[rendition.delivery]}"
    yield "#EXT-X-MEDIA-SEQUENCE:0"
    # Version 7 dropped ALLOW-CACHE.
    yield "#EXT-X-PLAYLIST-TYPE:VOD" if fragmented else "#EXT-X-ALLOW-CACHE:YES"
    yield f"#EXT-X-TARGETDURATION:{math.ceil(max(entry.duration for entry in entries))}"
    if fragmented:
        header = f"{rendition.header_size}@{rendition.header_offset}"
        yield f'#EXT-X-MAP:URI="{uri(0)}",BYTERANGE="{header}"'
    yield from tags  # after the map, since a key applies to all that follows it
    for number, entry in enumerate(entries):
        yield f"#EXTINF:{_seconds(entry.duration)},"
        if rendition.delivery != "hls3":
            yield f"#EXT-X-BYTERANGE:{entry.size}@{entry.offset}"
        yield uri(number)
    yield "#EXT-X-ENDLIST"


def _seconds(duration: Fraction) -> str:
    """Never in exponent form, which the format does not allow."""
    whole, decimals = f"{float(duration):.6f}".split(".")
    return f"{whole}.{decimals.rstrip('0') or '0'}"
