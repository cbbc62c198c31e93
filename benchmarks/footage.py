"""The clips to measure with, and the inputs that are made from them."""

from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path

import av
import msgspec

from benchmarks.usage import run_command

# The folders of a collection of clips. Only the first is needed.
KINDS = ("web", "web-held-out", "phone", "phone-held-out", "screen", "4k", "hdr")


class Shape(msgspec.Struct, frozen=True):
    width: int
    height: int
    rate: Fraction
    seconds: float
    has_audio: bool
    mean_rate: float  # of a variable frame rate

    @property
    def frames(self) -> int:
        return round(self.seconds * self.rate)


def shape_of(path: Path) -> Shape | None:
    """None for a file with no video."""
    with av.open(path) as container:
        if not container.streams.video:
            return None
        stream = container.streams.video[0]
        rate, frame = stream.guessed_rate, next(container.decode(stream))
        size = (frame.width, frame.height)[:: -1 if frame.rotation % 180 else 1]
        return Shape(
            *size,
            Fraction(rate.numerator, rate.denominator),
            (container.duration or 0) / av.time_base,
            bool(container.streams.audio),
            float(stream.average_rate or rate),
        )


class Footage:
    """`scale` shortens the inputs that are made, for a trial run."""

    def __init__(self, folder: Path, ffmpeg: str, work: Path, scale: float) -> None:
        self._clips = {kind: sorted((folder / kind).glob("*")) for kind in KINDS}
        self._ffmpeg, self._work, self.scale = ffmpeg, work, scale
        self._recipes: dict[Path, Sequence[str | Path]] = {}
        if not (origin := self._first_with_audio("web")):
            raise SystemExit(f"{folder / 'web'} needs a clip with video and audio.")
        self._origin = origin
        self._upload = self._first_with_audio("phone-held-out", "phone") or origin

    def of_kind(self, *kinds: str) -> list[Path]:
        return [clip for kind in kinds for clip in self._clips[kind]]

    def _first_with_audio(self, *kinds: str) -> Path | None:
        return next((c for c in self.of_kind(*kinds) if (s := shape_of(c)) and s.has_audio), None)

    def _name(self, name: str, *arguments: str | Path) -> Path:
        self._recipes[self._work / name] = arguments
        return self._work / name

    def make(self, *paths: Path | None) -> None:
        """Writes those that do not exist yet; until then they are only names."""
        for path in paths:
            if path and not path.exists():
                run_command([self._ffmpeg, "-v", "error", *self._recipes[path], path])

    def _looped(self, seconds: float, clip: Path | None = None) -> list[str | Path]:
        return ["-stream_loop", "-1", "-i", clip or self._origin, "-t", str(seconds * self.scale)]

    def excerpt(self, seconds: int) -> Path:
        """The first web clip, cut or repeated to that length, with its video untouched."""
        return self._name(f"{seconds}-seconds.mp4", *self._looped(seconds), "-c", "copy")

    def upload(self, seconds: int, *languages: str) -> Path:
        """Likewise a phone's clip, with its audio once for each language."""
        tracks = ["-map", "0:v:0", "-c", "copy"]
        for number, language in enumerate(languages or ["und"]):
            tracks += ["-map", "0:a:0", f"-metadata:s:a:{number}", f"language={language}"]
        name = "-".join(["upload", str(seconds), *languages])
        return self._name(f"{name}.mov", *self._looped(seconds, self._upload), *tracks)

    def resized(self, seconds: int, height: int) -> Path:
        video = ["-vf", f"scale=-2:{height}", "-preset", "veryfast", "-ac", "2"]
        return self._name(f"{height}p-{seconds}-seconds.mp4", *self._looped(seconds), *video)

    def audio(self, seconds: int, channels: int = 2) -> Path:
        name = f"{channels}-channels-{seconds}-seconds.flac"
        return self._name(name, *self._looped(seconds), "-vn", "-ac", str(channels))

    def logo(self) -> Path:
        """Grey, so that the choice of colour matrix does not count as a loss of quality."""
        pattern = "testsrc2=size=128x64,hue=s=0,format=rgba,colorchannelmixer=aa=0.8"
        return self._name("logo.png", "-f", "lavfi", "-i", pattern, "-frames:v", "1")

    def captions(self) -> Path:
        """Two new lines each second, for nine seconds."""
        cue = "{1}\n00:00:0{0},000 --> 00:00:0{1},000\nCaption {1} has two lines,\nas most do.\n\n"
        path = self._work / "captions.srt"
        path.write_text("".join(cue.format(n, n + 1) for n in range(9)))
        return path
