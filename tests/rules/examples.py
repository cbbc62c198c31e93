"""Valid requests for tests to change."""

import base64
import hashlib

import msgspec
import pytest

from reelastic.frontends.elastictranscoder.api_errors import error_reply
from reelastic.frontends.elastictranscoder.rules.jobs import new_job, preset_ids
from reelastic.frontends.elastictranscoder.rules.pipelines import new_pipeline
from reelastic.frontends.elastictranscoder.rules.presets import new_preset
from reelastic.frontends.elastictranscoder.rules.requests import check_request
from reelastic.frontends.elastictranscoder.system_presets import system_preset
from reelastic.frontends.elastictranscoder.wire.messages import (
    CreateJobRequest,
    CreatePipelineRequest,
    CreatePresetRequest,
)
from reelastic.refusals import ApiError
from reelastic.service.capabilities import Capabilities
from reelastic.settings import Settings
from tests.support.presets import GENERIC_720P, system

SETTINGS = Settings(account_id="123456789012", region="eu-west-1")
ID = "1700000000000-abc123"
CUSTOM = "1700000000000-custom"
ROLE = "arn:aws:iam::123456789012:role/transcoder"
KMS_KEY = "arn:aws:kms:eu-west-1:123456789012:key/1"

MP4, WEBM, SMOOTH, DASH = GENERIC_720P, system("100240"), system("400010"), system("500020")
HLS, HLS_SMALL, HLS_AUDIO = system("200010"), system("200050"), system("200060")
MP3 = system("300040")
H264 = {
    "Codec": "H.264",
    "CodecOptions": {"Profile": "main", "Level": "3.1", "MaxReferenceFrames": "3"},
    "KeyframesMaxDist": "90",
    "FixedGOP": "true",
    "BitRate": "2000",
    "FrameRate": "30",
    "MaxWidth": "1280",
    "MaxHeight": "720",
}
AAC = {"Codec": "AAC", "SampleRate": "44100", "BitRate": "128", "Channels": "2"}


def pipeline(**fields):
    raw = {"Name": "p", "InputBucket": "in", "OutputBucket": "out", "Role": ROLE} | fields
    return new_pipeline(check_request(CreatePipelineRequest, raw), ID, SETTINGS)


def preset(**fields):
    raw = {"Name": "p", "Container": "mp4", "Video": H264, "Audio": AAC} | fields
    return new_preset(check_request(CreatePresetRequest, raw), CUSTOM, SETTINGS)


def h264(**options):
    return H264 | {"CodecOptions": H264["CodecOptions"] | options}


def output(key="a", preset_id=MP4, **fields):
    return {"Key": key, "PresetId": preset_id, **fields}


def member(key="a", preset_id=HLS, **fields):
    return output(key, preset_id, **{"SegmentDuration": "6"} | fields)


def playlist(*keys, **fields):
    return {"Name": "master", "Format": "HLSv3", "OutputKeys": list(keys), **fields}


def job(*outputs, custom=None, kms_key=KMS_KEY, he_aac=False, folders=False, **fields):
    raw = {"PipelineId": ID, "Input": {"Key": "in.mov"}, "Outputs": list(outputs or [output()])}
    request = check_request(CreateJobRequest, raw | fields)
    found = {id: system_preset(id, SETTINGS) or custom for id in preset_ids(request)}
    return new_job(
        request,
        pipeline(AwsKmsKeyArn=kms_key),
        {id: each for id, each in found.items() if each},
        Capabilities(he_aac=he_aac, folder_storage=folders),
        ID,
        1700000000005,
        SETTINGS,
    )


def keyed(vector=bytes(16), wrapped=b"wrapped key", **fields):
    def text(data):
        return base64.b64encode(data).decode()

    md5 = hashlib.md5(wrapped).digest()
    return {
        "Key": text(wrapped),
        "KeyMd5": text(md5),
        "InitializationVector": text(vector),
    } | fields


def wire(value):
    return msgspec.to_builtins(value)


def refusal(make, *arguments, code="ValidationException", **fields):
    """The message with which `make` refuses."""
    with pytest.raises(ApiError) as caught:
        make(*arguments, **fields)
    assert error_reply(caught.value).code == code
    return caught.value.message
