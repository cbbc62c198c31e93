"""An output's container: which codecs it can hold, and its settings."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from reelastic.frontends.mediaconvert.translate.reader import (
    HINT,
    HONOURED,
    Node,
    Rule,
    Rules,
    each,
    neutral,
    only,
)
from reelastic.spec.job import AudioSpec, Container, VideoSpec
from reelastic.spec.streaming import ContainerOptions


class Kind(NamedTuple):
    container: Container
    extension: str
    settings: str  # its member of the container settings
    video: str  # the codecs that it can hold
    audio: str
    one_audio: bool = False


_MP4_AUDIO = "AAC ac3 eac3 mp3 opus flac"
_DASH_VIDEO, _DASH_AUDIO = "H.264 H.265 av1 vp9", "AAC ac3 eac3 opus flac"
KINDS = {
    "MP4": Kind("mp4", "mp4", "mp4Settings", "H.264 H.265 av1 vp9", _MP4_AUDIO),
    "MOV": Kind("mov", "mov", "movSettings", "H.264 H.265 mpeg2 prores", "AAC ac3 eac3 mp3 pcm"),
    "M2TS": Kind("ts", "m2ts", "m2tsSettings", "H.264 H.265 mpeg2", "AAC ac3 eac3 mp2 mp3"),
    "MXF": Kind("mxf", "mxf", "mxfSettings", "mpeg2 H.264", "pcm"),
    "WEBM": Kind("webm", "webm", "", "vp8 vp9 av1", "opus vorbis"),
    "OGG": Kind("ogg", "ogg", "", "", "vorbis opus flac", one_audio=True),
    "GIF": Kind("gif", "gif", "", "gif", ""),
    # Its container and extension follow the codec.
    "RAW": Kind("wav", "", "", "gif", "AAC ac3 eac3 mp2 mp3 flac pcm", one_audio=True),
    "M3U8": Kind("ts", "ts", "m3u8Settings", "H.264 H.265", "AAC ac3 eac3 mp3"),
    "MPD": Kind("fmp4", "mp4", "mpdSettings", _DASH_VIDEO, _DASH_AUDIO, one_audio=True),
    "CMFC": Kind("fmp4", "cmfv", "cmfcSettings", _DASH_VIDEO, _DASH_AUDIO, one_audio=True),
    "ISMV": Kind("ismv", "ismv", "", "H.264 H.265", "AAC", one_audio=True),
}
FILE_CONTAINERS = ("MP4", "MOV", "M2TS", "MXF", "WEBM", "OGG", "GIF", "RAW")
RAW_CONTAINERS: dict[str, Container] = {
    "AAC": "aac", "ac3": "ac3", "eac3": "eac3", "mp2": "mp2", "mp3": "mp3", "flac": "flac",
    "pcm": "wav", "gif": "gif",
}  # fmt: skip
_SETTINGS = [kind.settings for kind in KINDS.values() if kind.settings]

_NO_STREAM = Rule("hint", note="No such stream is written.")
_NO_MARKERS = Rule("hint", note="No segmentation markers are written.")
_NO_EVENTS = Rule("hint", note="No event messages are written.")
_TRANSPORT = {
    **each(HONOURED, "audioDuration audioPids pmtPid programNumber transportStreamId videoPid"),
    "pcrPid": Rule("honoured", note="It must be the first track's."),
    **each(HINT, "audioFramesPerPes dataPTSControl maxPcrInterval patInterval pcrControl"),
    "pmtInterval": HINT,
    **each(_NO_STREAM, "privateMetadataPid scte35Pid timedMetadataPid"),
    "audioPtsOffsetDelta": neutral(0),
    "ptsOffset": HONOURED,
}
_FRAGMENTED = {
    "audioDuration": HONOURED,
    **each(_NO_EVENTS, "timedMetadataBoxVersion timedMetadataSchemeIdUri timedMetadataValue"),
}
RULES: Rules = {
    "ContainerSettings": {"container": only(*KINDS), **dict.fromkeys(_SETTINGS, HONOURED)},
    "Mp4Settings": {
        **each(HONOURED, "audioDuration moovPlacement mp4MajorBrand"),
        **each(HINT, "cslgAtom cttsVersion freeSpaceBox"),
    },
    "MovSettings": {
        "audioDuration": HONOURED,
        **each(HINT, "clapAtom cslgAtom paddingControl"),
        "mpeg2FourCCControl": neutral("MPEG"),
        "reference": neutral("SELF_CONTAINED"),
    },
    "MxfSettings": {
        "afdSignaling": neutral("NO_COPY"),
        "profile": neutral("OP1A"),
        "uncompressedAudioWrapping": neutral("AUTO", "AES3"),
    },
    "M3u8Settings": {
        **_TRANSPORT,
        "ptsOffsetMode": neutral("AUTO", note="The first frame is at 10 seconds."),
        "ptsOffset": Rule("hint", note="It has no effect with the mode AUTO."),
    },
    "M2tsSettings": {
        **_TRANSPORT,
        **each(HONOURED, "audioBufferModel bitrate ptsOffsetMode rateMode"),
        **each(HINT, "bufferModel preventBufferUnderflow"),
        **each(_NO_STREAM, "dvbSubPids dvbTeletextPid"),
        **each(_NO_MARKERS, "ebpAudioInterval ebpPlacement forceTsVideoEbpOrder fragmentTime"),
        **each(_NO_MARKERS, "minEbpInterval segmentationStyle segmentationTime"),
        "nullPacketBitrate": neutral(0),
    },
    "MpdSettings": {**_FRAGMENTED, "captionContainerType": HONOURED},
    "CmfcSettings": {
        **_FRAGMENTED,
        **each(HONOURED, "audioGroupId audioRenditionSets audioTrackType iFrameOnlyManifest"),
        "descriptiveVideoServiceFlag": HONOURED,
    },
}

_VIDEO_PID, _AUDIO_PID = 481, 482
_TICKS = {"SECONDS": 90_000, "MILLISECONDS": 90}


class Chosen(NamedTuple):
    container: Container
    extension: str
    options: ContainerOptions
    settings: Node  # the container's own, which may be empty


def choose_container(
    output: Node, allowed: Sequence[str], video: VideoSpec | None, audio: Sequence[AudioSpec]
) -> Chosen:
    """The first of `allowed` is the default."""
    output.need("containerSettings")
    node = output.child("containerSettings")
    name = node.choose("container", {each: each for each in allowed}, allowed[0])
    kind = KINDS[name]
    _check_tracks(output, name, video, audio)
    node.unused(*_SETTINGS)  # those of other containers stay behind when one is changed
    own = node.child(kind.settings) if kind.settings else Node({}, "ContainerSettings")
    container, extension = kind.container, kind.extension
    if name == "RAW" and (video or audio):
        container = extension = RAW_CONTAINERS[video.codec if video else audio[0].codec]
    elif name in ("CMFC", "ISMV") and not video:
        extension = extension.replace("v", "a")
    options = ContainerOptions(
        match_video_duration=own.get("audioDuration") == "MATCH_VIDEO_DURATION",
        moov_first=own.get("moovPlacement") != "NORMAL",
        major_brand="cmfc" if name == "CMFC" else _brand(own),
    )
    if options.match_video_duration and any(track.passthrough for track in audio):
        raise own.error("MATCH_VIDEO_DURATION cannot be used with PASSTHROUGH", "audioDuration")
    if container == "ts":
        options = _with_pids(options, own, bool(video), len(audio))
    if name == "M2TS":
        options = _with_timing(options, own, video, audio)
    return Chosen(container, extension, options, own)


def _check_tracks(
    output: Node, name: str, video: VideoSpec | None, audio: Sequence[AudioSpec]
) -> None:
    kind = KINDS[name]
    tracks: list[tuple[str, str, str]] = []
    if video:
        tracks.append(("videoDescription", video.codec, kind.video))
    tracks += ((f"audioDescriptions/{n}", each.codec, kind.audio) for n, each in enumerate(audio))
    for member, codec, held in tracks:
        if codec not in held.split():
            others = f"; it takes {held.replace(' ', ', ')}" if held else ""
            raise output.error(f"The container {name} cannot hold {codec}{others}", member)
    for node in output.items("audioDescriptions") if name != "MOV" else ():
        if node.child("codecSettings").get("codec") == "AIFF":
            raise node.error("AIFF needs the container MOV; use WAV", "codecSettings/codec")
    if (kind.one_audio and len(audio) > 1) or (name in ("RAW", "CMFC") and video and audio):
        reason = f"Too many tracks for the container {name}; give each an output of its own"
        raise output.error(reason, "audioDescriptions")
    if name == "MXF":
        if not video:
            raise output.error("videoDescription is a required property with the container MXF")
        for number, track in enumerate(audio):
            if track.sample_rate not in (None, 48000) or track.bit_depth not in (16, 24):
                reason = "The container MXF takes audio of 48000 Hz and 16 or 24 bits"
                raise output.error(reason, f"audioDescriptions/{number}")


def _brand(own: Node) -> str | None:
    brand: str = own.get("mp4MajorBrand", "")
    if brand and not (len(brand) <= 4 and brand.isascii() and brand.isprintable()):
        raise own.error("Must be at most four ASCII characters", "mp4MajorBrand")
    return brand.ljust(4) if brand else None


def _with_pids(options: ContainerOptions, own: Node, video: bool, audio: int) -> ContainerOptions:
    pmt, video_pid = own.get("pmtPid", options.pmt_pid), own.get("videoPid", _VIDEO_PID)
    pids = [video_pid] if video else []
    # The list may be longer than the tracks, since a dynamic selector can make more.
    given = own.get("audioPids")
    spare = (pid for pid in range(_AUDIO_PID, _AUDIO_PID + 3) if pid not in (pmt, *pids))
    pids += (given or [next(spare)]) if audio else []
    used = [pmt, *pids[: video + audio]]
    if len(set(used)) < len(used):
        raise own.error("pmtPid, videoPid and audioPids must all differ")
    if (pcr := own.get("pcrPid")) and pids and pcr not in (pids[0], video_pid):
        raise own.error(f"The PCR goes with the first track; use {pids[0]}", "pcrPid")
    for name in ("programNumber", "transportStreamId"):
        if own.get(name) == 0:
            raise own.error("Must be at least 1", name)
    return replace(
        options,
        pmt_pid=pmt,
        track_pids=tuple(dict.fromkeys(pid for pid in pids if pid != pmt)),
        program_number=own.get("programNumber", 1),
        transport_stream_id=own.get("transportStreamId", 1),
    )


def _with_timing(
    options: ContainerOptions, own: Node, video: VideoSpec | None, audio: Sequence[AudioSpec]
) -> ContainerOptions:
    peak = sum(track.bit_rate or 0 for track in audio)
    if video:
        peak += video.rate_control.max_bit_rate or video.rate_control.bit_rate or 0
    if (rate := own.get("bitrate")) and rate <= peak:
        raise own.error(f"Must be above the {peak} bit/s of the tracks, or 0", "bitrate")
    if own.get("rateMode", "CBR" if rate else "VBR") == "CBR":
        options = replace(options, mux_rate=rate or 0)
    offset, ticks = own.get("ptsOffset", 2), _TICKS.get(own.get("ptsOffsetMode"))
    return replace(
        options,
        dvb_audio=own.get("audioBufferModel") == "DVB",
        first_timestamp=offset * ticks if ticks else options.first_timestamp,
    )
