import base64
import subprocess

import m3u8
import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.padding import PKCS7

from tests.support.browser import serving
from tests.support.media import decode
from tests.support.needs import need_program
from tests.support.streams import (
    FRAMES,
    RATE,
    as_base64,
    assert_whole_and_in_sync,
    make_stream,
    numbered_jobs,
    ranged,
    wrapped,
)

KEY, IV = bytes(range(16)), bytes(range(100, 116))
STORED = {"Method": "aes-128", "KeyStoragePolicy": "WithVariantPlaylists"}
FORMS = {"v3": ("HLSv3", "ts"), "v4": ("HLSv4", "ts"), "fmp4": ("HLSv4", "fmp4")}


@pytest.fixture(scope="module")
def jobs(tmp_path_factory):
    return numbered_jobs(tmp_path_factory.mktemp("protected"))


@pytest.fixture(scope="module", params=FORMS)
def stream(jobs, request):
    """The media playlist of a stream with a generated, stored key, and the job that made it."""
    name = request.param
    job = make_stream(jobs, name, *FORMS[name], muxed=True, HlsContentProtection=STORED)
    return jobs.outputs / name / ("high.m3u8" if name == "v3" else "high_v4.m3u8"), job


def decrypt(data, key, iv):
    decryptor, unpadder = (
        Cipher(algorithms.AES(key), modes.CBC(iv)).decryptor(),
        PKCS7(128).unpadder(),
    )
    return unpadder.update(decryptor.update(data) + decryptor.finalize()) + unpadder.finalize()


def decrypted(playlist, key, iv, folder):
    header, parts = ranged(playlist)
    plain = [header, *(decrypt(part, key, iv) for part in parts)]
    (folder / "plain").write_bytes(b"".join(plain))
    return decode(folder / "plain")


def test_each_segment_decrypts_by_itself_with_the_stored_key(stream, tmp_path):
    playlist, job = stream
    tag = m3u8.load(str(playlist)).segments[0].key
    iv = base64.b64decode(job.playlists[0].hls_content_protection.initialization_vector)
    assert (tag.method, tag.uri, tag.iv) == ("AES-128", "high.key", f"0x{iv.hex()}")
    key = playlist.with_name("high.key").read_bytes()
    assert key == playlist.with_name("low.key").read_bytes()
    result = decrypted(playlist, key, iv, tmp_path)
    assert_whole_and_in_sync(result, origin=result.times[0])
    header, parts = ranged(playlist)
    assert job.outputs[1].file_size == sum(map(len, [header, *parts]))


def test_ffmpeg_plays_it(stream, tmp_path):
    playlist, _ = stream
    with serving({"media": playlist.parent}) as url:
        source = ["-allowed_extensions", "ALL", "-i", f"{url}/media/{playlist.name}"]
        command = [need_program("ffmpeg"), "-v", "error", *source, "-c", "copy", tmp_path / "a.ts"]
        subprocess.run(command, check=True, stdin=subprocess.DEVNULL)
    result = decode(tmp_path / "a.ts")
    assert_whole_and_in_sync(result, origin=result.times[0])


@pytest.mark.parametrize("container", ["ts", "fmp4"])
def test_a_given_key_that_is_not_stored(jobs, tmp_path, container):
    protection = {
        "Method": "aes-128",
        "KeyStoragePolicy": "NoStore",
        "LicenseAcquisitionUrl": "https://keys.test/k?film=1&name=é",
        "InitializationVector": as_base64(IV),
        **wrapped(jobs, KEY),
    }
    make_stream(
        jobs, f"given-{container}", "HLSv4", container, muxed=True, HlsContentProtection=protection
    )
    folder = jobs.outputs / f"given-{container}"
    assert not any(KEY in path.read_bytes() for path in folder.iterdir())
    assert decrypted(folder / "high_v4.m3u8", KEY, IV, tmp_path).numbers == FRAMES

    keyframes = m3u8.load(str(folder / "high_iframe.m3u8"))
    assert keyframes.segments[0].key.uri == "https://keys.test/k?film=1&name=%C3%A9"
    header, _ = ranged(folder / "high_iframe.m3u8")
    data, numbers = (folder / keyframes.segments[0].uri).read_bytes(), []
    for entry in keyframes.segments:
        size, offset = map(int, entry.byterange.split("@"))
        start, end = offset // 16 * 16, -(-(offset + size) // 16) * 16  # RFC 8216, 6.3.6
        cipher = Cipher(algorithms.AES(KEY), modes.CBC(data[start - 16 : start]))
        plain = cipher.decryptor().update(data[start:end])[offset - start :][:size]
        (tmp_path / "keyframe").write_bytes(header + plain)
        numbers += decode(tmp_path / "keyframe").numbers
    assert numbers == FRAMES[::RATE]
