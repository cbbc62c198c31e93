"""Runs one case with each contender in turn, and scores what they wrote."""

import shlex
import shutil
import tempfile
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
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
from reelastic.host import cores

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
        rivals = [who for who in case.rivals if who != "shaka" or self._shaka]
        everyone = (OURS, PEER, *case.jobs, *rivals)
        usages: dict[str, list[Usage]] = {w: [] for w in everyone if w not in left_out}
        files = {}
        with tempfile.TemporaryDirectory(dir=work) as name:
            folder = Path(name)
            for _ in range(max(repeats, case.repeats)):
                for who, so_far in usages.items():
                    shutil.rmtree(folder / who, ignore_errors=True)
                    usage, files[who] = self._run_one(who, folder / who)
                    so_far.append(usage)
            scored = case.scored and self._renditions and self._renditions[0].shape
            qualities = self._qualities(files, folder) if scored else {}
            runs = {
                who: Run(_median(each), _size(folder / who), qualities.get(who))
                for who, each in usages.items()
            }
        clip, count = case.inputs[0].stem, len(self._renditions)
        return Comparison(case.group, clip, case.goal, runs, case.target, count)

    def _run_one(self, who: str, out: Path) -> tuple[Usage, list[Path]]:
        case = self._case
        if case.copies:
            return self._run_batch(who, out)
        if who in case.jobs:
            usage = self._pipeline.convert(case, case.jobs[who], out)
            if who != OURS:
                return usage, []
            shapes = {file: shape for file in out.glob(case.videos) if (shape := shape_of(file))}
            files = sorted(shapes, key=lambda file: (-shapes[file].width, file))
            self._renditions = [peer.Rendition({}, shapes[file]) for file in files]
            return usage, files
        if who in EFFORTS:
            usage, files = self._pipeline.run(case, self._presets, out, EFFORTS[who])
            self._renditions = self._renditions or self._describe(files)
            return usage, files
        out.mkdir()
        if who == "transcode":  # it writes what the service does, so it is not scored again
            return run_command(transcode_command(case, case.inputs, out)), []
        if who == "shaka":
            assert self._shaka
            command = shaka.command(self._shaka, case.inputs[0], self._renditions, out)
            return run_command(command), []
        if not case.presets:
            command, files = peer.conversion_command(self._ffmpeg, case, self._renditions, out)
            return run_command(command, out), files
        speed = None if who == PEER else who
        command, files = peer.command(self._ffmpeg, case, self._renditions, out, speed)
        return run_command(command), files

    def _run_batch(self, who: str, out: Path) -> tuple[Usage, list[Path]]:
        """One `transcode` for all the copies, or an FFmpeg for each. One output is scored."""
        case, clip = self._case, self._case.inputs[0]
        copies = [out.with_name(f"{number}{clip.suffix}") for number in range(case.copies)]
        for copy in copies:
            shutil.copyfile(clip, copy)
        out.mkdir()
        if who == OURS:
            usage = run_command(transcode_command(case, copies, out))
            self._renditions = self._describe([min(out.iterdir())])
        else:
            command, _ = peer.command(self._ffmpeg, case, self._renditions, out)
            each = shlex.join(map(str, command[:-1])).replace(shlex.quote(str(clip)), '"$file"')
            loop = f'for file; do {each} "${{file##*/}}" || exit; done'
            usage = run_command(["sh", "-c", loop, "sh", *copies], out)
        return usage, [min(out.iterdir())]

    def _describe(self, files: Sequence[Path]) -> list[peer.Rendition]:
        renditions = []
        for preset, file in zip(self._presets, files, strict=True):
            shape = shape_of(file)
            # FFmpeg's guess is a GIF's rounded delays, or the rate of an interlaced file's fields.
            if shape and (rate := preset["Video"]["FrameRate"]) != "auto":
                shape = replace(shape, rate=_RATES.get(rate) or Fraction(rate))
            renditions.append(peer.Rendition(preset, shape))
        return renditions

    def _qualities(self, files: dict[str, list[Path]], folder: Path) -> dict[str, Quality]:
        references = [folder / f"reference-{n}.y4m" for n in range(len(self._renditions))]
        run_command(peer.reference_command(self._ffmpeg, self._case, self._renditions, references))
        with ThreadPoolExecutor(cores()) as executor:
            scores = {
                who: executor.map(self._score, written, self._renditions, references)
                for who, written in files.items()
                if written
            }
            return {
                who: Quality(*map(fmean, zip(*map(astuple, each), strict=True)))
                for who, each in scores.items()
            }

    def _score(self, file: Path, rendition: peer.Rendition, reference: Path) -> Quality:
        assert rendition.shape
        sample = reference.with_name(f"{file.parent.name}-{reference.name}")
        keep = ["-vf", sampling(rendition.shape.frames), "-fps_mode", "passthrough"]
        decode: list[str | Path] = [self._ffmpeg, "-v", "error", "-y", "-i", file]
        run_command([*decode, *keep, "-pix_fmt", "yuv420p", sample])
        return score(sample, reference)


def _median(usages: Sequence[Usage]) -> Usage:
    return sorted(usages, key=lambda usage: usage.seconds)[len(usages) // 2]


def _size(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
