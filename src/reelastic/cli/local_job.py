"""The job that `reelastic transcode` stands for, and its outcome in a person's terms."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from reelastic.frontends.elastictranscoder.direct import accept
from reelastic.frontends.elastictranscoder.errors import error_number
from reelastic.frontends.elastictranscoder.rules.drafts import draft_job, short_stem
from reelastic.frontends.elastictranscoder.system_presets import find_preset
from reelastic.frontends.elastictranscoder.translate import translate
from reelastic.frontends.elastictranscoder.wire.pipeline import Pipeline, PipelineOutputConfig
from reelastic.packaging.names import manifest_keys
from reelastic.refusals import invalid
from reelastic.settings import Settings
from reelastic.spec.failures import Failure, Fault
from reelastic.spec.result import JobResult, OutputResult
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
        self.spec = translate(accept(request, _PIPELINE, presets, settings), settings)
        self._names = [output["Key"] for output in draft["Outputs"]]

    def report(self, result: JobResult) -> None:
        """What was made goes to standard output, and each problem, once, to standard error."""
        problems: dict[str, list[str]] = {}
        for name, spec, output in zip(self._names, self.spec.outputs, result.outputs, strict=True):
            if output.failure:
                problems.setdefault(self._explained(output.failure), []).append(name)
                continue
            # An HLS output is several files, which all begin with its name.
            print(f"{self._out / name}{'*' if spec.names.playlist else ''}  ({_summary(output)})")
            for warning in output.warnings:
                problems.setdefault(f"warning: {warning.text}", []).append(name)
        for listing, manifest in zip(self.spec.manifests, result.manifests, strict=True):
            name = manifest_keys(listing)[0]
            if manifest.failure:
                problems.setdefault(self._explained(manifest.failure), []).append(name)
            else:
                print(self._out / name)
        for problem, names in problems.items():
            print(f"{', '.join(names)}: {problem}", file=sys.stderr)

    def _explained(self, failure: Failure) -> str:
        number = error_number(failure)
        if failure.kind == Fault.EXISTS and not failure.cause:
            remedy = "Pass --overwrite, or choose another --out."
            return (
                f"error {number}: {self._out / failure.fields['key']} already exists.\n  {remedy}"
            )
        # There are no buckets here: name the files as the user knows them.
        message = failure.message.replace("bucket=in, key=", "")
        message = message.replace("bucket=out, key=", f"{self._out}/")
        return f"error {number}: {message}\n  `reelastic errors {number}` says more."


def _summary(output: OutputResult) -> str:
    size = f"{output.size.width}x{output.size.height}, " if output.size else ""
    return f"{size}{float(output.duration):.1f} s, {output.file_size / 1e6:.2f} MB"
