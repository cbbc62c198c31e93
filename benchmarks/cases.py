"""What is measured, and the goal for each."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from benchmarks.footage import Footage

SYSTEM = "1351620000001-"
LADDER = ("200010", "200020", "200030", "200040", "200050")
GENERIC_720P, GENERIC_360P, WEB = "000010", "000040", "100070"
BATCH_FILES = 200

# Ratios to FFmpeg for the ladder and Generic 720p, by the kind of clip.
HEADLINE_GOALS = {
    "phone": (3.6, 2.4),
    "phone-held-out": (3.6, 2.4),
    "web": (4.0, 2.8),
    "web-held-out": (4.0, 2.8),
}
SPECIAL_GOALS = {"screen": (3.0, 2.5), "4k": (2.3, 1.5)}  # decoding bounds what 4K can gain

FAMILIES = {
    "VP8": ("100240", 2),
    "VP9": ("100260", 2),
    "H.264 high": ("100020", 1),
    "H.264 interlaced": ("100210", 1),
    "MPEG-2": ("100160", 1),
    "XDCAM": ("100220", 1),
    "GIF": ("100200", 1),
}
AUDIO = {"MP3": "300040", "AAC": "100130", "FLAC": "300110", "WAV": "300300"}


class Case(msgspec.Struct, frozen=True, kw_only=True):
    """One job. Cases with the same `group` are judged together."""

    group: str
    inputs: tuple[Path, ...]
    presets: tuple[str, ...] = ()  # the ends of system presets' IDs
    goal: float = 1.0
    video: dict[str, object] = {}  # what is changed in the presets
    audio: dict[str, object] = {}
    playlist: str | None = None
    watermark: Path | None = None
    thumbnails: bool = False
    hdr: bool = False
    copies: int = 0  # of the input, for one `transcode` command and for a shell loop
    rivals: tuple[str, ...] = ()  # who runs it besides the service and FFmpeg
    repeats: int = 1

    # MediaConvert's settings, by who runs them. With no presets, the service is among those.
    jobs: dict[str, dict[str, Any]] = {}
    videos: str = "*.mp4"  # the pattern of the video files that the service then writes
    encoders: tuple[str, ...] = ()  # FFmpeg's arguments for each; the last is repeated
    further: str = ""  # and for its further outputs
    captions: Path | None = None  # to burn in
    url: str | None = None  # where the input is read from
    scored: bool = True
    target: float | None = None  # the VMAF-NEG that is asked for, in place of a bit rate

    @property
    def name(self) -> str:
        return f"{self.group}: {self.inputs[0].stem}"


def group_name(job: str, kind: str) -> str:
    return f"{job}, {kind.replace('-', ' ').replace('4k', '4K')}"


def ladder_and_720p(footage: Footage, goals: dict[str, tuple[float, float]]) -> Iterator[Case]:
    for kind, (ladder_goal, generic_goal) in goals.items():
        gating = kind in ("phone", "web")
        for clip in footage.of_kind(kind):
            yield Case(
                group=group_name("Ladder", kind),
                inputs=(clip,),
                presets=LADDER,
                playlist="HLSv3",
                goal=ladder_goal,
                rivals=("transcode", "faster", "shaka") if gating else (),
            )
        for clip in footage.of_kind(kind):
            yield Case(
                group=group_name("720p", kind),
                inputs=(clip,),
                presets=(GENERIC_720P,),
                goal=generic_goal,
                rivals=("transcode", "faster", "veryfast", "fast", "best") if gating else (),
            )


def batch(footage: Footage) -> Case:
    copies = max(2, round(BATCH_FILES * footage.scale))
    return Case(
        group=f"{copies} one-second files, `transcode`",
        inputs=(footage.resized(1, 360),),
        presets=(GENERIC_360P,),
        copies=copies,
        goal=2,
    )


def lengths(footage: Footage) -> Iterator[Case]:
    short, minute = (footage.excerpt(3),), (footage.excerpt(60),)
    presets = (GENERIC_720P,)
    yield Case(group="3 s clip", inputs=short, presets=presets, rivals=("transcode",), repeats=3)
    yield Case(group="720p, one minute", inputs=minute, presets=presets, goal=2.8)
    yield Case(group="Ladder, one minute", inputs=minute, presets=LADDER, playlist="HLSv3", goal=4)


def families(footage: Footage, seconds: int) -> Iterator[Case]:
    """The other codecs, containers and features of Elastic Transcoder."""
    clip, presets = (footage.excerpt(seconds),), (GENERIC_720P,)
    for each in footage.of_kind("hdr"):
        yield Case(
            group="HDR to SDR", inputs=(each,), presets=presets, hdr=True, scored=False, goal=2
        )
    for group, codec in (("H.265", "H.265"), ("AV1", "av1")):
        video: dict[str, object] = {"Codec": codec, "CodecOptions": {}, "BitRate": "1200"}
        yield Case(group=group, inputs=clip, presets=(WEB,), video=video)
    audio = (footage.audio(120),)
    for group, preset in AUDIO.items():
        yield Case(group=group, inputs=audio, presets=(preset,), repeats=3)
    opus: dict[str, object] = {"Codec": "opus", "SampleRate": "48000", "CodecOptions": {}}
    yield Case(group="Opus", inputs=audio, presets=(AUDIO["AAC"],), audio=opus, repeats=3)
    yield Case(group="DASH", inputs=clip, presets=("500030", "500050"), playlist="MPEG-DASH")
    yield Case(group="Smooth", inputs=clip, presets=("400030", "400050"), playlist="Smooth")
    yield Case(group="Watermark", inputs=clip, presets=presets, watermark=footage.logo())
    yield Case(group="Thumbnails", inputs=clip, presets=presets, thumbnails=True)
    yield Case(group="Stitching", inputs=(*clip, footage.excerpt(2)), presets=presets)
    for group, (preset, goal) in FAMILIES.items():
        # XDCAM would put bars around a smaller picture.
        inputs = (footage.resized(seconds, 1080),) if group == "XDCAM" else clip
        yield Case(group=group, inputs=inputs, presets=(preset,), goal=goal, scored=group != "GIF")
