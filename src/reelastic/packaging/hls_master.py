"""The HLS master playlist."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction

from reelastic.packaging import names
from reelastic.packaging.members import distinct_captions
from reelastic.packaging.text import lines, quoted
from reelastic.spec.captions import CaptionRendition
from reelastic.spec.failures import Fault, JobError
from reelastic.spec.rendition import Rendition, Track

_MAX_CLOSED_CAPTIONS = 4
_CAPTION_GROUPS = {"webvtt": ("SUBTITLES", "subtitles"), "cea-708": ("CLOSED-CAPTIONS", "cc")}


def master_playlist(key: str, renditions: Sequence[Rendition]) -> str:
    """Variants keep the order of the members."""
    sounds = [r for r in renditions if r.video is None and r.delivery != "hls3"]
    groups = {sound.index: f"audio-{number}" for number, sound in enumerate(sounds)}
    partners = _pair([r for r in renditions if r.audio is None], sounds)

    tags = ["#EXTM3U"]
    for sound in sounds:
        tags.append(
            f'#EXT-X-MEDIA:TYPE=AUDIO,GROUP-ID="{groups[sound.index]}",NAME="Default",'
            f'AUTOSELECT=YES,DEFAULT=YES,URI="{_uri(sound, key)}"'
        )
    caption_groups = []
    for caption_format, (kind, group) in _CAPTION_GROUPS.items():
        if captions := distinct_captions(renditions, caption_format):
            tags.extend(_caption_tags(kind, group, captions, key))
            caption_groups.append(f'{kind}="{group}"')
    tags.extend(_iframe_tag(r, key) for r in renditions if names.has_iframe_playlist(r))
    for rendition in renditions:
        partner = partners.get(rendition.index)
        attributes = _variant(rendition, partner)
        if audio_group := groups.get((partner or rendition).index):
            attributes.append(f'AUDIO="{audio_group}"')
        if rendition.video:
            attributes += caption_groups
        tags += ["#EXT-X-STREAM-INF:" + ",".join(attributes), _uri(rendition, key)]
    return lines(tags)


def _pair(pictures: Sequence[Rendition], sounds: Sequence[Rendition]) -> dict[int, Rendition]:
    """The audio for each video, by its index: first with first, the others by bit rate."""
    if not pictures or not sounds:
        return {}
    rising = sorted(sounds, key=lambda sound: sound.bit_rate)
    partners = {
        picture.index: rising[(2 * rank + 1) * len(sounds) // (2 * len(pictures))]
        for rank, picture in enumerate(sorted(pictures, key=lambda picture: picture.bit_rate))
    }
    return partners | {pictures[0].index: sounds[0]}


def _variant(rendition: Rendition, partner: Rendition | None) -> list[str]:
    peak = rendition.peak_bit_rate + (partner.peak_bit_rate if partner else 0)
    attributes = _rate_attributes(rendition, peak)
    if video := rendition.video:
        attributes.append(f"RESOLUTION={video.size.width}x{video.size.height}")
    return [*attributes, _codecs(video, (partner or rendition).audio)]


def _iframe_tag(rendition: Rendition, key: str) -> str:
    assert rendition.video
    largest = max(keyframe.size for keyframe in rendition.keyframes)
    attributes = [
        *_rate_attributes(rendition, largest * 8 * rendition.video.rate),
        _codecs(rendition.video),
        f'URI="{names.relative_uri(names.iframe_playlist_key(rendition), key)}"',
    ]
    return "#EXT-X-I-FRAME-STREAM-INF:" + ",".join(attributes)


def _rate_attributes(rendition: Rendition, bit_rate: int | Fraction) -> list[str]:
    bandwidth = f"BANDWIDTH={math.ceil(bit_rate / 1000) * 1000}"
    # Version 6 dropped PROGRAM-ID, and fragmented MP4 needs a later one.
    return [bandwidth] if rendition.delivery == "hls-fmp4" else ["PROGRAM-ID=1", bandwidth]


def _codecs(*tracks: Track | None) -> str:
    """H.264's constraint byte is written as 00, as the original service did."""
    codecs = ",".join(track.codecs for track in tracks if track)
    return 'CODECS="' + re.sub(r"^(avc1\...)..", r"\g<1>00", codecs) + '"'


def _caption_tags(
    kind: str, group: str, captions: Sequence[CaptionRendition], key: str
) -> Iterator[str]:
    if kind == "CLOSED-CAPTIONS" and len(captions) > _MAX_CLOSED_CAPTIONS:
        raise JobError(
            Fault.TOO_MANY_CLOSED_CAPTIONS, "Use fewer languages, or webvtt.", count=len(captions)
        )
    seen: Counter[str] = Counter()
    for caption in captions:
        name = caption.label or caption.language
        seen[name] += 1
        if seen[name] > 1:  # names must differ within a group
            name = f"{name} ({caption.language})"
        if caption.channel:
            source = f'INSTREAM-ID="{caption.channel}"'
        else:
            source = f'URI="{names.relative_uri(caption.key, key)}"'
        yield (
            f'#EXT-X-MEDIA:TYPE={kind},GROUP-ID="{group}",NAME={quoted(name)},'
            f"LANGUAGE={quoted(caption.language)},AUTOSELECT=YES,DEFAULT=NO,{source}"
        )


def _uri(rendition: Rendition, master_key: str) -> str:
    return names.relative_uri(names.media_playlist_key(rendition), master_key)
