"""What the original never had, through an SDK and the running service."""

import re
import uuid
from fractions import Fraction

import av
import numpy as np
import pytest

from tests.support.media import add_video, decode, encode_pictures, make_clip, mux, number_in
from tests.support.presets import WEB

H264 = {"Profile": "main", "Level": "3.1", "MaxReferenceFrames": "3"}
AAC = {"Codec": "AAC", "SampleRate": "auto", "BitRate": "160", "Channels": "2"}


def new_preset(service, container="mp4", audio=AAC, **video):
    usual = {"Codec": "H.264", "CodecOptions": H264, "BitRate": "600", "KeyframesMaxDist": "90"}
    reply = service.client.create_preset(
        Name="new", Container=container, Video=usual | video, Audio=audio
    )
    return reply["Preset"]["Id"]


def run(service, clip, preset, **metadata):
    """The folder of the job's files, among which its output is `out`."""
    name = uuid.uuid4().hex
    (service.bucket("in") / name).write_bytes(clip.read_bytes())
    job = service.run(
        service.pipeline(),
        Input={"Key": name},
        Output={"Key": "out", "PresetId": preset},
        OutputKeyPrefix=f"{name}/",
        UserMetadata={f"reelastic:{k.replace('_', '-')}": v for k, v in metadata.items()},
    )
    assert job["Status"] == "Complete", job["Output"]
    return service.bucket("out") / name


def packets(path, kind):
    with av.open(str(path)) as container:
        return [bytes(packet) for packet in container.demux(**{kind: 0}) if packet.size]


def clip_of(path, pictures, **fields):
    with av.open(str(path), "w") as container:
        stream = add_video(container, pictures[0].shape[1::-1], **fields)
        mux(
            container,
            encode_pictures(stream, pictures, [Fraction(n, 25) for n in range(len(pictures))]),
        )
    return path


@pytest.mark.parametrize(
    ("container", "codec", "name"),
    [("mp4", "H.265", "hevc"), ("mp4", "av1", "av1"), ("webm", "av1", "av1")],
)
def test_new_codecs(service, tmp_path, container, codec, name):
    opus = {"Codec": "opus", "BitRate": "64", "Channels": "2"}
    preset = new_preset(service, container, opus, Codec=codec, CodecOptions={})
    path = run(service, make_clip(tmp_path / "a.mp4", 1, flashes=[0.4]), preset) / "out"
    result = decode(path)
    assert result.numbers == list(range(25))
    assert result.beep_times == pytest.approx(result.flash_times, abs=0.01)
    with av.open(str(path)) as written:
        assert [s.cctx.codec.canonical_name for s in written.streams] == [name, "opus"]


def test_constant_quality_spends_what_it_needs_up_to_the_bit_rate(service, tmp_path):
    noise = np.random.default_rng(1).integers(0, 256, (75, 12, 16), np.uint8)
    clip = clip_of(tmp_path / "a.mp4", [picture.repeat(8, 0).repeat(8, 1) for picture in noise])

    def kbits(quality, bit_rate):
        preset = new_preset(service, CodecOptions=H264 | {"Quality": quality}, BitRate=bit_rate)
        path = run(service, clip, preset) / "out"
        assert len(decode(path).frames) == 75
        return sum(map(len, packets(path, "video"))) * 8 / 3000

    low, high, capped = kbits("20", "5000"), kbits("90", "5000"), kbits("90", "40")
    assert low < high * 0.7 and high < 2500
    assert capped < min(high * 0.7, 40)


def test_the_poster_is_not_black(service, tmp_path):
    scene = np.random.default_rng(1).integers(60, 256, (12, 16), np.uint8).repeat(8, 0).repeat(8, 1)
    clip = clip_of(tmp_path / "a.mp4", [scene * 0] * 40 + [scene] * 10 + [scene * 0] * 10)
    folder = run(service, clip, WEB, poster="cover")
    assert sorted(path.name for path in folder.iterdir()) == ["cover.jpg", "out"]
    assert np.abs(decode(folder / "cover.jpg").rgb()[..., 1] - scene).mean() < 4


def check_sprites(folder, seconds):
    index = (folder / "scrub/a b.vtt").read_text()
    cues = re.findall(r"(\S+) --> (\S+)\n(\S+)#xywh=(\d+),(\d+),(\d+),(\d+)", index)
    assert index.startswith("WEBVTT\n") and len(cues) == seconds
    assert cues[61][:3] == ("00:01:01.000", "00:01:02.000", "a%20b-00001.jpg")
    sheets = {
        name: decode(folder / "scrub" / name.replace("%20", " ")).rgb()
        for name in {c[2] for c in cues}
    }
    for second, (_, _, name, *area) in enumerate(cues):
        x, y, width, height = map(int, area)
        assert number_in(sheets[name][y : y + height, x : x + width, 1]) == 2 * second


def test_sprites_show_each_moment_across_chunks(service, tmp_path):
    clip = make_clip(tmp_path / "a.mp4", 130, rate=2, audio=None)
    check_sprites(
        run(service, clip, new_preset(service), sprites="scrub/a b", sprite_interval="1"), 130
    )


COMPLIANT = {"options": {"preset": "veryfast", "profile": "main", "refs": "2", "bf": "1"}}


def test_streams_that_meet_the_preset_are_copied_on_request(service, tmp_path):
    clip = make_clip(tmp_path / "a.mp4", flashes=[1], **COMPLIANT)
    path = run(service, clip, new_preset(service), copy="true") / "out"
    assert packets(path, "video")[1:] == packets(clip, "video")[1:]
    assert packets(path, "audio") == packets(clip, "audio")
    result = decode(path)
    assert result.numbers == list(range(50))
    assert result.flash_times + result.beep_times == pytest.approx([1, 1], abs=0.003)


@pytest.mark.parametrize(
    ("copy", "video"),
    [
        ("false", {}),
        ("true", {"MaxWidth": "128"}),
        ("true", {"KeyframesMaxDist": "10"}),
        ("true", {"BitRate": "10"}),
        ("true", {"FrameRate": "30"}),
        ("true", {"CodecOptions": H264 | {"Profile": "baseline"}}),
        ("true", {"CodecOptions": H264 | {"MaxReferenceFrames": "1"}}),
    ],
)
def test_other_streams_are_encoded(service, tmp_path, copy, video):
    clip = make_clip(tmp_path / "a.mp4", flashes=[0.2, 0.6, 1], **COMPLIANT)
    path = run(service, clip, new_preset(service, **video), copy=copy) / "out"
    assert packets(path, "video")[1:] != packets(clip, "video")[1:]
