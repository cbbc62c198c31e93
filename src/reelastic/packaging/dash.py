"""The MPEG-DASH manifest, in the on-demand profile."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element

from reelastic.packaging.members import distinct_captions
from reelastic.packaging.names import content_type, media_key, relative_uri
from reelastic.packaging.text import document, element, printable
from reelastic.spec.captions import CaptionRendition
from reelastic.spec.rendition import Rendition

_CHANNELS = "urn:mpeg:dash:23003:3:audio_channel_configuration:2011"


def dash_manifest(key: str, renditions: Sequence[Rendition]) -> str:
    duration = f"PT{float(max(rendition.duration for rendition in renditions)):.3f}S"
    root = element(
        None,
        "MPD",
        mediaPresentationDuration=duration,
        minBufferTime="PT1.500S",
        profiles="urn:mpeg:dash:profile:isoff-on-demand:2011",
        type="static",
        xmlns="urn:mpeg:dash:schema:mpd:2011",
    )
    period = element(root, "Period", duration=duration)
    aligned = {
        "segmentAlignment": "true",
        "subsegmentAlignment": "true",
        "subsegmentStartsWithSAP": 1,
    }
    _add_sets(period, "VIDEO", [r for r in renditions if r.video], aligned, key)
    _add_sets(period, "AUDIO", [r for r in renditions if not r.video], {}, key)
    for number, caption in enumerate(distinct_captions(renditions, "webvtt"), 1):
        _add_text(period, number, caption, key)
    return document(root)


def _add_sets(
    period: Element,
    kind: str,
    renditions: Sequence[Rendition],
    attributes: dict[str, object],
    key: str,
) -> None:
    """Players switch freely within a set, so each mix of codecs has its own."""
    sets: dict[tuple[str, ...], Element] = {}
    for number, rendition in enumerate(renditions, 1):
        families = tuple(codec.partition(".")[0] for codec in _codecs(rendition))
        if families not in sets:
            sets[families] = element(period, "AdaptationSet", **attributes)
        _add_representation(sets[families], f"{kind}-{number}", rendition, key)


def _add_representation(parent: Element, name: str, rendition: Rendition, key: str) -> None:
    video, audio = rendition.video, rendition.audio
    shape = video.pixel_aspect if video else 1
    representation = element(
        parent,
        "Representation",
        audioSamplingRate=audio and audio.sample_rate,
        bandwidth=rendition.bit_rate,
        codecs=",".join(_codecs(rendition)),
        frameRate=video and video.rate,
        height=video and video.size.height,
        id=name,
        mimeType=content_type(rendition),
        sar=None if shape == 1 else f"{shape.numerator}:{shape.denominator}",
        scanType="interlaced" if video and video.interlaced else None,
        startWithSAP=1,
        width=video and video.size.width,
    )
    if audio:
        element(
            representation, "AudioChannelConfiguration", schemeIdUri=_CHANNELS, value=audio.channels
        )
    element(representation, "BaseURL").text = relative_uri(media_key(rendition), key)
    header, index = rendition.header_size, rendition.index_size
    base = element(
        representation,
        "SegmentBase",
        indexRange=f"{header}-{header + index - 1}",
        indexRangeExact="true",
    )
    element(base, "Initialization", range=f"0-{header - 1}")


def _add_text(period: Element, number: int, caption: CaptionRendition, key: str) -> None:
    texts = element(
        period, "AdaptationSet", contentType="text", lang=caption.language, mimeType="text/vtt"
    )
    element(texts, "Role", schemeIdUri="urn:mpeg:dash:role:2011", value="subtitle")
    if caption.label:
        element(texts, "Label").text = printable(caption.label)
    representation = element(
        texts, "Representation", bandwidth=max(caption.bit_rate, 1), id=f"TEXT-{number}"
    )
    element(representation, "BaseURL").text = relative_uri(caption.key, key)


def _codecs(rendition: Rendition) -> list[str]:
    return [track.codecs for track in (rendition.video, rendition.audio) if track]
