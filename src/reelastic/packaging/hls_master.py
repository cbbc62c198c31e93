"""The HLS master playlist."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction

from reelastic.packaging import names
from reelastic.packaging.hls_media import hls_options
from reelastic.packaging.members import distinct_captions
from reelastic.packaging.text import lines, quoted
from reelastic.spec.captions import TEXT_CODECS, CaptionRendition
from reelastic.spec.failures import Fault, JobError
from reelastic.spec.rendition import ImageTrack, Rendition, Segment
from reelastic.spec.streaming import AudioRendition

_MAX_CLOSED_CAPTIONS = 4
_AUDIO_NAME, _MAIN_AUDIO_NAME = "Alternate Audio", "Main Audio"
_FOR_THE_DEAF = (
    "public.accessibility.transcribes-spoken-dialog,public.accessibility.describes-music-and-sound"
)
_DECIMAL_AVC = {"42": "66", "4d": "77"}  # the profiles that early iOS knew at level 3.0

Groups = dict[str, list[tuple[Rendition, AudioRendition]]]  # of audio, by their IDs
Variant = tuple[Rendition, str | None]  # with its audio group


def master_playlist(key: str, renditions: Sequence[Rendition]) -> str:
    """Variants keep the order of the members."""
    return lines(_Master(key, renditions).tags())


class _Master:
    def __init__(self, key: str, renditions: Sequence[Rendition]) -> None:
        texts = [rendition.text for rendition in renditions if rendition.text]
        self._options = hls_options(renditions[0])
        renditions = [rendition for rendition in renditions if not rendition.text]
        self._key, self._renditions = key, renditions
        arrange = _paired if self._options.pair_audio else _as_asked
        self._groups, self._variants = arrange(renditions)
        self._subtitles = distinct_captions(renditions, "webvtt", playlists=True) + texts
        listed = self._options.closed_captions == "listed"
        channels = self._options.caption_channels or distinct_captions(renditions, "cea-708")
        self._closed_captions = channels if listed else []
        self._has_video = any(rendition.video for rendition in renditions)
        self._states_range = any(
            r.video and (r.container == "fmp4" or r.video.dynamic_range != "SDR")
            for r in renditions
        )

    def tags(self) -> list[str]:
        renditions, options = self._renditions, self._options
        if (count := len(self._closed_captions)) > _MAX_CLOSED_CAPTIONS:
            cause = "Use fewer languages, or WebVTT."
            raise JobError(Fault.TOO_MANY_CLOSED_CAPTIONS, cause, count=count)
        media = [
            *(tag for group in self._groups for tag in self._audio_tags(group)),
            *self._caption_tags("SUBTITLES", "subtitles", self._subtitles),
            *self._caption_tags("CLOSED-CAPTIONS", "cc", self._closed_captions),
        ]
        iframes = [self._iframe_tag(r) for r in renditions if names.has_iframe_playlist(r)]
        variants = [line for variant in self._variants for line in self._variant(*variant)]
        if options.legacy:
            return ["#EXTM3U", *media, *iframes, *variants]
        header = ["#EXTM3U", f"#EXT-X-VERSION:{options.version}", "#EXT-X-INDEPENDENT-SEGMENTS"]
        if options.session_keys:
            firsts = (r.key_tags[min(r.key_tags)] for r in renditions if r.key_tags)
            keys = dict.fromkeys(tag for tags in firsts for tag in tags)
            header += (tag.replace("#EXT-X-KEY", "#EXT-X-SESSION-KEY", 1) for tag in keys)
        images = [self._image_tag(track) for r in renditions for track in r.images]
        return [*header, *variants, *iframes, *images, *media]

    def _variant(self, rendition: Rendition, group: str | None) -> list[str]:
        audio = [member for member, _ in self._groups[group]] if group is not None else []
        # Audio that is itself in the group is played instead of the others, not beside them.
        own = [] if group is not None and not rendition.video else [rendition]
        parts = [part for part in (own, audio) if part]
        peak = sum(max(member.peak_bit_rate for member in part) for part in parts)
        average = sum(max(member.bit_rate for member in part) for part in parts)
        codecs = [codec for member in (*own, *audio) for codec in member.codecs]
        subtitled = self._subtitles if rendition.video or not self._has_video else []
        codecs += (codec for each in subtitled if (codec := TEXT_CODECS.get(each.format)))
        attributes = self._stream_attributes(rendition, peak, average, codecs)
        if rendition.video and not self._options.legacy:
            attributes.append(f"FRAME-RATE={float(rendition.video.rate):.3f}")
        if group is not None:
            attributes.append(f"AUDIO={quoted(group)}")
        if subtitled:
            attributes.append('SUBTITLES="subtitles"')
        if rendition.video and self._closed_captions:
            attributes.append('CLOSED-CAPTIONS="cc"')
        if self._options.closed_captions == "none":  # on all variants, or on none
            attributes.append("CLOSED-CAPTIONS=NONE")
        uri = self._uri(names.media_playlist_key(rendition))
        return ["#EXT-X-STREAM-INF:" + ",".join(attributes), uri]

    def _iframe_tag(self, rendition: Rendition) -> str:
        assert rendition.video
        keyframes, codecs = rendition.keyframes, [rendition.video.codecs]
        if self._options.legacy:
            peak = max(keyframe.size for keyframe in keyframes) * 8 * rendition.video.rate
            attributes = [*_legacy_bandwidth(peak), self._codecs(codecs)]
        else:
            target = max(segment.duration for segment in rendition.segments)
            average = math.ceil(8 * sum(each.size for each in keyframes) / rendition.duration)
            highest = max([average, *_windowed_bit_rates(keyframes, target)])
            attributes = self._stream_attributes(rendition, highest, average, codecs)
        attributes.append(f'URI="{self._uri(names.iframe_playlist_key(rendition))}"')
        return "#EXT-X-I-FRAME-STREAM-INF:" + ",".join(attributes)

    def _image_tag(self, images: ImageTrack) -> str:
        size = images.thumbnail
        return (
            f"#EXT-X-IMAGE-STREAM-INF:BANDWIDTH={images.peak_bit_rate},"
            f'RESOLUTION={size.width}x{size.height},CODECS="jpeg",'
            f'URI="{self._uri(images.playlist.format())}"'
        )

    def _stream_attributes(
        self, rendition: Rendition, peak: int, average: int, codecs: Iterable[str]
    ) -> list[str]:
        video, options = rendition.video, self._options
        shown = video.size if video and options.resolution else None
        resolution = [f"RESOLUTION={shown.width}x{shown.height}"] if shown else []
        if options.legacy:
            return [*_legacy_bandwidth(peak), *resolution, self._codecs(codecs)]
        rates = [f"BANDWIDTH={max(peak, average)}", f"AVERAGE-BANDWIDTH={average}"]
        if video and self._states_range:
            rates.append(f"VIDEO-RANGE={video.dynamic_range}")
        return [*rates, self._codecs(codecs), *resolution]

    def _codecs(self, codecs: Iterable[str]) -> str:
        text = ",".join(dict.fromkeys(codecs))
        if self._options.legacy:  # H.264's constraint byte was written as 00
            text = re.sub(r"^(avc1\...)..", r"\g<1>00", text)
        elif self._options.decimal_avc_levels:
            text = re.sub(r"^avc1\.(42|4d)..1e", lambda m: f"avc1.{_DECIMAL_AVC[m[1]]}.30", text)
        return f'CODECS="{text}"'

    def _audio_tags(self, group: str) -> Iterator[str]:
        members, options = self._groups[group], self._options
        default = next((member.index for member, listing in members if listing.default), None)
        stereo = all(r.audio.channels == 2 for r in self._renditions if r.audio)
        muxed = [r for r, own in self._variants if own == group and r.video]
        if default is None and muxed and all(each.audio for each in muxed):
            # Players hear only the group, so the video's own audio must be in it.
            members = [(muxed[0], AudioRendition(name=_MAIN_AUDIO_NAME)), *members]
            default = muxed[0].index
        wanted = [(each.name, m.audio.language) for m, each in members if m.audio]
        several = len({language for _, language in wanted}) > 1
        unique = _unique_names(
            (name or (f"{_AUDIO_NAME} ({tag})" if several and tag else _AUDIO_NAME), tag)
            for name, tag in wanted
        )
        for (member, listing), name in zip(members, unique, strict=True):
            assert member.audio
            attributes = ["TYPE=AUDIO", f"GROUP-ID={quoted(group)}"]
            if member.audio.language:
                attributes.append(f"LANGUAGE={quoted(member.audio.language)}")
            attributes += [
                f"NAME={quoted(name)}",
                f"AUTOSELECT={'YES' if listing.autoselect else 'NO'}",
                f"DEFAULT={'YES' if member.index == default else 'NO'}",
            ]
            if listing.describes_video:
                attributes.append('CHARACTERISTICS="public.accessibility.describes-video"')
            if not options.legacy and (options.stereo_channels or not stereo):
                attributes.append(f'CHANNELS="{member.audio.channels}"')
            if not member.video:
                attributes.append(f'URI="{self._uri(names.media_playlist_key(member))}"')
            yield "#EXT-X-MEDIA:" + ",".join(attributes)

    def _caption_tags(
        self, kind: str, group: str, captions: Sequence[CaptionRendition]
    ) -> Iterator[str]:
        unique = _unique_names((each.label or each.language, each.language) for each in captions)
        for caption, name in zip(captions, unique, strict=True):
            if caption.channel:
                source = f'INSTREAM-ID="{caption.channel}"'
            else:
                source = f'URI="{self._uri(caption.key)}"'
            if caption.accessible:
                source = f'CHARACTERISTICS="{_FOR_THE_DEAF}",{source}'
            yield (
                f'#EXT-X-MEDIA:TYPE={kind},GROUP-ID="{group}",NAME={quoted(name)},'
                f"LANGUAGE={quoted(caption.language)},AUTOSELECT=YES,DEFAULT=NO,{source}"
            )

    def _uri(self, key: str) -> str:
        return names.relative_uri(key, self._key)


def _as_asked(renditions: Sequence[Rendition]) -> tuple[Groups, list[Variant]]:
    groups: Groups = {}
    for rendition in renditions:
        listing = rendition.streaming and rendition.streaming.audio
        if listing and listing.group is not None:
            groups.setdefault(listing.group, []).append((rendition, listing))
    variants: list[Variant] = []
    for rendition in renditions:
        assert rendition.streaming
        listing = rendition.streaming.audio
        if listing is None or listing.group is None or listing.variant:
            # A group may be left out of this playlist, or named and never defined.
            present = [group for group in rendition.streaming.audio_groups if group in groups]
            variants += [(rendition, group) for group in present] or [(rendition, None)]
    # Players need a variant to reach a group.
    return groups, variants or [(members[0][0], group) for group, members in groups.items()]


def _paired(renditions: Sequence[Rendition]) -> tuple[Groups, list[Variant]]:
    """The first video plays with the first audio, and the others are paired by bit rate."""
    audios = [rendition for rendition in renditions if not rendition.video]
    videos = [rendition for rendition in renditions if not rendition.audio]
    group_of = {audio.index: f"audio-{number}" for number, audio in enumerate(audios)}
    groups = {group_of[audio.index]: [(audio, AudioRendition(name="Default"))] for audio in audios}
    if audios and videos:
        rising = sorted(audios, key=lambda audio: audio.bit_rate)
        for rank, video in enumerate(sorted(videos, key=lambda video: video.bit_rate)):
            partner = rising[(2 * rank + 1) * len(audios) // (2 * len(videos))]
            group_of[video.index] = group_of[partner.index]
        group_of[videos[0].index] = group_of[audios[0].index]
    return groups, [(rendition, group_of.get(rendition.index)) for rendition in renditions]


def _unique_names(wanted: Iterable[tuple[str, str | None]]) -> Iterator[str]:
    """Names must differ within a group. A repeated one gets its language, or else a number."""
    seen: Counter[str] = Counter()
    for name, language in wanted:
        unique = f"{name} ({language})" if seen[name] and language else name
        seen[unique] += 1
        yield unique if seen[unique] == 1 else f"{unique} {seen[unique]}"


def _windowed_bit_rates(entries: Sequence[Segment], target: Fraction) -> Iterator[int]:
    """Of the shortest runs that last half the target duration or more (RFC 8216, 4.1)."""
    stop, size, duration = 0, 0, Fraction(0)
    for first in entries:
        while duration < target / 2 and stop < len(entries):
            size, duration = size + entries[stop].size, duration + entries[stop].duration
            stop += 1
        if duration >= target / 2:
            yield math.ceil(8 * size / duration)
        size, duration = size - first.size, duration - first.duration


def _legacy_bandwidth(bit_rate: int | Fraction) -> list[str]:
    return ["PROGRAM-ID=1", f"BANDWIDTH={math.ceil(bit_rate / 1000) * 1000}"]
