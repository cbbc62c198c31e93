import pytest

from tests.rules.examples import SMOOTH, job, keyed, member, output, playlist, refusal, wire

CTR = keyed(Mode="aes-ctr")
STORED = {"Method": "aes-128", "KeyStoragePolicy": "WithVariantPlaylists"}
PLAY_READY = keyed(bytes(8), Format="microsoft", KeyId="0" * 32)


def hls(protection, **fields):
    return job(member(**fields), Playlists=[playlist("a", HlsContentProtection=protection)])


def smooth(drm):
    return job(member("a", SMOOTH), Playlists=[playlist("a", Format="Smooth", PlayReadyDrm=drm)])


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        (keyed(), "needs a Mode"),
        (CTR | {"KeyMd5": None}, "all of Key, KeyMd5 and InitializationVector"),
        (CTR | {"KeyMd5": "AAAA"}, "wrong KeyMd5"),
        (keyed(bytes(12), Mode="aes-ctr"), "of 16 bytes"),
        (keyed(Mode="aes-gcm", InitializationVector="é"), "of 12 or 16 bytes"),
    ],
)
def test_a_key_must_be_whole(settings, reason):
    assert reason in refusal(job, output(Encryption=settings))


def test_keys_are_generated_for_writing_alone():
    generated = {"Mode": "aes-gcm"}
    assert job(output(Encryption=generated)).outputs[0].encryption.key is None
    assert "to decrypt with" in refusal(job, Input={"Key": "k", "Encryption": generated})


def test_aes_needs_the_pipelines_kms_key():
    assert "AwsKmsKeyArn" in refusal(job, output(Encryption=CTR), kms_key=None)


def test_server_side_modes_drop_keys_and_cannot_be_written_to_folders():
    settings = keyed(Mode="s3")
    echoed = wire(job(output(Encryption=settings), kms_key=None).outputs[0].encryption)
    assert echoed == {"Mode": "s3", "Key": None, "KeyMd5": None, "InitializationVector": None}
    assert "folders" in refusal(job, output(Encryption=settings), folders=True)
    assert job(Input={"Key": "k", "Encryption": settings}, folders=True).status == "Submitted"


def test_a_keystream_is_never_used_twice():
    assert "aes-cbc-pkcs7" in refusal(job, member(Encryption={"Mode": "aes-gcm"}))
    assert "elsewhere" in refusal(job, output("a", Encryption=CTR), output("b", Encryption=CTR))
    assert "elsewhere" in refusal(
        job, output(Encryption=CTR), Input={"Key": "k", "Encryption": CTR}
    )


def test_a_key_may_be_used_again_where_that_is_safe():
    cbc, other_vector = keyed(Mode="aes-cbc-pkcs7"), keyed(b"1" * 16, Mode="aes-ctr")
    shared = {"CaptionFormats": [{"Format": "srt", "Pattern": "{language}", "Encryption": CTR}]}
    made = job(
        member("a", Encryption=cbc),
        output("b", Encryption=cbc, Captions=shared),
        output("c", Captions=shared),
        member("one file", Encryption=other_vector),
        Playlists=[playlist("one file", Format="HLSv4")],
    )
    assert len(made.outputs) == 4


def test_hls_protection():
    assert hls(STORED).playlists[0].hls_content_protection.key is None
    assert "KeyStoragePolicy" in refusal(hls, {"Method": "aes-128"})
    assert "needs a LicenseAcquisitionUrl" in refusal(hls, {"KeyStoragePolicy": "NoStore"})
    for url in ("keys/1", 'https://a/",IV=0', "https://a/\n#EXT"):
        assert "absolute" in refusal(hls, STORED | {"LicenseAcquisitionUrl": url})
    assert "can have Encryption" in refusal(hls, STORED, Encryption={"Mode": "aes-cbc-pkcs7"})
    both = [playlist("a", HlsContentProtection=STORED), playlist("a", Name="clear")]
    assert "protected differently" in refusal(job, member(), Playlists=both)


def test_play_ready():
    assert smooth(PLAY_READY | {"InitializationVector": None}).playlists[0].play_ready_drm.key
    assert "KeyId" in refusal(smooth, PLAY_READY | {"KeyId": None})
    assert "of 8 bytes" in refusal(smooth, PLAY_READY | keyed())
    assert "not supported" in refusal(smooth, PLAY_READY | {"Format": "discretix-3.0"})
    in_hls = [playlist("a", PlayReadyDrm=PLAY_READY)]
    assert "Format Smooth" in refusal(job, member(), Playlists=in_hls)
