"""A case's job on a running service, and through `reelastic transcode`."""

import json
import shutil
import sys
import time
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any
from uuid import uuid4

from benchmarks.cases import GENERIC_360P, SYSTEM, Case
from benchmarks.peer import SEGMENT_SECONDS
from benchmarks.usage import RunFailed, Usage, cpu_seconds, watch_memory
from reelastic.host import cores
from tests.support import converting
from tests.support.service import FINAL, Service

_POLL_SECONDS = 0.25  # the job's own finish time ends the clock, so polling can be rare


def default_service(folder: Path, **settings: Any) -> Service:
    """Not yet started."""
    return Service(folder, **{"workers": cores(), **settings})


def logged_end(service: Service, job_id: str | None = None) -> float | None:
    """When a job completed. MediaConvert's replies give only whole seconds."""
    for record in service.records:
        if record.get("status") == "Complete" and job_id in (None, record.get("job_id")):
            return datetime.fromisoformat(record["time"]).timestamp()
    return None


class Pipeline:
    """On a started service; `workers` are those that run beside it."""

    def __init__(self, service: Service, workers: Sequence[Service] = ()) -> None:
        self._service, self._id = service, service.pipeline()
        self._pids = [each.process.pid for each in (service, *workers)]

    def presets(self, case: Case) -> list[dict[str, Any]]:
        client, found = self._service.client, []
        for number in case.presets:
            preset = client.read_preset(Id=SYSTEM + number)["Preset"]
            if case.video or case.audio:
                changes = {"Video": case.video, "Audio": case.audio, "Thumbnails": {}}
                parts = {k: preset[k] | new for k, new in changes.items() if k in preset}
                made = client.create_preset(Name=case.group, Container=preset["Container"], **parts)
                preset = made["Preset"]
            found.append(preset)
        return found

    def run(
        self, case: Case, presets: Sequence[dict[str, Any]], out: Path, effort: str = "balanced"
    ) -> tuple[Usage, list[Path]]:
        """From CreateJob to Complete. Gives the file to read each rendition from, in `out`."""
        prefix = uuid4().hex
        request = self._request(case, presets) | {"OutputKeyPrefix": f"{prefix}/"}
        if effort != "balanced":
            request["UserMetadata"] = {"reelastic:effort": effort}

        def finished(job_id: str) -> float | None:
            if (job := self._service.job(job_id))["Status"] not in FINAL:
                return None
            if job["Status"] != "Complete":
                raise RunFailed(" ".join(each.get("StatusDetail", "") for each in job["Outputs"]))
            return float(job["Timing"]["FinishTimeMillis"] / 1000)

        usage = self._timed(lambda: self._service.submit(self._id, **request), finished)
        (self._service.bucket("out") / prefix).replace(out)
        suffix = ".m3u8" if case.playlist == "HLSv3" else ""
        return usage, [out / (output["Key"] + suffix) for output in request["Outputs"]]

    def convert(self, case: Case, settings: dict[str, Any], out: Path) -> Usage:
        """Likewise through MediaConvert's API."""
        api, prefix = self._mediaconvert, uuid4().hex
        for file in filter(None, (*case.inputs, case.captions)):
            self._upload(file)
        settings = json.loads(json.dumps(settings).replace("s3://out/", f"s3://out/{prefix}/"))

        def finished(job_id: str) -> float | None:
            if (job := api.job(job_id))["Status"] not in converting.FINAL:
                return None
            if job["Status"] != "COMPLETE":
                raise RunFailed(job.get("ErrorMessage"))
            return logged_end(self._service, job_id)

        usage = self._timed(lambda: api.submit(settings), finished)
        (self._service.bucket("out") / prefix).replace(out)
        return usage

    @cached_property
    def _mediaconvert(self) -> converting.Api:
        api = converting.Api(self._service)
        api.list_jobs()
        return api

    def _timed(self, submit: Callable[[], str], finished: Callable[[str], float | None]) -> Usage:
        usage, cpu_before = Usage(), cpu_seconds(self._pids)
        with watch_memory(self._pids, usage):
            started = time.time()
            job_id = submit()
            time.sleep(_POLL_SECONDS)
            while not (end := finished(job_id)):
                time.sleep(_POLL_SECONDS)
        usage.seconds, usage.cpu_seconds = end - started, cpu_seconds(self._pids) - cpu_before
        return usage

    def warm(self, clip: Path, out: Path) -> None:
        """A service that is in use has run a job before."""
        case = Case(group="Warm", inputs=(clip,), presets=(GENERIC_360P,))
        self.run(case, self.presets(case), out)

    def _upload(self, file: Path) -> str:
        copy = self._service.bucket("in") / file.name
        if not copy.exists():
            shutil.copyfile(file, copy)
        return file.name

    def _request(self, case: Case, presets: Sequence[dict[str, Any]]) -> dict[str, Any]:
        outputs = []
        for number, preset in enumerate(presets):
            key = f"rung-{number}" if case.playlist else f"{number}.{preset['Container']}"
            output: dict[str, Any] = {"Key": key, "PresetId": preset["Id"]}
            if case.playlist:
                output["SegmentDuration"] = str(SEGMENT_SECONDS)
            if case.thumbnails:
                output["ThumbnailPattern"] = "still-{count}"
            if case.watermark:
                mark = {"PresetWatermarkId": "TopLeft", "InputKey": self._upload(case.watermark)}
                output["Watermarks"] = [mark]
            outputs.append(output)
        inputs = [{"Key": self._upload(file)} for file in case.inputs]
        request: dict[str, Any] = {"Inputs": inputs, "Outputs": outputs}
        if case.playlist:
            keys = [output["Key"] for output in outputs]
            request["Playlists"] = [{"Name": "index", "Format": case.playlist, "OutputKeys": keys}]
        return request


def transcode_command(case: Case, inputs: Sequence[Path], out: Path) -> list[str | Path]:
    presets = [argument for number in case.presets for argument in ("--preset", SYSTEM + number)]
    playlist = ["--playlist", "hls"] if case.playlist else []
    program = Path(sys.executable).with_name("reelastic")
    return [program, "transcode", *inputs, *presets, *playlist, "--out", out]
