"""Smooth Streaming, through a small origin and a client that we did not write."""

import re
import struct
from uuid import UUID
from xml.etree import ElementTree

import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from tests.support.browser import serving
from tests.support.media import decode
from tests.support.streams import (
    FLASHES,
    FRAMES,
    HEIGHTS,
    as_base64,
    assert_whole_and_in_sync,
    make_stream,
    numbered_jobs,
    wrapped,
)

KEY, KEY_ID = bytes(range(16)), UUID("00112233-4455-6677-8899-aabbccddeeff")
SAMPLE_ENCRYPTION = UUID("A2394F52-5A9B-4F14-A244-6C427C648DF4").bytes
MAIN_FOR_ALL = {"CodecOptions": {"Profile": "main", "Level": "3", "MaxReferenceFrames": "3"}}


@pytest.fixture(scope="module")
def jobs(tmp_path_factory):
    return numbered_jobs(tmp_path_factory.mktemp("smooth"))


@pytest.fixture(scope="module")
def clear(jobs):
    make_stream(jobs, "clear", "Smooth", "fmp4", muxed=True, video=MAIN_FOR_ALL)
    return jobs.outputs / "clear"


@pytest.fixture(scope="module")
def protected(jobs):
    drm = {
        "Format": "microsoft",
        "KeyId": str(KEY_ID),
        "InitializationVector": as_base64(b"\xff" * 8),
        "LicenseAcquisitionUrl": "https://licences.test/",
        **wrapped(jobs, KEY),
    }
    make_stream(jobs, "drm", "Smooth", "fmp4", muxed=True, video=MAIN_FOR_ALL, PlayReadyDrm=drm)
    return jobs.outputs / "drm"


def fragments(path, track):
    """By start time, the `moof` and `mdat` that the file's closing index points at."""
    data, found = path.read_bytes(), {}
    index = data[-int.from_bytes(data[-4:]) :]
    table = index.index(b"tfra\1\0\0\0" + track.to_bytes(4)) + 20
    for number in range(int.from_bytes(index[table - 4 : table])):
        time, start = struct.unpack_from(">QQ", index, table + 19 * number)
        middle = start + int.from_bytes(data[start : start + 4])
        end = middle + int.from_bytes(data[middle : middle + 4])
        found[time] = data[start:middle], data[middle:end]
    return found


def lay_out_like_an_origin(folder, target):
    """Stores each fragment under the name by which players ask for it."""
    (target / "Manifest").write_bytes((folder / "index.ismc").read_bytes())
    for track in ElementTree.parse(folder / "index.ism").find(".//{*}switch"):
        values = {param.get("name"): param.get("value") for param in track}
        level = target / f"QualityLevels({track.get('systemBitrate')})"
        level.mkdir(exist_ok=True)
        for time, parts in fragments(folder / track.get("src"), int(values["trackID"])).items():
            (level / f"Fragments({values['trackName']}={time})").write_bytes(b"".join(parts))


def test_the_files_are_whole_and_in_sync(clear):
    for rung in HEIGHTS:
        assert_whole_and_in_sync(decode(clear / rung))


def test_yt_dlp_reads_the_manifest_and_fetches_every_fragment(clear, tmp_path):
    from yt_dlp import YoutubeDL

    lay_out_like_an_origin(clear, tmp_path)
    options = {
        "format": "all",
        "outtmpl": str(tmp_path / "%(height|sound)s.mp4"),
        "allowed_extractors": ["generic"],
        "skip_unavailable_fragments": False,
        "cachedir": False,
        "fixup": "never",
        "proxy": "",
        "quiet": True,
        "noprogress": True,
    }
    with serving({"film.ism": tmp_path}) as url, YoutubeDL(options) as client:
        formats = client.extract_info(f"{url}/film.ism/Manifest")["formats"]
    assert len(formats) == 3
    for height in HEIGHTS.values():
        assert decode(tmp_path / f"{height}.mp4").numbers == FRAMES
    assert decode(tmp_path / "sound.mp4").beep_times == pytest.approx(FLASHES, abs=0.004)


def sample_encryption(moof):
    """Each sample's IV, and its clear and encrypted lengths if it has subsamples."""
    position = moof.index(SAMPLE_ENCRYPTION) + 16
    flags, count = struct.unpack_from(">II", moof, position)
    position += 8
    for _ in range(count):
        iv, position, ranges = moof[position : position + 8], position + 8, None
        if flags & 2:
            end = position + 2 + 6 * int.from_bytes(moof[position : position + 2])
            ranges, position = list(struct.iter_unpack(">HI", moof[position + 2 : end])), end
        yield iv, ranges


def sample_sizes(moof):
    trun = moof.index(b"trun") + 4
    flags, count, offset = struct.unpack_from(">III", moof, trun)
    assert offset == len(moof) + 8
    if not flags & 0x200:  # all have the default size
        return [int.from_bytes(moof[moof.index(b"tfhd") + 16 :][:4])] * count
    first = trun + 12 + 4 * bool(flags & 0x4) + 4 * bool(flags & 0x100)
    step = 4 * (flags & 0xF00).bit_count()
    return [int.from_bytes(moof[first + n * step :][:4]) for n in range(count)]


def decrypt(moof, mdat):
    plain, position = bytearray(mdat), 8
    for size, (iv, ranges) in zip(sample_sizes(moof), sample_encryption(moof), strict=True):
        decryptor = Cipher(algorithms.AES(KEY), modes.CTR(iv + bytes(8))).decryptor()
        for clear, secret in ranges or [(0, size)]:
            start, position = position + clear, position + clear + secret
            plain[start:position] = decryptor.update(mdat[start:position])
    assert position == len(mdat)
    return bytes(plain)


def test_playready_samples_decrypt_to_the_clear_frames(protected, tmp_path):
    data = (protected / "high").read_bytes()
    for track in (1, 2):
        for moof, mdat in fragments(protected / "high", track).values():
            plain = decrypt(moof, mdat)
            assert plain != mdat
            data = data.replace(moof + mdat, moof + plain)
    for wrapper, codec in ((b"encv", b"avc1"), (b"enca", b"mp4a")):
        assert b"frma" + codec in data
        data = data.replace(wrapper, codec, 1)
    assert len(re.findall(re.escape(b"\0\0\1\x08" + KEY_ID.bytes), data)) == 2
    (tmp_path / "plain.mp4").write_bytes(data.replace(b"sinf", b"free", 2))
    assert_whole_and_in_sync(decode(tmp_path / "plain.mp4"))


def test_no_iv_is_used_twice_under_one_key(protected):
    ivs = [
        iv
        for rung in HEIGHTS
        for track in (1, 2)
        for moof, _ in fragments(protected / rung, track).values()
        for iv, _ in sample_encryption(moof)
    ]
    assert ivs[0] == b"\xff" * 8
    assert len(set(ivs)) == len(ivs) > 2 * len(FRAMES)
