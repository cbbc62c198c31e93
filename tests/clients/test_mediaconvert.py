"""MediaConvert's API through the AWS CLI, the JavaScript SDK, and as applications call it."""

import json
import os
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import pytest

from tests.clients.page import examples
from tests.support.converting import Api, sdk_form
from tests.support.media import decode, make_clip
from tests.support.mediaconvert import file_group, job_settings, source
from tests.support.needs import need
from tests.support.sdk import installed


def test_the_aws_cli_follows_the_page(start_service, tmp_path):
    cli, data = installed("awscli==1.46.3"), tmp_path / "reelastic-data"
    service = start_service(workers=1, data=data, access_key_id=None, secret_access_key=None)
    environment = {k: v for k, v in os.environ.items() if not k.endswith(("_KEY_ID", "_KEY"))} | {
        "HOME": str(tmp_path),
        "PYTHONDONTWRITEBYTECODE": "",  # or each call compiles the CLI again
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "REELASTIC_PORT": service.settings["port"],
    }
    submitting, reading = examples("sh", "moving-in-mediaconvert.md")
    script = [
        f'aws() {{ PYTHONPATH="{cli}" "{sys.executable}" -m awscli "$@"; }}',
        submitting,
        "until [ -e reelastic-data/buckets/out/demo.mp4 ] || ((SECONDS > 170)); do",
        "sleep 0.1; done; sleep 0.5",
        reading,
    ]
    printed = subprocess.check_output(
        ["bash", "-ec", "\n".join(script)], cwd=tmp_path, env=environment, text=True
    )
    assert printed.splitlines()[-1] == "COMPLETE"
    assert decode(data / "buckets/out/demo.mp4").size == (640, 480)


def test_the_javascript_sdk_runs_a_job_and_parses_an_error(node, modules, service, place):
    need((modules / "@aws-sdk/client-mediaconvert").exists(), "`npm install` in tests/")
    given = source("", fileInput=f"s3://{place.inputs.name}/{place.upload('in.mp4')}")
    settings = sdk_form(
        job_settings([given], file_group(destination=f"s3://{place.outputs.name}/"))
    )
    result = node(
        "mediaconvert.js", json.dumps(settings), AWS_ENDPOINT_URL_MEDIACONVERT=service.url
    )
    job = result["job"]
    assert (job["Status"], job["Settings"], job["UserMetadata"]) == (
        "COMPLETE",
        settings,
        {"id": "7"},
    )
    assert datetime.fromisoformat(job["CreatedAt"]).timestamp() == int(job["Id"][:10])
    assert decode(place.outputs / "in.mp4").size == (160, 90)
    assert (result["queue"], result["typed"]) == ("Default", True)
    assert result["message"].startswith("The specified job was not found")


def test_a_client_that_computes_its_outputs_from_the_job_alone(service):
    """As the Ruby gem active_encode does with `direct_output_lookup`."""
    api = Api(service)
    make_clip(api.inputs / "gem/talk.v1.mp4", 0.4)
    given = source("gem/talk.v1.mp4", timecodeSource="ZEROBASED", videoSelector={})
    given["audioSelectors"] = {"Audio Selector 1": {"defaultSelection": "DEFAULT"}}
    hls = {"minSegmentLength": 0, "segmentControl": "SEGMENTED_FILES", "segmentLength": 10}
    own = {"type": "HLS_GROUP_SETTINGS", "hlsGroupSettings": hls | {"destination": "s3://out/gem/"}}
    outputs = [{"preset": "System-Avc_16x9_540p_29_97fps_3500kbps", "nameModifier": "-540"}]
    settings = job_settings([given], {"outputGroupSettings": own, "outputs": outputs})

    job = api.run(settings, Queue="Default")

    [expanded] = job["Settings"]["OutputGroups"][0]["Outputs"]
    video = expanded["VideoDescription"]["CodecSettings"]["H264Settings"]
    audio = expanded["AudioDescriptions"][0]["CodecSettings"]["AacSettings"]
    assert (video["Bitrate"], video["FramerateNumerator"], audio["Bitrate"]) == (
        3500000,
        30000,
        96000,
    )
    [detail] = job["OutputGroupDetails"][0]["OutputDetails"]
    assert detail["VideoDetails"] == {"WidthInPx": 960, "HeightInPx": 540}
    assert detail["DurationInMs"] == pytest.approx(400, abs=70)
    for name in ("talk.v1.m3u8", "talk.v1-540.m3u8"):
        assert decode(api.outputs / "gem" / name).size == (960, 540)
