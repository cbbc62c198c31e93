"""The server and client manifests of Smooth Streaming."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass, field
from xml.etree.ElementTree import Element

from reelastic.packaging.members import distinct_captions
from reelastic.packaging.names import media_key, relative_uri
from reelastic.packaging.piff import SYSTEM_ID, playready_object
from reelastic.packaging.text import document, element
from reelastic.spec.captions import CaptionRendition
from reelastic.spec.job import PlayReady
from reelastic.spec.rendition import SMOOTH_TIMESCALE, AudioTrack, Rendition, Track, VideoTrack

_FOURCC = {
    "avc1": "H264",
    "hvc1": "HVC1",
    "av01": "AV01",
    "mp4a.40.2": "AACL",
    "mp4a": "AACH",
    "opus": "OPUS",
}


@dataclass(frozen=True)
class _Level:
    key: str
    track_id: int
    attributes: dict[str, object]


@dataclass
class _Stream:
    """Tracks that are cut alike. Players choose among them by bit rate."""

    kind: str
    name: str
    fragments: Sequence[tuple[int, int]]
    attributes: dict[str, object] = field(default_factory=dict)
    levels: dict[int, _Level] = field(default_factory=dict)

    def add(self, bit_rate: int, level: _Level) -> None:
        while bit_rate in self.levels:  # it is the level's address, so it must be unique
            bit_rate += 1
        self.levels[bit_rate] = level


def server_manifest(key: str, client_key: str, renditions: Sequence[Rendition]) -> str:
    root = element(None, "smil", xmlns="http://www.w3.org/2001/SMIL20/Language")
    client = relative_uri(client_key, key)
    element(element(root, "head"), "meta", name="clientManifestRelativePath", content=client)
    switch = element(element(root, "body"), "switch")
    for stream in _streams(renditions):
        for bit_rate, level in stream.levels.items():
            track = element(
                switch,
                "textstream" if stream.kind == "text" else stream.kind,
                src=relative_uri(level.key, key),
                systemBitrate=bit_rate,
                systemLanguage=stream.attributes.get("Language"),
            )
            element(track, "param", name="trackID", value=level.track_id, valuetype="data")
            element(track, "param", name="trackName", value=stream.name, valuetype="data")
    return document(root)


def client_manifest(renditions: Sequence[Rendition], drm: PlayReady | None) -> str:
    duration = round(max(rendition.duration for rendition in renditions) * SMOOTH_TIMESCALE)
    root = element(None, "SmoothStreamingMedia", MajorVersion=2, MinorVersion=0, Duration=duration)
    for stream in _streams(renditions):
        _add_index(root, stream)
    if drm:
        protection = element(root, "Protection")
        header = element(protection, "ProtectionHeader", SystemID=str(SYSTEM_ID).upper())
        header.text = base64.b64encode(playready_object(drm)).decode()
    return document(root)


def _add_index(root: Element, stream: _Stream) -> None:
    index = element(
        root,
        "StreamIndex",
        Type=stream.kind,
        Name=stream.name,
        Chunks=len(stream.fragments),
        QualityLevels=len(stream.levels),
        Url=f"QualityLevels({{bitrate}})/Fragments({stream.name}={{start time}})",
        **stream.attributes,
    )
    for number, (bit_rate, level) in enumerate(stream.levels.items()):
        element(index, "QualityLevel", Index=number, Bitrate=bit_rate, **level.attributes)
    expected = 0
    for start, length in stream.fragments:
        element(index, "c", t=None if start == expected else start, d=length)
        expected = start + length


def _streams(renditions: Sequence[Rendition]) -> list[_Stream]:
    streams = []
    if videos := [(media_key(r), r.video) for r in renditions if r.video]:
        common = min((video.fragments for _, video in videos), key=len)
        streams.append(_Stream("video", "video", common))
        for key, video in videos:
            streams[0].add(video.bit_rate, _Level(key, 1, _video_attributes(video)))

    audios: dict[object, _Stream] = {}
    listed = set()
    for rendition in renditions:
        audio = rendition.audio
        # The same audio may be cut differently beside another video; once is enough.
        if audio is None or (identity := (audio.setup, audio.bit_rate, audio.language)) in listed:
            continue
        listed.add(identity)
        name = f"audio{len(audios) or ''}"
        new = _Stream("audio", name, audio.fragments, {"Language": audio.language})
        stream = audios.setdefault((audio.fragments, audio.language), new)
        track_id = 2 if rendition.video else 1
        stream.add(audio.bit_rate, _Level(media_key(rendition), track_id, _audio_attributes(audio)))

    captions = distinct_captions(renditions, "dfxp")
    return [*streams, *audios.values(), *(_text(n, text) for n, text in enumerate(captions))]


def _text(number: int, caption: CaptionRendition) -> _Stream:
    fragments, start = [], 0
    for length in caption.fragments:
        fragments.append((start, length))
        start += length
    attributes: dict[str, object] = {"Subtype": "CAPT", "Language": caption.language}
    stream = _Stream("text", f"text{number or ''}", fragments, attributes)
    stream.add(max(caption.bit_rate, 1), _Level(caption.key, 1, {"FourCC": "TTML"}))
    return stream


def _video_attributes(video: VideoTrack) -> dict[str, object]:
    return {
        "FourCC": _fourcc(video),
        "MaxWidth": video.size.width,
        "MaxHeight": video.size.height,
        "CodecPrivateData": video.setup.hex().upper(),
    }


def _audio_attributes(audio: AudioTrack) -> dict[str, object]:
    return {
        "FourCC": _fourcc(audio),
        "SamplingRate": audio.sample_rate,
        "Channels": audio.channels,
        "BitsPerSample": 16,
        "PacketSize": 4,
        "AudioTag": 255,
        "CodecPrivateData": audio.setup.hex().upper(),
    }


def _fourcc(track: Track) -> str:
    return _FOURCC.get(track.codecs) or _FOURCC[track.codecs.partition(".")[0]]
