import m3u8
import pytest
from msgspec.structs import replace

from reelastic.frontends.elastictranscoder.errors import error_number
from reelastic.packaging.hls_media import iframe_playlist, media_playlist
from reelastic.spec.captions import CaptionRendition
from reelastic.spec.failures import JobError
from tests.packaging.renditions import manifests, rendition

HEADER = "#EXTM3U\n#EXT-X-VERSION:{}\n#EXT-X-MEDIA-SEQUENCE:0\n#EXT-X-ALLOW-CACHE:YES\n"


def test_v3_lists_a_file_for_each_segment():
    text = media_playlist(rendition(0, "out/my clip", "hls3", seconds=("2.002", 1)))
    assert text == HEADER.format(3) + (
        "#EXT-X-TARGETDURATION:3\n"
        "#EXTINF:2.002,\nmy%20clip00000.ts\n"
        "#EXTINF:1.0,\nmy%20clip00001.ts\n"
        "#EXT-X-ENDLIST\n"
    )


def test_v4_lists_byte_ranges():
    video = rendition(0, "out/v", "hls4")
    assert media_playlist(video) == HEADER.format(4) + (
        "#EXT-X-TARGETDURATION:2\n"
        "#EXTINF:2.0,\n#EXT-X-BYTERANGE:3000@0\nv.ts\n"
        "#EXTINF:1.0,\n#EXT-X-BYTERANGE:1000@3000\nv.ts\n"
        "#EXT-X-ENDLIST\n"
    )
    assert "#EXT-X-TARGETDURATION:2\n#EXT-X-I-FRAMES-ONLY\n" in iframe_playlist(video)


def test_v3_master_keeps_the_order_and_gives_peaks(tmp_path):
    members = [
        rendition(0, "hi", "hls3", (30_000, 20_010), audio=True),
        rendition(1, "a", "hls3", video=False),
    ]
    assert manifests(tmp_path, "HLSv3", members)["index.m3u8"].splitlines() == [
        "#EXTM3U",
        "#EXT-X-STREAM-INF:PROGRAM-ID=1,BANDWIDTH=161000,RESOLUTION=480x270,"
        'CODECS="avc1.4d001e,mp4a.40.2"',
        "hi.m3u8",
        '#EXT-X-STREAM-INF:PROGRAM-ID=1,BANDWIDTH=12000,CODECS="mp4a.40.2"',
        "a.m3u8",
    ]


def test_a_last_segment_of_one_keyframe_does_not_set_the_bandwidth():
    video = rendition(0, "v", "hls3", (100_000, 20_000), (4, "1/25"))
    assert video.peak_bit_rate == round(120_000 * 8 / 4.04)


def test_v4_master_has_audio_groups_and_iframes(tmp_path):
    members = [rendition(0, "v", "hls4", (30_000, 10_000)), rendition(1, "a", "hls4", video=False)]
    assert manifests(tmp_path, "HLSv4", members)["index.m3u8"].splitlines() == [
        "#EXTM3U",
        '#EXT-X-MEDIA:TYPE=AUDIO,GROUP-ID="audio-0",NAME="Default",AUTOSELECT=YES,DEFAULT=YES,'
        'URI="a_v4.m3u8"',
        '#EXT-X-I-FRAME-STREAM-INF:PROGRAM-ID=1,BANDWIDTH=136000,CODECS="avc1.4d001e",'
        'URI="v_iframe.m3u8"',
        "#EXT-X-STREAM-INF:PROGRAM-ID=1,BANDWIDTH=132000,RESOLUTION=480x270,"
        'CODECS="avc1.4d001e,mp4a.40.2",AUDIO="audio-0"',
        "v_v4.m3u8",
        '#EXT-X-STREAM-INF:PROGRAM-ID=1,BANDWIDTH=12000,CODECS="mp4a.40.2",AUDIO="audio-0"',
        "a_v4.m3u8",
    ]


def test_further_audio_is_paired_by_bit_rate(tmp_path):
    sizes = {"v4": 40, "v1": 10, "v3": 30, "v2": 20, "a2": 2, "a1": 1}
    members = [
        rendition(index, key, "hls4", (size * 1000, 100), video=key[0] == "v")
        for index, (key, size) in enumerate(sizes.items())
    ]
    master = m3u8.loads(manifests(tmp_path, "HLSv4", members)["index.m3u8"])
    pairs = {variant.uri[:2]: variant.media[0].uri[:2] for variant in master.playlists}
    assert pairs == {"v4": "a2", "v3": "a2", "v2": "a1", "v1": "a1", "a2": "a2", "a1": "a1"}


def test_caption_labels_stay_text(tmp_path):
    label = 'x",URI="y\n#EXT-X-ENDLIST {$v}'
    captions = [
        CaptionRendition(format="webvtt", language=language, label=label, key=f"c/{language}.m3u8")
        for language in ("en", "fr")
    ]
    captions.append(CaptionRendition(format="cea-708", language="en", channel="CC1"))
    members = [rendition(0, "o/a", "hls3"), rendition(1, "o/b", "hls3")]
    master = m3u8.loads(manifests(tmp_path, "HLSv3", members, captions, "o/")["o/index.m3u8"])
    shown = "x',URI='y #EXT-X-ENDLIST { $v}"
    assert [(m.type, m.name, m.language, m.uri or m.instream_id) for m in master.media] == [
        ("SUBTITLES", shown, "en", "../c/en.m3u8"),
        ("SUBTITLES", f"{shown} (fr)", "fr", "../c/fr.m3u8"),
        ("CLOSED-CAPTIONS", "en", "en", "CC1"),
    ]
    for variant in master.playlists:
        assert variant.stream_info.subtitles == "subtitles"
        assert variant.stream_info.closed_captions.strip('"') == "cc"


def test_a_master_holds_four_closed_captions(tmp_path):
    captions = [
        CaptionRendition(format="cea-708", language=f"l{n}", channel=f"SERVICE{n}")
        for n in range(1, 6)
    ]
    with pytest.raises(JobError, match="caption tracks, not 5") as raised:
        manifests(tmp_path, "HLSv3", [rendition(0, "v", "hls3")], captions)
    assert error_number(raised.value.failure) == 4104


def test_variants_state_their_range_and_hdr_has_a_set_of_its_own(tmp_path):
    members = [rendition(n, f"v{n}", "hls-fmp4") for n in range(2)]
    members[1] = replace(members[1], video=replace(members[1].video, dynamic_range="PQ"))
    master = m3u8.loads(manifests(tmp_path, "HLSv4", members)["index.m3u8"])
    assert [each.stream_info.video_range for each in master.playlists] == ["SDR", "PQ"]
    assert manifests(tmp_path, "MPEG-DASH", members)["index.mpd"].count("<AdaptationSet") == 2
