"""Every container, from pieces that were encoded in chunks."""

from fractions import Fraction

import av
import pytest

from reelastic import boxes
from tests.support.media import decode
from tests.support.streams import (
    FLASHES,
    HLS,
    MAIN,
    SECONDS,
    assert_whole_and_in_sync,
    numbered_jobs,
    small_video,
)

AAC = {}
MP3 = {"Codec": "mp3", "CodecOptions": None}
MP2 = {"Codec": "mp2", "CodecOptions": None}
OPUS = {"Codec": "opus", "SampleRate": "48000", "CodecOptions": None}
VORBIS = {"Codec": "vorbis", "CodecOptions": None}
LOSSLESS = {"SampleRate": "48000", "BitRate": None, "CodecOptions": {"BitDepth": "16"}}
FLAC, PCM = LOSSLESS | {"Codec": "flac"}, LOSSLESS | {"Codec": "pcm"}
EIGHT_TRACKS = PCM | {"AudioPackingMode": "OneChannelPerTrackWithMosTo8Tracks"}
INTERLACED = {"InterlacedMode": "TopFirst"}

# By key: the container, the video's codec and options, the audio, and the decoders' names.
FILMS = {
    "mp4": ("mp4", "H.264", MAIN, AAC, ["h264", "aac"]),
    "mp4-mp3": ("mp4", "H.264", MAIN, MP3, ["h264", "mp3"]),
    "mp4-hevc": ("mp4", "H.265", {}, OPUS, ["hevc", "opus"]),
    "fmp4": ("fmp4", "H.264", MAIN, AAC, ["h264", "aac"]),
    "fmp4-av1": ("fmp4", "av1", {}, OPUS, ["av1", "opus"]),
    "ts": ("ts", "H.264", MAIN, AAC, ["h264", "aac"]),
    "ts-hevc": ("ts", "H.265", {}, MP3, ["hevc", "mp3"]),
    "flv": ("flv", "H.264", MAIN, AAC, ["h264", "aac"]),
    "flv-mp3": ("flv", "H.264", MAIN, MP3, ["h264", "mp3"]),
    "webm-vp8": ("webm", "vp8", {"Profile": "0"}, VORBIS, ["vp8", "vorbis"]),
    "webm-vp9": ("webm", "vp9", {}, OPUS, ["vp9", "opus"]),
    "webm-av1": ("webm", "av1", {}, OPUS, ["av1", "opus"]),
    "mpg": ("mpg", "mpeg2", INTERLACED, MP2, ["mpeg2video", "mp2"]),
    "mxf": (
        "mxf",
        "mpeg2",
        INTERLACED | {"ChromaSubsampling": "yuv422p"},
        EIGHT_TRACKS,
        ["mpeg2video", *["pcm_s16le"] * 8],
    ),
}
SOUNDS = {
    "m4a": ("mp4", AAC, "aac"),
    "mp3": ("mp3", MP3, "mp3"),
    "flac": ("flac", FLAC, "flac"),
    "wav": ("wav", PCM, "pcm_s16le"),
    "ogg": ("ogg", VORBIS, "vorbis"),
    "oga": ("oga", VORBIS, "vorbis"),
    "oga-flac": ("oga", FLAC, "flac"),
    "ogg-opus": ("ogg", OPUS, "opus"),
}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """The folder of outputs, and each one's entry in the job."""
    jobs = numbered_jobs(tmp_path_factory.mktemp("containers"))
    presets = {}
    for key, (container, codec, options, audio, _) in FILMS.items():
        video = small_video(Codec=codec, CodecOptions=options, DisplayAspectRatio="4:3")
        presets[key] = jobs.preset(HLS, Container=container, Video=video, Audio=audio)
    for key, (container, audio, _) in SOUNDS.items():
        presets[key] = jobs.preset(
            HLS, Container=container, Video=None, Thumbnails=None, Audio=audio
        )
    outputs = [{"Key": key, "PresetId": preset} for key, preset in presets.items()]
    job = jobs.complete(Input={"Key": "clip.mp4"}, Outputs=outputs)
    return jobs.outputs, {output.key: output for output in job.outputs}


def codecs(path):
    with av.open(path) as container:
        return [stream.cctx.codec.canonical_name for stream in container.streams]


@pytest.mark.parametrize("key", FILMS)
def test_films_are_whole_and_in_sync(made, key):
    folder, outputs = made
    decoded = decode(folder / key)
    starts_at_zero = FILMS[key][0] in ("mp4", "fmp4", "mxf")
    assert_whole_and_in_sync(decoded, origin=0 if starts_at_zero else decoded.times[0])
    assert sorted(codecs(folder / key)) == sorted(FILMS[key][-1])
    assert outputs[key].file_size == (folder / key).stat().st_size
    assert outputs[key].duration_millis == SECONDS * 1000


@pytest.mark.parametrize("key", FILMS)
def test_films_keep_their_shape_colours_and_fields(made, key):
    with av.open(made[0] / key) as container:
        video = container.streams.video[0]
        assert Fraction(video.cctx.width, video.cctx.height) != Fraction(16, 9)
        assert Fraction(video.display_aspect_ratio) == Fraction(16, 9)
        assert video.cctx.colorspace in (5, 6)  # BT.601, like the small input
        frame = next(container.decode(video))
    assert frame.interlaced_frame == (FILMS[key][1] == "mpeg2")
    assert frame.rotation == 0


@pytest.mark.parametrize("key", SOUNDS)
def test_sounds_are_whole(made, key):
    folder, outputs = made
    decoded = decode(folder / key)
    assert codecs(folder / key) == [SOUNDS[key][-1]]
    assert decoded.sound_seconds == pytest.approx(SECONDS, abs=0.03)
    beeps = [time - decoded.sound_start for time in decoded.beep_times]
    assert beeps == pytest.approx(FLASHES, abs=0.004)
    assert outputs[key].file_size == (folder / key).stat().st_size


@pytest.mark.parametrize("key", ["mp4", "m4a"])
def test_mp4_can_play_while_it_downloads(made, key):
    with (made[0] / key).open("rb") as file:
        assert boxes.locate(file, b"moov").start < boxes.locate(file, b"mdat").start


def test_h265_has_the_tag_that_apple_players_need(made):
    with av.open(made[0] / "mp4-hevc") as container:
        assert container.streams.video[0].cctx.codec_tag == "hvc1"
