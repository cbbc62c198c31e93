"""Caption selectors, and the descriptions that send them to outputs."""

import re
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction

from msgspec.structs import replace

from reelastic.frontends.mediaconvert.translate import caption_styles
from reelastic.frontends.mediaconvert.translate.files import FileGroup, Group
from reelastic.frontends.mediaconvert.translate.inputs import location
from reelastic.frontends.mediaconvert.translate.reader import (
    HONOURED,
    Job,
    Node,
    Rule,
    Rules,
    each,
    neutral,
    only,
)
from reelastic.frontends.mediaconvert.translate.streams import DashGroup, HlsGroup, SmoothGroup
from reelastic.spec.captions import UNDETERMINED, BurnIn, CaptionRendition, NamedTrack
from reelastic.spec.job import (
    CaptionFile,
    CaptionFormat,
    CaptionOutput,
    Captions,
    CaptionSelector,
    CaptionSource,
    Container,
    InputSpec,
    OutputSpec,
)
from reelastic.spec.names import Names, literal
from reelastic.spec.times import Timecode

_FILES = ("SRT", "WEBVTT", "SCC", "TTML", "IMSC", "SMPTE_TT")
# By type: the member that has its settings, and the one of those that has the channel.
_CLOSED = {
    "EMBEDDED": ("embeddedSourceSettings", "source608ChannelNumber"),
    "SCTE20": ("embeddedSourceSettings", "source608ChannelNumber"),
    "ANCILLARY": ("ancillarySourceSettings", "sourceAncillaryChannelNumber"),
}
_SOURCE_SETTINGS = "ancillarySourceSettings embeddedSourceSettings fileSourceSettings"
# By type: the format, its container, and its extension.
_SIDECARS: dict[str, tuple[CaptionFormat, Container, str]] = {
    "SRT": ("srt", "srt", "srt"),
    "WEBVTT": ("webvtt", "vtt", "vtt"),
    "SCC": ("scc", "scc", "scc"),
    "TTML": ("dfxp", "ttml", "ttml"),
    "IMSC": ("imsc", "ttml", "xml"),
}
_DESTINATIONS = [
    f"{kind.lower()}DestinationSettings" for kind in ("BURNIN", "EMBEDDED", *_SIDECARS)
]
_NTSC = Fraction(30000, 1001)
_SCC_TIMECODES = {
    "FRAMERATE_23_97": Timecode(0, Fraction(24000, 1001)),
    "FRAMERATE_24": Timecode(0, Fraction(24)),
    "FRAMERATE_25": Timecode(0, Fraction(25)),
    "FRAMERATE_29_97_DROPFRAME": Timecode(0, _NTSC, drop_frame=True),
    "FRAMERATE_29_97_NON_DROPFRAME": Timecode(0, _NTSC),
}
_SCC_RATES = (Fraction(23), Fraction(60))
# The CEA-708 service that goes with each channel by custom: CC3 has the second language.
_SERVICES = {1: 1, 3: 2, 2: 3, 4: 4}
_LARGE_SEGMENT = Fraction(300)
_MOST_SELECTORS = 100
_NUMBERED = re.compile(r"Captions? Selector ([1-9][0-9]{0,2})")

_OF_CLOSED = each(HONOURED, "convert608To708 terminateCaptions")
RULES: Rules = {
    **caption_styles.RULES,
    "CaptionSelector": each(HONOURED, "customLanguageCode languageCode sourceSettings"),
    "CaptionSourceSettings": {
        **each(HONOURED, f"{_SOURCE_SETTINGS} trackSourceSettings"),
        "sourceType": only(*_FILES, *_CLOSED, "TT_3GPP", "NULL_SOURCE"),
    },
    "AncillarySourceSettings": {**_OF_CLOSED, "sourceAncillaryChannelNumber": HONOURED},
    "EmbeddedSourceSettings": {
        **_OF_CLOSED,
        "source608ChannelNumber": HONOURED,
        "source608TrackNumber": neutral(1),
    },
    "FileSourceSettings": {
        **each(HONOURED, "convert608To708 framerate sourceFile timeDelta timeDeltaUnits"),
        "convertPaintToPop": Rule("hint", note="Closed captions are always written as pop-on."),
    },
    "CaptionSourceFramerate": each(HONOURED, "framerateDenominator framerateNumerator"),
    "TrackSourceSettings": each(HONOURED, "streamNumber trackNumber"),
    "CaptionDescription": {
        **each(HONOURED, "captionSelectorName destinationSettings"),
        **each(HONOURED, "customLanguageCode languageCode languageDescription"),
        "source": neutral("INPUT_CAPTION_SELECTOR"),
    },
    "CaptionDestinationSettings": {
        **dict.fromkeys(_DESTINATIONS, HONOURED),
        "destinationType": only("BURN_IN", "EMBEDDED", *_SIDECARS),
    },
    "EmbeddedDestinationSettings": each(
        HONOURED, "destination608ChannelNumber destination708ServiceNumber"
    ),
    "ImscDestinationSettings": each(HONOURED, "accessibility stylePassthrough"),
    "SccDestinationSettings": {"framerate": HONOURED},
    "SrtDestinationSettings": {"stylePassthrough": HONOURED},
    "WebvttDestinationSettings": {
        "accessibility": HONOURED,
        "stylePassthrough": only(
            "ENABLED", "DISABLED", "MERGE", note="Of styles, only italics and the top are kept."
        ),
    },
    "HlsCaptionLanguageMapping": each(
        HONOURED, "captionChannel customLanguageCode languageCode languageDescription"
    ),
}


def with_caption_sources(inputs: Sequence[InputSpec], job: Job) -> tuple[InputSpec, ...]:
    nodes = job.root.items("inputs")
    return tuple(
        replace(each, captions=CaptionSelector(named=tuple(_sources(node, node is nodes[-1]))))
        for each, node in zip(inputs, nodes, strict=True)
    )


def _sources(source: Node, is_last: bool) -> Iterator[CaptionSource]:
    selectors = source.entries("captionSelectors")
    if len(selectors) > _MOST_SELECTORS:
        raise source.error(f"Should have at most {_MOST_SELECTORS} items", "captionSelectors")
    for name, node in selectors.items():
        node.need("sourceSettings")
        own, named = node.child("sourceSettings"), CaptionSource(name, _language(node))
        kind = own.need("sourceType")
        own.unused(*_SOURCE_SETTINGS.split(), "trackSourceSettings")  # the type decides
        if kind in _CLOSED:
            closed = own.child(_CLOSED[kind][0])
            closed.unused("convert608To708")  # outputs heed it
            if closed.get("terminateCaptions") == "DISABLED" and not is_last:
                reason = "A caption cannot go on into the next input; use END_OF_INPUT"
                raise closed.error(reason, "terminateCaptions")
            yield replace(named, channel=closed.get(_CLOSED[kind][1], 1))
        elif kind == "NULL_SOURCE":
            continue
        elif kind != "TT_3GPP" and "sourceFile" in own.value.get("fileSourceSettings", ()):
            yield _file_source(named, own.child("fileSourceSettings"), kind == "SCC")
        elif kind == "TT_3GPP" or (kind != "SCC" and "trackSourceSettings" in own.value):
            track = own.child("trackSourceSettings")
            stream, number = track.get("streamNumber"), track.get("trackNumber")
            if stream and number:
                raise track.error("Give streamNumber or trackNumber, not both")
            yield replace(named, stream=stream, track=number)
        else:
            raise own.child("fileSourceSettings").error("sourceFile is a required property")


def _file_source(named: CaptionSource, own: Node, is_scc: bool) -> CaptionSource:
    unit = 1000 if own.get("timeDeltaUnits") == "MILLISECONDS" else 1
    offset = Fraction(own.get("timeDelta", 0), unit)
    own.unused("convert608To708", "framerate")
    rate = None
    if is_scc and (given := own.child("framerate")):
        rate = Fraction(given.need("framerateNumerator"), given.get("framerateDenominator", 1))
        if not _SCC_RATES[0] <= rate <= _SCC_RATES[1]:
            raise given.error("Must be from 23 to 60 frames a second")
    file = CaptionFile(location(own, "sourceFile"), named.language, offset=offset)
    return replace(named, file=file, on_timecode=is_scc, scc_rate=rate)


def _language(node: Node) -> str | None:
    custom, listed = node.get("customLanguageCode"), node.get("languageCode", "")
    language: str = custom or listed
    return (language.lower() if language.isalpha() else language) or None


def with_captions(group: Group, outputs: Sequence[OutputSpec]) -> list[OutputSpec]:
    """The group's outputs, of which those with neither video nor audio are named anew."""
    group.settings.unused("captionSegmentLengthControl")  # where there are no subtitles
    channels = tuple(_listed_channels(group.settings)) if isinstance(group, HlsGroup) else ()
    made = []
    for node, output in zip(group.nodes, outputs, strict=True):
        if output.container == "fmp4" and isinstance(group, DashGroup):
            node.child("containerSettings").child("mpdSettings").unused("captionContainerType")
        if descriptions := node.items("captionDescriptions"):
            output = _Output(group, node, output).captioned(descriptions)
        if channels and output.streaming and output.streaming.hls:
            hls = replace(output.streaming.hls, caption_channels=channels)
            output = replace(output, streaming=replace(output.streaming, hls=hls))
        made.append(output)
    if not isinstance(group, FileGroup) and not any(each.video or each.audio for each in made):
        raise group.nodes[0].error("Captions in a streaming group need video or audio beside them")
    return made


def _listed_channels(settings: Node) -> Iterator[CaptionRendition]:
    if settings.get("captionLanguageSetting") != "INSERT":
        settings.unused("captionLanguageMappings")
        return
    from reelastic.captions.languages import standard_tag  # slow to load

    free = {1, 2, 3, 4}
    for number, node in enumerate(settings.items("captionLanguageMappings"), 1):
        if (channel := node.get("captionChannel", number)) not in free:
            raise node.error("Must be from 1 to 4, and differ in each mapping", "captionChannel")
        free.remove(channel)
        yield CaptionRendition(
            format="cea-708",
            language=standard_tag(_language(node) or UNDETERMINED),
            label=node.get("languageDescription") or None,
            channel=f"CC{channel}",
        )


class _Output:
    def __init__(self, group: Group, node: Node, output: OutputSpec) -> None:
        self._group, self._node, self._output = group, node, output
        self._made: list[CaptionOutput] = []
        self._burned: BurnIn | None = None

    def captioned(self, descriptions: Sequence[Node]) -> OutputSpec:
        for node in descriptions:
            name, sources = _selected(node, self._group.job)
            label = node.get("languageDescription") or None
            track = NamedTrack(source=name, language=_language(node), label=label)
            settings = node.child("destinationSettings")
            kind = settings.get("destinationType", "EMBEDDED")
            settings.unused(*_DESTINATIONS)  # the type decides
            own = settings.child(f"{kind.replace('_', '').lower()}DestinationSettings")
            if kind in _SIDECARS:
                self._sidecar(node, own, track, kind)
            elif not self._output.video:
                raise node.error(f"{kind} captions need an output with video")
            elif kind == "EMBEDDED":
                self._embed(node, own, track, sources)
            elif self._output.video.passthrough:
                raise node.error("Captions cannot be burned into video with the codec PASSTHROUGH")
            elif self._burned:
                raise node.error("An output can have only one track burned in")
            else:
                self._burned = caption_styles.burn_in(own, track)
        return replace(self._output, captions=Captions(tuple(self._made), burned=self._burned))

    def _embed(self, node: Node, own: Node, track: NamedTrack, sources: Sequence[Node]) -> None:
        output = self._output
        assert output.video
        if output.video.codec not in ("H.264", "H.265", "mpeg2"):
            raise node.error("EMBEDDED captions need H.264, H.265 or MPEG-2 video")
        kinds = {source.value.get("sourceType") for source in sources} - {"NULL_SOURCE"}
        channel = own.get("destination608ChannelNumber")
        service = own.get("destination708ServiceNumber")
        taken = {each.channel for each in self._made if each.format == "cea-708"}
        places: list[tuple[NamedTrack, int, int | None]]
        if kinds <= _CLOSED.keys():  # every channel passes through, each in its own language
            if any(each.track and each.track.channel for each in self._made):
                return
            other = NamedTrack(source=track.source)
            places = [
                (replace(track if number == 1 else other, channel=number), number, service)
                for number, service in _SERVICES.items()
            ]
        else:
            channel = channel or next((each for each in _SERVICES if each not in taken), 1)
            upconverts = any(_upconverts(source.value) for source in sources)
            places = [(track, channel, (service or channel) if upconverts else None)]
        for track, channel, service in places:
            if channel in taken or (service and service in (e.service for e in self._made)):
                raise own.error("Each caption track needs a channel and a service of its own")
            self._made.append(
                CaptionOutput(
                    "cea-708", output.destination, track=track, channel=channel, service=service
                )
            )

    def _sidecar(self, node: Node, own: Node, track: NamedTrack, kind: str) -> None:
        group, output = self._group, self._output
        caption_format, container, extension = _SIDECARS[kind]
        passthrough = "ENABLED" if kind == "SCC" else own.get("stylePassthrough", "DISABLED")
        track = replace(track, styled=passthrough != "DISABLED", merged=passthrough == "MERGE")
        made = CaptionOutput(caption_format, output.destination, track=track)
        if kind == "SCC":
            counting = own.choose("framerate", _SCC_TIMECODES, "FRAMERATE_29_97_DROPFRAME")
            made = replace(made, counting=counting)
        elif kind == "TTML":
            made = replace(made, style=caption_styles.ttml_style(own))
        elif kind != "SRT":
            made = replace(made, accessible=own.get("accessibility") == "ENABLED")

        if output.video or output.audio or output.capture:
            if output.streaming or output.capture:
                raise node.error(f"{kind} captions need an output of their own here")
            made = replace(made, name=f"{group.naming.stem(self._node, extension)}.{extension}")
            if any(each.name == made.name for each in self._made):
                raise node.error(f"A second {kind} track needs an output of its own")
        elif self._made:
            raise node.error("Each sidecar track needs an output of its own")
        elif output.streaming:
            self._output = self._rendition(node, kind)
        else:
            extension = self._node.get("extension", "").removeprefix(".") or extension
            name = f"{group.naming.stem(self._node, extension)}.{literal(extension)}"
            self._output = replace(output, container=container, names=Names(name))
        self._made.append(made)

    def _rendition(self, node: Node, kind: str) -> OutputSpec:
        group, output = self._group, self._output
        streaming, names = output.streaming, output.names
        assert streaming
        allowed = ("WEBVTT",) if isinstance(group, HlsGroup) else ("WEBVTT", "IMSC", "TTML")
        if isinstance(group, SmoothGroup):
            raise node.error("Reelastic writes no caption outputs in Smooth Streaming groups")
        if kind not in allowed:
            raise node.error(f"{kind} cannot be used in this group; use {', '.join(allowed)}")
        _, container, extension = _SIDECARS[kind]
        if isinstance(group, HlsGroup):
            media = names.media.rpartition(".")[0] + "_{number:05}" * streaming.single_file
            names = replace(names, media=f"{media}.{extension}")
            streaming = replace(streaming, single_file=False)
            if group.settings.get("captionSegmentLengthControl") != "MATCH_VIDEO":
                streaming = replace(streaming, segment_duration=_LARGE_SEGMENT, cut="exact")
        elif isinstance(group, DashGroup) and _in_fragments(self._node, kind):
            container = "fmp4"
        elif isinstance(group, DashGroup):
            names = Names(f"{group.naming.stem(self._node, 'mpd')}.{extension}")
            streaming = replace(streaming, single_file=True)
        elif kind == "WEBVTT":
            names = replace(names, media=_with_extension(names.media, extension), init="")
        else:
            container = "fmp4"
            media, init = (_with_extension(name, "cmft") for name in (names.media, names.init))
            names = replace(names, media=media, init=init)
        return replace(
            output,
            container=container,
            names=names,
            streaming=replace(streaming, audio=None),
            protection=None,
        )


def _selected(description: Node, job: Job) -> tuple[str, list[Node]]:
    """The selector's name, and its settings in each input that has it."""
    inputs = [node.entries("captionSelectors") for node in job.root.items("inputs")]
    name = description.need("captionSelectorName")
    if not any(name in selectors for selectors in inputs):
        numbered = _NUMBERED.fullmatch(name)
        place = int(numbered[1]) - 1 if numbered else _MOST_SELECTORS
        name = next((list(each)[place] for each in inputs if place < len(each)), None)
        if name is None:
            raise description.error("No input has this caption selector", "captionSelectorName")
    return name, [each[name].child("sourceSettings") for each in inputs if name in each]


def _upconverts(source: Mapping[str, object]) -> bool:
    parts = (part for part in source.values() if isinstance(part, dict))
    return any(part.get("convert608To708") == "UPCONVERT" for part in parts)


def _in_fragments(output: Node, kind: str) -> bool:
    settings = output.child("containerSettings")
    if settings.get("container") == "RAW":
        return False
    own = settings.child("mpdSettings")
    fragments: bool = own.get("captionContainerType") == "FRAGMENTED_MP4"
    if fragments and kind == "WEBVTT":
        raise own.error("WebVTT is written only as RAW; use that, or IMSC", "captionContainerType")
    return fragments


def _with_extension(name: str, extension: str) -> str:
    return name and f"{name.rpartition('.')[0]}.{extension}"
