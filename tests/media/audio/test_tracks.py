"""Which tracks are used, and at what level."""

import av
import numpy as np
import pytest
from av.stream import Disposition

from reelastic.media.audio.limiter import HEADROOM, Limiter
from reelastic.media.audio.mixing import Route, converter
from reelastic.spec.failures import JobError
from tests.support.audio import TONES, facts_of, heard, make, pictures, track
from tests.support.media import (
    add_audio,
    beeps,
    decode,
    encode_sound,
    mux,
    tone,
)
from tests.support.presets import WAV, WEB

DEFAULT, COMMENT = Disposition.default, Disposition.comment
DESCRIPTION = Disposition.visual_impaired


def detail(transcoder):
    return transcoder.job.outputs[0].status_detail or ""


def keeping_channels(transcoder):
    return transcoder.preset(WAV, Audio={"Channels": "auto", "SampleRate": "auto"})


@pytest.mark.parametrize(
    ("name", "first", "second", "expected"),
    [
        ("a.mkv", {}, {"flags": DEFAULT}, 600),
        ("a.mp4", {}, {"flags": DEFAULT}, 600),
        ("a.mkv", {"flags": COMMENT | DEFAULT}, {}, 600),
        ("a.mkv", {"title": "Director's Commentary"}, {}, 600),
        ("a.mkv", {"title": "Audiokommentar"}, {}, 600),
        ("a.mkv", {"title": "Game (no commentary)"}, {}, 400),
        ("a.mp4", {"handler_name": "Commentary"}, {}, 600),
        ("a.ts", {"flags": DESCRIPTION, "language": "eng"}, {"language": "eng"}, 600),
        ("a.ts", {"language": "qad"}, {"language": "fra"}, 600),
        ("a.mp4", {"flags": DEFAULT}, {"flags": DESCRIPTION | DEFAULT}, 400),
        (
            "a.mp4",
            {"flags": DEFAULT, "language": "eng"},
            {"flags": DEFAULT, "language": "fra"},
            400,
        ),
        ("a.mkv", {"flags": DEFAULT}, {"flags": DEFAULT}, 400),
    ],
)
def test_one_track_is_chosen_and_the_other_named(
    transcoder, tmp_path, name, first, second, expected
):
    clip = make(tmp_path / name, track(400, 400, **first), track(600, 600, **second))
    assert heard(decode(transcoder.convert(clip, WAV))) == [[expected]] * 2
    assert f"audio track {1 if expected == 600 else 2} " in detail(transcoder)
    assert "left out" in detail(transcoder)


def test_the_facts_describe_every_track(tmp_path):
    clip = make(
        tmp_path / "a.mkv",
        pictures(0, 10),
        track(400, flags=COMMENT, language="eng", title="The cast"),
        track(*TONES[:6], flags=DEFAULT, language="ger", codec="flac"),
        track(400, 400, language='x"\n#'),
    )
    facts = facts_of(clip)
    assert [
        (t.number, t.language, t.title, t.layout, t.dispositions) for t in facts.audio_tracks
    ] == [
        (1, "eng", "The cast", "mono", ("comment",)),
        (2, "ger", None, "5.1", ("default",)),
        (3, None, None, "stereo", ()),
    ]
    assert (facts.audio_language, facts.audio_channels) == ("ger", 6)
    assert [float(t.end) for t in facts.audio_tracks] == pytest.approx([1] * 3, abs=0.06)


@pytest.mark.parametrize("microphone", [(700, 700), (700,)])
def test_enabled_tracks_play_together(transcoder, tmp_path, microphone):
    clip = make(
        tmp_path / "a.mp4", track(400, 500, flags=DEFAULT), track(*microphone, flags=DEFAULT)
    )
    result = decode(transcoder.convert(clip, keeping_channels(transcoder)))
    assert heard(result) == [[400, 700], [500, 700]]
    assert [result.level(400), result.level(700)] == pytest.approx([0.3, 0.3], abs=0.02)
    assert not detail(transcoder)


@pytest.mark.parametrize(
    ("first", "second"), [("Desktop", "Mic/Aux"), ("Desktop", "mikrofon_1"), ("Mic", "Desktop")]
)
def test_a_track_named_as_a_microphone_is_mixed_in(transcoder, tmp_path, first, second):
    language = "eng" if first == "Desktop" else "und"
    tracks = track(400, 400, title=first, language=language), track(700, 700, title=second)
    clip = make(tmp_path / "a.mkv", *tracks)
    assert heard(decode(transcoder.convert(clip, WAV))) == [[400, 700]] * 2


@pytest.mark.parametrize(("opening", "expected"), [(0, [700]), (400, [400])])
def test_a_dub_is_used_only_in_place_of_silence(transcoder, tmp_path, opening, expected):
    first = np.concatenate([tone(0, 0.8), tone(opening, 0.2)])
    tracks = track(first, flags=DEFAULT, language="eng"), track(700, language="spa")
    result = decode(transcoder.convert(make(tmp_path / "a.mkv", *tracks), WAV))
    assert heard(result) == [expected] * 2


@pytest.mark.parametrize(
    ("container", "codec"),
    [
        *[("mp4", "AAC"), ("ts", "AAC"), ("fmp4", "AAC"), ("webm", "vorbis"), ("ogg", "vorbis")],
        *[("ogg", "opus"), ("oga", "flac"), ("flac", "flac"), ("mp3", "mp3"), ("wav", "pcm")],
    ],
)
def test_the_language_is_kept(transcoder, tmp_path, container, codec):
    clip = make(
        tmp_path / "a.mkv", track(400, language="eng"), track(600, flags=DEFAULT, language="de")
    )
    audio = {"Codec": codec, "BitRate": None if codec in ("pcm", "flac") else "128"}
    path = transcoder.convert(clip, transcoder.preset(Container=container, Audio=audio))
    assert facts_of(path).audio_language == "deu"


def test_quicktimes_old_number_for_swedish(tmp_path):
    assert facts_of(make(tmp_path / "a.mov", track(400, language="sve"))).audio_language == "swe"


def data_bursts(bits=16, at=8):
    """A pair of channels as SMPTE 337 fills them."""
    bursts = np.random.default_rng(1).uniform(-1, 1, (2, 48000)).astype(np.float32)
    first, second = {16: (0xF872 - 2**16, 0x4E1F), 20: (0x6F872, 0x54E1F)}[bits]
    bursts[:, at - 8 : at] = 0
    bursts[:, at] = first / 2 ** (bits - 1), second / 2 ** (bits - 1)
    return bursts


@pytest.mark.parametrize(("name", "bits", "first"), [("a.mov", 16, 2), ("a.wav", 20, 0)])
def test_dolby_e_among_a_tracks_channels_is_not_heard(transcoder, tmp_path, name, bits, first):
    channels = [400, 500]
    channels[first:first] = data_bursts(bits, at=1900)
    codec = "pcm_s16le" if bits == 16 else "pcm_s24le"
    clip = make(tmp_path / name, track(*channels, layout="quad", codec=codec))
    result = decode(transcoder.convert(clip, WAV))
    assert heard(result) == [[400], [500]]
    assert np.abs(result.sound).max() == pytest.approx(0.3, abs=0.02)
    assert f"Channels {first + 1}, {first + 2} of" in detail(transcoder)


def test_dolby_e_alone_is_refused(tmp_path):
    with pytest.raises(JobError, match="Dolby E"):
        facts_of(make(tmp_path / "a.mov", track(*data_bursts(), codec="pcm_s16le")))


@pytest.mark.parametrize("further", ["copies", "data", "voices"])
def test_further_channels_of_a_broadcast_master(tmp_path, further):
    bursts = data_bursts()
    channels = [400, 500, *{"copies": (400, 500), "data": bursts, "voices": (600, 700)}[further]]
    clip = make(tmp_path / "a.mov", *(track(each, codec="pcm_s16le") for each in channels))
    assert len(facts_of(clip).audio) == (4 if further == "voices" else 2)


def test_inputs_in_different_languages_give_none(transcoder, tmp_path):
    clips = [make(tmp_path / f"{tag}.mkv", track(400, language=tag)) for tag in ("eng", "fra")]
    preset = transcoder.preset(WEB, Video=None, Thumbnails=None)
    assert facts_of(transcoder.convert(clips, preset)).audio_language is None


def test_one_track_of_an_alternate_group_plays(transcoder, tmp_path):
    clip = make(tmp_path / "a.mp4", track(400, 400, flags=DEFAULT), track(700, 700, flags=DEFAULT))
    data = bytearray(clip.read_bytes())
    for header in (data.index(b"tkhd"), data.rindex(b"tkhd")):
        data[header + 38 : header + 40] = b"\0\5"
    clip.write_bytes(data)
    assert heard(decode(transcoder.convert(clip, WAV))) == [[400]] * 2


@pytest.mark.parametrize("name", ["a.mp4", "a.ts"])
def test_an_untagged_mono_dub_is_not_the_right_channel(transcoder, tmp_path, name):
    clip = make(tmp_path / name, track(400, flags=DEFAULT), track(600))
    assert heard(decode(transcoder.convert(clip, WAV))) == [[400]] * 2
    assert detail(transcoder) == "The input's audio track 2 was left out."


def test_untagged_mono_tracks_of_one_signal_are_left_and_right(transcoder, tmp_path):
    voice = tone(400, 1, 48000)
    clip = make(tmp_path / "a.mp4", track(voice, flags=DEFAULT), track(voice / 2))
    result = decode(transcoder.convert(clip, WAV))
    assert [result.level(400, side) for side in (0, 1)] == pytest.approx([0.3, 0.15], abs=0.02)


def test_a_default_flag_tells_mono_tracks_from_left_and_right(transcoder, tmp_path):
    clip = make(tmp_path / "a.mkv", track(400), track(600, flags=DEFAULT))
    assert heard(decode(transcoder.convert(clip, WAV))) == [[600]] * 2


@pytest.mark.parametrize(
    ("name", "flags", "channels"),
    [
        ("a.mp4", DEFAULT, 2),
        ("a.mp4", DEFAULT, 1),
        ("a.mp4", 0, 2),
        ("a.mkv", 0, 2),
        ("a.ts", 0, 1),
    ],
)
def test_a_silent_track_does_not_hide_the_voice(transcoder, tmp_path, name, flags, channels):
    tracks = track(*[0] * channels, flags=DEFAULT), track(*[700] * channels, flags=flags)
    clip = make(tmp_path / name, *tracks)
    assert decode(transcoder.convert(clip, WAV)).level(700) == pytest.approx(0.3, abs=0.03)


@pytest.mark.parametrize("kind", ["copy", "mix and parts", "delayed", "surround"])
def test_a_signal_on_several_enabled_tracks_keeps_its_level(transcoder, tmp_path, kind):
    music, voice = np.random.default_rng(1).normal(0, 0.05, (2, 48000)).astype(np.float32)
    music, voice = (np.convolve(each, np.ones(8, "f") / 3, "same") for each in (music, voice))
    whole = music + voice
    others = {
        "copy": [[whole] * 2],
        "mix and parts": [[music] * 2, [voice] * 2],
        "delayed": [[np.roll(whole, 1024)] * 2],
        "surround": [[music, music, voice, 0, 0, 0]],
    }[kind]
    tracks = [track(*rows, flags=DEFAULT, codec="pcm_s16le") for rows in [[whole] * 2, *others]]
    result = decode(
        transcoder.convert(make(tmp_path / "a.mov", *tracks), keeping_channels(transcoder))
    )
    assert np.abs(result.sound - whole).max() < 0.01


@pytest.mark.parametrize("labelled_by", ["layout", "title"])
def test_labelled_mono_tracks_are_one_layout(transcoder, tmp_path, labelled_by):
    # In the order of film, and followed by their downmix.
    labels = {"FL": "L", "FC": "C", "FR": "R", "BL": "Ls", "BR": "Rs", "LFE": "LFE"}
    tracks = [
        track(each, codec="pcm_s16le", **{labelled_by: label if labelled_by == "layout" else title})
        for each, (label, title) in zip(TONES, labels.items(), strict=False)
    ]
    name = "a.mov" if labelled_by == "layout" else "a.mkv"
    clip = make(tmp_path / name, *tracks, track(1000, 1100, codec="pcm_s16le"))
    surround = decode(transcoder.convert(clip, keeping_channels(transcoder)))
    assert heard(surround) == [[400], [600], [500], [900], [700], [800]]
    assert detail(transcoder) == "The input's audio track 7 was left out."
    stereo = decode(transcoder.convert(clip, WAV))
    assert heard(stereo) == [[400, 500, 700, 900], [500, 600, 800, 900]]


def test_a_cameras_further_channels_are_heard(transcoder, tmp_path):
    clip = make(
        tmp_path / "a.mov", *(track(each, codec="pcm_s24le") for each in (400, 500, 700, 0))
    )
    result = decode(transcoder.convert(clip, keeping_channels(transcoder)))
    assert heard(result) == [[400, 700], [500, 700]]


@pytest.mark.parametrize("layout", ["3.0", "5.1(side)", "7.1", "7.1.4"])
@pytest.mark.parametrize("channels", ["1", "2"])
def test_a_downmix_keeps_the_dialogues_loudness(transcoder, tmp_path, layout, channels):
    rows = [700 * (each.name == "FC") for each in av.AudioLayout(layout).channels]
    clip = make(tmp_path / "a.wav", track(*rows, layout=layout, codec="pcm_s16le", seconds=0.2))
    result = decode(transcoder.convert(clip, transcoder.preset(WAV, Audio={"Channels": channels})))
    power = sum(result.level(700, n) ** 2 for n in range(int(channels)))
    assert power**0.5 == pytest.approx(0.3, abs=0.003)


@pytest.mark.parametrize(
    ("layout", "expected"),
    [
        ("7.1", [[400, 600, 700, 800, 1000], [500, 600, 700, 900, 1100]]),
        ("FL+FC+BR", [[400, 500], [500, 600]]),
        ("ambisonic 1", [[400], [400]]),
    ],
)
def test_each_speaker_goes_to_its_side(transcoder, tmp_path, layout, expected):
    rows = [tone(each, 0.2, level=0.1) for each in TONES[: av.AudioLayout(layout).nb_channels]]
    # FLAC and WAV have no mark for ambisonics.
    name, codec = ("a.ogg", "libopus") if "ambi" in layout else ("a.wav", "pcm_s16le")
    clip = make(tmp_path / name, track(*rows, layout=layout, codec=codec))
    assert heard(decode(transcoder.convert(clip, WAV))) == expected


@pytest.mark.parametrize(
    "layout",
    [
        "FL",
        "FL+LFE",
        "downmix",
        "2.1",
        "3 channels",
        "quad",
        "5.1(side)",
        "6.0",
        "6.1",
        "7.1(wide)",
        "16 channels",
        "22.2",
    ],
)
def test_every_channel_reaches_every_output_as_the_matrix_says(layout):
    count = av.AudioLayout(layout).nb_channels
    for channels in range(1, 9):
        frame = av.AudioFrame.from_ndarray(np.eye(count, dtype=np.float32), "fltp", layout)
        frame.sample_rate = 48000
        chain = converter(frame, Route(), 48000, channels)
        [block] = [*chain.feed(frame), *chain.feed(None)]
        matrix = np.array(Route().matrix(frame.layout, channels))
        assert block.to_ndarray() == pytest.approx(matrix, abs=1e-6)
        assert matrix.sum(axis=0).min() > 0.3


def test_a_downmix_beside_its_surround_channels_is_not_added_to_them():
    both, surround = (av.AudioLayout(name) for name in ("FL+FR+FC+LFE+BL+BR+DL+DR", "5.1"))
    assert Route().matrix(both, 2) == [[*row, 0, 0] for row in Route().matrix(surround, 2)]


def distortion(samples, frequency, rate):
    """The share of the amplitude that is not the tone."""
    spectrum = np.abs(np.fft.rfft(samples * np.hanning(len(samples)))) ** 2
    far = np.abs(np.fft.rfftfreq(len(samples), 1 / rate) - frequency) > 100
    return (spectrum[far].sum() / spectrum.sum()) ** 0.5


def test_a_loud_downmix_is_limited_only_where_it_is_loud(transcoder, tmp_path):
    loud = beeps([1.4], 3) * 1.9
    centre = loud + tone(700, 3, level=0.04)
    clip = make(tmp_path / "a.wav", track(loud, loud, centre, *[loud] * 3, codec="pcm_s16le"))
    sound = decode(
        transcoder.convert(clip, transcoder.preset(WAV, Audio={"SampleRate": "48000"}))
    ).sound[0]
    assert len(sound) == 3 * 48000
    assert 0.85 < np.abs(sound).max() < 0.9
    assert distortion(sound[68000:76000], 1000, 48000) < 0.02
    for quiet in (slice(0, 66000), slice(86000, None)):
        assert np.abs(sound[quiet] - centre[quiet] * 0.5**0.5).max() < 1e-4


@pytest.mark.parametrize("seed", range(20))
def test_the_limiter_keeps_every_sample_in_its_place(seed):
    random = np.random.default_rng(seed)
    lengths = [*[4000] * random.integers(0, 8), random.choice([1, 7, 39, 1000, 4000])]
    signal = random.uniform(-0.5, 0.5, (2, sum(lengths))).astype(np.float32)
    signal[0, random.integers(0, sum(lengths), 2)] = random.uniform(1, 20, 2)
    limiter, output = Limiter(HEADROOM), []
    for samples in np.split(signal, np.cumsum(lengths)[:-1], axis=1):
        block = av.AudioFrame.from_ndarray(samples.copy(), "fltp", "stereo")
        block.sample_rate = 8000
        output += limiter.feed(block)
    result = np.concatenate([each.to_ndarray() for each in [*output, *limiter.feed(None)]], axis=1)
    assert np.array_equal(np.sign(result), np.sign(signal))
    assert np.abs(result).max() <= HEADROOM + 1e-6


@pytest.mark.parametrize(
    ("name", "codec", "peak"),
    [("a.wav", "pcm_f32le", 2), ("a.mov", "pcm_f64be", 30000), ("a.wv", "wavpack", 4)],
)
def test_floats_above_full_scale_are_turned_down_as_a_whole(
    transcoder, tmp_path, name, codec, peak
):
    samples = np.concatenate([tone(400, 0.5, level=peak / 4), tone(700, 0.5, level=peak)])
    with av.open(str(tmp_path / name), "w") as container:
        stream = add_audio(container, codec, layout="mono")
        if codec == "wavpack":
            stream.cctx.format = "fltp"
        mux(container, encode_sound(stream, [samples]))
    result = decode(transcoder.convert(tmp_path / name, keeping_channels(transcoder)))
    assert np.abs(result.sound[0] - samples * HEADROOM / peak).max() < 0.012
    assert "turned down" in detail(transcoder)


def test_a_click_in_floats_does_not_mute_the_rest(transcoder, tmp_path):
    samples = tone(400, 1)
    samples[24000] = 1e20
    clip = make(tmp_path / "a.wav", track(samples, codec="pcm_f32le"))
    assert decode(transcoder.convert(clip, WAV)).level(400) > 0.25


def test_a_lossy_track_above_full_scale_does_not_clip(transcoder, tmp_path):
    clip = make(tmp_path / "a.m4a", track(tone(400, 1, level=2)))
    sound = decode(transcoder.convert(clip, WAV)).sound[0]
    assert distortion(sound[4000:-4000], 400, 44100) < 0.03


@pytest.mark.parametrize(
    ("name", "first", "second", "warned"),
    [
        ("a.mp4", (100, 1, DEFAULT), (0, 10, 0), False),
        ("a.mkv", (100, 1, DEFAULT), (0, 10, 0), False),
        ("a.mkv", (100, 10, 0), (0, 10, DEFAULT), True),
        ("a.mp4", (100, 10, 0), (0, 10, DEFAULT), True),
    ],
)
def test_the_video_is_the_default_one_that_moves(transcoder, tmp_path, name, first, second, warned):
    clip = make(tmp_path / name, pictures(*first), pictures(*second), track(400))
    assert decode(transcoder.convert(clip)).numbers == list(range(10))
    assert detail(transcoder) == "The input's video track 1 was left out." * warned


def joined(path, *parts):
    """Each part has its own header, as when a live encoder is given another track."""
    files = [make(path.with_stem(str(n)), *tracks).read_bytes() for n, tracks in enumerate(parts)]
    path.write_bytes(b"".join(files))
    return path


def hide_from_flv_header(path):
    """Leaves no trace of the later track before its first packet."""
    data, tags = path.read_bytes(), []
    position = 13
    while position < len(data):
        end = position + 15 + int.from_bytes(data[position + 1 : position + 4])
        tags.append(data[position:end])
        position = end
    _, *tags = tags  # the metadata
    late = max((8, 9), key=lambda kind: [tag[4:7] for tag in tags if tag[0] == kind][1])
    setup, first = [tag for tag in tags if tag[0] == late][:2]
    tags.remove(setup)
    tags.insert(tags.index(first), setup[:4] + first[4:8] + setup[8:])
    path.write_bytes(data[:4] + bytes([1 if late == 8 else 4]) + data[5:13] + b"".join(tags))


@pytest.mark.parametrize("name", ["a.flv", "declared.ts", "added.ts", "a.mpg"])
def test_audio_that_starts_late_is_found(transcoder, tmp_path, name):
    video, codec = ("mpeg2video", "mp2") if name == "a.mpg" else ("libx264", "aac")
    audio = track(beeps([0.3, 0.85], 1), start=12, codec=codec)
    if name == "added.ts":
        parts = [pictures(0, 110)], [pictures(110, 20, start=11), audio]
        clip = joined(tmp_path / name, *parts)
    else:
        clip = make(tmp_path / name, pictures(0, 130, codec=video), audio)
    if name == "a.flv":
        hide_from_flv_header(clip)
    preset = transcoder.following(MaxWidth="128", MaxHeight="96")
    result = decode(transcoder.convert(clip, preset))
    assert result.numbers == list(range(130))
    assert result.beep_times == pytest.approx([12.3, 12.85], abs=0.03)
    assert result.sound_seconds == pytest.approx(13, abs=0.05)


def test_late_audio_in_a_broadcast_keeps_its_end_across_chunks(chunking, tmp_path):
    # With this delay, many frames share one timestamp.
    audio = track(beeps([0.3], 1), start=35)
    clip = make(tmp_path / "a.ts", pictures(0, 72, rate=2), audio, max_delay="700000")
    preset = chunking.preset(WEB, Video={"FrameRate": "10", "MaxWidth": "128", "MaxHeight": "96"})
    result = decode(chunking.convert(clip, preset))
    assert result.numbers[::5] == list(range(72))
    assert result.beep_times == pytest.approx([35.3], abs=0.03)
    assert result.sound_seconds == pytest.approx(36, abs=0.05)


def test_video_that_starts_late_is_found(transcoder, tmp_path):
    clip = make(tmp_path / "a.flv", pictures(0, 10, start=12), track(beeps([0.5], 13)))
    hide_from_flv_header(clip)
    result = decode(transcoder.convert(clip, transcoder.following(MaxWidth="128", MaxHeight="96")))
    assert result.numbers[-10:] == list(range(10))
    assert result.beep_times == pytest.approx([0.5], abs=0.03)


def test_a_broadcast_goes_on_in_another_track(transcoder, tmp_path):
    first = track(400, 400, codec="mp2", seconds=2)
    clip = make(tmp_path / "a.ts", first, track(600, 600, codec="ac3", start=2, seconds=2))
    result = decode(transcoder.convert(clip, WAV))
    assert heard(result) == [[400, 600]] * 2
    assert result.sound_seconds == pytest.approx(4, abs=0.06)
    assert not detail(transcoder)
