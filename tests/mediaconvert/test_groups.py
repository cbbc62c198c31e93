"""Output groups: their files, names, containers and manifests."""

import re
from fractions import Fraction
from itertools import accumulate
from xml.etree import ElementTree

import av
import m3u8
import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from hypothesis import given, settings
from hypothesis import strategies as st

from reelastic import boxes
from reelastic.frontends.mediaconvert.translate.groups import group_members
from reelastic.frontends.mediaconvert.translate.reader import BadSetting
from reelastic.spec.failures import Fault
from reelastic.spec.values import dumps
from tests.support.media import decode, make_clip, number_in
from tests.support.mediaconvert import (
    Converter,
    aac,
    file_group,
    h264,
    job_settings,
    output,
    source,
    streaming_group,
)
from tests.support.streams import FLASHES, RATE, SECONDS, assert_whole_and_in_sync, ranged

KEY = "00112233445566778899aabbccddeeff"
STATIC_KEY = {
    "type": "STATIC_KEY",
    "encryptionMethod": "AES128",
    "staticKeyProvider": {"staticKeyValue": KEY, "url": "key"},
}
SEGMENTED = {"segmentControl": "SEGMENTED_FILES", "segmentLength": 2, "fragmentLength": 1}


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    path = tmp_path_factory.mktemp("groups") / "clip.mp4"
    return make_clip(path, SECONDS, rate=RATE, flashes=FLASHES)


@pytest.fixture
def converter(tmp_path, clip):
    converter = Converter(tmp_path)
    converter.add(clip)
    return converter


def video(container, modifier="_v", gop=RATE, size=(192, 108), **fields):
    picture = h264(*size, gopSize=gop, gopSizeUnits="FRAMES")
    own = {"videoDescription": picture, "audioDescriptions": None, "nameModifier": modifier}
    return output(container, **own | fields)


def audio(container, modifier="_a", description=None, **fields):
    own = {"videoDescription": None, "audioDescriptions": [aac() | (description or {})]}
    return output(container, nameModifier=modifier, **own | fields)


def hls(**fields):
    return {"outputSettings": {"hlsSettings": fields}}


def joined(converter, *keys):
    path = converter.outputs.parent / "joined.mp4"
    path.write_bytes(b"".join((converter.outputs / key).read_bytes() for key in keys))
    return decode(path)


def mpd(converter, key="clip.mpd"):
    return ElementTree.parse(converter.outputs / key).getroot()


def test_hls_has_the_names_and_playlists_that_applications_expect(converter):
    muxed = video("M3U8", "-$h$p-$f$fps-$rv%05$", audioDescriptions=[aac()])
    muxed |= hls(segmentModifier="$dt$", audioRenditionSets="program_audio")
    extra = {"manifestNameModifier": "_few", "selectedOutputs": ["_a"]}
    group = streaming_group(
        "hls", muxed, audio("M3U8"), segmentLength=2, additionalManifests=[extra]
    )
    result = converter.converted(job_settings("clip.mp4", group))

    stem = "clip-108p-25fps-00200"
    assert converter.files() == [
        f"{stem}.m3u8",
        *(f"{stem}20200604T150528_0000{n}.ts" for n in (1, 2, 3)),
        *("clip.m3u8", "clip_a.m3u8", *(f"clip_a_0000{n}.aac" for n in (1, 2, 3)), "clip_few.m3u8"),
    ]
    assert [each.key for each in result.outputs] == [f"{stem}.m3u8", "clip_a.m3u8"]
    assert re.fullmatch(
        r"#EXTM3U\n#EXT-X-VERSION:3\n#EXT-X-INDEPENDENT-SEGMENTS\n"
        r'#EXT-X-STREAM-INF:BANDWIDTH=\d+,AVERAGE-BANDWIDTH=\d+,CODECS="avc1.4d40\w\w,mp4a.40.2",'
        rf"RESOLUTION=192x108,FRAME-RATE=25.000\n{stem}.m3u8\n"
        r'#EXT-X-STREAM-INF:BANDWIDTH=\d+,AVERAGE-BANDWIDTH=\d+,CODECS="mp4a.40.2"\nclip_a.m3u8\n',
        (converter.outputs / "clip.m3u8").read_text(),
    )
    assert (converter.outputs / "clip_a.m3u8").read_text() == (
        "#EXTM3U\n#EXT-X-VERSION:3\n#EXT-X-TARGETDURATION:3\n#EXT-X-MEDIA-SEQUENCE:1\n"
        "#EXT-X-PLAYLIST-TYPE:VOD\n#EXTINF:2,\nclip_a_00001.aac\n#EXTINF:2,\nclip_a_00002.aac\n"
        "#EXTINF:1,\nclip_a_00003.aac\n#EXT-X-ENDLIST\n"
    )
    assert_whole_and_in_sync(decode(converter.outputs / f"{stem}.m3u8"), origin=10)

    # Each packed segment's stamp is the time of its first frame, priming included.
    segments = [(converter.outputs / f"clip_a_0000{n}.aac") for n in (1, 2, 3)]
    frames = []
    for path in segments:
        with av.open(str(path)) as container:
            frames.append(sum(1 for packet in container.demux() if packet.size))
    stamps = [re.search(b"Timestamp\0(.{8})", p.read_bytes(), re.S)[1] for p in segments]
    starts = accumulate(frames[:-1], initial=-1)
    assert list(map(int.from_bytes, stamps)) == [900_000 + n * 1920 for n in starts]


def test_a_video_s_own_audio_is_the_default_beside_an_alternative(converter):
    muxed = video("M3U8", audioDescriptions=[aac() | {"languageCode": "ENG"}])
    other = hls(audioTrackType="ALTERNATE_AUDIO_AUTO_SELECT")
    dub = audio("M3U8", description={"languageCode": "SPA"}, **other)
    given = source("clip.mp4", inputClippings=[{"endTimecode": "00:00:00:05"}])
    converter.converted(job_settings([given], streaming_group("hls", muxed, dub)))
    [variant] = m3u8.load(str(converter.outputs / "clip.m3u8")).playlists
    listed = [(each.language, each.default, each.uri) for each in variant.media]
    assert listed == [("en", "YES", None), ("es", "NO", "clip_a.m3u8")]


def test_cmaf_s_languages_share_a_group_for_each_format(converter):
    ac3 = {"codecSettings": {"codec": "AC3", "ac3Settings": {}}}
    formats = [aac(), aac(bitrate=96_000), ac3]
    tracks = [each | {"languageCode": code} for code in ("ENG", "SPA") for each in formats]
    members = [audio("CMFC", f"_{n}", each) for n, each in enumerate(tracks)]
    spec = converter.translate(job_settings("clip.mp4", streaming_group("cmaf", *members)))
    groups = [each.streaming.audio.group for each in spec.outputs]
    assert groups == ["program_audio_0", "program_audio_1", "program_audio_2"] * 2


def test_a_stream_has_no_timecode_track_and_its_loudness_log_no_number(converter):
    picture = video("MPD")
    picture["videoDescription"]["timecodeTrack"] = "ENABLED"
    logged = {"algorithmControl": "MEASURE_ONLY", "loudnessLogging": "LOG"}
    sound = audio("MPD", description={"audioNormalizationSettings": logged})
    given = source("clip.mp4", inputClippings=[{"endTimecode": "00:00:00:05"}])
    group = streaming_group("dashIso", picture, sound, **SEGMENTED)
    converter.converted(job_settings([given], group))
    assert (converter.outputs / "clip_vinit.mp4").read_bytes().count(b"trak") == 1
    assert "clip_a_loudness.csv" in converter.files()


def test_a_manifest_of_captions_alone_is_refused(converter):
    selectors = {"en": {"sourceSettings": {"sourceType": "EMBEDDED"}}}
    text = {"captionSelectorName": "en", "destinationSettings": {"destinationType": "WEBVTT"}}
    captions = audio("M3U8", "_c", audioDescriptions=None, captionDescriptions=[text])
    extra = {"manifestNameModifier": "_m", "selectedOutputs": ["_c"]}
    group = streaming_group("hls", video("M3U8"), captions, additionalManifests=[extra])
    with pytest.raises(BadSetting, match="selectedOutputs: Needs an output with video or audio"):
        converter.translate(job_settings([source("a", captionSelectors=selectors)], group))


def test_hls_in_one_file_with_iframes_pids_and_a_long_last_segment(converter):
    own = {"pmtPid": 0x120, "videoPid": 0x220, "audioPids": [0x320], "programNumber": 7}
    muxed = video("M3U8", audioDescriptions=[aac()], **hls(iFrameOnlyManifest="INCLUDE"))
    muxed["containerSettings"]["m3u8Settings"] = own
    fields = {"segmentLength": 2, "minFinalSegmentLength": 1.5}
    converter.converted(
        job_settings(
            "clip.mp4",
            streaming_group("hls", muxed, segmentControl="SINGLE_FILE", **fields),
            streaming_group("hls", muxed, destination="s3://out/files/x", **fields),
        )
    )
    playlist = m3u8.load(str(converter.outputs / "clip_v.m3u8"))
    assert (playlist.version, [each.duration for each in playlist.segments]) == (4, [2, 3])
    with av.open(str(converter.outputs / "clip_v.ts")) as container:
        assert [stream.id for stream in container.streams] == [0x220, 0x320]
    data, counters = (converter.outputs / "clip_v.ts").read_bytes(), {}
    for at in range(0, len(data), 188):
        counters.setdefault(int.from_bytes(data[at + 1 : at + 3]) & 0x1FFF, []).append(data[at + 3])
    assert counters.keys() >= {0, 0x120, 0x220, 0x320}
    assert all(byte % 16 == n % 16 for own in counters.values() for n, byte in enumerate(own))
    for key in ("clip_v_I-Frame.m3u8", "files/x_v_I-Frame.m3u8"):
        (alone := converter.outputs.parent / "keys.ts").write_bytes(
            b"".join(ranged(converter.outputs / key)[1])
        )
        assert decode(alone).numbers == [0, 25, 50, 75, 100]


@pytest.mark.parametrize("iv", [None, "0f" * 16])
def test_a_static_key_encrypts_each_segment_and_is_never_stored(converter, iv):
    encryption = STATIC_KEY | ({"constantInitializationVector": iv} if iv else {})
    muxed = video("M3U8", audioDescriptions=[aac()])
    group = streaming_group("hls", muxed, segmentLength=2, encryption=encryption)
    document = job_settings("clip.mp4", group)
    [key] = {each.protection.key for each in converter.translate(document).outputs}
    assert bytes.fromhex(KEY) not in key.wrapped
    assert KEY.encode() not in dumps(converter.translate(document))
    converter.converted(document)

    assert not [key for key in converter.files() if not key.endswith((".ts", ".m3u8"))]
    plain = b""
    for number, segment in enumerate(m3u8.load(str(converter.outputs / "clip_v.m3u8")).segments, 1):
        assert (segment.key.uri, segment.key.iv) == ("key", f"0x{iv or f'{number:032x}'}")
        mode = modes.CBC(bytes.fromhex(segment.key.iv[2:]))
        decryptor = Cipher(algorithms.AES128(bytes.fromhex(KEY)), mode).decryptor()
        padded = decryptor.update((converter.outputs / segment.uri).read_bytes())
        plain += padded[: -padded[-1]]
    (path := converter.outputs.parent / "plain.ts").write_bytes(plain)
    assert_whole_and_in_sync(decode(path), origin=10)


def test_cmaf_has_one_set_of_files_for_both_manifests(converter):
    members = [video("CMFC", gop=5), audio("CMFC"), audio("CMFC", "_b")]
    members[0]["containerSettings"]["cmfcSettings"] = {"iFrameOnlyManifest": "INCLUDE"}
    document = job_settings(
        "clip.mp4", file_group(), streaming_group("cmaf", *members, **SEGMENTED)
    )
    result = converter.converted(document)

    assert group_members(converter.translate(document)) == [([0], []), ([1, 2, 3], [0, 1])]
    assert [each.key for each in result.manifests] == ["clip.mpd", "clip.m3u8"]
    videos = ["clip_vinit.cmfv", *(f"clip_v_00000000{n}.cmfv" for n in (1, 2, 3))]
    audios = ["clip_ainit.cmfa", *(f"clip_a_00000000{n}.cmfa" for n in (1, 2, 3))]
    assert set(converter.files()) > {*videos, *audios}
    assert_whole_and_in_sync(joined(converter, *videos), joined(converter, *audios))
    assert joined(converter, videos[0], videos[2]).numbers == list(range(50, 100))
    for key in (videos[1], audios[1]):
        kinds = [kind for kind, _ in boxes.children((converter.outputs / key).read_bytes())]
        assert kinds == [b"styp", b"sidx", b"moof", b"mdat", b"moof", b"mdat"]

    master = m3u8.load(str(converter.outputs / "clip.m3u8"))
    assert [(p.uri, p.stream_info.audio, p.stream_info.video_range) for p in master.playlists] == [
        ("clip_v.m3u8", "program_audio_0", "SDR"),
        ("clip_v.m3u8", "program_audio_1", "SDR"),
    ]
    assert (converter.outputs / "clip.m3u8").read_text().splitlines()[-1] == (
        '#EXT-X-MEDIA:TYPE=AUDIO,GROUP-ID="program_audio_1",NAME="Alternate Audio",'
        'AUTOSELECT=YES,DEFAULT=YES,URI="clip_b.m3u8"'
    )
    keyframes = ranged(converter.outputs / "clip_v_I-Frame.m3u8")[1]
    assert [data[4:8] for data in keyframes] == [b"moof"] * 5

    root = mpd(converter)
    assert root.get("profiles") == "urn:mpeg:dash:profile:isoff-main:2011"
    representations = root.findall(".//{*}Representation")
    assert [(r.get("id"), r.get("bandwidth")) for r in representations] == [
        ("1", "200000"),
        ("2", "64000"),
        ("3", "64000"),
    ]
    assert representations[1].find("{*}SegmentTemplate").attrib == {
        "timescale": "48000",
        "media": "clip_a_$Number%09d$.cmfa",
        "initialization": "clip_ainit.cmfa",
        "duration": "96000",
        "startNumber": "1",
    }


def test_dash_by_time_and_in_whole_gops(converter):
    members = [video("MPD", "_$$v$Time$", gop=30), audio("MPD", "_$Bandwidth$_$Time$")]
    group = streaming_group("dashIso", *members, **SEGMENTED, segmentLengthControl="GOP_MULTIPLE")
    converter.converted(job_settings("clip.mp4", group))

    named = []
    for template in mpd(converter).iterfind(".//{*}SegmentTemplate"):
        entries = template.findall(".//{*}S")
        lengths = [int(s.get("d")) for s in entries for _ in range(int(s.get("r", 0)) + 1)]
        starts = list(accumulate(lengths, initial=0))
        seconds = [Fraction(start, int(template.get("timescale"))) for start in starts]
        assert seconds == pytest.approx([0, 2.4, 4.8, 5], abs=0.022)
        media = template.get("media")
        named += [
            template.get("initialization"),
            *(media.replace("$Time$", str(t)) for t in starts[:-1]),
        ]
    assert sorted(name.replace("%24", "$") for name in [*named, "clip.mpd"]) == converter.files()
    assert {"clip_$vinit.mp4", "clip_64000_0.mp4"} < set(converter.files())


def test_dash_and_smooth_in_single_files(converter):
    dash = [video("MPD"), audio("MPD", None, extension=".mpd")]
    converter.converted(
        job_settings(
            "clip.mp4",
            streaming_group("dashIso", *dash, hbbtvCompliance="HBBTV_1_5"),
            streaming_group("msSmooth", video("ISMV"), audio("ISMV"), destination="s3://out/s"),
        )
    )
    assert converter.files() == [
        *("clip.mp4", "clip.mpd", "clip_v.mp4"),
        *("s.ism", "s.ismc", "s_a.isma", "s_v.ismv"),
    ]
    assert_whole_and_in_sync(*(decode(converter.outputs / k) for k in ("clip_v.mp4", "clip.mp4")))
    root = mpd(converter)
    assert root.get("profiles").startswith("urn:hbbtv:dash:profile:isoff-live:2012,")
    for representation in root.iterfind(".//{*}Representation"):
        data = (converter.outputs / representation.findtext("{*}BaseURL")).read_bytes()
        first, last = map(int, representation.find("{*}SegmentBase").get("indexRange").split("-"))
        [(kind, index)] = boxes.children(data[first : last + 1])
        sizes = [int.from_bytes(index[at : at + 4]) for at in range(32, len(index), 12)]
        assert (kind, len(sizes), last + 1 + sum(sizes)) == (b"sidx", 3, len(data))
    client = ElementTree.parse(converter.outputs / "s.ismc").getroot()
    assert [c.get("d") for c in client[0].findall("c")] == ["20000000", "20000000", "10000000"]


def test_trick_play_sheets_show_the_frames_of_their_times(converter):
    sheets = {"thumbnailInterval": 1, "thumbnailWidth": 96, "tileWidth": 2, "tileHeight": 2}
    fields = {"imageBasedTrickPlay": "ADVANCED", "imageBasedTrickPlaySettings": sheets}
    converter.converted(job_settings("clip.mp4", streaming_group("cmaf", video("CMFC"), **fields)))

    [stream] = m3u8.load(str(converter.outputs / "clip.m3u8")).image_playlists
    assert stream.image_stream_info.resolution == (96, 54)
    text = (converter.outputs / stream.uri).read_text()
    assert "#EXTINF:4.000,\n#EXT-X-TILES:RESOLUTION=96x54,LAYOUT=2x2,DURATION=1.000\n" in text
    first, last = (
        decode(converter.outputs / key).frames[0].to_ndarray(format="gray")
        for key in re.findall(r"\S+\.jpg", text)
    )
    tiles = [first[:54, :96], first[:54, 96:], first[54:, :96], first[54:, 96:], last[:54, :96]]
    assert ([number_in(tile) for tile in tiles], last.shape) == ([0, 25, 50, 75, 100], (108, 192))
    images = mpd(converter).find(".//{*}AdaptationSet[@contentType='image']/{*}Representation")
    assert images.find("{*}EssentialProperty").get("value") == "2x2"
    template = images.find("{*}SegmentTemplate")
    assert (template.get("media"), template.get("duration")) == (
        "clip_Thumbnail_$Number%09d$.jpg",
        "4",
    )


def test_containers_and_their_settings(converter):
    def with_settings(container, modifier, **own):
        member = video(container, modifier, audioDescriptions=[aac()])
        member["containerSettings"][f"{container.lower()}Settings"] = own
        return member

    members = [
        with_settings("MP4", "_end", moovPlacement="NORMAL", mp4MajorBrand="M4V"),
        with_settings("MOV", "/$ex$") | {"extension": ".qt"},
        with_settings("M2TS", None, bitrate=600_000, ptsOffsetMode="SECONDS", ptsOffset=3),
        audio("RAW", None),
    ]
    converter.converted(job_settings("clip.mp4", file_group(*members, destination="s3://out/$d$")))

    files = {key: converter.outputs / key for key in converter.files()}
    assert [*files] == ["20200604.aac", "20200604.m2ts", "20200604/qt.qt", "20200604_end.mp4"]
    top = dict(boxes.children(files["20200604_end.mp4"].read_bytes()))
    assert ([*top][-1], top[b"ftyp"][:4]) == (b"moov", b"M4V ")
    assert files["20200604/qt.qt"].read_bytes()[8:12] == b"qt  "
    assert_whole_and_in_sync(decode(files["20200604/qt.qt"]))
    assert_whole_and_in_sync(decode(files["20200604.m2ts"]), origin=3)
    assert files["20200604.m2ts"].stat().st_size * 8 == pytest.approx(600_000 * SECONDS, rel=0.1)
    assert decode(files["20200604.aac"]).beep_times == pytest.approx(FLASHES, abs=0.03)


def test_mxf_names_a_frame_rate_that_it_cannot_hold(converter, tmp_path):
    key = converter.add(make_clip(tmp_path / "slow.mp4", 1, rate=15))
    [failure] = converter.convert(job_settings(key, file_group(video("MXF")))).failures
    assert (failure.kind, failure.cause[:25]) == (Fault.INVALID, "MXF cannot hold 15 frames")


@pytest.mark.parametrize("name", ["clip.mp4", "x_v_00002.ts"])
def test_no_output_replaces_an_input(converter, clip, name):
    groups = (
        file_group(destination="s3://in/clip"),
        streaming_group("hls", video("M3U8"), destination="s3://in/x", segmentLength=2),
    )
    result = converter.convert(job_settings(converter.add(clip, name), *groups))
    assert result.failures[0].kind == Fault.INVALID
    assert f"in/{name} would replace" in result.failures[0].message
    assert (converter.inputs / name).read_bytes() == clip.read_bytes()


def test_every_object_gets_the_groups_acl_class_and_encryption(tmp_path, clip, moto, reach):
    reach(moto)
    converter, bucket, client = Converter(tmp_path, storage="s3"), moto.bucket(), moto.client("s3")
    client.upload_file(str(clip), bucket, "clip.mp4")
    key = moto.client("kms").create_key()["KeyMetadata"]["Arn"]
    encryption = {"encryptionType": "SERVER_SIDE_ENCRYPTION_KMS", "kmsKeyArn": key}
    s3 = {"accessControl": {"cannedAcl": "PUBLIC_READ"}, "storageClass": "STANDARD_IA"}
    fields = {"destinationSettings": {"s3Settings": s3 | {"encryption": encryption}}}
    group = streaming_group("hls", video("M3U8"), destination=f"s3://{bucket}/", **fields)
    result = converter.converted(job_settings([{"fileInput": f"s3://{bucket}/clip.mp4"}], group))

    assert len(result.files) == 3
    for file in result.files:
        head = client.head_object(Bucket=bucket, Key=file.key)
        assert (head["StorageClass"], head["SSEKMSKeyId"]) == ("STANDARD_IA", key)
        grants = client.get_object_acl(Bucket=bucket, Key=file.key)["Grants"]
        assert any(grant["Grantee"].get("URI", "").endswith("/AllUsers") for grant in grants)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(text=st.text("a{}$%0:/", max_size=8).filter(lambda text: "$$" not in text))
def test_text_that_is_no_variable_stays_as_it_is(tmp_path_factory, text):
    converter = Converter(tmp_path_factory.getbasetemp())
    group = file_group(output(nameModifier=f"_{text}"))
    [made] = converter.translate(job_settings("{0}$dt$.x.mov", group)).outputs
    assert made.names.media_key() == f"{{0}}$dt$.x_{text}.mp4"


@pytest.mark.parametrize(
    ("group", "message"),
    [
        (
            file_group(output(), output()),
            "outputs/1: Writes a file of the same name as .*outputs/0",
        ),
        (file_group(output("WEBM")), "videoDescription: The container WEBM cannot hold H.264"),
        (file_group(output("M3U8")), "container: M3U8 cannot be used here"),
        (file_group(output(videoDescription=None, audioDescriptions=None)), "0: Needs a video"),
        (streaming_group("hls", output("M3U8")), "nameModifier is a required property"),
        (streaming_group("hls"), "outputs: Should have at least 1 items"),
        (streaming_group("cmaf", output("CMFC", nameModifier="a")), "Too many tracks"),
        (
            streaming_group("dashIso", video("MPD", "$Number$"), audio("MPD"), **SEGMENTED),
            "outputs/1/nameModifier: Use one of",
        ),
        (
            streaming_group("dashIso", video("MPD"), mpdProfile="ON_DEMAND_PROFILE", **SEGMENTED),
            "mpdProfile: ON_DEMAND_PROFILE needs",
        ),
        (
            streaming_group(
                "hls",
                video("M3U8"),
                additionalManifests=[{"manifestNameModifier": "_v", "selectedOutputs": ["_v"]}],
            ),
            "same name",
        ),
        (
            streaming_group("hls", audio("M3U8"), imageBasedTrickPlay="THUMBNAIL"),
            "imageBasedTrickPlay: Needs an output with video",
        ),
    ],
)
def test_bad_groups_are_refused_with_their_pointer(converter, group, message):
    with pytest.raises(BadSetting, match=f"^/outputGroups/0.*{message}"):
        converter.translate(job_settings("a", group))


def test_a_gop_that_is_left_out_stretches_no_fragment_or_segment(converter):
    free = {"videoDescription": h264(192, 108)}
    groups = (
        streaming_group("dashIso", video("MPD", **free), fragmentLength=2),
        streaming_group(
            "hls", video("M3U8", **free), segmentLength=2, segmentLengthControl="GOP_MULTIPLE"
        ),
    )
    converter.converted(job_settings("clip.mp4", *groups))
    fragments = (converter.outputs / "clip_v.mp4").read_bytes().count(b"moof")
    segments = m3u8.load(str(converter.outputs / "clip_v.m3u8")).segments
    assert (fragments, [each.duration for each in segments]) == (3, [2, 2, 1])


def test_matched_segments_hold_whole_frames_and_are_dated_by_the_timecode(converter):
    rate = {"framerateControl": "SPECIFIED", "framerateNumerator": 25, "framerateDenominator": 1}
    outputs = video("M3U8", videoDescription=h264(**rate)), audio("M3U8")
    own = {"segmentLength": 1, "manifestDurationFormat": "FLOATING_POINT"}
    own |= {"programDateTime": "INCLUDE", "programDateTimePeriod": 3}
    clock = {"source": "SPECIFIEDSTART", "start": "23:59:58:00", "timestampOffset": "2024-2-28"}
    group = streaming_group("hls", *outputs, segmentLengthControl="MATCH", **own)
    converter.converted(job_settings("clip.mp4", group, timecodeConfig=clock))

    for name in ("clip_v.m3u8", "clip_a.m3u8"):
        text = (converter.outputs / name).read_text()
        assert re.findall("EXTINF:(.*),", text)[:5] == ["0.960"] * 5
        dates = re.findall("PROGRAM-DATE-TIME:(.*)", text)
        assert dates == ["2024-02-28T23:59:58.000Z", "2024-02-29T00:00:00.880Z"]
    group["outputs"][0] = video("M3U8")
    with pytest.raises(BadSetting, match="segmentLengthControl: MATCH needs the framerateControl"):
        converter.translate(job_settings("clip.mp4", group))


def test_a_ladder_needs_no_name_modifiers(converter):
    picture = h264(rateControlMode="QVBR")
    outputs = video("CMFC", None, videoDescription=picture), audio("CMFC", None)
    group = streaming_group("cmaf", *outputs) | {"automatedEncodingSettings": {"abrSettings": {}}}
    converter.converted(job_settings("clip.mp4", group))
    master = m3u8.load(str(converter.outputs / "clip.m3u8"))
    assert (master.playlists[0].uri, master.media[0].uri) == ("clip_1.m3u8", "clip_audio2.m3u8")


@pytest.mark.parametrize("codec", ["AC3", "EAC3", "MP3"])
def test_packed_audio_in_one_file_plays_through_its_playlist(converter, codec):
    own = {"bitrate": 192_000} | ({} if codec == "MP3" else {"codingMode": "CODING_MODE_2_0"})
    description = {"codecSettings": {"codec": codec, f"{codec.lower()}Settings": own}}
    packed = audio("M3U8", description=description)
    group = streaming_group("hls", packed, segmentLength=2, segmentControl="SINGLE_FILE")
    plain = file_group(audio("RAW", "_raw", description))
    converter.converted(job_settings("clip.mp4", group, plain))

    sound = decode(converter.outputs / "clip_a.m3u8")
    assert sound.beep_times == pytest.approx([10 + time for time in FLASHES], abs=0.004)
    # Only MP3 has a header that tells decoders of the encoder's delay.
    raw, delay = decode(converter.outputs / f"clip_raw.{codec.lower()}"), 256 / 48000
    expected = [time + delay * (codec != "MP3") for time in FLASHES]
    assert [t - raw.sound_start for t in raw.beep_times] == pytest.approx(expected, abs=0.004)
