"""Bad input ends in its own code, names its cause and leaves nothing behind."""

import random
import re
import uuid

import av
import pytest

from tests.support.media import decode, make_clip, make_image
from tests.support.presets import MP3, SMALL_MP4, WEB
from tests.support.service import Service

FAST_START = {"container_options": {"movflags": "faststart"}}
CENC = {"encryption_scheme": "cenc-aes-ctr", "encryption_key": "1" * 32, "encryption_kid": "2" * 32}
PCM = {"video": None, "audio": "pcm_s16le"}


@pytest.fixture(scope="module")
def limited(tmp_path_factory):
    """A service with limits that small files reach."""
    limits = {"max_input_side": 400, "max_input_seconds": 10, "strict_tracks": True}
    started = Service(tmp_path_factory.mktemp("service"), **limits)
    try:
        yield started.start()
    finally:
        started.close()


def detail(service, files, *, inputs=None, extra=(), **output):
    """Runs a job that must fail, and gives its code and message."""
    folder = uuid.uuid4().hex
    (service.bucket("in") / folder).mkdir()
    for file in [*files, *extra]:
        (service.bucket("in") / folder / file.name).write_bytes(file.read_bytes())
    for mark in output.get("Watermarks", ()):
        mark["InputKey"] = f"{folder}/{mark['InputKey']}"
    job = service.run(
        service.pipeline(),
        Inputs=[{"Key": f"{folder}/{file.name}"} | (inputs or {}) for file in files],
        Output={"Key": f"{folder}/out", "PresetId": SMALL_MP4} | output,
        OutputKeyPrefix=f"{folder}/",
    )
    assert job["Status"] == "Error"
    assert not (service.bucket("out") / folder).exists()
    code, message = re.fullmatch(r"(\d{4}) \S{36}: (.*)", job["Output"]["StatusDetail"]).groups()
    return int(code), message


def written(path, data):
    path.write_bytes(data)
    return path


@pytest.mark.causes(4000)
@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"name,size\nclip,12\n" * 100,
        b"ffconcat version 1.0\nfile good.mp4\n",
        b"#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\ngood.mp4\n#EXT-X-ENDLIST\n",
    ],
    ids=["empty", "text", "concat list", "playlist"],
)
def test_what_is_not_media(service, tmp_path, content):
    good = make_clip(tmp_path / "good.mp4", 0.2)
    code, message = detail(service, [written(tmp_path / "a.mp4", content)], extra=[good])
    assert (code, "could not interpret the media file" in message) == (4000, True)


@pytest.mark.causes(4000)
def test_a_wrong_container_override(service, tmp_path):
    clip = make_clip(tmp_path / "a.mp4", 0.2)
    code, message = detail(service, [clip], inputs={"Container": "webm"})
    assert (code, "Container to auto" in message) == (4000, True)


@pytest.mark.causes(4001)
def test_too_many_pixels(limited, tmp_path):
    code, message = detail(limited, [make_clip(tmp_path / "a.mp4", 0.2, size=(402, 64))])
    assert (code, "402x64" in message, "400 pixels" in message) == (4001, True, True)


@pytest.mark.causes(1000)
def test_too_long(limited, tmp_path):
    code, message = detail(limited, [make_clip(tmp_path / "a.mp4", 12, rate=1, audio=None)])
    assert (code, "limit is 10 s" in message) == (1000, True)


@pytest.mark.causes(4003)
@pytest.mark.parametrize(
    "content", [b"\x89PNG\r\n\x1a\nbroken", b"ffconcat version 1.0\nfile a.mp4\n"]
)
def test_an_unreadable_watermark(service, tmp_path, content):
    marks = [{"PresetWatermarkId": "TopLeft", "InputKey": "logo.png"}]
    extra = [written(tmp_path / "logo.png", content)]
    code, message = detail(
        service, [make_clip(tmp_path / "a.mp4", 0.2)], extra=extra, Watermarks=marks
    )
    assert (code, "logo.png" in message) == (4003, True)


@pytest.mark.causes(4004)
def test_a_huge_watermark(limited, tmp_path):
    marks = [{"PresetWatermarkId": "TopLeft", "InputKey": "logo.png"}]
    extra = [make_image(tmp_path / "logo.png", (500, 20))]
    code, message = detail(
        limited, [make_clip(tmp_path / "a.mp4", 0.2)], extra=extra, Watermarks=marks
    )
    assert (code, "500x20" in message) == (4004, True)


@pytest.mark.causes(4006)
def test_a_codec_with_no_decoder(service, tmp_path):
    data = (
        make_clip(tmp_path / "a.mkv", 0.2)
        .read_bytes()
        .replace(b"V_MPEG4/ISO/AVC", b"V_NOBODY/KNOWS!")
    )
    code, message = detail(service, [written(tmp_path / "a.mkv", data)])
    assert (code, "video codec" in message) == (4006, True)


@pytest.mark.causes(4006)
@pytest.mark.parametrize(
    ("name", "fields", "named"),
    [
        ("a.mkv", {"pix_fmt": "yuv444p", "colorspace": 8}, "colour matrix (8)"),
        ("a.wav", PCM | {"sample_rate": 3_000_000}, "3000000 Hz"),
        ("a.mp4", {"container_options": CENC}, "DRM"),
    ],
)
def test_what_decodes_but_cannot_be_converted(service, tmp_path, name, fields, named):
    code, message = detail(service, [make_clip(tmp_path / name, 0.08, **fields)])
    assert (code, named in message) == (4006, True)


@pytest.mark.causes(4007)
@pytest.mark.parametrize(
    ("name", "fields", "declared"),
    [
        ("a.mp4", FAST_START, "4.00 s"),
        ("index-last.mp4", {}, "bytes"),
        ("a.mkv", {}, "4.0"),
        ("a.flv", {}, "4.0"),
        ("a.avi", {"video": "mpeg4", "audio": None}, "4.00 s"),
        ("a.mp3", {"video": None, "audio": "libmp3lame"}, "4.00 s"),
        ("a.flac", {"video": None, "audio": "flac"}, "4.00 s"),
        ("a.wav", PCM, "4.00 s"),
        ("a.w64", PCM, "4.00 s"),
        ("rf64.wav", PCM | {"container_options": {"rf64": "always"}}, "4.00 s"),
        ("a.wmv", {"video": "wmv2", "audio": "mp2"}, "4.0"),
    ],
)
def test_a_cut_off_upload(service, tmp_path, name, fields, declared):
    data = make_clip(tmp_path / name, 4, **fields).read_bytes()
    code, message = detail(service, [written(tmp_path / name, data[: len(data) * 6 // 10])])
    assert (code, declared in message, "ends after" in message) == (4007, True, True)


def with_damage(path, frames):
    data = bytearray(path.read_bytes())
    with av.open(str(path)) as container:
        for number, packet in enumerate(container.demux(video=0)):
            if number in frames:
                data[packet.pos : packet.pos + packet.size] = b"\xff" * packet.size
    return written(path, data)


@pytest.mark.causes(4007)
@pytest.mark.parametrize("frames", [range(100), range(5, 70)], ids=["all", "most"])
def test_mostly_damaged_video(service, tmp_path, frames):
    assert detail(service, [with_damage(make_clip(tmp_path / "a.mp4", 4), frames)])[0] == 4007


def test_a_few_damaged_frames_give_the_full_length_and_a_warning(chunking, tmp_path):
    result = decode(chunking.convert(with_damage(make_clip(tmp_path / "a.mp4", 3), [30, 31])))
    assert (result.numbers[:30], result.numbers[50:]) == (list(range(30)), list(range(50, 75)))
    assert "damaged" in chunking.job.outputs[0].status_detail


@pytest.mark.causes(4008)
def test_a_missing_track(service, limited, tmp_path):
    silent = make_clip(tmp_path / "silent.mp4", 0.2, audio=None)
    unseen = make_clip(tmp_path / "unseen.mp4", 0.2, video=None)
    for used, clip, preset, track in [
        (service, unseen, SMALL_MP4, "video"),
        (service, silent, MP3, "audio"),
        (limited, silent, SMALL_MP4, "audio"),
    ]:
        code, message = detail(used, [clip], PresetId=preset)
        assert (code, f"has no {track}." in message) == (4008, True)


def test_a_silent_input_gives_video_and_a_warning(transcoder, tmp_path):
    result = decode(transcoder.convert(make_clip(tmp_path / "a.mp4", 0.2, audio=None)))
    assert (len(result.frames), result.sound) == (5, None)
    assert "has no audio" in transcoder.job.outputs[0].status_detail


@pytest.mark.causes(4014)
def test_a_clip_that_starts_after_the_end(service, tmp_path):
    span = {"TimeSpan": {"StartTime": "00:00:02"}}
    code, message = detail(service, [make_clip(tmp_path / "a.mp4", 1)], inputs=span)
    assert (code, "1.000 s long" in message) == (4014, True)


@pytest.mark.parametrize(
    ("second", "code", "named"),
    [
        pytest.param({"size": (160, 120)}, 4023, "160x120", marks=pytest.mark.causes(4023)),
        pytest.param({"video": None}, 4025, "input #2", marks=pytest.mark.causes(4025)),
        pytest.param({"audio": None}, 4026, "input #2", marks=pytest.mark.causes(4026)),
    ],
)
def test_inputs_that_cannot_be_stitched(service, tmp_path, second, code, named):
    clips = [make_clip(tmp_path / "a.mp4", 0.2), make_clip(tmp_path / "b.mp4", 0.2, **second)]
    found, message = detail(service, clips)
    assert (found, named in message) == (code, True)


@pytest.mark.causes(4024)
def test_stitched_thumbnails_of_different_sizes(service, tmp_path):
    fields = service.client.read_preset(Id=WEB)["Preset"]
    fields["Video"]["PaddingPolicy"] = "Pad"
    parts = {name: fields[name] for name in ("Container", "Video", "Audio", "Thumbnails")}
    preset = service.client.create_preset(Name="padded", **parts)["Preset"]["Id"]
    clips = [make_clip(tmp_path / f"{w}.mp4", 0.2, size=(w, 96)) for w in (128, 160)]
    assert detail(service, clips, PresetId=preset, ThumbnailPattern="{count}")[0] == 4024


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("a.mp4", FAST_START),
        ("a.ts", {}),
        ("a.webm", {"video": "libvpx", "audio": "libopus"}),
        ("a.avi", {"video": "mpeg4", "audio": "mp2"}),
    ],
)
def test_mutated_media_completes_or_gets_an_input_code(transcoder, tmp_path, name, fields):
    clean = make_clip(tmp_path / name, 0.6, size=(96, 48), **fields).read_bytes()
    chance = random.Random(name)
    for number in range(12):
        data = bytearray(clean)
        for _ in range(chance.choice([1, 5, 50])):
            reach = chance.choice([1500, len(data)])  # headers do the most harm
            data[chance.randrange(reach)] = chance.choice([0, 255, chance.randrange(256)])
        key = transcoder.add(bytes(data), f"{number}-{name}")
        [output] = transcoder.run(
            Input={"Key": key}, Output={"Key": key, "PresetId": SMALL_MP4}
        ).outputs
        if output.status == "Complete":
            assert decode(transcoder.outputs / key).frames
        else:
            assert output.status_detail.startswith(("1000", "400")), output.status_detail
            assert key not in transcoder.files()
