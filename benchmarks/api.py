"""The API's rates and delays: one `reelastic serve` process, signed requests, durable writes."""

import itertools
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from uuid import uuid4

from benchmarks.api_load import run_load, signed_request
from benchmarks.figures import Figure
from benchmarks.usage import RunFailed, run_command
from tests.support import converting
from tests.support.installation import job_fields
from tests.support.mediaconvert import file_group, job_settings, output
from tests.support.service import ROLE, Service
from tests.support.wire import V

CONNECTIONS = 64
BUSY_CONNECTIONS = 8
_CREATE_GOAL, _READ_GOAL = 3000, 5000
_MOST_CREATED = 8000  # in a second
_P99_GOAL = 50
_UNLIMITED = {"request_rate": 10**6, "request_burst": 10**6}


def measure_api(folder: Path, seconds: float = 5, database_url: str | None = None) -> list[Figure]:
    """`folder` should be on a real disk, since CreateJob waits for it."""
    figures, slowest = [], 0.0
    service = Service(folder / "api", workers=0, database_url=database_url, **_UNLIMITED)
    with closing(service.start()):
        for name, requests in _requests(service, seconds).items():
            goal = _CREATE_GOAL if name.endswith("CreateJob") else _READ_GOAL
            load = run_load(service.url, requests, CONNECTIONS, seconds)
            figures.append(Figure(name, load.rate, "/s", at_least=goal))
            slowest = max(slowest, load.p99_millis)
    name = "The highest p99 of those four, at those rates"
    return [*figures, Figure(name, slowest, "ms", at_most=_P99_GOAL)]


def measure_busy_api(folder: Path, seconds: float = 5) -> list[Figure]:
    """The delays while the same service's workers fill the cores."""
    service = Service(folder / "busy-api", workers=os.cpu_count(), **_UNLIMITED)
    with closing(service.start()):
        pipeline = service.pipeline()
        clip = service.bucket("in") / "in.mp4"
        run_command([Path(sys.executable).with_name("reelastic"), "sample", clip])
        jobs = [
            service.client.create_job(**job_fields(pipeline, OutputKeyPrefix=f"{number}/"))["Job"]
            for number in range(500)
        ]
        if service.wait(jobs[0]["Id"])["Status"] != "Complete":
            raise RunFailed("The jobs that should fill the cores fail.")
        slowest = max(
            run_load(service.url, requests, BUSY_CONNECTIONS, seconds).p99_millis
            for requests in _requests(service, seconds).values()
        )
        if service.job(jobs[-1]["Id"])["Status"] != "Submitted":
            raise RunFailed("The workers ran out of jobs.")
    shutil.rmtree(service.data / "buckets")
    name = "The highest p99 of those four, beside busy workers"
    return [Figure(name, slowest, "ms", at_most=_P99_GOAL)]


def _requests(service: Service, seconds: float) -> dict[str, Iterator[bytes]]:
    pipeline = service.pipeline()
    service.client.update_pipeline_status(Id=pipeline, Status="Paused")
    fields, jobs = job_fields(pipeline), f"{service.url}{V}/jobs"
    ids = [service.client.create_job(**fields)["Job"]["Id"] for _ in range(2 * CONNECTIONS)]
    create = signed_request(jobs, "POST", fields)
    # As from boto3, each has a new invocation ID, which the server must look up and remember.
    header = b"\r\namz-sdk-invocation-id: %s\r\n"
    return {
        "CreateJob": (
            create.replace(b"\r\n", header % uuid4().hex.encode(), 1) for _ in itertools.count()
        ),
        "ReadJob": itertools.cycle([signed_request(f"{jobs}/{each}", "GET") for each in ids]),
        **_mediaconvert_requests(service, seconds),
    }


def _mediaconvert_requests(service: Service, seconds: float) -> dict[str, Iterator[bytes]]:
    """Like the first API's: one output, from a preset."""
    api, jobs = converting.Api(service), f"{service.url}{converting.V}/jobs"
    api.update_queue(Name="Default", Status="PAUSED")
    api.create_preset(Name="plain", Settings=converting.sdk_form(output(), "PresetSettings"))

    def settings(name: object) -> dict[str, object]:
        own = {"preset": "plain", "nameModifier": f"_{name}"}
        group = file_group(own, destination=f"s3://out/{name}/")
        return job_settings(f"{name}.mp4", group)

    ids = [api.submit(settings(number)) for number in range(2 * CONNECTIONS)]
    # Each has its own names and, as from boto3, a new token. So each is signed beforehand.
    creations = [
        signed_request(
            jobs, "POST", {"role": ROLE, "settings": settings(token), "clientRequestToken": token}
        )
        for token in (str(uuid4()) for _ in range(round(seconds * _MOST_CREATED)))
    ]
    return {
        "MediaConvert CreateJob": iter(creations),
        "MediaConvert GetJob": itertools.cycle(
            [signed_request(f"{jobs}/{id}", "GET") for id in ids]
        ),
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        for measure in (measure_api, measure_busy_api):
            print(*measure(Path(temporary)), sep="\n")
