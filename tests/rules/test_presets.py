import pytest

from reelastic.frontends.elastictranscoder.rules.codecs import level_warning
from tests.rules.examples import AAC, H264, h264, preset, refusal, wire

LEGACY = H264 | {"MaxWidth": None, "MaxHeight": None, "Resolution": "640x480"}
GIF = {"Codec": "gif", "CodecOptions": {}}
MPEG2 = {"Codec": "mpeg2", "CodecOptions": {}}
PCM = {"Codec": "pcm", "SampleRate": "48000"}


def sound(container, **audio):
    return {"Container": container, "Video": None, "Audio": audio}


def marked(*marks):
    return {"Video": H264 | {"Watermarks": [{"Id": "logo"} | mark for mark in marks]}}


def test_the_echo_adds_the_originals_defaults_and_nothing_else():
    def given(part):
        return {key: value for key, value in wire(part).items() if value is not None}

    made = preset(Video=h264(MaxBitRate="", BufferSize=""))
    defaults = h264(InterlacedMode="Progressive", ColorSpaceConversionMode="None")
    assert given(made.video) == defaults | {"Watermarks": []}
    assert made.audio.codec_options.profile == "AAC-LC"
    assert preset(Video=H264 | {"FrameRate": "auto"}).video.max_frame_rate == "30"
    vp9 = {"Codec": "vp9", "CodecOptions": {}}
    assert given(preset(Container="webm", Video=vp9, Audio=None).video) == vp9 | {"Watermarks": []}


def test_the_spellings_of_terraforms_manual_are_honoured():
    copied = h264(Profile="main", InterlaceMode="TopFirst", ColorSpaceConversion="Auto")
    proper = h264(Profile="main", InterlacedMode="TopFirst", ColorSpaceConversionMode="Auto")
    assert preset(Video=copied).video.codec_options == proper["CodecOptions"]
    both = h264(InterlaceMode="TopFirst", InterlacedMode="Progressive")
    assert "InterlaceMode is not an option" in refusal(preset, Video=both)


def test_the_originals_messages():
    assert refusal(preset, Video=H264 | {"CodecOptions": None}) == (
        "The ''codecOptions'' field in video is not allowed to be null."
    )
    assert refusal(preset, Video=H264 | {"MaxFrameRate": "30"}) == (
        "When you specify a value for MaxFrameRate, you must also specify 'FrameRate':'Auto'. "
        "Either change the value of FrameRate or remove the MaxFrameRate object, and resubmit the "
        "request."
    )


REFUSED = [
    ({"Video": None, "Audio": None}, "needs Audio, Video or both"),
    ({"Container": "webm"}, "Video:Codec must be vp8, vp9 or av1 in the webm container"),
    ({"Container": "mp3"}, "cannot hold video"),
    ({"Container": "gif", "Video": GIF}, "cannot hold audio"),
    ({"Container": "fmp4", "Video": H264 | {"FixedGOP": "false"}}, "FixedGOP must be true"),
    ({"Video": None, "Thumbnails": {"Format": "png"}}, "Thumbnails need Video"),
    ({"Video": H264 | {"KeyframesMaxDist": "0"}}, "KeyframesMaxDist must be"),
    ({"Video": H264 | {"BitRate": "00"}}, "BitRate must be"),
    ({"Video": H264 | {"MaxWidth": "641"}}, "MaxWidth must be an even number from 128 to 4096"),
    ({"Video": H264 | {"MaxHeight": "3074"}}, "MaxHeight must be an even number from 96 to 3072"),
    ({"Video": H264 | {"Resolution": "auto"}}, "cannot be combined with MaxWidth or MaxHeight"),
    ({"Video": LEGACY | {"Resolution": "64x480"}}, "The width in Video:Resolution"),
    ({"Video": LEGACY, "Thumbnails": {"Resolution": "800x100"}}, "larger than Video:Resolution"),
    ({"Thumbnails": {"Interval": "0"}}, "Interval must be"),
    ({"Thumbnails": {"MaxWidth": "30"}}, "from 32 to 4096"),
    ({"Video": H264 | {"CodecOptions": {}}}, "Level is required"),
    ({"Video": h264(Level="5")}, "Level must be"),
    ({"Video": h264(Tune="film")}, "Tune is not an option of H.264"),
    ({"Video": h264(MaxReferenceFrames="17")}, "from 0 to 16"),
    ({"Video": h264(MaxBitRate="²")}, "from 16 to 62500"),
    ({"Video": h264(Quality="0")}, "from 1 to 100"),
    ({"Video": h264(Effort="")}, "must be fast, balanced or best"),
    ({"Video": h264(Profile="baseline", InterlacedMode="TopFirst")}, "cannot be interlaced"),
    ({"Container": "gif", "Audio": None, "Video": GIF | {"FixedGOP": "true"}}, "no keyframes"),
    (
        {"Container": "gif", "Audio": None, "Video": GIF | {"CodecOptions": {"LoopCount": "101"}}},
        "Infinite or",
    ),
    (marked({}, {}), "'logo' is repeated"),
    (marked({"MaxWidth": "15px"}), "from 16px to 1280px"),
    (marked({"VerticalOffset": "721px"}), "from 0px to 720px"),
    (marked({"MaxHeight": "100.1%"}), "0% to 100%"),
    (marked({"Opacity": "101"}), "Opacity"),
    ({"Audio": AAC | {"SampleRate": "192000"}}, "for AAC, not 192000"),
    ({"Audio": AAC | {"BitRate": "321"}}, "to 320"),
    ({"Audio": AAC | {"AudioPackingMode": "OneChannelPerTrack"}}, "needs the mxf container"),
    ({"Audio": AAC | {"CodecOptions": {"BitDepth": "24"}}}, "not of AAC"),
    ({"Audio": AAC | {"Channels": "1", "CodecOptions": {"Profile": "HE-AACv2"}}}, "stereo"),
    ({"Container": "flv", "Audio": {"Codec": "mp3", "SampleRate": "32000"}}, "use 44100"),
    ({"Container": "mxf", "Video": MPEG2, "Audio": {"Codec": "pcm"}}, "must be 48000"),
    ({"Container": "mxf", "Video": MPEG2 | {"FrameRate": "15"}, "Audio": PCM}, "at least 23.97"),
    (sound("mxf", **PCM), "needs Video"),
    (sound("mp4", Codec="AAC", Channels="0"), "would be empty"),
    (sound("mp3", Codec="mp3", SampleRate="96000"), "for mp3, not 96000"),
    (sound("mp3", Codec="mp3", SampleRate="22050", BitRate="320"), "from 8 to 160"),
    (sound("mp2", Codec="mp2", BitRate="100"), "96, 112"),
    (sound("ogg", Codec="opus", SampleRate="44100"), "auto or 48000"),
    (sound("flac", Codec="flac", BitRate="128"), "lossless"),
    (sound("flac", Codec="flac", CodecOptions={"BitDepth": "32"}), "16 or 24"),
    (sound("wav", Codec="pcm", CodecOptions={"BitDepth": "8", "Signed": "Signed"}), "Unsigned"),
]


@pytest.mark.parametrize(("fields", "reason"), REFUSED, ids=[reason for _, reason in REFUSED])
def test_what_cannot_be_honoured_is_refused(fields, reason):
    assert reason in refusal(preset, **fields)


@pytest.mark.parametrize(
    "fields",
    [
        {"Video": H264 | {"AspectRatio": "16:9"}},
        {"Video": LEGACY | {"AspectRatio": "4:3"}, "Thumbnails": {"Resolution": "192x144"}},
        {"Video": h264(ColorSpaceConversionMode="Bt709toBt601", Effort="best", Quality="70")},
        {"Video": {"Codec": "H.265", "CodecOptions": {}}, "Audio": {"Codec": "opus"}},
        {"Container": "mxf", "Video": MPEG2, "Audio": PCM},
        {"Audio": AAC | {"BitRate": "32", "Channels": "0"}},
        sound("mp4", Codec="mp3", CodecOptions={}),
    ],
)
def test_what_the_original_took_and_our_extensions_are_accepted(fields):
    assert preset(**fields).type == "Custom"


@pytest.mark.parametrize(
    ("video", "excess"),
    [
        (H264 | {"BitRate": "14001"}, "BitRate 14001 is above 14000"),
        (h264(Profile="high", MaxBitRate="17501"), "MaxBitRate 17501 is above 17500"),
        (H264 | {"MaxWidth": "1282"}, "1282x720 is more than 921600 pixels"),
        (H264 | {"FrameRate": "50"}, "frame rate 50 is above 30 at 1280x720"),
        (h264(MaxReferenceFrames="6"), "MaxReferenceFrames 6 is above 5"),
    ],
)
def test_a_preset_beyond_its_level_is_made_with_a_warning(video, excess):
    assert excess in level_warning(preset(Video=video))


def test_no_warning_at_the_limits_or_for_automatic_sizes():
    assert level_warning(preset(Video=h264(MaxReferenceFrames="5", MaxBitRate="14000"))) == ""
    automatic = h264(Level="2.2") | {"MaxWidth": "auto", "MaxHeight": "auto"}
    assert level_warning(preset(Video=automatic)) == ""
