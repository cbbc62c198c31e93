"""Output groups: where each output goes, in which container and under which names."""

from pathlib import PurePosixPath

from reelastic.frontends.mediaconvert.translate.audio import audio_specs
from reelastic.frontends.mediaconvert.translate.inputs import location, s3_address
from reelastic.frontends.mediaconvert.translate.reader import (
    HINT,
    HONOURED,
    Job,
    Rules,
    each,
    only,
)
from reelastic.frontends.mediaconvert.translate.video import video_spec
from reelastic.spec.job import ManifestSpec, OutputSpec
from reelastic.spec.locations import Destination
from reelastic.spec.names import Names, literal

RULES: Rules = {
    "OutputGroup": {
        **each(HONOURED, "outputGroupSettings outputs"),
        **each(HINT, "name customName"),
    },
    "OutputGroupSettings": {"type": only("FILE_GROUP_SETTINGS"), "fileGroupSettings": HONOURED},
    "FileGroupSettings": {"destination": HONOURED},
    "Output": {
        **each(HONOURED, "containerSettings videoDescription audioDescriptions nameModifier"),
        "preset": HINT,  # it has been merged in
    },
    "ContainerSettings": {"container": only("MP4")},
}


def outputs_and_manifests(job: Job) -> tuple[tuple[OutputSpec, ...], tuple[ManifestSpec, ...]]:
    job.root.need("outputGroups")
    outputs = []
    for group in job.root.items("outputGroups"):
        kinds = group.child("outputGroupSettings")
        kinds.get("type")
        bucket, base = s3_address(kinds.child("fileGroupSettings"), "destination")
        if not base or base.endswith("/"):
            base += PurePosixPath(location(job.root.items("inputs")[0], "fileInput").key).stem
        for node in group.items("outputs"):
            node.need("containerSettings")
            node.child("containerSettings").get("container")
            picture = node.child("videoDescription")
            outputs.append(
                OutputSpec(
                    destination=Destination(bucket),
                    names=Names(literal(f"{base}{node.get('nameModifier', '')}.mp4")),
                    container="mp4",
                    video=video_spec(picture, job) if picture else None,
                    audio=audio_specs(node.items("audioDescriptions"), job),
                )
            )
    return tuple(outputs), ()
