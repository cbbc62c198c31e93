"""The errors of storage, limits, keys and artwork, each through the API by its real cause."""

import shutil
from uuid import uuid4

import pytest
from mutagen.flac import FLAC, Picture

from reelastic.settings import load_settings
from tests.engine.ciphers import Secret
from tests.engine.requests import CLIP, GENERIC, HLS, SOUND, playlist
from tests.support.jobs import KMS_KEY
from tests.support.media import make_clip, make_image
from tests.support.service import Service

causes = pytest.mark.causes

LIMIT = 200_000
FILM = {"Key": "a.mp4", "PresetId": GENERIC}
STREAM = {"Key": "a", "PresetId": HLS, "SegmentDuration": "1"}


class Bench:
    """A pipeline of its own, on a service with small limits."""

    def __init__(self, service, clip):
        names = {"InputBucket": uuid4().hex, "OutputBucket": uuid4().hex}
        self.inputs, self.outputs = map(service.bucket, names.values())
        self.service = service
        self.pipeline = service.pipeline(AwsKmsKeyArn=KMS_KEY, **names)
        shutil.copyfile(clip, self.inputs / "clip.mp4")

    def secret(self, mode="aes-ctr", **arguments):
        return Secret(load_settings(self.service.environ), mode, **arguments)

    def fails(self, code, *words, **fields):
        before = list(self.outputs.glob("*"))
        inputs = {} if "Inputs" in fields else {"Input": CLIP}
        job = self.service.run(self.pipeline, **inputs | {"Output": FILM} | fields)
        detail = job["Output"]["StatusDetail"]
        assert (job["Status"], detail[:4]) == ("Error", str(code)), detail
        assert [word for word in words if word not in detail] == [], detail
        assert str(self.service.data) not in detail
        assert list(self.outputs.glob("*")) == before
        assert "FileSize" not in job["Output"]
        return job

    def tagged(self, *images):
        """An input that holds these pictures."""
        file = FLAC(make_clip(self.inputs / "song.flac", 0.2, video=None, audio="flac"))
        for data in images:
            picture = Picture()
            picture.data, picture.mime = data, "image/png"
            file.add_picture(picture)
        file.save()
        return {"Key": "song.flac"}


@pytest.fixture(scope="module")
def limited(tmp_path_factory):
    sizes = dict.fromkeys(("max_input_bytes", "max_image_bytes", "max_caption_bytes"), LIMIT)
    service = Service(tmp_path_factory.mktemp("service"), **sizes)
    try:
        yield service.start()
    finally:
        service.close()


@pytest.fixture
def bench(limited, clip):
    return Bench(limited, clip)


def with_art(*keys, policy="Replace"):
    artwork = [{"InputKey": key} for key in keys]
    return SOUND | {"AlbumArt": {"MergePolicy": policy, "Artwork": artwork}}


def side_file_requests(name):
    marks = [{"PresetWatermarkId": "TopLeft", "InputKey": name}]
    captions = {"MergePolicy": "Override", "CaptionSources": [{"Key": name, "Language": "en"}]}
    captioned = FILM | {"Captions": {"CaptionFormats": [{"Format": "mov-text"}]}}
    return {
        "Watermarks": {"Output": FILM | {"Watermarks": marks}},
        "Artwork": {"Output": with_art(name)},
        "CaptionSources": {"Input": CLIP | {"InputCaptions": captions}, "Output": captioned},
    }


@causes(3001)
def test_a_missing_file(bench):
    bench.fails(3001, f"bucket={bench.inputs.name}, key=none.mp4.", Input={"Key": "none.mp4"})
    for request in side_file_requests("none.png").values():
        bench.fails(3001, "key=none.png.", **request)


@causes(3002, 1001)
def test_an_output_that_exists_fails_its_playlist_too(bench):
    request = {"Output": STREAM, "Playlists": [playlist("a")], "OutputKeyPrefix": "p/"}
    (bench.outputs / "p").mkdir()
    (bench.outputs / "p/a00000.ts").write_text("theirs")
    job = bench.fails(3002, "key=p/a00000.ts.", **request)
    assert job["Playlists"][0]["StatusDetail"].startswith("1001 ")
    assert (bench.outputs / "p/a00000.ts").read_text() == "theirs"


@causes(3005)
def test_a_missing_bucket(bench):
    for folder in (bench.outputs, bench.inputs):
        shutil.rmtree(folder)
        bench.fails(3005, f"bucket={folder.name}.")


@causes(4002)
def test_an_input_over_the_limit(bench):
    (bench.inputs / "big.mp4").write_bytes(bytes(LIMIT + 1))
    bench.fails(4002, "key=big.mp4.", str(LIMIT), Input={"Key": "big.mp4"})


@causes(4022)
def test_inputs_over_the_limit_together(bench):
    (bench.inputs / "big.mp4").write_bytes(bytes(LIMIT))
    bench.fails(4022, "the 2 specified", f"size={2 * LIMIT}.", Inputs=[{"Key": "big.mp4"}] * 2)


@causes(4005)
def test_a_side_file_over_the_limit(bench):
    (bench.inputs / "big.png").write_bytes(bytes(LIMIT + 1))
    for field, request in side_file_requests("big.png").items():
        bench.fails(4005, field, f"size{LIMIT + 1}, max size={LIMIT}.", **request)


@causes(4009)
def test_too_much_artwork(bench):
    image = make_image(bench.inputs / "art.png").read_bytes()
    output = with_art("art.png", policy="Append")
    bench.fails(4009, "20 pictures", Input=bench.tagged(*[image] * 20), Output=output)


@causes(4010, 4011)
def test_damaged_artwork(bench):
    damaged = make_image(bench.inputs / "art.png").read_bytes()[:40]
    (bench.inputs / "art.png").write_bytes(damaged)
    bench.fails(4010, "art.png", Output=with_art("art.png"))
    bench.fails(4011, "Replace", Input=bench.tagged(damaged), Output=with_art(policy="Fallback"))


@causes(4012, 4013)
def test_artwork_over_the_limit(bench):
    tall = make_image(bench.inputs / "art.png", (16, 3074)).read_bytes()
    bench.fails(4012, "16x3074", Output=with_art("art.png"))
    bench.fails(4013, "16x3074", Input=bench.tagged(tall), Output=with_art(policy="Prepend"))


@causes(4016)
@pytest.mark.parametrize("mode", ["aes-cbc-pkcs7", "aes-gcm"])
def test_an_encrypted_input_that_is_cut_short(bench, clip, mode):
    secret = bench.secret(mode)
    (bench.inputs / "clip.mp4").write_bytes(secret.encrypt(clip.read_bytes())[:-1])
    job = bench.fails(4016, f"clip.mp4 using {mode}.", Input=CLIP | {"Encryption": secret.fields})
    assert "DetectedProperties" not in job["Input"]


@causes(4017)
def test_a_key_of_no_aes_length(bench):
    bench.fails(4017, "160-bit", Output=FILM | {"Encryption": bench.secret(key=bytes(20)).fields})


@causes(4018)
def test_a_key_wrapped_under_another(bench):
    fields = bench.secret().fields
    bench.service.client.update_pipeline(Id=bench.pipeline, AwsKmsKeyArn=f"{KMS_KEY}-other")
    bench.fails(4018, f"MD5={fields['KeyMd5']}", Output=FILM | {"Encryption": fields})


@causes(4020)
def test_an_hls_key_of_the_wrong_length(bench):
    protection = {"Method": "aes-128", "KeyStoragePolicy": "WithVariantPlaylists"}
    protected = playlist("a", HlsContentProtection=protection | bench.secret().key_fields)
    bench.fails(4020, "256 bits", Output=STREAM, Playlists=[protected])


@causes(4021)
def test_a_playready_key_of_the_wrong_length(bench):
    drm = bench.secret(iv=bytes(8)).key_fields | {
        "Format": "microsoft",
        "KeyId": "0" * 32,
        "LicenseAcquisitionUrl": "https://example.com/licence",
    }
    output = STREAM | {"PresetId": "1351620000001-400050"}
    protected = playlist("a", Format="Smooth", PlayReadyDrm=drm)
    bench.fails(4021, "strength=256 bits", Output=output, Playlists=[protected])
