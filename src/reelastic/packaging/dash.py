"""The MPEG-DASH manifest. Elements stand in the order that MPEG's schema demands."""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import groupby, pairwise
from string import Formatter
from xml.etree.ElementTree import Element

from reelastic.packaging.drm import add_content_protection
from reelastic.packaging.members import distinct_captions, misaligned
from reelastic.packaging.names import content_type, init_key, media_key, relative_uri
from reelastic.packaging.text import document, element, printable, url
from reelastic.spec.captions import TEXT_CODECS, CaptionRendition
from reelastic.spec.names import fields_of
from reelastic.spec.rendition import AudioTrack, ImageTrack, Rendition
from reelastic.spec.streaming import AudioRendition, DashOptions

_HBBTV_PROFILE = "urn:hbbtv:dash:profile:isoff-live:2012"
_SWITCHING = "urn:mpeg:dash:adaptation-set-switching:2016"
_ROLES = "urn:mpeg:dash:role:2011"
_CHANNEL_COUNT = "urn:mpeg:dash:23003:3:audio_channel_configuration:2011"
_CICP_CHANNELS = "urn:mpeg:mpegB:cicp:ChannelConfiguration"
_DOLBY_CHANNELS = "tag:dolby.com,2014:dash:audio_channel_configuration:2011"
_DOLBY_LAYOUTS = {1: "4000", 2: "A000", 3: "E000", 4: "E100", 5: "F800", 6: "F801"}
_TRANSFERS = {"PQ": 16, "HLG": 18}
_LARGEST_ATTRIBUTE = 2**32 - 1


def dash_manifest(key: str, renditions: Sequence[Rendition], options: DashOptions) -> str:
    return document(_Mpd(key, renditions, options).root)


class _Mpd:
    def __init__(self, key: str, renditions: Sequence[Rendition], options: DashOptions) -> None:
        self._key, self._options = key, options
        self._duration = max(rendition.duration for rendition in renditions)
        texts = [(rendition.text, rendition) for rendition in renditions if rendition.text]
        renditions = [rendition for rendition in renditions if not rendition.text]
        self._count = 0
        profiles = [f"urn:mpeg:dash:profile:isoff-{options.profile}:2011"]
        self.root = element(
            None,
            "MPD",
            mediaPresentationDuration=_time(self._duration),
            minBufferTime=_time(options.min_buffer),
            profiles=",".join([_HBBTV_PROFILE, *profiles] if options.hbbtv else profiles),
            type="static",
            xmlns="urn:mpeg:dash:schema:mpd:2011",
        )
        if options.base_url:
            element(self.root, "BaseURL").text = url(options.base_url)
        start = {} if options.legacy else {"id": 1, "start": "PT0S"}
        self._period = element(self.root, "Period", duration=_time(self._duration), **start)
        self._add_sets("VIDEO", [rendition for rendition in renditions if rendition.video])
        self._add_sets("AUDIO", [rendition for rendition in renditions if not rendition.video])
        for number, caption in enumerate(distinct_captions(renditions, "webvtt"), 1):
            self._add_text(self._id("TEXT", number), caption)
        for number, (caption, rendition) in enumerate(texts, 1):
            self._add_text(self._id("TEXT", number), caption, rendition)
        for number, images in enumerate((each for r in renditions for each in r.images), 1):
            self._add_images(self._id("IMAGE", number), images)

    def _id(self, kind: str, number: int) -> str:
        self._count += 1
        return f"{kind}-{number}" if self._options.legacy else str(self._count)

    def _add_sets(self, kind: str, renditions: Sequence[Rendition]) -> None:
        """Players switch freely within a set, so each codec, range, language and key has one."""
        sets: dict[tuple[object, str | None], list[tuple[str, Rendition]]] = {}
        for number, rendition in enumerate(renditions, 1):
            video, audio = rendition.video, rendition.audio
            families = tuple(codec.partition(".")[0] for codec in rendition.codecs)
            alike = (families, video and video.dynamic_range, audio and audio.language)
            shared = video or self._options.legacy
            key_id = rendition.encryption.key_id if rendition.encryption else None
            sets.setdefault((alike if shared else number, key_id), []).append(
                (self._id(kind, number), rendition)
            )
        listings = [(r, _listing(r)) for r in renditions if not r.video]
        main = next((r for r, each in listings if each.default and not each.describes_video), None)
        for own, members in sets.items():
            parent = self._add_set([rendition for _, rendition in members], main)
            # Sets that differ only in their key are still one ladder.
            ladder = {each: n for n, each in enumerate(sets, 1) if each[0] == own[0]}
            if len(ladder) > 1:
                parent.set("id", str(ladder.pop(own)))
                others = ",".join(map(str, ladder.values()))
                element(parent, "SupplementalProperty", schemeIdUri=_SWITCHING, value=others)
            for name, rendition in members:
                self._add_representation(parent, name, rendition)

    def _add_set(self, members: Sequence[Rendition], main_audio: Rendition | None) -> Element:
        first, legacy = members[0], self._options.legacy
        attributes: dict[str, object] = {"lang": first.audio and first.audio.language}
        if not legacy:
            attributes["contentType"] = "video" if first.video else "audio"
            attributes["mimeType"] = content_type(first)
        if video := first.video:
            aligned = "false" if misaligned(members) else "true"
            attributes["segmentAlignment"] = attributes["subsegmentAlignment"] = aligned
            attributes["subsegmentStartsWithSAP"] = 1
            if self._options.hbbtv:
                attributes["par"] = _ratio(
                    video.size.width * video.pixel_aspect / video.size.height
                )
        parent = element(self._period, "AdaptationSet", **attributes)
        if first.encryption:
            add_content_protection(self.root, parent, first.encryption)
        if video and video.dynamic_range in _TRANSFERS:
            scheme = "urn:mpeg:mpegB:cicp:TransferCharacteristics"
            value = _TRANSFERS[video.dynamic_range]
            element(parent, "SupplementalProperty", schemeIdUri=scheme, value=value)
        if not (video or legacy):
            listing = _listing(first)
            _add_label(parent, listing.name)
            if listing.describes_video:
                scheme = "urn:tva:metadata:cs:AudioPurposeCS:2007"
                element(parent, "Accessibility", schemeIdUri=scheme, value=1)
            # Players choose among the sets that are main, so all bit rates of a language must be.
            same = main_audio is not None and _purpose(main_audio) == _purpose(first)
            _add_role(parent, "main" if same else "alternate")
        return parent

    def _add_representation(self, parent: Element, name: str, rendition: Rendition) -> None:
        video, audio, hbbtv = rendition.video, rendition.audio, self._options.hbbtv
        scan = "interlaced" if video and video.interlaced else "progressive" if hbbtv else None
        representation = element(
            parent,
            "Representation",
            audioSamplingRate=audio and audio.sample_rate,
            bandwidth=self._bandwidth(rendition),
            codecs=",".join(rendition.codecs),
            frameRate=video and video.rate,
            height=video and video.size.height,
            id=name,
            mimeType=content_type(rendition) if self._options.legacy else None,
            sar=_ratio(video.pixel_aspect)
            if video and (hbbtv or video.pixel_aspect != 1)
            else None,
            scanType=video and scan,
            startWithSAP=1,
            width=video and video.size.width,
        )
        if audio:
            scheme, value = self._channels(audio)
            element(representation, "AudioChannelConfiguration", schemeIdUri=scheme, value=value)
        self._add_addresses(representation, rendition)

    def _add_addresses(self, representation: Element, rendition: Rendition) -> None:
        if not rendition.single_file:
            self._add_template(representation, rendition)
            return
        element(representation, "BaseURL").text = relative_uri(media_key(rendition), self._key)
        header, index = rendition.header_size, rendition.index_size
        if not header:  # a caption document
            return
        base = element(
            representation,
            "SegmentBase",
            indexRange=f"{header}-{header + index - 1}",
            indexRangeExact="true",
        )
        element(base, "Initialization", range=f"0-{header - 1}")

    def _bandwidth(self, rendition: Rendition) -> int:
        if self._options.bandwidth == "average":
            return rendition.bit_rate
        highest = self._options.bandwidth == "max"
        return sum(
            (highest and track.max_bit_rate) or track.target_bit_rate or track.bit_rate
            for track in (rendition.video, rendition.audio)
            if track
        )

    def _channels(self, audio: AudioTrack) -> tuple[str, object]:
        if audio.codecs not in ("ac-3", "ec-3"):
            return _CHANNEL_COUNT, audio.channels
        if self._options.dolby_channel_scheme:
            return _DOLBY_CHANNELS, _DOLBY_LAYOUTS[audio.channels]
        return _CICP_CHANNELS, audio.channels  # up to 5.1, the index is the count

    def _add_template(self, parent: Element, rendition: Rendition) -> None:
        names, scale = rendition.names, rendition.timescale
        by_time = "time" in dict(fields_of(names.media))
        duration = None if by_time or self._options.timeline else self._one_duration(rendition)
        template = element(
            parent,
            "SegmentTemplate",
            timescale=scale,
            media=self._template(names.media),
            initialization=relative_uri(init_key(rendition), self._key) if names.init else None,
            duration=duration,
            startNumber=names.first_number,
        )
        if duration is None:
            starts = [round(segment.start * scale) for segment in rendition.segments]
            end = rendition.segments[-1].start + rendition.segments[-1].duration
            _add_timeline(template, (b - a for a, b in pairwise([*starts, round(end * scale)])))

    def _one_duration(self, rendition: Rendition) -> int | None:
        """In ticks. None where players would reckon from it with a segment too many or too few."""
        assert rendition.streaming and rendition.streaming.segment_duration
        ticks = round(rendition.streaming.segment_duration * rendition.timescale)
        count = math.ceil(round(self._duration, 3) * rendition.timescale / ticks)
        return ticks if count == len(rendition.segments) and ticks <= _LARGEST_ATTRIBUTE else None

    def _template(self, name: str) -> str:
        """The URI of a name, with its fields as DASH writes them."""
        # No key holds a NUL, so that keeps each field's place while the rest is encoded.
        parts = (text + ("\0" if field else "") for text, field, _, _ in Formatter().parse(name))
        uri, *texts = relative_uri("".join(parts), self._key).split("%00")
        for (field, form), text in zip(fields_of(name), texts, strict=False):
            uri += f"${field.capitalize()}{f'%{form}d' if form else ''}${text}"
        return uri

    def _add_text(self, name: str, caption: CaptionRendition, own: Rendition | None = None) -> None:
        """`own` is its rendition, where it is an output and not a sidecar."""
        texts = element(
            self._period,
            "AdaptationSet",
            contentType="text",
            lang=caption.language,
            mimeType=content_type(own) if own else "text/vtt",
        )
        _add_label(texts, caption.label)
        if caption.accessible:
            element(texts, "Accessibility", schemeIdUri=_ROLES, value="caption")
        else:
            _add_role(texts, "subtitle")
        text = element(
            texts,
            "Representation",
            bandwidth=max(own.peak_bit_rate if own else caption.bit_rate, 1),
            codecs=TEXT_CODECS[caption.format] if own and own.container == "fmp4" else None,
            id=name,
        )
        if own:
            self._add_addresses(text, own)
        else:
            element(text, "BaseURL").text = relative_uri(caption.key, self._key)

    def _add_images(self, name: str, images: ImageTrack) -> None:
        """As in the DASH-IF guidelines, version 4.3, section 6.2.6."""
        parent = element(self._period, "AdaptationSet", contentType="image", mimeType="image/jpeg")
        sheets = element(
            parent,
            "Representation",
            bandwidth=images.peak_bit_rate,
            height=images.thumbnail.height * images.rows,
            id=name,
            width=images.thumbnail.width * images.columns,
        )
        scheme, grid = "http://dashif.org/thumbnail_tile", f"{images.columns}x{images.rows}"
        element(sheets, "EssentialProperty", schemeIdUri=scheme, value=grid)
        length = images.sheet_duration
        regular = math.ceil(round(self._duration, 3) / length) == len(images.sizes)
        template = element(
            sheets,
            "SegmentTemplate",
            timescale=length.denominator,
            media=self._template(images.name),
            duration=length.numerator if regular else None,
            startNumber=1,
        )
        if not regular:
            _add_timeline(template, [length.numerator] * len(images.sizes))


def _listing(rendition: Rendition) -> AudioRendition:
    return (rendition.streaming and rendition.streaming.audio) or AudioRendition()


def _purpose(rendition: Rendition) -> object:
    return rendition.audio and rendition.audio.language, _listing(rendition).describes_video


def _add_timeline(template: Element, lengths: Iterable[int]) -> None:
    timeline = element(template, "SegmentTimeline")
    for number, (length, equal) in enumerate(groupby(lengths)):
        element(timeline, "S", t=None if number else 0, d=length, r=len(list(equal)) - 1 or None)


def _add_label(parent: Element, label: str | None) -> None:
    if label:
        element(parent, "Label").text = printable(label)


def _add_role(parent: Element, role: str) -> None:
    element(parent, "Role", schemeIdUri=_ROLES, value=role)


def _time(seconds: Fraction) -> str:
    return f"PT{float(seconds):.3f}S"


def _ratio(value: Fraction) -> str:
    return f"{value.numerator}:{value.denominator}"
