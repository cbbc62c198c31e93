"""Audio codecs, selectors, remixing and labels, through MediaConvert's settings."""

import random
import re
import shutil

import av
import numpy as np
import pytest
from av.stream import Disposition

from reelastic.frontends.mediaconvert.translate.reader import BadSetting
from reelastic.media.audio import pipeline
from reelastic.media.audio.pipeline import Mixer
from reelastic.plan.build import make_plan
from reelastic.spec.failures import Fault, WarningKind
from reelastic.spec.plan import Analysis
from reelastic.spec.sources import LocalFile, Sources
from tests.support.audio import facts_of, heard, make, pictures, track
from tests.support.clocks import recording
from tests.support.media import beeps, decode, make_clip
from tests.support.mediaconvert import (
    Converter,
    aac,
    file_group,
    job_settings,
    output,
    source,
    streaming_group,
)
from tests.support.needs import need_program

FIRST = "Audio Selector 1"
SURROUND = [400, 500, 600, 60, 800, 900]
SURROUND_HEARD = [[400], [500], [600], [], [800], [900]]


@pytest.fixture
def converter(tmp_path):
    return Converter(tmp_path)


@pytest.fixture
def languages(converter):
    """English, then a German commentary, then German."""

    def add(key="a.mkv"):
        commentary = track(500, 500, language="ger", flags=Disposition.comment)
        tracks = [track(400, 400, language="eng"), commentary, track(600, 700, language="ger")]
        return make(converter.inputs / key, pictures(0, 10), *tracks).name

    return add


def codec(name, **settings):
    return {"codecSettings": {"codec": name, f"{name.lower()}Settings": settings}}


def sound(*descriptions, container="MP4", **fields):
    return output(container, videoDescription=None, audioDescriptions=list(descriptions), **fields)


def named(name, description=None, **fields):
    return (description or aac()) | {"audioSourceName": name} | fields


def selecting(key, **selector):
    return source(key, audioSelectors={FIRST: selector})


def remix(*rows):
    mapping = {"outputChannels": [{"inputChannelsFineTune": list(row)} for row in rows]}
    return {"channelsIn": len(rows[0]), "channelsOut": len(rows), "channelMapping": mapping}


def run(converter, inputs, *descriptions, container="MP4"):
    """The one file that comes of it, and the kinds of its warnings."""
    group = file_group(sound(*descriptions or [aac()], container=container))
    [made] = converter.converted(job_settings(inputs, group)).outputs
    return converter.outputs / made.key, [warning.kind for warning in made.warnings]


def failure(converter, inputs, *descriptions):
    group = file_group(sound(*descriptions or [aac()]))
    return converter.convert(job_settings(inputs, group)).failures[0]


def streams(path, describe):
    with av.open(str(path)) as container:
        return [describe(stream) for stream in container.streams.audio]


def test_every_codec_keeps_its_settings(converter):
    make(converter.inputs / "a.mkv", track(400, 500, codec="flac"))
    cases = [
        ("MP4", aac(sampleRate=32000, rateControlMode="VBR"), ("aac", 32000, 2)),
        ("RAW", codec("MP3", bitrate=48000, sampleRate=22050, channels=0), ("mp3", 22050, 2)),
        ("RAW", codec("MP2", bitrate=128000, sampleRate=44100), ("mp2", 44100, 2)),
        ("RAW", codec("WAV", bitDepth=24, format="RF64"), ("pcm_s24le", 44100, 2)),
        ("RAW", codec("FLAC", channels=1, sampleRate=96000), ("flac", 96000, 1)),
        ("RAW", codec("AC3", bitrate=192000, dialnorm=24), ("ac3", 48000, 2)),
        ("RAW", codec("EAC3", codingMode="CODING_MODE_AUTO"), ("eac3", 48000, 2)),
        ("RAW", codec("EAC3", codingMode="CODING_MODE_AUTO", bitrate=32000), ("eac3", 48000, 1)),
        ("OGG", codec("VORBIS", vbrQuality=6, sampleRate=32000), ("vorbis", 32000, 2)),
        ("OGG", codec("OPUS", sampleRate=16000), ("opus", 48000, 2)),
    ]
    outputs = [sound(c[1], container=c[0], nameModifier=f"-{n}") for n, c in enumerate(cases)]
    result = converter.converted(job_settings("a.mkv", file_group(*outputs)))
    paths = [converter.outputs / each.key for each in result.outputs]
    for path, (_, _, expected) in zip(paths, cases, strict=True):
        decoded = decode(path)
        [name] = streams(path, lambda stream: stream.cctx.codec.canonical_name)
        assert (name, decoded.sample_rate, len(decoded.sound)) == expected
        assert heard(decoded) == ([[400], [500]] if expected[2] == 2 else [[400, 500]])
        assert decoded.sound_seconds == pytest.approx(1, abs=0.05)
    assert paths[3].read_bytes().startswith(b"RF64")
    header = int.from_bytes(paths[5].read_bytes()[6:8])  # acmod, dsurmod, lfeon, dialnorm
    assert header >> 5 & 31 == 24


def test_mp3_of_a_higher_quality_is_larger(converter):
    noise = np.random.default_rng(1).uniform(-0.2, 0.2, 48000).astype(np.float32)
    make(converter.inputs / "a.wav", track(noise, codec="pcm_s16le"))

    def size(quality):
        description = codec("MP3", rateControlMode="VBR", vbrQuality=quality)
        return run(converter, "a.wav", description, container="RAW")[0].stat().st_size

    assert size(0) > 2 * size(9)


def test_he_aac_without_its_encoder_is_aac_lc_with_a_warning(converter, languages, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda name: None)
    path, warnings = run(converter, [selecting(languages(), tracks=[1])], aac(codecProfile="HEV1"))
    assert streams(path, lambda stream: stream.profile) == ["LC"]
    assert warnings == [WarningKind.COMPATIBILITY]


SURROUND_CODECS = [
    aac(codingMode="CODING_MODE_5_1", bitrate=384000),
    codec("AC3", codingMode="CODING_MODE_3_2_LFE", lfeFilter="ENABLED"),
    codec("EAC3", lfeFilter="ENABLED", dcFilter="ENABLED"),
]


@pytest.mark.parametrize("container", ["MP4", "M2TS"])
def test_surround_keeps_its_channels_in_order(converter, container):
    make(converter.inputs / "a.mkv", track(*SURROUND, codec="flac"))
    path, warnings = run(converter, "a.mkv", *SURROUND_CODECS, container=container)
    assert not warnings
    for number in range(3):
        decoded = decode(path, number)
        assert heard(decoded) == SURROUND_HEARD
        assert decoded.level(60, 3) == pytest.approx(0.3, abs=0.04)


def test_he_aac_keeps_surround_channels_in_order(converter):
    need_program("aac-enc")
    make(converter.inputs / "a.mkv", track(*SURROUND, codec="flac"))
    description = aac(codecProfile="HEV1", codingMode="CODING_MODE_5_1", bitrate=160000)
    path, warnings = run(converter, "a.mkv", description)
    assert streams(path, lambda stream: stream.profile) == ["HE-AAC"]
    assert heard(decode(path)) == SURROUND_HEARD and not warnings


def test_manifests_state_codecs_channels_languages_and_roles(converter):
    make(
        converter.inputs / "a.mkv", pictures(0, 10), track(*SURROUND, codec="flac", language="fre")
    )
    labels = [
        {"streamName": "Français"},
        {"languageCode": "GER", "languageCodeControl": "USE_CONFIGURED"},
        {"languageCode": "ENG", "audioType": 3},
    ]
    outputs = [
        sound(description | own, container="CMFC", nameModifier=f"-{n}")
        for n, (description, own) in enumerate(zip(SURROUND_CODECS, labels, strict=True))
    ]
    video = output("CMFC", audioDescriptions=None, nameModifier="-v")
    group = streaming_group("cmaf", video, *outputs, segmentLength=1, fragmentLength=1)
    converter.converted(job_settings("a.mkv", group))
    master, mpd = ((converter.outputs / f"a.{end}").read_text() for end in ("m3u8", "mpd"))
    french, german, described = (tag for tag in master.splitlines() if "TYPE=AUDIO" in tag)
    assert all('CHANNELS="6"' in tag for tag in (french, german, described))
    assert 'LANGUAGE="fr"' in french and 'NAME="Français"' in french
    assert 'LANGUAGE="de"' in german
    assert 'LANGUAGE="fr"' in described and "describes-video" in described
    assert all(name in master and name in mpd for name in ("mp4a.40.2", "ac-3", "ec-3"))
    assert 'lang="de"' in mpd and "Français" in mpd
    for number in range(3):
        assert heard(decode(converter.outputs / f"a-{number}.m3u8")) == SURROUND_HEARD


@pytest.mark.parametrize(
    ("key", "selector"),
    [
        ("a.mkv", {"tracks": [3]}),
        ("a.mkv", {"selectorType": "STREAM", "streams": [4]}),
        ("a.mkv", {"selectorType": "LANGUAGE_CODE", "languageCode": "DEU"}),
        ("a.ts", {"selectorType": "PID", "pids": [0x103]}),
    ],
)
def test_a_selector_finds_its_track(converter, languages, key, selector):
    path, warnings = run(converter, [selecting(languages(key), **selector)])
    assert heard(decode(path)) == [[600], [700]]
    assert streams(path, lambda stream: stream.language) == ["ger"]
    assert not warnings


def test_a_selected_track_may_outlast_the_default_one(converter):
    make(converter.inputs / "a.mkv", track(400, 400), track(500, 500, seconds=2, language="ger"))
    path, _ = run(converter, [selecting("a.mkv", tracks=[2])])
    assert decode(path).sound_seconds == pytest.approx(2, abs=0.05)


def test_a_job_that_chooses_nothing_hears_of_the_other_tracks(converter, languages):
    assert run(converter, languages())[1] == [WarningKind.TRACK_LEFT_OUT]


@pytest.mark.parametrize(
    ("selectors", "cause"),
    [
        ({FIRST: {"tracks": [4]}}, "no audio track 4 .* it has track 1, track 2, track 3"),
        ({FIRST: {"languageCode": "FRA"}}, "no audio in fra .* aac in eng, aac in ger"),
        ({FIRST: {"remixSettings": remix([0, 0, 0])}}, "from 3 channels, and the input gives 2"),
        ({}, "no input has an audio selector"),
    ],
)
def test_what_the_input_lacks_is_named(converter, languages, selectors, cause):
    found = failure(converter, [source(languages(), audioSelectors=selectors)])
    assert found.kind == Fault.INVALID
    assert re.search(cause, found.message)


def test_joined_inputs_fall_back_to_their_default_and_then_to_silence(converter, languages):
    key = languages()
    make_clip(converter.inputs / "mute.mp4", 1, audio=None)
    inputs = [
        source(key, audioSelectors={FIRST: {}, "dub": {"tracks": [3]}}),
        selecting(key, tracks=[2], defaultSelection="DEFAULT"),
        selecting(key, defaultSelection="NOT_DEFAULT"),
        selecting("mute.mp4", defaultSelection="DEFAULT"),
    ]
    path, warnings = run(converter, inputs, named("dub"))
    decoded = decode(path)
    whole, seconds = decoded.sound, []
    for second in range(4):
        decoded.sound = whole[:, second * 48000 + 9600 : second * 48000 + 38400]
        seconds.append(heard(decoded))
    assert seconds == [[[600], [700]], [[500], [500]], [[], []], [[], []]]
    assert warnings == [WarningKind.NO_AUDIO]


def test_an_input_without_audio_gives_a_silent_track(converter):
    make_clip(converter.inputs / "mute.mp4", 1, audio=None)
    path, warnings = run(converter, "mute.mp4")
    assert decode(path).sound_seconds == pytest.approx(1, abs=0.03)
    assert warnings == [WarningKind.NO_AUDIO]


@pytest.mark.parametrize("container", ["MP4", "M2TS"])
def test_several_tracks_are_tagged(converter, languages, container):
    selectors = {"en": {"tracks": [1]}, "de": {"tracks": [3]}}
    descriptions = [
        named("de", streamName="Deutsch", languageCode="FRA"),
        named("en", customLanguageCode="pt-BR", languageCodeControl="USE_CONFIGURED"),
        named("en", aac(audioDescriptionBroadcasterMix="BROADCASTER_MIXED_AD")),
        named("en", audioType=2),
    ]
    inputs = [source(languages(), audioSelectors=selectors)]
    path, _ = run(converter, inputs, *descriptions, container=container)
    assert streams(path, lambda stream: stream.language) == ["ger", "por", "eng", "eng"]
    flags = streams(path, lambda stream: stream.disposition)
    assert [bool(each & Disposition.visual_impaired) for each in flags] == [0, 0, 1, 0]
    assert [bool(each & Disposition.hearing_impaired) for each in flags] == [0, 0, 0, 1]
    assert [heard(decode(path, n))[0] for n in range(2)] == [[600], [400]]
    if container == "MP4":
        assert [bool(each & Disposition.default) for each in flags] == [1, 0, 0, 0]
        assert streams(path, lambda stream: stream.metadata["handler_name"])[0] == "Deutsch"


@pytest.mark.parametrize(
    ("selector", "expected"),
    [({}, [400, 500, 600]), ({"selectorType": "LANGUAGE_CODE", "languageCode": "GER"}, [500, 600])],
)
def test_a_dynamic_selector_makes_a_track_of_each(converter, languages, selector, expected):
    given = source(languages(), audioSelectors={}, dynamicAudioSelectors={"all": selector})
    path, warnings = run(converter, [given], named("all"))
    count = len(streams(path, id))
    assert [heard(decode(path, n))[0][0] for n in range(count)] == expected
    assert not warnings


@pytest.mark.parametrize("offset", [300, -300])
@pytest.mark.parametrize("external", [False, True])
def test_an_offset_moves_the_audio(converter, offset, external):
    make_clip(converter.inputs / "a.mp4", 2, flashes=[0.5])
    make(converter.inputs / "dub.wav", track(beeps([1], 5), codec="pcm_s16le"))
    selector = {"externalAudioFileInput": "s3://in/dub.wav"} if external else {}
    decoded = decode(run(converter, [selecting("a.mp4", offset=offset, **selector)])[0])
    assert decoded.beep_times == pytest.approx([0.5 + external / 2 + offset / 1000], abs=0.005)
    assert decoded.sound_seconds == pytest.approx(2, abs=0.03)


def test_clips_cut_a_dub_too(converter):
    make_clip(converter.inputs / "a.mp4", 3, audio=None)
    make(converter.inputs / "dub.wav", track(beeps([0.2, 1.2, 2.2], 3), codec="pcm_s16le"))
    given = selecting("a.mp4", externalAudioFileInput="s3://in/dub.wav", offset=100)
    given["inputClippings"] = [
        {"startTimecode": "00:00:01:00", "endTimecode": "00:00:01:14"},
        {"startTimecode": "00:00:02:05"},
    ]
    assert decode(run(converter, [given])[0]).beep_times == pytest.approx([0.3, 0.7], abs=0.005)


def test_a_clip_of_audio_alone_has_its_last_frame(converter):
    make(converter.inputs / "a.wav", track(400, codec="pcm_s16le"))
    one = {"startTimecode": "00:00:00:03", "endTimecode": "00:00:00:03"}
    group = file_group(sound(codec("WAV", sampleRate=48000), container="RAW"))
    converter.converted(job_settings([source("a.wav", inputClippings=[one])], group))
    assert decode(converter.outputs / "a.wav").sound.shape[-1] == 48000 // 30


def test_a_dub_that_cannot_be_used_is_named(converter, languages):
    converter.add(b"not audio" * 100, "bad.wav")
    for key, kind in (("bad.wav", Fault.UNRECOGNISED), ("gone.wav", Fault.NOT_FOUND)):
        found = failure(
            converter, [selecting(languages(), externalAudioFileInput=f"s3://in/{key}")]
        )
        assert (found.kind, key in found.message) == (kind, True)


@pytest.mark.parametrize(
    ("files", "mode", "expected"),
    [
        ([[f] for f in SURROUND], "5_1", SURROUND_HEARD),
        ([[f] for f in SURROUND], "2_0", [[400, 600, 800], [500, 600, 900]]),
        ([[400, 500], [600, 700], [800]], "2_0", [[400, 600, 800], [500, 700, 800]]),
    ],
)
def test_a_group_combines_files(converter, languages, files, mode, expected):
    selectors = {}
    for number, channels in enumerate(files):
        make(converter.inputs / f"{number}.wav", track(*channels, codec="pcm_s16le"))
        selectors[str(number)] = {"externalAudioFileInput": f"s3://in/{number}.wav"}
    groups = {"all": {"audioSelectorNames": list(selectors)}}
    given = source(languages(), audioSelectors=selectors, audioSelectorGroups=groups)
    description = named("all", aac(codingMode=f"CODING_MODE_{mode}", bitrate=256000))
    assert heard(decode(run(converter, [given], description)[0])) == expected


@pytest.mark.parametrize("seed", range(4))
def test_remixing_multiplies_the_selector_s_matrix_by_the_description_s(converter, seed):
    draw = random.Random(seed)
    between, last = draw.choice([2, 4, 10]), draw.choice([1, 2, 6])
    first, second = (
        [[draw.choice([-60, -60, -18.5, -12]) for _ in range(columns)] for _ in range(rows)]
        for rows, columns in ((between, 3), (last, between))
    )
    make(converter.inputs / "a.mkv", track(400, 500, codec="flac"), track(600, codec="flac"))
    given = selecting("a.mkv", tracks=[2, 1], remixSettings=remix(*first))
    description = codec("WAV", channels=0, bitDepth=24) | {"remixSettings": remix(*second)}
    decoded = decode(run(converter, [given], description, container="RAW")[0])
    for channel, row in enumerate(second):
        for column, frequency in enumerate([600, 400, 500]):
            paths = [(gain, line[column]) for gain, line in zip(row, first, strict=True)]
            gain = sum(10 ** (sum(path) / 20) for path in paths if -60 not in path)
            assert decoded.level(frequency, channel) == pytest.approx(0.3 * gain, abs=2e-4)


def test_each_track_is_decoded_once_for_all_its_encodes(converter, languages, monkeypatch):
    selectors = {"en": {"tracks": [1]}, "both": {"tracks": [1, 3]}}
    descriptions = [named("en"), named("en", aac(sampleRate=44100)), named("both")]
    given = source(languages(), audioSelectors=selectors)
    spec = converter.translate(job_settings([given], file_group(sound(*descriptions))))
    path = converter.inputs / "a.mkv"
    plan = make_plan(spec, [facts_of(path)], Analysis({}), converter.settings)
    opened, parts = [], pipeline.track_parts
    monkeypatch.setattr(pipeline, "track_parts", lambda *a: opened.append(a[2]) or parts(*a))
    mixes = [encode.audio_mix for encode in plan.audio.values()]
    blocks = Mixer(plan, plan.timelines[0], Sources([LocalFile(path)])).blocks(mixes)
    assert len({mix for mix, block in blocks if block}) == 3
    assert sorted(opened) == [1, 3]


@pytest.mark.parametrize(
    ("description", "pointer"),
    [
        (aac(codecProfile="XHE"), "aacSettings/codecProfile"),
        (aac(codecProfile="HEV2", codingMode="CODING_MODE_1_0"), "aacSettings/codingMode"),
        (codec("MP3", bitrate=100000), "mp3Settings/bitrate"),
        (codec("AC3", codingMode="CODING_MODE_3_2_LFE", bitrate=128000), "ac3Settings/bitrate"),
        (codec("EAC3", bitstreamMode="COMMENTARY"), "eac3Settings/bitstreamMode"),
        (aac() | {"remixSettings": remix([0, 0])}, "0/remixSettings"),
        (aac() | {"remixSettings": remix([0, 0], [0])}, "outputChannels/1"),
        (aac() | {"customLanguageCode": "zz"}, "0/customLanguageCode"),
    ],
)
def test_bad_settings_are_refused_with_their_pointer(converter, description, pointer):
    with pytest.raises(BadSetting, match=f"{pointer}: "):
        converter.translate(job_settings("a.mp4", file_group(sound(description))))


PASSTHROUGH = {"codecSettings": {"codec": "PASSTHROUGH"}}


def audio_packets(path, number=0):
    with av.open(str(path)) as container:
        return [bytes(packet) for packet in container.demux(audio=number) if packet.size]


@pytest.mark.parametrize("name", ["aac", "ac3", "eac3"])
def test_passthrough_copies_the_selected_track(converter, name):
    tracks = track(400, 400), track(*SURROUND, codec=name)
    path = make(converter.inputs / "a.mp4", pictures(0, 10), *tracks)
    second = source("a.mp4", audioSelectors={FIRST: {"tracks": [2]}})
    muxed = output("M3U8", audioDescriptions=[PASSTHROUGH], nameModifier="_h")
    groups = (
        file_group(output(audioDescriptions=[PASSTHROUGH])),
        streaming_group("hls", muxed),
        streaming_group("dashIso", sound(PASSTHROUGH, container="MPD", nameModifier="_d")),
    )
    result = converter.converted(job_settings([second], *groups))

    assert not any(each.warnings for each in result.outputs)
    for key in ("a.mp4", "a_d.mp4"):
        assert audio_packets(converter.outputs / key) == audio_packets(path, 1)
    assert heard(decode(converter.outputs / "a_h.m3u8")) == SURROUND_HEARD


@pytest.mark.parametrize("name", ["aac", "ac3"])
def test_passthrough_of_a_clip_is_encoded_with_a_warning(converter, name):
    make(converter.inputs / "a.mp4", pictures(0, 10), track(400, 500, codec=name))
    clipped = source("a.mp4", inputClippings=[{"startTimecode": "00:00:00:05"}])
    result = converter.converted(job_settings([clipped], file_group(sound(PASSTHROUGH))))

    assert [each.kind for each in result.outputs[0].warnings] == [WarningKind.COMPATIBILITY]
    assert facts_of(converter.outputs / "a.mp4").audio[0].codec == name
    assert heard(decode(converter.outputs / "a.mp4")) == [[400], [500]]


def test_passthrough_of_fragments_whose_stamps_repeat(converter):
    def late(_, time):
        """FFmpeg 5 stamps audio so, if each frame is a fragment."""
        return 0.032 * (1 < time < 2 and round(time / 0.032) % 2)

    path = recording(converter.inputs / "a.m4s", late, tracks=["audio"])
    converter.converted(job_settings("a.m4s", file_group(sound(PASSTHROUGH))))
    assert audio_packets(converter.outputs / "a.mp4") == audio_packets(path)


def test_passthrough_names_a_codec_that_it_cannot_take(converter):
    make(converter.inputs / "a.mkv", track(400, 500, codec="flac"))
    [failure] = converter.convert(job_settings("a.mkv", file_group(sound(PASSTHROUGH)))).failures
    assert failure.kind == Fault.INVALID and "flac audio cannot be passed" in failure.message
