"""Loudness normalisation, checked with FFmpeg's own meter."""

import csv
import subprocess

import av
import numpy as np
import pytest
from av.filter import Graph

from reelastic.media.audio.limiter import HEADROOM, Limiter
from reelastic.media.audio.loudness import Meter, Normaliser
from reelastic.media.audio.mixing import Format
from reelastic.spec.failures import WarningKind
from tests.support.audio import heard, make, pictures, track
from tests.support.media import decode, tone
from tests.support.mediaconvert import Converter, aac, file_group, job_settings, output, source
from tests.support.needs import need_program
from tests.support.presets import WAV


def ebur128(path, number=0):
    """Integrated loudness and true peak."""
    with av.open(str(path)) as container:
        stream, graph = container.streams.audio[number], Graph()
        meter = graph.add("ebur128", "metadata=1:peak=true")
        graph.link_nodes(graph.add_abuffer(template=stream), meter, graph.add("abuffersink"))
        graph.configure()
        found = {}
        for frame in [*container.decode(stream), None]:
            graph.push(frame)
            try:
                while True:
                    found |= graph.pull().metadata
            except (BlockingIOError, EOFError):
                pass
    return float(found["lavfi.r128.I"]), 20 * np.log10(float(found["lavfi.r128.true_peak"]))


def music(seconds, level):
    """Drums over a chord."""
    time = np.arange(seconds * 48000) / 48000
    noise = np.random.default_rng(0).uniform(-1, 1, len(time))
    drums = np.exp(-25 * (time % 0.5)) * np.sin(377 * time) + np.exp(-50 * (time % 0.3)) * noise / 2
    chord = sum(tone(each, seconds, level=0.08) for each in (220, 277, 330))
    return (level * (drums + chord)).astype(np.float32)


def normalising(description=None, **settings):
    return (description or aac(bitrate=128000)) | {"audioNormalizationSettings": settings}


def convert(converter, keys, *descriptions, video=False):
    picture = {} if video else {"videoDescription": None}
    group = file_group(output(audioDescriptions=list(descriptions), **picture))
    [made] = converter.converted(job_settings([source(key) for key in keys], group)).outputs
    return converter.outputs / made.key, [warning.kind for warning in made.warnings]


def frames(samples, rate=48000, layout="stereo"):
    for part in np.array_split(samples, range(rate // 2, samples.shape[1], rate // 2), axis=1):
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(part, np.float32), "fltp", layout)
        frame.sample_rate = rate
        yield frame
    yield None


def measured(samples, rate=48000, layout="stereo"):
    meter = Meter(Format(rate, len(samples)))
    for frame in frames(samples, rate, layout):
        meter.feed(frame)
    return meter


def test_speech_reaches_a_target_that_needs_the_limiter(tmp_path):
    converter = Converter(tmp_path)
    words = "The quick brown fox jumps over the lazy dog, and takes a long nap by the pond."
    subprocess.run([need_program("espeak-ng"), "-w", converter.inputs / "a.wav", words], check=True)
    mp3 = {"codecSettings": {"codec": "MP3", "mp3Settings": {"bitrate": 128000}}}
    wanted = [
        normalising(each, targetLkfs=-16, truePeakLimiterThreshold=-2) for each in (None, mp3)
    ]
    path, warnings = convert(converter, ["a.wav"], *wanted)
    for number in range(2):
        loudness, peak = ebur128(path, number)
        assert loudness == pytest.approx(-16, abs=0.5) and peak <= -2
    assert not warnings


def test_a_joined_programme_in_chunks_gets_one_gain(tmp_path):
    converter = Converter(tmp_path, chunk_seconds=2)
    for key, level in (("a.mkv", 0.05), ("b.mkv", 0.1)):
        sound = music(3, level)
        make(converter.inputs / key, pictures(0, 30), track(sound, sound, codec="flac"))
    path, warnings = convert(converter, ["a.mkv", "b.mkv"], normalising(), video=True)
    loudness, peak = ebur128(path)
    assert loudness == pytest.approx(-23, abs=0.5) and peak <= 0 and not warnings
    first, second = np.split(decode(path).sound[0, :288000], 2)
    assert second.std() / first.std() == pytest.approx(2, rel=0.02)


def test_music_stays_under_the_limit_after_the_codec(tmp_path):
    converter = Converter(tmp_path)
    make(converter.inputs / "a.mkv", track(music(4, 0.1), music(4, 0.08), codec="flac"))
    wanted = normalising(targetLkfs=-17, truePeakLimiterThreshold=-4)
    path, warnings = convert(converter, ["a.mkv"], wanted)
    loudness, peak = ebur128(path)
    assert loudness == pytest.approx(-17, abs=0.5) and peak <= -4 and not warnings


def test_a_target_out_of_reach_keeps_the_limit_and_warns(tmp_path):
    converter = Converter(tmp_path)
    make(converter.inputs / "a.mkv", track(music(1, 0.1), codec="flac"))
    wanted = normalising(targetLkfs=-2, truePeakLimiterThreshold=-8)
    path, warnings = convert(converter, ["a.mkv"], wanted)
    assert ebur128(path)[1] <= -8 and warnings == [WarningKind.AUDIO_LEVEL]


@pytest.mark.parametrize(("level", "gate"), [(0, -70), (0.003, -40)])
def test_audio_below_the_gate_is_left_as_it_is(tmp_path, level, gate):
    converter = Converter(tmp_path)
    make(converter.inputs / "a.mkv", track(tone(400, 1, level=level), codec="flac"))
    path, warnings = convert(converter, ["a.mkv"], normalising(correctionGateLevel=gate))
    assert decode(path).level(400) == pytest.approx(level, abs=3e-4)
    assert warnings == [WarningKind.AUDIO_LEVEL]


def test_measuring_alone_writes_a_log_and_changes_nothing(tmp_path):
    converter = Converter(tmp_path)
    make(converter.inputs / "a.mkv", track(400, 400, seconds=3, codec="flac"))
    log = {"loudnessLogging": "LOG", "peakCalculation": "TRUE_PEAK"}
    path, _ = convert(converter, ["a.mkv"], normalising(algorithmControl="MEASURE_ONLY", **log))
    assert decode(path).level(400) == pytest.approx(0.3, abs=0.01)
    with (converter.outputs / "a_loudness.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["Seconds"] for row in rows] == ["1", "2", "3"]
    last = float(rows[-1]["IntegratedLoudness"]), float(rows[-1]["TruePeak"])
    assert last == pytest.approx(ebur128(path), abs=0.15)


def test_the_first_api_chooses_language_and_loudness(transcoder, tmp_path):
    tracks = track(400, 400, language="eng"), track(500, 500, language="ger")
    job = transcoder.run(
        Input={"Key": transcoder.add(make(tmp_path / "a.mkv", *tracks))},
        Output={"Key": "a.wav", "PresetId": WAV},
        UserMetadata={"reelastic:audio-language": "de", "reelastic:loudness": "-18.5"},
    )
    assert (job.status, job.outputs[0].status_detail) == ("Complete", None)
    assert heard(decode(transcoder.outputs / "a.wav")) == [[500], [500]]
    assert ebur128(transcoder.outputs / "a.wav")[0] == pytest.approx(-18.5, abs=0.1)


@pytest.mark.parametrize("rate", [22050, 44100, 48000, 96000])
def test_the_meter_reads_ebu_tech_3341_s_tone_and_gates_its_quiet_parts(rate):
    loud, quiet = (tone(1000, 2, rate, 10 ** (level / 20)) for level in (-23, -50))
    assert measured(np.stack([loud] * 2), rate).loudness(True) == pytest.approx(-23, abs=0.1)
    meter = measured(np.stack([np.concatenate([loud, loud, loud, quiet, quiet, quiet])] * 2), rate)
    assert meter.loudness(True) == pytest.approx(-23.1, abs=0.1)
    assert meter.loudness(False) == pytest.approx(-26, abs=0.1)


def test_the_meter_weights_surround_channels_and_finds_peaks_between_samples():
    def alone(channel):
        return measured(np.eye(6)[:, [channel]] * tone(1000, 1, level=0.1), layout="5.1")

    levels = [alone(channel).loudness(True) for channel in (0, 2, 3, 5)]
    assert levels == pytest.approx([-23, -23, -np.inf, -21.5], abs=0.1)
    between = 0.5 * np.sin(np.pi * (np.arange(48000) / 2 + 1 / 4))
    assert measured(np.stack([between] * 2)).peaks()[50] == pytest.approx(-6, abs=0.1)


@pytest.mark.parametrize("seed", range(6))
def test_the_limiter_keeps_the_ceiling_and_the_length_and_does_what_was_foreseen(seed):
    draw = np.random.default_rng(seed)
    count, gain, ceiling = draw.integers(1, 100_000), draw.uniform(0, 15), draw.uniform(-8, 0)
    bursts = np.repeat(draw.uniform(0, 1, 100) ** 4, 1000)[:count]
    samples = np.stack([bursts * tone(f, 3, level=1)[:count] + 0.01 for f in (300, 2100)])
    normaliser = Normaliser(Format(48000, 2), gain, ceiling)
    made = np.hstack([b.to_ndarray() for f in frames(samples) for b in normaliser.feed(f)])
    assert made.shape == samples.shape
    assert measured(made).peaks().max() <= ceiling + 0.1
    foreseen = normaliser.meter.limited_loudness(gain, ceiling, True)
    assert measured(made).loudness(True) == pytest.approx(foreseen, abs=0.4)


@pytest.mark.parametrize("ceiling", [1, HEADROOM])
@pytest.mark.parametrize("sample", [1.0001, -1.0001, 2, 300, np.nan, -np.inf])
def test_the_quick_look_for_peaks_misses_none(ceiling, sample):
    samples = np.zeros((2, 48000))
    samples[1, 30000] = sample * ceiling
    limiter = Limiter(ceiling)
    made = np.hstack([b.to_ndarray() for f in frames(samples) for b in limiter.feed(f)])
    assert np.abs(made).max() <= ceiling * 1.00001
