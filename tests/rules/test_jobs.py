import pytest

from reelastic.frontends.elastictranscoder.rules.jobs import echo
from tests.rules.examples import (
    AAC,
    CUSTOM,
    DASH,
    H264,
    HLS_AUDIO,
    HLS_SMALL,
    MP3,
    MP4,
    SMOOTH,
    WEBM,
    h264,
    job,
    member,
    output,
    playlist,
    preset,
    refusal,
)

CLIP = [{"TimeSpan": {"StartTime": "1"}}]
LOGO = {"PresetWatermarkId": "TopLeft", "InputKey": "logo.png"}


def captions(*formats):
    return {"CaptionFormats": [{"Format": name, "Pattern": "{language}"} for name in formats]}


def spanned(**span):
    return {"Input": {"Key": "k", "TimeSpan": span}}


def test_the_echo_has_both_forms_and_no_defaults():
    made = echo(job(member(SegmentDuration="2"), output("b")))
    assert (made.input, made.output) == (made.inputs[0], made.outputs[0])
    assert [each.id for each in made.outputs] == ["1", "2"]
    assert (made.output.segment_duration, made.output.rotate) == ("2.0", None)
    assert (made.status, made.timing.submit_time_millis) == ("Submitted", 1700000000005)


def test_an_unknown_preset_is_not_found():
    assert refusal(job, output(preset_id=CUSTOM), code="ResourceNotFoundException") == (
        f"The specified preset was not found: account=123456789012, presetId={CUSTOM}"
    )


def test_the_originals_playlist_messages_are_joined_with_a_space():
    unsegmented = (
        "Output '{}' must have a SegmentDuration since it is part of a playlist. SegmentDurtion is "
        "available only for 'ts' containers."
    )
    master = playlist("a", "b", Name="hls/master", Format="HLSv4")
    assert refusal(job, output("a"), output("b"), Playlists=[master]) == (
        f"{unsegmented.format('a')} {unsegmented.format('b')} All outputs in a playlist must begin "
        "identically to the playlist name upto the last / character. All output keys in a HLSv4 "
        "playlist must have container type of ts."
    )


def case(reason, *outputs, **fields):
    return pytest.param(reason, outputs, fields, id=reason)


@pytest.mark.parametrize(
    ("reason", "outputs", "fields"),
    [
        case("needs Input or Inputs", Input=None),
        case("Input and Inputs are mutually exclusive", Inputs=[{"Key": "b"}]),
        case("Output and Outputs are mutually exclusive", Output=output("b")),
        case("needs Output or Outputs", Outputs=[]),
        case("'a' is repeated", output(), output()),
        case("only for ts and fmp4", member(preset_id=MP4)),
        case("from 1 to 60 seconds", member(SegmentDuration="60.5")),
        case("has no Thumbnails", output("a", CUSTOM, ThumbnailPattern="{count}"), custom=preset()),
        case("has Watermarks, but", output("a", MP3, Watermarks=[LOGO])),
        case("no watermark 'Top'", output(Watermarks=[LOGO | {"PresetWatermarkId": "Top"}])),
        case("must end in .png", output(Watermarks=[LOGO | {"InputKey": "logo-png"}])),
        case("only for audio-only", output(AlbumArt={"Artwork": [{"InputKey": "a.jpg"}]})),
        case(
            "Artwork:MaxWidth",
            output("a", MP3, AlbumArt={"Artwork": [{"InputKey": "a.jpg", "MaxWidth": "33"}]}),
        ),
        case("at most 86399.999", **spanned(StartTime="86400")),
        case("more than 0", **spanned(Duration="00:00.000")),
        case("Composition cannot", output(Composition=CLIP), **spanned(Duration="1")),
        case("less than or equal to 10", UserMetadata={str(n): "" for n in range(11)}),
        case("key 'a!' must be made of", UserMetadata={"a!": "b"}),
        case("but it has ','", UserMetadata={"a": "b, c"}),
        case(
            "value of 'a' must be 0 to 256 characters long, not 257", UserMetadata={"a": "b" * 257}
        ),
        case("is not an option", UserMetadata={"reelastic:efort": "fast"}),
        case("best or fast, not 'max'", UserMetadata={"reelastic:effort": "max"}),
        case("from -50 to 50", UserMetadata={"reelastic:priority": "51"}),
        case("needs reelastic:sprites", UserMetadata={"reelastic:sprite-interval": "2"}),
        case("Format HLSv4", UserMetadata={"reelastic:hls-container": "fmp4"}),
        case("a number from -59 to -5", UserMetadata={"reelastic:loudness": "nan"}),
        case("needs reelastic:loudness", UserMetadata={"reelastic:true-peak": "-2"}),
        case("a language code", UserMetadata={"reelastic:audio-language": "German"}),
        case("true or false", UserMetadata={"reelastic:overwrite": "yes"}),
        case(
            "needs an output with video", output("a", MP3), UserMetadata={"reelastic:poster": "p"}
        ),
        case("needs OutputKeys", Playlists=[playlist()]),
        case("not the Key of any output", Playlists=[playlist("b")]),
        case("more than once", member(), Playlists=[playlist("a", "a")]),
        case("different names", member(), Playlists=[playlist("a"), playlist("a")]),
        case("needs another name", member(), Playlists=[playlist("a", Name="a")]),
        case(
            "identical up to the last /",
            member("x/a"),
            Playlists=[playlist("x/a"), playlist("x/a", Name="x/b")],
        ),
        case(
            "both HLSv3 and HLSv4",
            member(),
            Playlists=[playlist("a"), playlist("a", Name="b", Format="HLSv4")],
        ),
        case("type of fmp4", member(), Playlists=[playlist("a", Format="MPEG-DASH")]),
        *(
            case(f"same {setting}", member(), member("b", **fields), Playlists=[playlist("a", "b")])
            for setting, fields in [
                ("SegmentDuration", {"SegmentDuration": "4"}),
                ("clip settings", {"Composition": CLIP}),
                ("caption settings", {"Captions": captions("webvtt")}),
            ]
        ),
        *(
            case(
                reason,
                member("a", SMOOTH),
                member("b", CUSTOM),
                Playlists=[playlist("a", "b", Format="Smooth")],
                custom=preset(Container="fmp4", **fields),
            )
            for reason, fields in [
                ("same video profile", {}),
                ("same ratio of FrameRate", {"Video": h264(Profile="high")}),
                ("same ColorSpace", {"Video": h264(ColorSpaceConversionMode="Bt601ToBt709")}),
                ("takes H.264 and AAC", {"Audio": {"Codec": "opus"}}),
            ]
        ),
        case("without CaptionFormats", output(Captions={})),
        case("has Captions, but", output("a", MP3, Captions=captions("srt"))),
        case("only one embedded", output(Captions=captions("mov-text", "cea-708"))),
        case("which need mp4", output("a", WEBM, Captions=captions("mov-text"))),
        case("twice", output(Captions=captions("srt", "srt"))),
        case("use webvtt or dfxp", output("a", DASH, Captions=captions("scc"))),
        case(
            "captions must be dfxp",
            member("a", SMOOTH, Captions=captions("webvtt")),
            Playlists=[playlist("a", Format="Smooth")],
        ),
        case(
            "'en' is repeated",
            output(Captions={"CaptionSources": [{"Key": k, "Language": "en"} for k in "ab"]}),
        ),
    ],
)
def test_what_cannot_be_honoured_is_refused(reason, outputs, fields):
    assert reason in refusal(job, *outputs, **fields)


def test_playlists_mix_with_each_other_and_with_plain_outputs():
    subtitled = {"Captions": captions("webvtt")}
    made = job(
        member("v/a", **subtitled),
        member("v/b", HLS_SMALL, SegmentDuration="6.0", **subtitled),
        member("v/sound", HLS_AUDIO),
        member("v/dash", DASH),
        output("song", MP3, ThumbnailPattern="{count}"),
        Playlists=[
            playlist("v/a", "v/b", "v/sound", Name="v/hls"),
            playlist("v/dash", Name="v/mpd", Format="MPEG-DASH"),
        ],
        UserMetadata={"año": "50% a@b.c", "शीर्षक": "Cafe\u0301 at 9.41\u202fAM"},
    )
    assert [each.status for each in made.playlists] == ["Submitted"] * 2


def test_smooth_members_may_differ_in_rate_if_their_keyframes_coincide():
    slower = h264(Profile="high") | {"FrameRate": "25", "KeyframesMaxDist": "50"}
    members = member("a", SMOOTH), member("b", CUSTOM)
    custom = preset(Container="fmp4", Video=slower)
    assert job(*members, Playlists=[playlist("a", "b", Format="Smooth")], custom=custom).playlists


def test_hls_takes_fragmented_mp4_on_request():
    fields = {"Playlists": [playlist("a", Format="HLSv4")]}
    assert "type of ts" in refusal(job, member("a", DASH), **fields)
    assert job(member("a", DASH), UserMetadata={"reelastic:hls-container": "fmp4"}, **fields)


def test_he_aac_needs_its_encoder():
    custom = preset(Video=H264, Audio=AAC | {"CodecOptions": {"Profile": "HE-AAC"}})
    assert "aac-enc" in refusal(job, output("a", CUSTOM), custom=custom)
    assert job(output("a", CUSTOM), custom=custom, he_aac=True).status == "Submitted"
