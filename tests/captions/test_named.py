"""MediaConvert's caption selectors, and their outputs as files and closed captions."""

from fractions import Fraction

import pytest

from reelastic.captions.read.cea708 import read_services
from reelastic.captions.write.cea608 import scc
from reelastic.captions.write.cea708 import frame_captions
from reelastic.frontends.mediaconvert.translate.reader import BadSetting
from reelastic.spec.captions import CaptionTrack
from reelastic.spec.failures import Fault
from reelastic.spec.times import Timecode
from tests.captions.clips import RATE, SIZE, broadcast_clip, subtitled_clip
from tests.captions.readback import (
    by_ffmpeg,
    by_ttconv,
    cea608_by_ffmpeg,
    cues,
    entries,
    near,
    parse,
    pictures_by_ffmpeg,
    styled,
)
from tests.captions.settings import (
    caption_output,
    captioned,
    described,
    from_channel,
    from_file,
    from_film,
)
from tests.support.media import make_clip
from tests.support.mediaconvert import (
    Converter,
    file_group,
    h264,
    job_settings,
    output,
    source,
    streaming_group,
)

FILM = [(1, 1.5, "One"), (2, 2.5, "Two")]
NULL = {"sourceSettings": {"sourceType": "NULL_SOURCE"}}


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return make_clip(tmp_path_factory.mktemp("named") / "clip.mp4", 3, size=SIZE, audio=None)


@pytest.fixture
def converter(tmp_path, clip):
    converter = Converter(tmp_path)
    converter.add(clip, "clip.mp4")
    return converter


def as_srt(converter, *inputs):
    """The cues, and the warnings."""
    group = file_group(caption_output(described("SRT")), destination="s3://out/a")
    [result] = converter.converted(job_settings(list(inputs), group)).outputs
    text = (converter.outputs / "a.srt").read_text()
    return by_ffmpeg(text) if text else [], [warning.text for warning in result.warnings]


def test_each_sidecar_is_an_output_with_its_own_name(converter):
    kinds = {"SRT": "srt", "WEBVTT": "vtt", "SCC": "scc", "TTML": "ttml", "IMSC": "xml"}
    outputs = [caption_output(described(kind, languageCode="DEU")) for kind in kinds]
    film = output(
        audioDescriptions=None,
        nameModifier="_$h$",
        captionDescriptions=[described("SRT"), described("IMSC")],
    )
    renamed = caption_output(described("WEBVTT"), nameModifier="-de", extension="webvtt")
    inputs = [captioned("clip.mp4", from_film(converter, *FILM))]
    result = converter.converted(job_settings(inputs, file_group(*outputs, film, renamed)))
    keys = [f"clip.{extension}" for extension in kinds.values()]
    assert [each.key for each in result.outputs] == [*keys, "clip_90.mp4", "clip-de.webvtt"]
    assert [each.duration for each in result.outputs] == [0] * 5 + [3, 0]
    texts = {path.name: path.read_text("latin-1") for path in converter.outputs.glob("clip*")}
    assert len(texts) == 9
    for name in ("clip.srt", "clip.vtt", "clip_90.srt", "clip-de.webvtt"):
        assert by_ffmpeg(texts[name]) == near(FILM)
    for name in ("clip.scc", "clip.ttml", "clip.xml", "clip_90.xml"):
        assert by_ttconv(texts[name]) == near(FILM, within=0.07)
    assert 'xml:lang="de"' in texts["clip.ttml"]
    assert "profile/imsc1/text" in texts["clip.xml"]


def test_styles_pass_only_when_asked(converter):
    film = [(1, 2, "⟦One⟧"), (1, 2, "Two"), (2, 3, "⤒Up")]
    look = {"fontColor": "YELLOW", "backgroundColor": "BLACK", "fontWeight": "BOLD"}
    wanted = {
        "plain": described("WEBVTT"),
        "kept": described("WEBVTT", {"stylePassthrough": "ENABLED"}),
        "merged": described("WEBVTT", {"stylePassthrough": "MERGE"}),
        "set": described("TTML", look),
    }
    outputs = [caption_output(each, nameModifier=name) for name, each in wanted.items()]
    inputs = [captioned("clip.mp4", from_film(converter, *film))]
    converter.converted(job_settings(inputs, file_group(*outputs)))
    found = {p.stem[4:]: styled(parse(p.read_text()).cues) for p in converter.outputs.glob("*.vtt")}
    assert found == {
        "plain": ["One", "Two", "Up"],
        "kept": ["⟦One⟧", "Two", "⤒Up"],
        "merged": ["⟦One⟧\nTwo", "⤒Up"],
    }
    span = '<span tts:color="#ffff00ff" tts:backgroundColor="#000000ff" tts:fontWeight="bold">One<'
    assert span in (converter.outputs / "clipset.ttml").read_text()


def test_tracks_follow_deltas_clips_and_joins(converter):
    spans = [("00:00:01:05", "00:00:01:24"), ("00:00:02:10", "00:00:02:24")]
    clips = [{"startTimecode": first, "endTimecode": last} for first, last in spans]
    late = from_film(converter, *FILM, timeDelta=250, timeDeltaUnits="MILLISECONDS")
    found, warnings = as_srt(
        converter,
        captioned("clip.mp4", late, inputClippings=clips, timecodeSource="ZEROBASED"),
        captioned("clip.mp4", NULL),
        source("clip.mp4"),
        captioned("clip.mp4", from_film(converter, *FILM, timeDelta=-2)),
    )
    assert (found, warnings) == (
        near([(0.05, 0.55, "One"), (0.8, 1.15, "Two"), (7.4, 7.9, "Two")]),
        [],
    )


def test_scc_follows_the_inputs_timeline_and_srt_does_not(converter):
    pal = Timecode(0, Fraction(25))
    key = converter.add(scc(cues((3602, 3602.6, "One")), pal)[0].encode(), "a.scc")
    rate = {"framerateNumerator": 25, "framerateDenominator": 1}
    selector = from_file(key, "SCC", framerate=rate, timeDelta=-1010, timeDeltaUnits="MILLISECONDS")
    later = {"timecodeSource": "SPECIFIEDSTART", "timecodeStart": "01:00:00:00"}
    assert as_srt(converter, captioned("clip.mp4", selector, **later))[0] == near([(1, 1.6, "One")])
    found, [warning] = as_srt(converter, captioned("clip.mp4", selector))
    assert not found and "None of the captions of 'text' falls within" in warning
    subrip = captioned("clip.mp4", from_film(converter, *FILM), **later)
    assert as_srt(converter, subrip)[0] == near(FILM)


def test_text_tracks_are_picked_by_number_or_language(converter, tmp_path):
    tracks = [(language, [(1, 2, language)]) for language in ("eng", "deu", "fra")]
    key = converter.add(subtitled_clip(tmp_path / "a.mp4", tracks), "a.mp4")

    def picking(track, **fields):
        own = {"sourceType": "TT_3GPP", "trackSourceSettings": track}
        return captioned(key, {"sourceSettings": own} | fields)

    inputs = [picking({"trackNumber": 3}), picking({"streamNumber": 2})]
    found, _ = as_srt(converter, *inputs, picking({}, languageCode="GER"))
    assert found == near([(1, 2, "fra"), (4, 5, "eng"), (7, 8, "deu")])
    group = file_group(caption_output(described("SRT")))
    [failure] = converter.convert(job_settings([picking({"trackNumber": 4})], group)).failures
    assert failure.kind == Fault.INVALID
    assert "subtitle track 4 of input #1, whose text tracks are: stream 2 ('eng')" in failure.cause


def two_channels(converter, tmp_path):
    tracks = [CaptionTrack("und", cues((1, 2, text))) for text in ("First", "Third")]
    captions, _ = frame_captions(tracks, RATE, 90)
    frames = [captions.busy.get(frame, captions.idle) for frame in range(90)]
    return converter.add(broadcast_clip(tmp_path / "cc.mp4", frames), "cc.mp4")


def test_closed_captions_are_picked_by_channel(converter, tmp_path):
    key = two_channels(converter, tmp_path)
    found, _ = as_srt(converter, *(captioned(key, from_channel(number)) for number in (3, 2, 1)))
    assert found == near([(1, 2, "Third"), (7, 8, "First")], within=0.05)


def video(codec, rate):
    member = {"H_264": "h264Settings", "H_265": "h265Settings", "MPEG2": "mpeg2Settings"}[codec]
    timing = {"framerateControl": "SPECIFIED", "framerateNumerator": rate}
    own = {"rateControlMode": "VBR", "bitrate": 500_000, "framerateDenominator": 1} | timing
    return h264() | {"codecSettings": {"codec": codec, member: own}}


@pytest.mark.parametrize(
    ("codec", "container", "rate"),
    [("H_264", "MP4", 24), ("H_264", "M2TS", 60), ("H_265", "MP4", 25), ("MPEG2", "M2TS", 30)],
)
def test_every_channel_passes_through(converter, tmp_path, codec, container, rate):
    wanted = output(
        container,
        videoDescription=video(codec, rate),
        audioDescriptions=None,
        captionDescriptions=[described("EMBEDDED")],
    )
    inputs = [captioned(two_channels(converter, tmp_path), from_channel())]
    [result] = converter.converted(job_settings(inputs, file_group(wanted))).outputs
    pictures = pictures_by_ffmpeg(converter.outputs / result.key)
    assert {len(data) for _, data in pictures} == {3 * 600 // rate}
    for field, text in enumerate(("First", "Third"), 1):
        assert cea608_by_ffmpeg(pictures, field) == near([(1, 2, text)], within=0.07)
    services = read_services([(Fraction(time), data) for time, data in pictures])
    assert {n: entries(found) for n, found in services.items()} == {
        1: near([(1, 2, "First")], within=0.07),
        2: near([(1, 2, "Third")], within=0.07),
    }


def test_a_file_goes_to_the_channel_and_service_that_are_named(converter):
    place = {"destination608ChannelNumber": 3, "destination708ServiceNumber": 5}
    wanted = output(
        "M3U8",
        nameModifier="-v",
        audioDescriptions=None,
        captionDescriptions=[described("EMBEDDED", place)],
    )
    mapping = {"captionChannel": 3, "languageCode": "SPA", "languageDescription": "Español"}
    groups = [
        streaming_group(
            "hls",
            wanted,
            destination=f"s3://out/{setting}",
            captionLanguageSetting=setting,
            captionLanguageMappings=[mapping],
        )
        for setting in ("INSERT", "OMIT", "NONE")
    ]
    inputs = [captioned("clip.mp4", from_film(converter, *FILM, convert608To708="UPCONVERT"))]
    converter.converted(job_settings(inputs, *groups))
    pictures = pictures_by_ffmpeg(converter.outputs / "INSERT-v_00001.ts")
    assert cea608_by_ffmpeg(pictures, field=2) == near(FILM, within=0.07)
    assert list(read_services([(Fraction(time), data) for time, data in pictures])) == [5]
    masters = {path.stem: path.read_text() for path in converter.outputs.glob("*.m3u8")}
    assert 'NAME="Español",LANGUAGE="es"' in masters["INSERT"]
    assert 'INSTREAM-ID="CC3"' in masters["INSERT"] and 'CLOSED-CAPTIONS="cc"' in masters["INSERT"]
    assert "CLOSED-CAPTIONS" not in masters["OMIT"]
    assert "CLOSED-CAPTIONS=NONE" in masters["NONE"]


def test_an_input_without_closed_captions_passes_none(converter):
    wanted = output(
        videoDescription=video("H_264", 10),
        audioDescriptions=None,
        captionDescriptions=[{"captionSelectorName": "Caption Selector 1"}],
    )
    inputs = [captioned("clip.mp4", from_channel())]
    [result] = converter.converted(job_settings(inputs, file_group(wanted))).outputs
    assert not result.warnings and not pictures_by_ffmpeg(converter.outputs / result.key)


def with_video(*descriptions):
    return file_group(output(captionDescriptions=list(descriptions)))


def in_hls(*outputs, **fields):
    return streaming_group("hls", *outputs, **fields)


RUNG = output("M3U8", nameModifier="v")
SAME_CHANNEL = described("EMBEDDED", {"destination608ChannelNumber": 1})


@pytest.mark.parametrize(
    ("group", "message"),
    [
        (with_video(described("SRT", selector="x")), "0/captionSelectorName: No input has"),
        (with_video(described("TELETEXT")), "destinationType: Reelastic does not support"),
        (with_video(described("BURN_IN"), described("BURN_IN")), "1: An output can have only one"),
        (with_video(described("BURN_IN", {"fontColor": "HEX"})), "hexFontColor is a required"),
        (with_video(SAME_CHANNEL, SAME_CHANNEL), "a channel and a service of its own"),
        (file_group(caption_output(described("BURN_IN"))), "need an output with video"),
        (file_group(*[caption_output(described("SRT"))] * 2), "a file of the same name"),
        (in_hls(RUNG | {"captionDescriptions": [described("WEBVTT")]}), "an output of their own"),
        (in_hls(RUNG, caption_output(described("SRT"), "M3U8", nameModifier="t")), "use WEBVTT"),
        (in_hls(caption_output(described("WEBVTT"), "M3U8", nameModifier="t")), "beside them"),
    ],
)
def test_bad_settings_are_refused(converter, group, message):
    with pytest.raises(BadSetting, match=message):
        converter.translate(job_settings([captioned("clip.mp4", from_file("a.srt"))], group))
