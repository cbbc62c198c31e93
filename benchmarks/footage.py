"""The clips to measure with, and the inputs that are made from them."""

from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path

import av
import msgspec

from benchmarks.usage import run_command

_UHD_PIXELS = 3840 * 2160


class Shape(msgspec.Struct, frozen=True):
    width: int
    height: int
    rate: Fraction
    seconds: float
    has_audio: bool

    @property
    def frames(self) -> int:
        return round(self.seconds * self.rate)


def shape_of(path: Path) -> Shape | None:
    """None for a file with no video."""
    with av.open(path) as container:
        if not container.streams.video:
            return None
        stream = container.streams.video[0]
        rate = stream.guessed_rate
        return Shape(
            stream.cctx.width,
            stream.cctx.height,
            Fraction(rate.numerator, rate.denominator),
            (container.duration or 0) / av.time_base,
            bool(container.streams.audio),
        )


def _kind(clip: Path) -> str | None:
    if (shape := shape_of(clip)) is None:
        return None
    if shape.width * shape.height >= _UHD_PIXELS:
        return "4K"
    return "screen" if "screen" in clip.name else "gating"


class Footage:
    """`scale` shortens the inputs that are made, for a trial run."""

    def __init__(
        self, folder: Path, held_out: Sequence[Path], ffmpeg: str, work: Path, scale: float
    ) -> None:
        self._kinds = {clip: _kind(clip) for clip in sorted(folder.iterdir())}
        self._kinds |= dict.fromkeys(held_out, "held out")
        self._ffmpeg, self._work, self._scale = ffmpeg, work, scale
        self._recipes: dict[Path, Sequence[str | Path]] = {}
        sounding = [c for c in self.of_kind("gating") if (s := shape_of(c)) and s.has_audio]
        if not sounding:
            raise SystemExit(f"{folder} needs a clip with picture and sound, smaller than 4K.")
        self._origin = sounding[0]

    def of_kind(self, kind: str) -> list[Path]:
        return [clip for clip, its_kind in self._kinds.items() if its_kind == kind]

    def _name(self, name: str, *arguments: str | Path) -> Path:
        self._recipes[self._work / name] = arguments
        return self._work / name

    def make(self, *paths: Path | None) -> None:
        """Writes those that do not exist yet; until then they are only names."""
        for path in paths:
            if path and not path.exists():
                run_command([self._ffmpeg, "-v", "error", *self._recipes[path], path])

    def _looped(self, seconds: float) -> list[str | Path]:
        return ["-stream_loop", "-1", "-i", self._origin, "-t", str(seconds * self._scale)]

    def excerpt(self, seconds: int) -> Path:
        """The first clip, cut or repeated to that length, with its picture untouched."""
        return self._name(f"{seconds}-seconds.mp4", *self._looped(seconds), "-c", "copy")

    def full_hd(self, seconds: int) -> Path:
        picture = ["-vf", "scale=1920:1080", "-preset", "veryfast"]
        return self._name(f"1080p-{seconds}-seconds.mp4", *self._looped(seconds), *picture)

    def sound(self) -> Path:
        return self._name("two-minutes.flac", *self._looped(120), "-vn", "-ac", "2")

    def logo(self) -> Path:
        """Grey, so that the choice of colour matrix does not count as a loss of quality."""
        pattern = "testsrc2=size=128x64,hue=s=0,format=rgba,colorchannelmixer=aa=0.8"
        return self._name("logo.png", "-f", "lavfi", "-i", pattern, "-frames:v", "1")

    def hdr(self) -> Path:
        """The first clip as 1080p HDR10."""
        to_pq = (
            "zscale=1920:1080:min=709:pin=709:tin=709:rin=limited"
            ":m=2020_ncl:p=2020:t=smpte2084:npl=203,format=yuv420p10le"
        )
        picture = ["-vf", to_pq, "-c:v", "libx265", "-preset", "ultrafast", "-crf", "22"]
        return self._name("hdr10.mp4", *self._looped(5), *picture, "-c:a", "copy")
