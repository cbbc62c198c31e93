import base64
import struct
from xml.etree import ElementTree

import pytest
from msgspec.structs import replace

from reelastic.frontends.elastictranscoder.errors import error_number
from reelastic.spec.captions import CaptionRendition
from reelastic.spec.failures import JobError
from reelastic.spec.job import PlayReady
from reelastic.spec.locations import DataKey
from tests.packaging.renditions import manifests, rendition

DASH = """\
<?xml version="1.0" encoding="UTF-8" standalone="yes"?>
<MPD mediaPresentationDuration="PT3.000S" minBufferTime="PT1.500S" \
profiles="urn:mpeg:dash:profile:isoff-on-demand:2011" type="static" \
xmlns="urn:mpeg:dash:schema:mpd:2011">
    <Period duration="PT3.000S">
        <AdaptationSet segmentAlignment="true" subsegmentAlignment="true" \
subsegmentStartsWithSAP="1">
            <Representation bandwidth="10667" codecs="avc1.4d401e" frameRate="30000/1001" \
height="270" id="VIDEO-1" mimeType="video/mp4" startWithSAP="1" width="480">
                <BaseURL>%3Cv%3E</BaseURL>
                <SegmentBase indexRange="900-967" indexRangeExact="true">
                    <Initialization range="0-899"/>
                </SegmentBase>
            </Representation>
        </AdaptationSet>
    </Period>
</MPD>
"""


def test_dash(tmp_path):
    video = rendition(0, "<v>", "dash", rate="30000/1001")
    assert manifests(tmp_path, "MPEG-DASH", [video]) == {"index.mpd": DASH}


def test_dash_has_a_set_for_each_codec_and_language(tmp_path):
    videos = [rendition(n, f"v{n}", "dash") for n in range(3)]
    videos[1] = replace(videos[1], video=replace(videos[1].video, codecs="av01.0.04M.08"))
    text = CaptionRendition(format="webvtt", language="en", label="</Label>&\x01", key="en.vtt")
    members = [rendition(3, "a", "dash", video=False), *videos]
    root = ElementTree.fromstring(manifests(tmp_path, "MPEG-DASH", members, [text])["index.mpd"])
    sets = root.findall(".//{*}AdaptationSet")
    assert [[r.get("id") for r in each.findall("{*}Representation")] for each in sets] == [
        ["VIDEO-1", "VIDEO-3"],
        ["VIDEO-2"],
        ["AUDIO-1"],
        ["TEXT-1"],
    ]
    assert (sets[3].get("lang"), sets[3].findtext("{*}Label")) == ("en", "</Label>& ")


def test_smooth_lists_equal_audio_once_and_every_level_has_its_own_address(tmp_path):
    members = [rendition(n, f"v{n}.ismv", "smooth", audio=True) for n in range(2)]
    text = CaptionRendition(
        format="dfxp", language="en", key="en.ismt", bit_rate=900, fragments=(30_000_000,)
    )
    written = manifests(tmp_path, "Smooth", members, [text])
    server, client = map(ElementTree.fromstring, written.values())
    assert server.find(".//{*}meta").get("content") == "index.ismc"
    assert [
        (each.tag.split("}")[1], each.get("src"), each.get("systemBitrate"), each[0].get("value"))
        for each in server.find(".//{*}switch")
    ] == [
        ("video", "v0.ismv", "10667", "1"),
        ("video", "v1.ismv", "10668", "1"),
        ("audio", "v0.ismv", "10667", "2"),
        ("textstream", "en.ismt", "900", "1"),
    ]
    assert [(s.get("Type"), s.get("Chunks"), s.get("QualityLevels")) for s in client] == [
        ("video", "2", "2"),
        ("audio", "2", "1"),
        ("text", "1", "1"),
    ]


def test_the_playready_header_has_the_key_id_in_little_endian(tmp_path):
    url = "https://licences.test/?a=1&b=<2>"
    drm = PlayReady(DataKey(), "00112233-4455-6677-8899-aabbccddeeff", url)
    written = manifests(tmp_path, "Smooth", [rendition(0, "v", "smooth")], protection=drm)
    header = ElementTree.fromstring(written["index.ismc"]).find("Protection/ProtectionHeader")
    assert header.get("SystemID") == "9A04F079-9840-4286-AB92-E65BE0885F95"
    data = base64.b64decode(header.text)
    assert struct.unpack_from("<IHHH", data) == (len(data), 1, 1, len(data) - 10)
    rights = ElementTree.fromstring(data[10:].decode("utf-16-le"))
    assert (
        base64.b64decode(rights.findtext(".//{*}KID")).hex() == "33221100554477668899aabbccddeeff"
    )
    assert rights.findtext(".//{*}LA_URL") == url


@pytest.mark.parametrize(
    ("kind", "delivery", "seconds", "aligned"),
    [
        ("HLSv3", "hls3", ("2.002", "1.998"), True),  # less than a frame apart
        ("HLSv3", "hls3", (2, 2, "1/30"), True),  # one more frame at the very end
        ("MPEG-DASH", "dash", (3, 1), False),
        ("MPEG-DASH", "dash", (4,), False),
        ("Smooth", "smooth", ("2.002", "1.998"), False),
        ("Smooth", "smooth", (2, 2, "1/30"), True),
    ],
)
def test_segments_must_line_up(tmp_path, kind, delivery, seconds, aligned):
    members = [
        rendition(0, "a", delivery, seconds=(2, 2)),
        rendition(1, "b", delivery, (1000,) * len(seconds), seconds),
    ]
    if aligned:
        assert manifests(tmp_path, kind, members)
    else:
        with pytest.raises(JobError, match="outputs 1 and 2") as raised:
            manifests(tmp_path, kind, members)
        assert error_number(raised.value.failure) == 4015
