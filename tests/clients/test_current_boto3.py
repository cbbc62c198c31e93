"""Today's boto3 and AWS CLI, with the model that `reelastic sdk install` writes."""

import json
import os
import subprocess
import sys
from pathlib import Path

import boto3
import pytest
from botocore.exceptions import WaiterError

from reelastic.frontends.elastictranscoder.sdk.files import install
from tests.clients.page import examples
from tests.support.media import decode
from tests.support.presets import system
from tests.support.sdk import installed
from tests.support.service import ACCESS_KEY_ID, PATIENCE, ROLE, SECRET_ACCESS_KEY

OFTEN = {"Delay": 0.1, "MaxAttempts": PATIENCE * 10}


@pytest.fixture
def client(service, tmp_path, monkeypatch):
    """No variable names the server: the installed model does."""
    install(tmp_path, service.url)
    monkeypatch.setenv("AWS_DATA_PATH", str(tmp_path))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("AWS_ENDPOINT_URL")
    client = boto3.Session(ACCESS_KEY_ID, SECRET_ACCESS_KEY).client("elastictranscoder")

    def stay_here(request, **_):
        assert request.url.startswith(service.url)

    client.meta.events.register("before-send", stay_here)
    return client


def test_boto3_runs_a_job_and_waits_for_it(client, place):
    fields = {"PipelineId": place.id, "Input": {"Key": place.upload("in.mp4")}}
    fields["Output"] = {"Key": "out.mp4", "PresetId": system("000061")}
    waiter = client.get_waiter("job_complete")
    waiter.wait(Id=client.create_job(**fields)["Job"]["Id"], WaiterConfig=OFTEN)
    assert len(decode(place.outputs / "out.mp4").frames) == 66
    with pytest.raises(WaiterError, match='"Error"'):
        waiter.wait(Id=client.create_job(**fields)["Job"]["Id"], WaiterConfig=OFTEN)


def test_boto3_pages_through_lists(client, place):
    client.update_pipeline_status(Id=place.id, Status="Paused")
    fields = {"Input": {"Key": "a"}, "Output": {"Key": "b", "PresetId": system("000061")}}
    ids = [client.create_job(PipelineId=place.id, **fields)["Job"]["Id"] for _ in range(51)]
    jobs = client.get_paginator("list_jobs_by_pipeline")
    assert list(jobs.paginate(PipelineId=place.id, Ascending="true").search("Jobs[].Id")) == ids
    assert list(jobs.paginate(PipelineId=place.id).search("Jobs[].Id")) == ids[::-1]
    presets = client.get_paginator("list_presets").paginate()
    assert len(list(presets.search("Presets[?Type=='System']"))) == 62
    with pytest.raises(client.exceptions.ResourceInUseException):
        client.delete_pipeline(Id=place.id)


def save_replies(folder):
    """As the AWS CLI printed them while the original ran."""
    config = {"Bucket": "videos", "Permissions": []}
    pipeline = {"Id": "1500000000000-pipe01", "Name": "Uploads", "Status": "Active", "Role": ROLE}
    pipeline |= {"InputBucket": "uploads", "OutputBucket": "videos"}
    pipeline |= {"ContentConfig": config, "ThumbnailConfig": config}
    options = {"Profile": "baseline", "Level": "3", "MaxReferenceFrames": "1"}
    video = {"Codec": "H.264", "CodecOptions": options, "BitRate": "200", "FrameRate": "10"}
    video |= {"Resolution": "160x120", "AspectRatio": "4:3"}
    preset = {"Id": "1500000000001-small1", "Name": "Small", "Container": "mp4", "Video": video}
    (folder / "pipelines.json").write_text(json.dumps({"Pipelines": [pipeline]}))
    (folder / "presets.json").write_text(json.dumps({"Presets": [preset | {"Type": "Custom"}]}))


def test_the_aws_cli_follows_the_moving_in_page(start_service, tmp_path):
    cli = installed("awscli==1.46.3")
    data = tmp_path / "reelastic-data"
    service = start_service(workers=1, data=data, access_key_id=None, secret_access_key=None)
    save_replies(tmp_path)
    environment = {k: v for k, v in os.environ.items() if not k.endswith(("_KEY_ID", "_KEY"))} | {
        "HOME": str(tmp_path),
        "PYTHONDONTWRITEBYTECODE": "",  # or each call compiles the CLI again
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "REELASTIC_PORT": service.settings["port"],
    }
    *submitting, waiting = examples("sh")
    script = [
        f'aws() {{ PYTHONPATH="{cli}" "{sys.executable}" -m awscli "$@"; }}',
        *submitting,
        # The waiter would sleep for 30 seconds if it came too early.
        "until [ -e reelastic-data/buckets/videos/small.mp4 ] || ((SECONDS > 170)); do",
        "sleep 0.1; done; sleep 0.5",
        waiting,
    ]
    shell = subprocess.run(
        ["bash", "-ec", "\n".join(script)],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert shell.returncode == 0, shell.stderr
    assert {"1500000000000-pipe01\tUploads", "Complete\t160\t120"} <= set(shell.stdout.split("\n"))
    assert decode(data / "buckets/videos/small.mp4").size == (160, 120)
