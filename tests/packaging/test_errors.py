"""The errors of playlists, through the API."""

import pytest

from tests.support.media import make_clip
from tests.support.streams import HLS, small_video


def make_preset(service, gop):
    base = service.client.read_preset(Id=HLS)["Preset"]
    video = base["Video"] | small_video(KeyframesMaxDist=gop)
    return service.client.create_preset(
        Name="small",
        Container="fmp4",
        Video={name: value for name, value in video.items() if value is not None},
        Thumbnails=base["Thumbnails"],
    )["Preset"]["Id"]


@pytest.mark.causes(4015)
def test_dash_members_whose_keyframes_differ(service):
    pipeline = service.pipeline()
    make_clip(service.bucket("in") / "misaligned.mp4", 2)
    job = service.run(
        pipeline,
        Input={"Key": "misaligned.mp4"},
        OutputKeyPrefix="misaligned/",
        Outputs=[
            {"Key": gop, "PresetId": make_preset(service, gop), "SegmentDuration": "2"}
            for gop in ("25", "20")
        ],
        Playlists=[{"Name": "index", "Format": "MPEG-DASH", "OutputKeys": ["25", "20"]}],
    )
    assert job["Status"] == "Error"
    assert [output["Status"] for output in job["Outputs"]] == ["Complete", "Complete"]
    detail = job["Playlists"][0]["StatusDetail"]
    assert detail.startswith("4015 ")
    assert "GOPs of the same length" in detail
    written = service.bucket("out") / "misaligned"
    assert sorted(path.name for path in written.iterdir()) == ["20", "25"]
