import io

import av
import pytest
from av.stream import Disposition
from mutagen.flac import FLAC, Picture

from tests.support.jobs import Jobs
from tests.support.media import decode, make_clip, make_image

PRESETS = {"mp3": "1351620000001-300040", "flac": "1351620000001-300110"}
PRESETS["m4a"] = "1351620000001-100130"
RED, GREEN, BLUE, WHITE = (255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 255)


@pytest.fixture
def jobs(tmp_path):
    """Has plain.flac, song.flac with a blue back cover, red.png and green.jpg."""
    made = Jobs(tmp_path)
    made.add(make_clip(made.inputs / "plain.flac", 0.5, video=None, audio="flac"), "song.flac")
    picture = Picture()
    picture.data = make_image(made.inputs / "blue.png", colour=(*BLUE, 255)).read_bytes()
    picture.mime, picture.type, picture.desc = "image/png", 4, "Rückseite"
    song = FLAC(made.inputs / "song.flac")
    song.add_picture(picture)
    song.save()
    make_image(made.inputs / "red.png", colour=(*RED, 255))
    make_image(made.inputs / "green.jpg", colour=(*GREEN, 255))
    return made


def run(jobs, album_art, source="song.flac", kind="mp3"):
    """The output's pictures as FFmpeg finds them: each one's bytes and tags."""
    output = {"Key": f"a.{kind}", "PresetId": PRESETS[kind], "AlbumArt": album_art}
    job = jobs.complete(Input={"Key": source}, Output=output)
    path = jobs.outputs / f"a.{kind}"
    assert job.outputs[0].file_size == path.stat().st_size
    assert decode(path).level(440) > 0.2
    with av.open(path) as container:
        streams = [s for s in container.streams if s.disposition & Disposition.attached_pic]
        packets = [p for p in container.demux() if p.size and p.stream in streams]
        return [(bytes(packet), dict(packet.stream.metadata)) for packet in packets]


def pixels(data):
    with av.open(io.BytesIO(data)) as container:
        return next(container.decode()).to_ndarray(format="rgb24")


def colour(pixel):
    return tuple(255 * (int(value) > 128) for value in pixel)


def art(policy, *keys):
    return {"MergePolicy": policy, "Artwork": [{"InputKey": key} for key in keys]}


@pytest.mark.parametrize(
    ("album_art", "source", "expected"),
    [
        (art("Replace", "red.png"), "song.flac", [RED]),
        (art("Prepend", "red.png"), "song.flac", [RED, BLUE]),
        (art("Append", "red.png"), "song.flac", [BLUE, RED]),
        (art("Fallback", "red.png"), "song.flac", [BLUE]),
        (art("Fallback", "red.png"), "plain.flac", [RED]),
        (art("Replace"), "song.flac", []),
        (art("Append"), "song.flac", [BLUE]),
        ({"MergePolicy": "Append"}, "song.flac", []),
        (None, "song.flac", []),
    ],
)
def test_merge_policies(jobs, album_art, source, expected):
    assert [colour(pixels(data)[8, 8]) for data, _ in run(jobs, album_art, source)] == expected


@pytest.mark.parametrize("kind", PRESETS)
def test_each_container_keeps_the_order_and_the_inputs_own_picture(jobs, kind):
    found = run(jobs, art("Prepend", "green.jpg", "red.png", "red.png"), kind=kind)
    assert [colour(pixels(data)[8, 8]) for data, _ in found] == [GREEN, RED, RED, BLUE]
    assert [data[:2] for data, _ in found[:2]] == [b"\xff\xd8", b"\x89P"]
    data, tags = found[-1]
    assert data == (jobs.inputs / "blue.png").read_bytes()
    if kind != "m4a":  # whose pictures have no type or title
        assert tags == {"comment": "Cover (back)", "title": "Rückseite"}


@pytest.mark.parametrize(
    ("settings", "size", "corner"),
    [
        ({"SizingPolicy": "Fit", "MaxWidth": "auto"}, (600, 300), RED),
        ({"SizingPolicy": "Fit", "PaddingPolicy": "Pad", "MaxWidth": "100"}, (100, 600), WHITE),
        ({"SizingPolicy": "Fill", "MaxWidth": "100", "MaxHeight": "100"}, (100, 100), RED),
        ({"SizingPolicy": "ShrinkToFit"}, (64, 32), RED),
    ],
)
def test_sizing_and_white_bars(jobs, settings, size, corner):
    artwork = {"InputKey": "red.png", "AlbumArtFormat": "jpg", **settings}
    [(data, _)] = run(jobs, {"Artwork": [artwork]})
    image = pixels(data)
    assert (data[:2], image.shape[1::-1]) == (b"\xff\xd8", size)
    assert (colour(image[0, 0]), colour(image[size[1] // 2, size[0] // 2])) == (corner, RED)


def test_what_is_transparent_becomes_white(jobs):
    make_image(jobs.inputs / "clear.png", colour=(0, 0, 0, 0))
    [(data, _)] = run(jobs, art("Replace", "clear.png"))
    assert pixels(data).min() == 255


def test_art_stays_out_of_an_output_that_shares_the_encode(jobs):
    plain = {"Key": "plain.flac", "PresetId": PRESETS["flac"]}
    outputs = [plain | {"Key": "art.flac", "AlbumArt": art("Replace", "red.png")}, plain]
    jobs.complete(Input={"Key": "song.flac"}, Outputs=outputs)
    assert [len(FLAC(jobs.outputs / name).pictures) for name in jobs.files()] == [1, 0]
