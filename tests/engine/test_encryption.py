from base64 import b64encode

import pytest
from mutagen.mp3 import MP3

from reelastic.spec.values import dumps
from tests.engine.ciphers import MODES, Secret
from tests.engine.requests import (
    CLIP,
    FRAMES,
    SOUND,
    codes,
    encode_all,
    playlist,
    segmented,
    video,
)
from tests.support.media import decode, make_image

RED = (255, 0, 0, 255)


def add_encrypted(jobs, path, mode):
    secret = Secret(jobs.settings, mode)
    return jobs.add(secret.encrypt(path.read_bytes()), f"secret-{path.name}"), secret


@pytest.mark.parametrize("mode", MODES)
def test_every_file_can_be_encrypted_across_joins(jobs, clip, tmp_path, mode):
    source, source_secret = add_encrypted(jobs, clip, mode)
    image, image_secret = add_encrypted(jobs, make_image(tmp_path / "red.png", colour=RED), mode)
    picture = {"InputKey": image, "Encryption": image_secret.fields}
    film_secret, still_secret = Secret(jobs.settings, mode), Secret(jobs.settings, mode)
    film = {
        "Key": "a.mp4",
        "PresetId": jobs.preset("1351620000001-000061", Video={"FrameRate": "25"}),
        "Watermarks": [{"PresetWatermarkId": "BottomRight", **picture}],
        "Encryption": film_secret.fields,
        "ThumbnailPattern": "t{count}",
        "ThumbnailEncryption": still_secret.fields,
    }
    sound = SOUND | {"AlbumArt": {"Artwork": [picture]}, "Encryption": {"Mode": mode}}
    spec = jobs.spec(
        Input={"Key": source, "Encryption": source_secret.fields}, Outputs=[film, sound]
    )
    prepared = jobs.engine.prepare(spec)
    encoded = encode_all(jobs, prepared)
    job = jobs.finish(prepared, encoded)
    assert (codes(job), len(encoded) > 2) == ([None, None], True)

    decoded = decode(film_secret.opened(jobs.outputs / "a.mp4", tmp_path))
    assert decoded.numbers == FRAMES
    for frame in (0, 74):
        pixels = decoded.rgb(frame)
        assert (pixels[..., 0] - pixels[..., 1]).max() > 150
    assert decode(still_secret.opened(jobs.outputs / "t00001.png", tmp_path)).numbers == [0]
    assert job.outputs[0].file_size == (jobs.outputs / "a.mp4").stat().st_size
    generated = Secret.generated(jobs.settings, mode, job.outputs[1].encryption)
    assert len(MP3(generated.opened(jobs.outputs / "a.mp3", tmp_path)).tags.getall("APIC")) == 1

    stored = dumps([prepared, encoded, job])
    for secret in (source_secret, image_secret, film_secret, still_secret, generated):
        assert b64encode(secret.key) not in stored
        assert secret.key.hex().encode() not in stored


def test_segments_are_encrypted_one_by_one_and_playlists_never(jobs, tmp_path):
    secret = Secret(jobs.settings, "aes-cbc-pkcs7")
    output = segmented(jobs, Encryption=secret.fields)
    jobs.complete(Input=CLIP, Output=output, Playlists=[playlist("a")])
    for path in jobs.outputs.glob("*.ts"):
        secret.opened(path, tmp_path)
    (tmp_path / "a.m3u8").write_text((jobs.outputs / "a.m3u8").read_text())
    assert decode(tmp_path / "a.m3u8").numbers == FRAMES


@pytest.mark.parametrize("mode", ["aes-ctr", "aes-gcm"])
def test_one_key_stream_never_covers_two_thumbnails(jobs, mode):
    output = video(jobs, ThumbnailPattern="t{count}", ThumbnailEncryption={"Mode": mode})
    job = jobs.run(Input=CLIP, Outputs=[output, SOUND])
    assert (codes(job), jobs.files()) == ([1000, None], ["a.mp3"])
    assert "aes-cbc-pkcs7" in job.outputs[0].status_detail


def test_one_key_stream_never_covers_two_languages(jobs):
    text = jobs.add(b"1\n00:00:00,500 --> 00:00:02,000\nHello\n", "a.srt")
    sources = [{"Key": text, "Language": language} for language in ("en", "fr")]
    formats = [{"Format": "srt", "Pattern": "{language}", "Encryption": {"Mode": "aes-ctr"}}]
    job = jobs.run(
        Input=CLIP | {"InputCaptions": {"MergePolicy": "Override", "CaptionSources": sources}},
        Output=video(jobs, Captions={"CaptionFormats": formats}),
    )
    assert (codes(job), jobs.files()) == ([1000], [])


def test_outputs_share_a_caption_file_under_one_generated_key(jobs):
    text = jobs.add(b"1\n00:00:00,500 --> 00:00:02,000\nHello\n", "a.srt")
    sources = [{"Key": text, "Language": "en"}]
    formats = [{"Format": "srt", "Pattern": "{language}", "Encryption": {"Mode": "aes-gcm"}}]
    job = jobs.complete(
        Input=CLIP | {"InputCaptions": {"MergePolicy": "Override", "CaptionSources": sources}},
        Outputs=[video(jobs, key, Captions={"CaptionFormats": formats}) for key in "ab"],
    )
    for output in job.outputs:
        shown = output.captions.caption_formats[0].encryption
        secret = Secret.generated(jobs.settings, "aes-gcm", shown)
        assert b"Hello" in secret.decrypt((jobs.outputs / "en.srt").read_bytes())


def test_a_generated_hls_key_is_stored_and_shown_wrapped(jobs, tmp_path):
    protection = {"Method": "aes-128", "KeyStoragePolicy": "WithVariantPlaylists"}
    job = jobs.complete(
        Input=CLIP,
        Output=segmented(jobs),
        Playlists=[playlist("a", HlsContentProtection=protection)],
    )
    shown = job.playlists[0].hls_content_protection
    key = (jobs.outputs / "a.key").read_bytes()
    secret = Secret.generated(jobs.settings, "aes-cbc-pkcs7", shown)
    assert secret.key == key
    assert decode(secret.opened(jobs.outputs / "a00001.ts", tmp_path)).numbers == FRAMES[25:50]


def test_a_wrong_key_that_ctr_cannot_detect_is_suggested_with_its_input(jobs, clip):
    right, other = (Secret(jobs.settings, "aes-ctr", key * 16, b"v" * 16) for key in (b"a", b"b"))
    source = jobs.add(right.encrypt(clip.read_bytes()), "secret.mp4")
    wrong = {"Key": source, "Encryption": other.fields}
    job = jobs.run(Inputs=[CLIP, wrong], Output=SOUND)
    assert codes(job) == [4000]
    assert f"is {source}. A wrong key" in job.outputs[0].status_detail
    assert [bool(given.detected_properties) for given in job.inputs] == [True, False]
