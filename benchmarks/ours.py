"""A case's job on a running service, and through `reelastic transcode`."""

import shutil
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from uuid import uuid4

from benchmarks.cases import GENERIC_360P, SYSTEM, Case
from benchmarks.peer import SEGMENT_SECONDS
from benchmarks.usage import RunFailed, Usage, cpu_seconds, watch_memory
from reelastic.host import cores
from tests.support.service import FINAL, Service

_POLL_SECONDS = 0.25  # the job's own finish time ends the clock, so polling can be rare


def default_service(folder: Path, **settings: Any) -> Service:
    """Not yet started."""
    return Service(folder, **{"workers": cores(), **settings})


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
        usage, cpu_before = Usage(), cpu_seconds(self._pids)
        with watch_memory(self._pids, usage):
            started = time.time()
            job_id = self._service.submit(self._id, **request)
            while True:
                time.sleep(_POLL_SECONDS)
                if (job := self._service.job(job_id))["Status"] in FINAL:
                    break
        if job["Status"] != "Complete":
            raise RunFailed(" ".join(each.get("StatusDetail", "") for each in job["Outputs"]))
        usage.seconds = job["Timing"]["FinishTimeMillis"] / 1000 - started
        usage.cpu_seconds = cpu_seconds(self._pids) - cpu_before
        (self._service.bucket("out") / prefix).replace(out)
        suffix = ".m3u8" if case.playlist == "HLSv3" else ""
        return usage, [out / (output["Key"] + suffix) for output in job["Outputs"]]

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


def transcode_command(case: Case, out: Path) -> list[str | Path]:
    presets = [argument for number in case.presets for argument in ("--preset", SYSTEM + number)]
    playlist = ["--playlist", "hls"] if case.playlist else []
    program = Path(sys.executable).with_name("reelastic")
    return [program, "transcode", *case.inputs, *presets, *playlist, "--out", out]
