"""Runs MediaConvert's settings through the translation and the engine, with no server."""

import re

from reelastic.engine.engine import run_job
from reelastic.frontends.mediaconvert.translate.job import translate
from reelastic.spec.times import new_id
from tests.support.jobs import ROLE, Jobs

STARTED_AT = 1591283128000  # 2020-06-04T15:05:28Z


def h264(width=160, height=90, **fields):
    settings = {"rateControlMode": "VBR", "bitrate": 200_000} | fields
    codec = {"codec": "H_264", "h264Settings": settings}
    return {"width": width, "height": height, "codecSettings": codec}


def aac(**fields):
    settings = {"bitrate": 64_000, "sampleRate": 48_000, "codingMode": "CODING_MODE_2_0"} | fields
    return {"codecSettings": {"codec": "AAC", "aacSettings": settings}}


def output(container="MP4", **fields):
    """With video and audio, unless a field is None."""
    usual = {"videoDescription": h264(), "audioDescriptions": [aac()]}
    given = {"containerSettings": {"container": container}} | usual | fields
    return {name: value for name, value in given.items() if value is not None}


def file_group(*outputs, destination="s3://out/", **fields):
    own = {"destination": destination} | fields
    settings = {"type": "FILE_GROUP_SETTINGS", "fileGroupSettings": own}
    return {"outputGroupSettings": settings, "outputs": list(outputs or [output()])}


def source(key, **fields):
    return {"fileInput": f"s3://in/{key}", "audioSelectors": {"Audio Selector 1": {}}} | fields


def job_settings(inputs, *groups, **fields):
    """`inputs` is a key, or a list of inputs."""
    inputs = [source(inputs)] if isinstance(inputs, str) else inputs
    return {"inputs": inputs, "outputGroups": list(groups or [file_group()])} | fields


class Converter(Jobs):
    """From the bucket `in` to the bucket `out`."""

    def translate(self, document):
        return translate(document, new_id(STARTED_AT), ROLE, STARTED_AT, self.settings)

    def convert(self, document):
        """The JobResult, however it ended."""
        return run_job(self.engine, self.translate(document))

    def converted(self, document):
        """The JobResult; the test fails, with the reasons, unless the job completes."""
        result = self.convert(document)
        assert not result.failures, [failure.message for failure in result.failures]
        return result


def streaming_group(kind, *outputs, destination="s3://out/", **fields):
    """`kind` is hls, dashIso, cmaf or msSmooth."""
    own = {"destination": destination, **({"minSegmentLength": 0} if kind == "hls" else {})}
    name = re.sub("([A-Z])", r"_\1", kind).upper()
    settings = {"type": f"{name}_GROUP_SETTINGS", f"{kind}GroupSettings": own | fields}
    return {"outputGroupSettings": settings, "outputs": list(outputs)}
