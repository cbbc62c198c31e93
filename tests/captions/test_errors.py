"""Each caption error, through the API and by its cause."""

import pytest

from tests.captions.clips import subtitled_clip

GENERIC, HLS = "1351620000001-000061", "1351620000001-200050"
CUE = [(0.2, 0.8, "text")]
SRT = "1\n00:00:00,200 --> 00:00:00,800\né\n"
LANGUAGES = [(language, CUE) for language in ("eng", "deu", "fra", "spa", "ita")]


def case(code, message, **arguments):
    return pytest.param(code, message, arguments, marks=pytest.mark.causes(code), id=str(code))


def preset_at_rate(service, based_on, rate):
    preset = service.client.read_preset(Id=based_on)["Preset"]
    fields = {name: preset[name] for name in ("Container", "Video", "Thumbnails")}
    fields["Video"]["FrameRate"] = rate
    return service.client.create_preset(Name="captions", **fields)["Preset"]["Id"]


def run(service, name, inside=(), sidecar=None, embed="mov-text", rate="30", playlist=False):
    subtitled_clip(service.bucket("in") / f"{name}.mp4", inside, seconds=1)
    request = {"Key": f"{name}.mp4"}
    if sidecar:
        (service.bucket("in") / f"{name}.srt").write_bytes(sidecar)
        sources = [{"Key": f"{name}.srt", "Language": "en"}]
        request["InputCaptions"] = {"MergePolicy": "Override", "CaptionSources": sources}
    output = {
        "Key": "video",
        "PresetId": preset_at_rate(service, HLS if playlist else GENERIC, rate),
        "Captions": {"CaptionFormats": [{"Format": embed}]},
    }
    fields = {"Input": request, "Output": output, "OutputKeyPrefix": f"{name}/"}
    if playlist:
        output["SegmentDuration"] = "2"
        fields["Playlists"] = [{"Name": "all", "Format": "HLSv3", "OutputKeys": ["video"]}]
    return service.run(service.pipeline(), **fields)


@pytest.mark.parametrize(
    ("code", "message", "arguments"),
    [
        case(4100, "at 0.200 seconds", inside=[("eng", [(0.2, 0.8, b"\x00\x09cut")])]),
        case(4101, "key=captions-4101.srt. Line 2", sidecar=SRT.replace(",2", ",x").encode()),
        case(4102, "key=captions-4102.srt. Line 3", sidecar=SRT.encode("cp1252")),
        case(4103, "you exceeded 300", inside=[("eng", CUE)] * 301),
        case(4104, "contains 5 embedded", inside=LANGUAGES, embed="cea-708", playlist=True),
        case(4105, "frame rate 25 is", sidecar=SRT.encode(), embed="cea-708", rate="25"),
        case(4106, "cea-708 supports only 4", inside=LANGUAGES, embed="cea-708"),
    ],
)
def test_a_caption_error_names_its_cause_and_leaves_nothing(service, code, message, arguments):
    name = f"captions-{code}"
    job = run(service, name, **arguments)
    assert job["Status"] == "Error"
    assert job["Output"]["StatusDetail"].startswith(f"{code} ")
    assert message in job["Output"]["StatusDetail"]
    assert not list(service.bucket("out").glob(f"{name}/*"))
