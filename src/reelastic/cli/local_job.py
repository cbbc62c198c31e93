"""The job that `reelastic transcode` stands for, and its outcome in a person's terms."""

import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from reelastic.engine.direct import accept
from reelastic.frontends.elastictranscoder.errors import SERVICE
from reelastic.frontends.elastictranscoder.rules.drafts import draft_job, short_stem
from reelastic.frontends.elastictranscoder.rules.status import error_code
from reelastic.frontends.elastictranscoder.system_presets import find_preset
from reelastic.frontends.elastictranscoder.wire.job import Job, JobOutput, Playlist
from reelastic.frontends.elastictranscoder.wire.pipeline import Pipeline, PipelineOutputConfig
from reelastic.packaging.names import playlist_keys
from reelastic.refusals import invalid
from reelastic.settings import Settings
from reelastic.storage.folder import FolderBucket

_PIPELINE = Pipeline(
    id="0000000000000-local0",
    input_bucket="in",
    content_config=PipelineOutputConfig(bucket="out"),
    thumbnail_config=PipelineOutputConfig(bucket="out"),
)


class LocalJob:
    def __init__(
        self,
        inputs: Sequence[Path],
        preset_names: Sequence[str],
        out: Path,
        playlist: str | None,
        segment_seconds: int,
        metadata: Mapping[str, str],
        settings: Settings,
    ) -> None:
        """Raises ApiError for what the command line or the API's rules refuse."""
        for path in inputs:
            if not path.is_file():
                problem = "is not a regular file" if path.exists() else "does not exist"
                raise invalid(f"The input {path} {problem}.")
            if str(path.resolve()).encode(errors="replace") != bytes(path.resolve()):
                raise invalid(f"The path of {path} is not valid UTF-8; rename it.")
        if out.exists() and not out.is_dir():
            raise invalid(f"--out names a folder, and {out} is a file.")
        self._out = out
        self.buckets = {"in": FolderBucket("in", Path("/")), "out": FolderBucket("out", out)}
        presets = {p.id: p for p in (find_preset(name, settings) for name in preset_names)}
        stem = short_stem(inputs[0].name)
        draft = draft_job(stem, list(presets.values()), playlist, segment_seconds)
        request = draft | {
            "Inputs": [{"Key": str(path.resolve())} for path in inputs],
            "UserMetadata": {**metadata, **draft["UserMetadata"]},
        }
        self.order = accept(request, _PIPELINE, presets, settings)

    def report(self, job: Job) -> None:
        """What was made goes to standard output, and each problem, once, to standard error."""
        # An HLS output is several files, which all begin with its key.
        in_hls = {k for p in job.playlists if p.format != "MPEG-DASH" for k in p.output_keys}
        problems: dict[str, list[str]] = {}
        parts: list[JobOutput | Playlist] = [*job.outputs, *job.playlists]
        for part in parts:
            name = part.key if isinstance(part, JobOutput) else playlist_keys(part, "")[0]
            if part.status == "Complete":
                path = f"{self._out / name}{'*' if name in in_hls else ''}"
                print(f"{path}  ({_summary(part)})" if isinstance(part, JobOutput) else path)
            if part.status_detail:
                problems.setdefault(self._explained(part.status_detail), []).append(name)
        for problem, names in problems.items():
            print(f"{', '.join(names)}: {problem}", file=sys.stderr)

    def _explained(self, detail: str) -> str:
        code, detail = error_code(detail), detail.replace(SERVICE, "Reelastic")
        if code is None:
            return f"warning: {detail}"
        message = detail.partition(": ")[2]
        if code == 3002 and (taken := re.search(r"key=(.*)\.$", message)):
            remedy = "Pass --overwrite, or choose another --out."
            return f"error 3002: {self._out / taken[1]} already exists.\n  {remedy}"
        # There are no buckets here: name the files as the user knows them.
        message = message.replace("bucket=in, key=", "")
        message = message.replace("bucket=out, key=", f"{self._out}/")
        return f"error {code}: {message}\n  `reelastic errors {code}` says more."


def _summary(output: JobOutput) -> str:
    size = f"{output.width}x{output.height}, " if output.width else ""
    seconds, megabytes = (output.duration_millis or 0) / 1000, (output.file_size or 0) / 1e6
    return f"{size}{seconds:.1f} s, {megabytes:.2f} MB"
