import subprocess
import sys

import av
import numpy as np
import pytest
from mutagen.id3 import APIC, ID3

from reelastic.engine.sandbox.child import PRELOADED
from tests.support.media import (
    add_audio,
    add_video,
    beeps,
    decode,
    encode_pictures,
    encode_sound,
    make_clip,
    make_image,
    mux,
    numbered_picture,
    tone,
)
from tests.support.needs import need_program
from tests.support.presets import MP3, WAV, WEB, system

TONES = [400, 600, 800, 100, 1000, 1200]  # the fourth is the low-frequency channel's


def sound_file(path, *tracks, codec="pcm_s16le", sample_rate=48000, languages=None):
    """Each track is a list of tones, one for each channel."""
    with av.open(str(path), "w") as container:
        layouts = [{1: "mono", 2: "stereo", 6: "5.1"}[len(tones)] for tones in tracks]
        streams = [add_audio(container, codec, sample_rate, layout) for layout in layouts]
        for stream, language in zip(streams, languages or (), strict=False):
            stream.metadata["language"] = language
        channels = [[tone(each, 1, sample_rate) for each in tones] for tones in tracks]
        mux(
            container,
            [p for pair in zip(streams, channels, strict=True) for p in encode_sound(*pair)],
        )
    return path


def heard(result, channel):
    return [each for each in TONES if result.level(each, channel) > 0.01]


def test_surround_is_mixed_down_whole_with_a_warning(transcoder, tmp_path):
    result = decode(transcoder.convert(sound_file(tmp_path / "a.wav", TONES), WAV))
    assert (heard(result, 0), heard(result, 1)) == ([400, 800, 100, 1000], [600, 800, 100, 1200])
    assert "contains 6 audio channels" in transcoder.job.outputs[0].status_detail


def test_a_loud_downmix_does_not_clip(transcoder, tmp_path):
    with av.open(str(tmp_path / "a.wav"), "w") as container:
        stream = add_audio(container, "pcm_s16le", 44100, "5.1")
        mux(container, encode_sound(stream, [tone(400, 1, 44100, level=0.95)] * 6))
    assert 0.85 < np.abs(decode(transcoder.convert(tmp_path / "a.wav", WAV)).sound).max() < 0.9


def test_mono_is_doubled_at_its_own_level(transcoder, tmp_path):
    result = decode(transcoder.convert(sound_file(tmp_path / "a.wav", [400]), WAV))
    assert [result.level(400, side) for side in (0, 1)] == pytest.approx([0.3, 0.3], abs=0.005)
    assert transcoder.job.outputs[0].status_detail is None


@pytest.mark.parametrize(
    ("tracks", "languages", "expected"),
    [
        ([[400], [600]], None, [[400], [600]]),
        ([[400], [600]], ["eng", "fra"], [[400], [400]]),
        ([[400, 600], [800, 1000]], None, [[400], [600]]),
    ],
)
def test_which_tracks_are_used(transcoder, tmp_path, tracks, languages, expected):
    result = decode(
        transcoder.convert(sound_file(tmp_path / "a.mov", *tracks, languages=languages), WAV)
    )
    assert [heard(result, 0), heard(result, 1)] == expected


def test_a_track_with_no_decoder_is_passed_over(transcoder, tmp_path):
    clip = sound_file(tmp_path / "a.mkv", [400, 400], [600, 600], codec="flac")
    clip.write_bytes(clip.read_bytes().replace(b"A_FLAC", b"A_NONE", 1))
    assert heard(decode(transcoder.convert(clip, WAV)), 0) == [600]


@pytest.mark.parametrize(
    ("container", "codec", "rate"),
    [
        ("mp4", "AAC", "320"),
        ("ogg", "vorbis", "320"),
        ("ogg", "opus", "320"),
        ("flac", "flac", None),
    ],
)
def test_auto_keeps_each_channel_in_its_place(transcoder, tmp_path, container, codec, rate):
    audio = {"Codec": codec, "Channels": "auto", "SampleRate": "auto", "BitRate": rate}
    preset = transcoder.preset(Container=container, Audio=audio)
    result = decode(transcoder.convert(sound_file(tmp_path / "a.wav", TONES), preset))
    assert result.sample_rate == 48000
    assert [heard(result, channel) for channel in range(6)] == [[each] for each in TONES]


@pytest.mark.parametrize("sample_rate", [8000, 96000])
@pytest.mark.parametrize(
    ("container", "codec"),
    [("mp4", "AAC"), ("mp3", "mp3"), ("mp2", "mp2"), ("oga", "vorbis"), ("webm", "opus")],
)
def test_auto_finds_a_sample_rate_that_the_codec_has(
    transcoder, tmp_path, container, codec, sample_rate
):
    audio = {"Codec": codec, "Channels": "auto", "SampleRate": "auto", "BitRate": "192"}
    clip = sound_file(tmp_path / "a.wav", [400], sample_rate=sample_rate)
    result = decode(transcoder.convert(clip, transcoder.preset(Container=container, Audio=audio)))
    assert (len(result.sound), heard(result, 0)) == (1, [400])
    assert result.sound_seconds == pytest.approx(1, abs=0.13)


@pytest.mark.parametrize(
    ("container", "codec", "depth", "name"),
    [
        ("wav", "pcm", "24", "pcm_s24le"),
        ("wav", "pcm", "32", "pcm_s32le"),
        ("flac", "flac", "24", "flac"),
        ("oga", "flac", "24", "flac"),
    ],
)
def test_lossless_outputs_keep_every_sample(transcoder, tmp_path, container, codec, depth, name):
    clip = sound_file(tmp_path / "a.wav", [400, 600], codec="pcm_s24le")
    audio = {"Codec": codec, "Channels": "2", "CodecOptions": {"BitDepth": depth}}
    path = transcoder.convert(clip, transcoder.preset(Container=container, Audio=audio))
    assert np.array_equal(decode(path).sound, decode(clip).sound)
    with av.open(str(path)) as result:
        assert result.streams.audio[0].cctx.name == name


@pytest.mark.parametrize(
    ("mode", "channels", "expected"),
    [
        ("SingleTrack", "2", [[400]]),
        ("OneChannelPerTrack", "2", [[400], [600]]),
        ("OneChannelPerTrackWithMosTo8Tracks", "auto", [[400], [600], *[[]] * 6]),
        ("OneChannelPerTrackWithMosTo8Tracks", "1", [[400, 600], *[[]] * 7]),
    ],
)
def test_packing_modes(transcoder, tmp_path, mode, channels, expected):
    with av.open(str(tmp_path / "a.mov"), "w") as container:
        video, audio = add_video(container), add_audio(container, "pcm_s16le")
        packets = encode_pictures(video, [numbered_picture(0)], [0])
        mux(container, packets + encode_sound(audio, [tone(400, 0.2), tone(600, 0.2)]))
    preset = transcoder.preset(
        system("100230"),
        Audio={"AudioPackingMode": mode, "Channels": channels},
        Video={"MaxWidth": "256", "MaxHeight": "144"},
    )
    path = transcoder.convert(tmp_path / "a.mov", preset)
    with av.open(str(path)) as result:
        count = len(result.streams.audio)
    assert [heard(decode(path, track), 0) for track in range(count)] == expected


@pytest.mark.parametrize(
    ("profile", "channels"), [("HE-AAC", "2"), ("HE-AAC", "1"), ("HE-AACv2", "2")]
)
def test_he_aac_is_in_sync(transcoder, tmp_path, profile, channels):
    need_program("aac-enc")
    audio = {"BitRate": "48", "Channels": channels, "CodecOptions": {"Profile": profile}}
    clip = make_clip(tmp_path / "a.mp4", flashes=[0.4, 1.6])
    path = transcoder.convert(clip, transcoder.preset(WEB, Audio=audio))
    result = decode(path)
    assert result.beep_times == pytest.approx([0.4, 1.6], abs=0.01)
    assert (len(result.sound), result.sample_rate) == (int(channels), 44100)
    assert result.sound_seconds == pytest.approx(2, abs=0.05)
    with av.open(str(path)) as container:
        assert container.streams.audio[0].profile == profile


def test_a_gap_in_the_sound_becomes_silence(transcoder, tmp_path):
    with av.open(str(tmp_path / "a.mkv"), "w") as container:
        packets = encode_sound(add_audio(container, "mp2"), [beeps([0.2, 1.5], 2)] * 2)
        mux(container, [p for p in packets if not 0.6 < p.pts * p.time_base < 1.1])
    first, second = decode(transcoder.convert(tmp_path / "a.mkv", WAV)).beep_times
    assert second - first == pytest.approx(1.3, abs=0.003)


def test_a_change_of_format_keeps_the_pitch_and_the_length(transcoder, tmp_path):
    parts = [
        sound_file(tmp_path / "1.ts", [400, 400], codec="ac3"),
        sound_file(tmp_path / "2.ts", [600], codec="ac3"),
    ]
    (tmp_path / "a.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    result = decode(transcoder.convert(tmp_path / "a.ts", WAV))
    assert heard(result, 1) == [400, 600]
    assert result.sound_seconds == pytest.approx(2, abs=0.07)


def test_an_mp3_is_as_long_as_its_source_and_its_cover_is_not_video(transcoder, tmp_path):
    clip = make_clip(tmp_path / "a.mp3", video=None, audio="libmp3lame", flashes=[1])
    tags = ID3(clip)
    tags.add(APIC(mime="image/png", data=make_image(tmp_path / "cover.png").read_bytes()))
    tags.save()
    result = decode(transcoder.convert(clip, MP3))
    assert (result.frames, result.sound.shape) == ([], (2, 88200))
    assert result.beep_times[0] - result.sound_start == pytest.approx(1, abs=0.003)
    assert transcoder.job.inputs[0].detected_properties.width is None


def test_no_channels_means_no_track(transcoder, tmp_path):
    preset = transcoder.preset(WEB, Audio={"Channels": "0"})
    result = decode(transcoder.convert(make_clip(tmp_path / "a.mp4", 0.4), preset))
    assert (len(result.frames), result.sound) == (12, None)


@pytest.mark.parametrize(
    ("bit_rate", "sample_rate", "seconds"),
    [("320", 48000, 3), ("192", 44100, 4.4), ("64", 22050, 2), ("128", 32000, 0.01)],
)
def test_an_mp3_of_any_length_keeps_its_last_sample(
    transcoder, tmp_path, bit_rate, sample_rate, seconds
):
    clip = make_clip(tmp_path / "a.wav", seconds, video=None, audio="pcm_s16le")
    preset = transcoder.preset(MP3, Audio={"BitRate": bit_rate, "SampleRate": str(sample_rate)})
    sound = decode(transcoder.convert(clip, preset, key="a.mp3")).sound
    assert sound.shape == (2, round(seconds * sample_rate))
    assert np.abs(sound[0, -100:]).max() > 0.2


@pytest.mark.parametrize("audio_seconds", [0.3, 0.71])
def test_mxf_loses_nothing_of_the_longer_track(transcoder, tmp_path, audio_seconds):
    clip = make_clip(
        tmp_path / "a.mov", 0.52, size=(256, 144), audio="pcm_s16le", audio_seconds=audio_seconds
    )
    preset = transcoder.preset(system("100220"), Video={"MaxWidth": "256", "MaxHeight": "144"})
    result = decode(transcoder.convert(clip, preset))
    assert result.numbers[-1] == 12
    assert result.sound_seconds == pytest.approx(len(result.frames) / 29.97, abs=0.001)
    assert result.sound_seconds >= audio_seconds


def test_a_media_process_starts_without_numpy_and_langcodes():
    program = f"import sys, {', '.join(PRELOADED)}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "av" in loaded and not {"numpy", "langcodes"} & set(loaded)


def test_peaks_that_resampling_adds_to_a_lossless_input_are_limited(transcoder, tmp_path):
    with av.open(str(tmp_path / "a.wav"), "w") as container:
        stream = add_audio(container, "pcm_s16le", 48000, "mono")
        mux(container, encode_sound(stream, [np.sign(tone(400, 1, 48000)) * 0.99]))
    peaks = np.abs(decode(transcoder.convert(tmp_path / "a.wav", WAV)).sound[0])
    assert np.median(peaks) < 0.9 < peaks.max()  # clipping would leave the median at 0.99
