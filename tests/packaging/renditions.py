"""Renditions as values, for tests of manifests that need no media."""

from fractions import Fraction
from itertools import accumulate

from msgspec.structs import replace

from reelastic.frontends.elastictranscoder.translate import output_layout
from reelastic.packaging.manifests import package_manifest
from reelastic.spec.facts import Size
from reelastic.spec.job import ManifestSpec
from reelastic.spec.locations import Destination
from reelastic.spec.names import literal
from reelastic.spec.rendition import AudioTrack, Rendition, Segment, VideoTrack
from reelastic.spec.streaming import DashOptions

# The container and playlist format of each kind of output.
KINDS = {
    "file": ("mp4", None),
    "hls3": ("ts", "HLSv3"),
    "hls4": ("ts", "HLSv4"),
    "hls-fmp4": ("fmp4", "HLSv4"),
    "dash": ("fmp4", "MPEG-DASH"),
    "smooth": ("fmp4", "Smooth"),
}


def layout(key, kind, video):
    container, playlist = KINDS[kind]
    return output_layout(literal(key), container, Fraction(2), {playlist}, video)


def rendition(
    index, key, delivery, sizes=(3000, 1000), seconds=(2, 1), *, video=True, audio=False, rate=30
):
    durations = [Fraction(each) for each in seconds]
    starts = accumulate(durations, initial=Fraction(0))
    offsets = [0] * len(sizes) if delivery == "hls3" else accumulate(sizes, initial=0)
    segments = tuple(map(Segment, starts, durations, offsets, sizes))
    track = {
        "bit_rate": round(sum(sizes) * 8 / sum(durations)),
        "fragments": tuple((int(s.start * 10**7), int(s.duration * 10**7)) for s in segments),
    }
    picture = VideoTrack(codecs="avc1.4d401e", size=Size(480, 270), rate=Fraction(rate), **track)
    sound = AudioTrack(codecs="mp4a.40.2", sample_rate=48000, channels=2, **track)
    container, streaming, names = layout(key, delivery, video)
    return Rendition(
        index=index,
        names=names,
        container=container,
        streaming=streaming,
        paths=tuple(f"{n}.ts" for n in range(len(sizes) if delivery == "hls3" else 1)),
        size=sum(sizes),
        duration=sum(durations),
        video=picture if video else None,
        audio=sound if audio or not video else None,
        header_size=0 if container == "ts" else 900,
        index_size=68,
        segments=segments,
        keyframes=tuple(Segment(s.start, s.duration, s.offset + 188, 564) for s in segments),
    )


def manifests(folder, kind, renditions, captions=(), prefix="", protection=None):
    """The text of each manifest, by key."""
    form = {"MPEG-DASH": "dash", "Smooth": "smooth"}.get(kind, "hls")
    name = literal(prefix) + "index"
    manifest = ManifestSpec(
        format=form,
        destination=Destination("b"),
        name=name,
        outputs=(),
        dash=DashOptions(legacy=True),
    )
    listed = [replace(each, captions=tuple(captions)) for each in renditions]
    artifacts = package_manifest(manifest, listed, protection, folder)
    return {each.key: (folder / each.path).read_text(encoding="utf-8") for each in artifacts}
