"""What is measured, and the goal for each."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from benchmarks.footage import Footage

SYSTEM = "1351620000001-"
LADDER = ("200010", "200020", "200030", "200040", "200050")
GENERIC_720P, GENERIC_360P, WEB = "000010", "000040", "100070"

# Ratios to FFmpeg for the ladder and Generic 720p. Decoding bounds what 4K can gain.
HEADLINE_GOALS = {
    "gating": (4.0, 2.8),
    "held out": (4.0, 2.8),
    "screen": (3.0, 2.5),
    "4K": (2.3, 1.5),
}

FAMILIES = {
    "H.264 high": ("100020", 1),
    "H.264 interlaced": ("100210", 1),
    "VP8": ("100240", 2),
    "VP9": ("100260", 2),
    "MPEG-2": ("100160", 1),
    "XDCAM": ("100220", 1),
    "GIF": ("100200", 1),
}
AUDIO = {"MP3": "300040", "AAC": "100130", "FLAC": "300110", "WAV": "300300"}


class Case(msgspec.Struct, frozen=True, kw_only=True):
    """One job. Cases with the same `group` are judged together."""

    group: str
    inputs: tuple[Path, ...]
    presets: tuple[str, ...]  # the ends of system presets' IDs
    goal: float = 1.0
    video: dict[str, object] = {}  # what is changed in the presets
    audio: dict[str, object] = {}
    playlist: str | None = None
    watermark: Path | None = None
    thumbnails: bool = False
    hdr: bool = False
    others: tuple[str, ...] = ()  # who runs it besides the service and FFmpeg
    repeats: int = 1

    @property
    def name(self) -> str:
        return f"{self.group}: {self.inputs[0].stem}"


def cases(footage: Footage) -> Iterator[Case]:
    """The most important first."""
    for kind, (ladder_goal, generic_goal) in HEADLINE_GOALS.items():
        for clip in footage.of_kind(kind):
            gating = kind == "gating"
            yield Case(
                group=f"Ladder, {kind}",
                inputs=(clip,),
                presets=LADDER,
                playlist="HLSv3",
                goal=ladder_goal,
                others=("transcode", "faster", "shaka") if gating else (),
            )
            yield Case(
                group=f"Generic 720p, {kind}",
                inputs=(clip,),
                presets=(GENERIC_720P,),
                goal=generic_goal,
                others=("transcode", "faster", "veryfast", "fast", "best") if gating else (),
            )
    yield Case(
        group="3 s clip",
        inputs=(footage.excerpt(3),),
        presets=(GENERIC_720P,),
        others=("transcode",),
        repeats=3,
    )
    minute = (footage.excerpt(60),)
    yield Case(group="Ladder, one minute", inputs=minute, presets=LADDER, playlist="HLSv3", goal=4)
    yield Case(group="Generic 720p, one minute", inputs=minute, presets=(GENERIC_720P,), goal=2.8)
    yield from _families(footage)
    yield from _features(footage)


def _families(footage: Footage) -> Iterator[Case]:
    clip = (footage.excerpt(5),)  # FFmpeg's defaults for some codecs are very slow
    for group, (preset, goal) in FAMILIES.items():
        # XDCAM would put bars around a smaller picture.
        inputs = (footage.full_hd(5),) if group == "XDCAM" else clip
        yield Case(group=group, inputs=inputs, presets=(preset,), goal=goal)
    for group, codec in (("H.265", "H.265"), ("AV1", "av1")):
        video: dict[str, object] = {"Codec": codec, "CodecOptions": {}, "BitRate": "1200"}
        yield Case(group=group, inputs=clip, presets=(WEB,), video=video)
    yield Case(group="DASH", inputs=clip, presets=("500030", "500050"), playlist="MPEG-DASH")
    yield Case(group="Smooth", inputs=clip, presets=("400030", "400050"), playlist="Smooth")
    sound = (footage.sound(),)
    for group, preset in AUDIO.items():
        yield Case(group=group, inputs=sound, presets=(preset,), repeats=3)
    opus: dict[str, object] = {"Codec": "opus", "SampleRate": "48000", "CodecOptions": {}}
    yield Case(group="Opus", inputs=sound, presets=(AUDIO["AAC"],), audio=opus, repeats=3)


def _features(footage: Footage) -> Iterator[Case]:
    clip, presets = footage.excerpt(5), (GENERIC_720P,)
    yield Case(group="Watermark", inputs=(clip,), presets=presets, watermark=footage.logo())
    yield Case(group="Thumbnails", inputs=(clip,), presets=presets, thumbnails=True)
    yield Case(group="Stitching", inputs=(clip, footage.excerpt(3)), presets=presets)
    yield Case(group="HDR", inputs=(footage.hdr(),), presets=presets, hdr=True, goal=2)
