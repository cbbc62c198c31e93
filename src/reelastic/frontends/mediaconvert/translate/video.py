"""An output's video."""

from reelastic.frontends.mediaconvert.translate.reader import (
    HONOURED,
    Job,
    Node,
    Rules,
    each,
    only,
)
from reelastic.spec.facts import Size
from reelastic.spec.job import RateControl, Sizing, VideoSpec

RULES: Rules = {
    "VideoDescription": each(HONOURED, "codecSettings width height"),
    "VideoCodecSettings": {"codec": only("H_264"), "h264Settings": HONOURED},
    "H264Settings": {"bitrate": HONOURED, "rateControlMode": only("VBR")},
}


def video_spec(node: Node, job: Job) -> VideoSpec:
    codec = node.child("codecSettings")
    codec.need("codec")
    h264 = codec.child("h264Settings")
    h264.need("rateControlMode")
    return VideoSpec(
        codec="H.264",
        profile="main",
        rate_control=RateControl(h264.need("bitrate")),
        sizing=Sizing(Size(node.need("width"), node.need("height")), "fit", pad=True),
    )
