"""Runs one case with each contender in turn, and scores what they wrote."""

import shutil
import tempfile
from collections.abc import Collection, Sequence
from fractions import Fraction
from pathlib import Path
from statistics import fmean

from msgspec.structs import astuple, replace

from benchmarks import peer, shaka
from benchmarks.cases import Case
from benchmarks.footage import shape_of
from benchmarks.ours import Pipeline, transcode_command
from benchmarks.quality import Quality, sampling, score
from benchmarks.results import OURS, PEER, Comparison, Run
from benchmarks.usage import Usage, run_command

EFFORTS = {OURS: "balanced", "fast": "fast", "best": "best"}
_RATES = {"23.97": Fraction(24000, 1001), "29.97": Fraction(30000, 1001)}


class Contest:
    def __init__(
        self, case: Case, pipeline: Pipeline, ffmpeg: str, shaka_streamer: str | None
    ) -> None:
        self._case, self._pipeline = case, pipeline
        self._ffmpeg, self._shaka = ffmpeg, shaka_streamer
        self._presets = pipeline.presets(case)
        self._renditions: list[peer.Rendition] = []

    def run(self, work: Path, repeats: int, left_out: Collection[str] = ()) -> Comparison:
        """Of repeated runs, the one with the median time counts."""
        case = self._case
        others = [who for who in case.others if who != "shaka" or self._shaka]
        usages: dict[str, list[Usage]] = {w: [] for w in (OURS, PEER, *others) if w not in left_out}
        files = {}
        with tempfile.TemporaryDirectory(dir=work) as name:
            folder = Path(name)
            for _ in range(max(repeats, case.repeats)):
                for who, so_far in usages.items():
                    shutil.rmtree(folder / who, ignore_errors=True)
                    usage, files[who] = self._run_one(who, folder / who)
                    so_far.append(usage)
            qualities = self._qualities(files, folder) if self._can_be_scored() else {}
            runs = {
                who: Run(_median(each), _size(folder / who), qualities.get(who))
                for who, each in usages.items()
            }
        return Comparison(case.group, case.inputs[0].stem, case.goal, runs)

    def _run_one(self, who: str, out: Path) -> tuple[Usage, list[Path]]:
        case = self._case
        if who in EFFORTS:
            usage, files = self._pipeline.run(case, self._presets, out, EFFORTS[who])
            self._renditions = self._renditions or self._describe(files)
            return usage, files
        out.mkdir()
        if who == "transcode":  # it writes what the service does, so it is not scored again
            return run_command(transcode_command(case, out)), []
        if who == "shaka":
            assert self._shaka
            command = shaka.command(self._shaka, case.inputs[0], self._renditions, out)
            return run_command(command), []
        speed = None if who == PEER else who
        command, files = peer.command(self._ffmpeg, case, self._renditions, out, speed)
        return run_command(command), files

    def _describe(self, files: Sequence[Path]) -> list[peer.Rendition]:
        renditions = []
        for preset, file in zip(self._presets, files, strict=True):
            shape = shape_of(file)
            # FFmpeg's guess is a GIF's rounded delays, or the rate of an interlaced file's fields.
            if shape and (rate := preset["Video"]["FrameRate"]) != "auto":
                shape = replace(shape, rate=_RATES.get(rate) or Fraction(rate))
            renditions.append(peer.Rendition(preset, shape))
        return renditions

    def _can_be_scored(self) -> bool:
        """Two tone curves differ by design, and so do two palettes."""
        first = self._renditions[0]
        return bool(first.shape) and not self._case.hdr and first.preset["Container"] != "gif"

    def _qualities(self, files: dict[str, list[Path]], folder: Path) -> dict[str, Quality]:
        references = [folder / f"reference-{n}.y4m" for n in range(len(self._renditions))]
        run_command(peer.reference_command(self._ffmpeg, self._case, self._renditions, references))
        qualities = {}
        for who, written in files.items():
            scores = [
                self._score(*each)
                for each in zip(written, self._renditions, references, strict=False)
            ]
            if scores:
                qualities[who] = Quality(*map(fmean, zip(*map(astuple, scores), strict=True)))
        return qualities

    def _score(self, file: Path, rendition: peer.Rendition, reference: Path) -> Quality:
        assert rendition.shape
        sample = reference.with_name("sample.y4m")
        keep = ["-vf", sampling(rendition.shape.frames), "-fps_mode", "passthrough"]
        decode: list[str | Path] = [self._ffmpeg, "-v", "error", "-y", "-i", file]
        run_command([*decode, *keep, "-pix_fmt", "yuv420p", sample])
        return score(sample, reference)


def _median(usages: Sequence[Usage]) -> Usage:
    return sorted(usages, key=lambda usage: usage.seconds)[len(usages) // 2]


def _size(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
