"""Every current system preset makes what it says."""

from fractions import Fraction

import av
import pytest

from reelastic.frontends.elastictranscoder.system_presets import current_presets
from reelastic.settings import Settings
from tests.support.media import decode, make_clip

CODECS = {"H.264": "h264", "mpeg2": "mpeg2video", "AAC": "aac"}
FORMATS = {"ts": "mpegts", "fmp4": "mp4", "mpg": "mpeg"}
PROFILES = {"baseline": "Constrained Baseline", "main": "Main", "high": "High"}
SECONDS = 0.4
SIZE = (224, 126)  # fits every preset's box


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return make_clip(tmp_path_factory.mktemp("clip") / "a.mp4", SECONDS, size=SIZE)


@pytest.mark.parametrize("preset", current_presets(Settings()), ids=lambda preset: preset.id[-6:])
def test_output_has_what_the_preset_says(transcoder, clip, preset):
    path = transcoder.convert(clip, preset.id, key="out", ThumbnailPattern="{count}")
    result, [output] = decode(path), transcoder.job.outputs
    assert output.file_size == path.stat().st_size
    assert output.duration_millis == pytest.approx(SECONDS * 1000, abs=60)
    with av.open(str(path)) as container:
        assert FORMATS.get(preset.container, preset.container) in container.format.name.split(",")
        assert (bool(result.frames), result.sound is not None) == (
            bool(preset.video),
            bool(preset.audio),
        )
        if preset.video:
            check_video(preset.video, container.streams.video[0], result)
            assert (output.width, output.height) == result.size
            assert decode(path.with_name("00001.png")).size == (192, 108)
        if preset.audio:
            check_audio(preset.audio, container.streams.audio, result)


def check_video(video, stream, result):
    options = video.codec_options
    assert stream.cctx.codec.canonical_name == CODECS.get(video.codec, video.codec)
    rate = {"auto": 25, "29.97": Fraction(30000, 1001)}.get(video.frame_rate) or int(
        video.frame_rate
    )
    assert len(result.frames) == round(SECONDS * rate)
    assert result.times[-1] - result.times[0] == pytest.approx(
        (len(result.frames) - 1) / rate, abs=0.011
    )
    if video.padding_policy == "Pad":
        assert result.size == (int(video.max_width), int(video.max_height))
        assert stream.display_aspect_ratio == Fraction(video.display_aspect_ratio.replace(":", "/"))
    else:
        assert result.size == ((224, 124) if result.frames[0].interlaced_frame else SIZE)
        assert result.numbers == sorted(result.numbers)
        assert (result.numbers[0], result.numbers[-1]) == (0, 9)
    assert result.frames[0].interlaced_frame == (options.get("InterlacedMode") == "TopFirst")
    if video.codec != "gif":
        assert result.frames[0].format.name == options.get("ChromaSubsampling", "yuv420p")
    if video.codec == "H.264":
        assert stream.profile == PROFILES[options["Profile"]]
        assert stream.cctx.level == Fraction(options["Level"]) * 10


def check_audio(audio, streams, result):
    options = audio.codec_options
    name = CODECS.get(audio.codec, audio.codec)
    if audio.codec == "pcm":
        name = {"8": "pcm_u8", "16": "pcm_s16le", "24": "pcm_s24le"}[options.bit_depth]
    assert {stream.cctx.codec.canonical_name for stream in streams} == {name}
    assert result.sample_rate == int(audio.sample_rate)
    separate = audio.audio_packing_mode == "OneChannelPerTrackWithMosTo8Tracks"
    assert (len(streams), len(result.sound)) == ((8, 1) if separate else (1, int(audio.channels)))
    assert result.level(440) > 0.2
    if audio.codec in ("mp3", "mp2"):
        assert streams[0].cctx.bit_rate == int(audio.bit_rate) * 1000
