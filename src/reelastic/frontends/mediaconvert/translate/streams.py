"""The streaming groups: how their outputs are cut and named, and their manifests."""

import math
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import ClassVar, Literal

from msgspec.structs import replace

from reelastic.frontends.mediaconvert.translate import trick_play
from reelastic.frontends.mediaconvert.translate.containers import RAW_CONTAINERS, Chosen
from reelastic.frontends.mediaconvert.translate.encryption import needs_version_5, with_protection
from reelastic.frontends.mediaconvert.translate.files import Group
from reelastic.frontends.mediaconvert.translate.inputs import job_date
from reelastic.frontends.mediaconvert.translate.naming import OF_DASH
from reelastic.frontends.mediaconvert.translate.reader import (
    HONOURED,
    BadSetting,
    Job,
    Node,
    Rule,
    Rules,
    each,
    neutral,
    only,
)
from reelastic.frontends.mediaconvert.translate.video_codecs import gives_gop
from reelastic.spec.job import AudioSpec, ManifestSpec, OutputSpec
from reelastic.spec.names import Names, fields_of, without
from reelastic.spec.streaming import AudioRendition, DashOptions, HlsOptions, Streaming, WallClock
from reelastic.spec.times import nearest

_NO_ID3 = Rule("hint", note="It has no effect without ID3 metadata, which is refused.")
_ALL = each(HONOURED, "additionalManifests destination destinationSettings")
_SEGMENTED = {
    **_ALL,
    **each(HONOURED, "baseUrl minFinalSegmentLength segmentControl segmentLength"),
    "encryption": HONOURED,
    "segmentLengthControl": HONOURED,
    **trick_play.OF_GROUP,
}
_PLAYLISTS = {
    **each(HONOURED, "clientCache codecSpecification manifestDurationFormat streamInfResolution"),
    "targetDurationCompatibilityMode": HONOURED,
}
_MPD = {
    **each(HONOURED, "fragmentLength minBufferTime mpdManifestBandwidthType mpdProfile"),
    **each(HONOURED, "videoCompositionOffsets writeSegmentTimelineInRepresentation"),
    "dashManifestStyle": Rule(
        "hint", ("BASIC", "COMPACT", "FULL"), "Each Representation has its own SegmentTemplate."
    ),
    "ptsOffsetHandlingForBFrames": Rule("hint", note="The first frame is at zero with both."),
}
RULES: Rules = {
    "HlsGroupSettings": {
        **_SEGMENTED,
        **_PLAYLISTS,
        **each(HONOURED, "captionLanguageSetting directoryStructure outputSelection"),
        "segmentsPerSubdirectory": HONOURED,
        "minSegmentLength": Rule("hint", note="It has no effect without ad avails."),
        "adMarkers": Rule("hint", note="It has no effect without SCTE-35, which is refused."),
        "audioOnlyHeader": Rule(
            "hint", note="With SAMPLE_AES, packed audio always describes itself."
        ),
        **each(HONOURED, "captionLanguageMappings captionSegmentLengthControl"),
        **each(HONOURED, "programDateTime programDateTimePeriod"),
        **each(_NO_ID3, "timedMetadataId3Frame timedMetadataId3Period"),
        "timestampDeltaMilliseconds": neutral(0),
    },
    "OutputSettings": {"hlsSettings": HONOURED},
    "HlsSettings": {
        **each(HONOURED, "audioGroupId audioOnlyContainer audioRenditionSets audioTrackType"),
        **each(HONOURED, "descriptiveVideoServiceFlag segmentModifier"),
        "iFrameOnlyManifest": only("INCLUDE", "EXCLUDE"),
    },
    "DashIsoGroupSettings": {
        **_SEGMENTED,
        **_MPD,
        **each(HONOURED, "audioChannelConfigSchemeIdUri hbbtvCompliance"),
    },
    "CmafGroupSettings": {
        **_SEGMENTED,
        **_PLAYLISTS,
        **_MPD,
        **each(HONOURED, "writeDashManifest writeHlsManifest"),
    },
    "MsSmoothGroupSettings": {
        **_ALL,
        **each(HONOURED, "fragmentLength fragmentLengthControl"),
        "audioDeduplication": Rule("hint", note="Equal audio is always listed once."),
        "manifestEncoding": neutral("UTF8"),
    },
    **{
        f"{group}AdditionalManifest": each(HONOURED, "manifestNameModifier selectedOutputs")
        for group in ("Hls", "Dash", "Cmaf", "MsSmooth")
    },
}

Format = Literal["hls", "dash", "smooth"]

_MOST_ADDITIONAL_MANIFESTS = 10
_AUDIO_GROUP = "program_audio"
_VARIANT = "AUDIO_ONLY_VARIANT_STREAM"
_DEFAULT = "ALTERNATE_AUDIO_AUTO_SELECT_DEFAULT"
_CUTS: dict[str, Literal["exact", "gop-multiple"]] = {
    "EXACT": "exact",
    "GOP_MULTIPLE": "gop-multiple",
}
_SEGMENT_CUTS = _CUTS | {"MATCH": _CUTS["EXACT"]}
_GOP_SECONDS = (3, 2, 4, 5)  # from the best, for a GOP that is left to us
_MATCHED_SAMPLE_RATE = 48000
_LONGEST_MATCH = 60  # seconds; 29.97 frames a second meet HE-AAC's after 42.7
_BANDWIDTHS: dict[str | None, Literal["average", "target", "max"]] = {
    "AVERAGE": "average",
    "MAX": "max",
    None: "target",
}
_CLOSED_CAPTIONS: dict[str, Literal["listed", "omitted", "none"]] = {
    "INSERT": "listed",
    "OMIT": "omitted",
    "NONE": "none",
}


class StreamingGroup(Group):
    segment_length: ClassVar[int]
    segment_control: ClassVar[str] = "SINGLE_FILE"

    def __init__(self, node: Node, settings: Node, number: int, job: Job) -> None:
        super().__init__(node, settings, number, job)
        self.streaming = self._streaming()
        self.formats = self._formats()
        self.dash = self._dash_options() if "dash" in self.formats else DashOptions()

    @abstractmethod
    def _formats(self) -> Sequence[Format]:
        """Of its manifests."""

    def outputs(self) -> list[OutputSpec]:
        outputs = list(map(self._with_fitting_gop, self.nodes, super().outputs()))
        if self.settings.get("segmentLengthControl") == "MATCH":
            length = self._matched_length(outputs)
            outputs = [_changed(output, segment_duration=length) for output in outputs]
        for node in self.nodes:
            node.unused("extension")  # only file groups heed it
        encryption, in_mpd = self.settings.child("encryption"), "dash" in self.formats
        outputs = with_protection(encryption, outputs, self.nodes, in_mpd, self.job)
        return self._with_trick_play(_with_audio_groups(outputs))

    def manifests(self, first: int) -> Iterator[ManifestSpec]:
        additional = self.settings.items("additionalManifests")
        if len(additional) > _MOST_ADDITIONAL_MANIFESTS:
            reason = f"Should have at most {_MOST_ADDITIONAL_MANIFESTS} items"
            raise self.settings.error(reason, "additionalManifests")
        listings = [("", list(range(len(self.nodes)))), *map(self._selection, additional)]
        for modifier, members in listings:
            for manifest_format in self.formats:
                yield ManifestSpec(
                    format=manifest_format,
                    destination=self.naming.destination,
                    name=self.naming.base + modifier,
                    outputs=tuple(first + member for member in members),
                    dash=self.dash,
                    # Other players ask each rendition for its own segments.
                    require_alignment=manifest_format == "smooth",
                )

    def _selection(self, node: Node) -> tuple[str, list[int]]:
        modifiers = [output.get("nameModifier") for output in self.nodes]
        if not (selected := node.need("selectedOutputs")):
            raise node.error("Should have at least 1 items", "selectedOutputs")
        for number, name in enumerate(selected):
            if name not in modifiers:
                reason = "Is the nameModifier of no output in this group"
                raise node.error(reason, f"selectedOutputs/{number}")
        members = [n for name in selected for n, each in enumerate(modifiers) if each == name]
        tracks = ("videoDescription", "audioDescriptions")
        if not any(self.nodes[n].value.get(name) for n in members for name in tracks):
            raise node.error("Needs an output with video or audio", "selectedOutputs")
        modifier = self.naming.expanded(node.need("manifestNameModifier"))
        return modifier, list(dict.fromkeys(members))

    def _streaming(self) -> Streaming:
        own = self.settings
        length = own.get("segmentLength", self.segment_length)
        if not 0 <= (shortest := own.get("minFinalSegmentLength", 0)) < length:
            raise own.error("Must be from 0 to below segmentLength", "minFinalSegmentLength")
        return Streaming(
            segment_duration=Fraction(length),
            cut=own.choose("segmentLengthControl", _SEGMENT_CUTS, "EXACT"),
            fragment_duration=Fraction(own.get("fragmentLength", 2)),
            shortest_last_segment=Fraction(str(shortest)),
            single_file=own.get("segmentControl", self.segment_control) == "SINGLE_FILE",
        )

    def _with_fitting_gop(self, node: Node, output: OutputSpec) -> OutputSpec:
        """A GOP that is left to us must not stretch the fragments or the segments."""
        if not output.video or gives_gop(node.child("videoDescription").child("codecSettings")):
            return output
        length, fragment = self.streaming.segment_duration, self.streaming.fragment_duration
        assert length and fragment
        if output.container != "ts":
            length = min(length, fragment)
        elif self.streaming.cut == "exact":
            return output
        seconds = next((Fraction(n) for n in _GOP_SECONDS if length % n == 0), length)
        return replace(output, video=replace(output.video, gop_seconds=seconds))

    def _matched_length(self, outputs: Sequence[OutputSpec]) -> Fraction:
        """The nearest to the one asked for that holds whole video and audio frames."""

        def refusal(needed: str) -> BadSetting:
            return self.settings.error(f"MATCH needs {needed}", "segmentLengthControl")

        rates = [output.video.frame_rate for output in outputs if output.video]
        tracks = [track for output in outputs for track in output.audio]
        if not (rates and tracks):
            raise refusal("both video and audio in the group")
        if not all(rates):
            raise refusal("the framerateControl SPECIFIED in all video")
        if any((each.codec, each.sample_rate) != ("AAC", _MATCHED_SAMPLE_RATE) for each in tracks):
            raise refusal(f"AAC with a sampleRate of {_MATCHED_SAMPLE_RATE} in all audio")
        samples = 1024 if all(track.profile == "AAC-LC" for track in tracks) else 2048
        frames = [Fraction(samples, _MATCHED_SAMPLE_RATE), *(1 / rate for rate in rates if rate)]
        unit = Fraction(
            math.lcm(*(frame.numerator for frame in frames)),
            math.gcd(*(frame.denominator for frame in frames)),
        )
        if unit > _LONGEST_MATCH:
            raise refusal("frame rates that are multiples of each other, such as 25 and 50")
        assert self.streaming.segment_duration
        return unit * max(1, nearest(self.streaming.segment_duration / unit))

    def _hls_options(self, version: int) -> HlsOptions:
        own = self.settings
        return HlsOptions(
            version=version,
            decimals=3 if own.get("manifestDurationFormat") == "FLOATING_POINT" else 0,
            round_target_up=own.get("targetDurationCompatibilityMode") != "SPEC_COMPLIANT",
            forbid_cache=own.get("clientCache") == "DISABLED",
            resolution=own.get("streamInfResolution") != "EXCLUDE",
            decimal_avc_levels=own.get("codecSpecification") != "RFC_6381",
            stereo_channels=False,
        )

    def _dash_options(self) -> DashOptions:
        own = self.settings
        on_demand = own.get("mpdProfile") == "ON_DEMAND_PROFILE"
        if on_demand and not self.streaming.single_file:
            raise own.error("ON_DEMAND_PROFILE needs the segmentControl SINGLE_FILE", "mpdProfile")
        length = own.get("segmentLength", self.segment_length)
        return DashOptions(
            profile="on-demand" if on_demand else "main",
            hbbtv=own.get("hbbtvCompliance") == "HBBTV_1_5",
            min_buffer=Fraction(own.get("minBufferTime", length * 1000), 1000),
            bandwidth=_BANDWIDTHS[own.get("mpdManifestBandwidthType")],
            timeline=own.get("writeSegmentTimelineInRepresentation") == "ENABLED",
            base_url=own.get("baseUrl", ""),
            dolby_channel_scheme=own.get("audioChannelConfigSchemeIdUri", "").startswith("DOLBY"),
        )

    def _fragmented(self, output: OutputSpec, stem: str, extension: str) -> OutputSpec:
        """With the names and options that DASH and CMAF have in common."""
        names = Names(f"{stem}.{extension}", first_number=1)
        if not self.streaming.single_file:
            counted = _counters(stem)
            media = f"{stem}.{extension}" if counted else f"{stem}_{{number:09}}.{extension}"
            init = f"{without(stem, counted)}init.{extension}"
            names = replace(names, media=media, init=init)
        signed = self.settings.get("videoCompositionOffsets") == "SIGNED"
        options = replace(output.container_options, signed_composition_offsets=signed)
        return replace(output, names=names, container_options=options)

    def _with_trick_play(self, outputs: list[OutputSpec]) -> list[OutputSpec]:
        """The images are made with the video that asks for the largest size."""

        def size(number: int) -> tuple[float, float]:
            asked = self.nodes[number].child("videoDescription").value
            return asked.get("height", float("inf")), asked.get("width", float("inf"))

        if not (wanted := trick_play.trick_play(self.settings, self.naming.base)):
            return outputs
        if not (videos := [number for number, output in enumerate(outputs) if output.video]):
            raise self.settings.error("Needs an output with video", "imageBasedTrickPlay")
        largest = max(videos, key=size)
        outputs[largest] = _changed(outputs[largest], trick_play=wanted)
        return outputs


class HlsGroup(StreamingGroup):
    containers = ("M3U8",)
    segment_length = 10
    segment_control = "SEGMENTED_FILES"

    def _formats(self) -> Sequence[Format]:
        return () if self.settings.get("outputSelection") == "SEGMENTS_ONLY" else ("hls",)

    def outputs(self) -> list[OutputSpec]:
        own, outputs = self.settings, super().outputs()
        own.need("minSegmentLength")
        encryption = own.child("encryption")
        later = self.streaming.single_file or any(
            output.names.iframe_playlist or _audio_group(output) for output in outputs
        )
        hls = replace(
            self._hls_options(5 if needs_version_5(encryption) else 4 if later else 3),
            base_url=own.get("baseUrl", ""),
            closed_captions=_CLOSED_CAPTIONS[own.get("captionLanguageSetting", "OMIT")],
            session_keys=encryption.get("offlineEncrypted") == "ENABLED",
            wall_clock=self._wall_clock(),
        )
        return [_changed(output, hls=hls) for output in outputs]

    def _wall_clock(self) -> WallClock | None:
        period = self.settings.get("programDateTimePeriod", 600)
        wanted = self.settings.get("programDateTime") == "INCLUDE"
        return WallClock(job_date(self.job), period) if wanted else None

    def place(self, node: Node, output: OutputSpec, chosen: Chosen) -> OutputSpec:
        if self.abr is None:
            node.need("nameModifier")
        own = node.child("outputSettings").child("hlsSettings")
        container, stem = output.container, self.naming.stem(node, "m3u8")
        packed = own.get("audioOnlyContainer") != "M2TS"
        if packed and not output.video and len(output.audio) == 1:
            container = RAW_CONTAINERS[output.audio[0].codec]
        segment = stem + self.naming.modifier(own.get("segmentModifier", ""), "m3u8")
        per_folder = self.settings.get("segmentsPerSubdirectory")
        in_folders = self.settings.get("directoryStructure") == "SUBDIRECTORY_PER_STREAM"
        if self.streaming.single_file:
            segment = stem
        elif in_folders:
            folder = stem + ("/{folder:05}/" if per_folder else "/")
            segment = folder + segment.rpartition("/")[2] + "_{number:05}"
        else:
            segment += "_{number:05}"
        names = Names(f"{segment}.{container}", first_number=1, segments_per_folder=per_folder or 1)
        # Audio that is given no part is offered to the video that has none, lest that be mute.
        wanted = any(
            "videoDescription" in other.value and not other.value.get("audioDescriptions")
            for other in self.nodes
        )
        return _listed(
            replace(output, container=container, names=names, streaming=self.streaming),
            node,
            own,
            stem if self.formats else "",
            _AUDIO_GROUP,
            None if wanted else _VARIANT,
        )


class DashGroup(StreamingGroup):
    containers = ("MPD", "RAW")  # the second is for captions
    segment_length = 30

    def _formats(self) -> Sequence[Format]:
        return ("dash",)

    def place(self, node: Node, output: OutputSpec, chosen: Chosen) -> OutputSpec:
        if chosen.container != "fmp4" and (output.video or output.audio):
            raise node.error("Video and audio need the container MPD", "containerSettings")
        number = self.nodes.index(node) + 1
        stem = self.naming.stem(node, "mpd", {**OF_DASH, "RepresentationID": number})
        counters = _counters(stem)
        if output.video or output.audio:
            first = self.naming.stem(self.nodes[0], "mpd", OF_DASH)
            if len(counters) > 1 or counters != _counters(first):
                reason = "Use one of $Number$ and $Time$ in all outputs of the group, or in none"
                raise node.error(reason, "nameModifier")
            if counters and self.streaming.single_file:
                reason = "$Number$ and $Time$ need the segmentControl SEGMENTED_FILES"
                raise node.error(reason, "nameModifier")
        streaming = replace(self.streaming, audio=AudioRendition(name=_stream_name(node)))
        return self._fragmented(replace(output, streaming=streaming), stem, "mp4")


class CmafGroup(StreamingGroup):
    containers = ("CMFC",)
    segment_length = 10

    def __init__(self, node: Node, settings: Node, number: int, job: Job) -> None:
        super().__init__(node, settings, number, job)
        self._encodes: Counter[object] = Counter()  # of each programme in each format
        self._audio_groups: dict[object, str] = {}

    def _formats(self) -> Sequence[Format]:
        own = self.settings
        own.unused(*_MPD, *_PLAYLISTS, "baseUrl")  # where their manifest is not written
        switches: dict[Format, str] = {"dash": "writeDashManifest", "hls": "writeHlsManifest"}
        return [kind for kind, name in switches.items() if own.get(name) != "DISABLED"]

    def place(self, node: Node, output: OutputSpec, chosen: Chosen) -> OutputSpec:
        in_hls = "hls" in self.formats
        if in_hls and self.abr is None:
            node.need("nameModifier")
        stem = self.naming.stem(node, "m3u8" if in_hls else "mpd")
        streaming = replace(self.streaming, hls=self._hls_options(6) if in_hls else None)
        output = self._fragmented(replace(output, streaming=streaming), stem, chosen.extension)
        group = self._usual_group(output.audio[0]) if output.audio else ""
        return _listed(output, node, chosen.settings, stem if in_hls else "", group, _DEFAULT)

    def _usual_group(self, track: AudioSpec) -> str:
        """Players choose a group by bit rate and codec, and a language only within it."""
        form = track.codec, track.profile, track.channels
        programme = form, track.sources, track.remix, track.labels.language
        self._encodes[programme] += 1
        name = f"{_AUDIO_GROUP}_{len(self._audio_groups)}"
        return self._audio_groups.setdefault((form, self._encodes[programme]), name)


class SmoothGroup(StreamingGroup):
    containers = ("ISMV",)

    def _formats(self) -> Sequence[Format]:
        return ("smooth",)

    def _streaming(self) -> Streaming:
        length = Fraction(self.settings.get("fragmentLength", 2))
        cut = self.settings.choose("fragmentLengthControl", _CUTS, "EXACT")
        return Streaming(segment_duration=length, cut=cut, fragment_duration=length)

    def place(self, node: Node, output: OutputSpec, chosen: Chosen) -> OutputSpec:
        names = Names(f"{self.naming.stem(node, 'ism')}.{chosen.extension}")
        return replace(output, names=names, streaming=self.streaming)


def _listed(
    output: OutputSpec, node: Node, own: Node, stem: str, group: str, track_type: str | None
) -> OutputSpec:
    """With its playlists, if it has a `stem`, and its part in the master playlist.

    `own` is its HLS or CMAF settings. The last two are the defaults for audio alone, which is
    both a rendition and a variant if it has no type.
    """
    iframes = own.get("iFrameOnlyManifest") == "INCLUDE" and output.video
    if stem:
        iframe_playlist = f"{stem}_I-Frame.m3u8" if iframes else ""
        names = replace(output.names, playlist=f"{stem}.m3u8", iframe_playlist=iframe_playlist)
        output = replace(output, names=names)
    # Exports give every output all of these.
    own.unused("audioGroupId", "audioRenditionSets", "audioTrackType")
    describes_video = own.get("descriptiveVideoServiceFlag") == "FLAG"
    if output.video:
        groups = (name.strip() for name in own.get("audioRenditionSets", "").split(","))
        return _changed(output, audio_groups=tuple(dict.fromkeys(filter(None, groups))))
    if not output.audio:
        return output
    track_type = own.get("audioTrackType", track_type)
    listing = AudioRendition(
        group=None if track_type == _VARIANT else own.get("audioGroupId", "").strip() or group,
        variant=track_type is None,
        name=_stream_name(node),
        default=track_type in (_DEFAULT, _VARIANT, None),
        autoselect=track_type != "ALTERNATE_AUDIO_NOT_AUTO_SELECT",
        describes_video=describes_video,
    )
    return _changed(output, audio=listing)


def _with_audio_groups(outputs: Sequence[OutputSpec]) -> list[OutputSpec]:
    """Video that names no group plays with each."""
    groups = tuple(dict.fromkeys(filter(None, map(_audio_group, outputs))))
    return [
        _changed(output, audio_groups=groups)
        if output.video and output.streaming and not output.streaming.audio_groups
        else output
        for output in outputs
    ]


def _audio_group(output: OutputSpec) -> str | None:
    return output.streaming.audio.group if output.streaming and output.streaming.audio else None


def _stream_name(output: Node) -> str | None:
    descriptions = output.items("audioDescriptions")
    return (descriptions[0].get("streamName") or None) if descriptions else None


def _changed(output: OutputSpec, **changes: object) -> OutputSpec:
    """In its streaming settings."""
    assert output.streaming
    return replace(output, streaming=replace(output.streaming, **changes))


def _counters(stem: str) -> set[str]:
    return {"number", "time"} & dict(fields_of(stem)).keys()
