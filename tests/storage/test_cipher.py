import pickle
import random
import subprocess
import tracemalloc

import pytest
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from hypothesis import example, given, settings
from hypothesis import strategies as st

from reelastic.spec.sources import LocalFile
from reelastic.storage.bucket import BLOCK
from reelastic.storage.cipher import CBC, CTR, GCM, FileCipher
from tests.support.needs import need_program

KEY, IV = bytes(range(16)), bytes(range(16, 32))
WRAPPING_IV = (119451).to_bytes(16)  # with KEY, GCM's 32-bit counter wraps in the first MiB


def encrypted(folder, cipher, plain):
    (folder / "plain").write_bytes(plain)
    cipher.encrypt(folder / "plain", folder / "encrypted")
    return folder / "encrypted"


@pytest.mark.parametrize("bits", [128, 192, 256])
@pytest.mark.parametrize(("mode", "name"), [(CBC, "cbc"), (CTR, "ctr")])
def test_files_equal_openssls(tmp_path, mode, name, bits):
    key, plain = bytes(range(bits // 8)), random.Random(0).randbytes(BLOCK + 21)
    command = [
        need_program("openssl"),
        "enc",
        f"-aes-{bits}-{name}",
        "-K",
        key.hex(),
        "-iv",
        IV.hex(),
    ]
    expected = subprocess.run(command, input=plain, capture_output=True, check=True).stdout
    assert encrypted(tmp_path, FileCipher(mode, key, IV), plain).read_bytes() == expected


@pytest.mark.parametrize("iv", [IV, IV[:12]])
def test_gcm_ends_in_its_tag(tmp_path, iv):
    plain = random.Random(0).randbytes(BLOCK + 21)
    path = encrypted(tmp_path, FileCipher(GCM, KEY, iv), plain)
    assert AESGCM(KEY).decrypt(iv, path.read_bytes(), None) == plain


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(
    mode=st.sampled_from([CBC, CTR, GCM]),
    iv=st.binary(min_size=16, max_size=16),
    size=st.integers(0, 48) | st.integers(0, 200_000),
    reads=st.lists(st.tuples(st.floats(0, 1.1), st.integers(0, 100_000)), max_size=5),
)
@example(mode=CTR, iv=b"\xff" * 15 + b"\xfe", size=100, reads=[(0.5, 40)])  # the counter wraps
@example(mode=GCM, iv=IV[:12], size=100, reads=[(0.5, 40)])
@example(mode=GCM, iv=WRAPPING_IV, size=BLOCK, reads=[(0.99, 40)])
def test_any_range_decrypts(tmp_path_factory, mode, iv, size, reads):
    cipher, plain = FileCipher(mode, KEY, iv), random.Random(size).randbytes(size)
    source = LocalFile(encrypted(tmp_path_factory.mktemp("cipher"), cipher, plain))
    assert cipher.verify(source, "in/a") == size
    with pickle.loads(pickle.dumps(cipher.decrypted(source))).open() as file:
        assert file.read() == plain
        for share, length in reads:
            start = file.seek(int(share * size))
            assert file.read(length) == plain[start : start + length]


@pytest.mark.parametrize("mode", [CBC, GCM])
@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-3], lambda data: data[:-17] + b"?" + data[-16:]],
    ids=["empty", "cut", "altered"],
)
def test_a_damaged_file_is_4016(tmp_path, fails, mode, damage):
    cipher = FileCipher(mode, KEY, IV)
    path = encrypted(tmp_path, cipher, bytes(100))
    path.write_bytes(damage(path.read_bytes()))
    with fails(4016, f"from in/a using {mode}."):
        cipher.verify(LocalFile(path), "in/a")


def test_the_key_is_not_shown(tmp_path):
    cipher = FileCipher(CBC, b"do not show this", IV)
    assert "do not show" not in repr(cipher) + repr(cipher.decrypted(LocalFile(tmp_path)))


@pytest.mark.parametrize("mode", [CBC, CTR, GCM])
def test_a_large_file_takes_no_more_memory_than_a_small_one(tmp_path, mode):
    cipher, plain, secret = FileCipher(mode, KEY, IV), tmp_path / "plain", tmp_path / "secret"

    def peak(size):
        with plain.open("wb") as file:
            file.truncate(size)
        tracemalloc.start()
        try:
            cipher.encrypt(plain, secret)
            cipher.verify(LocalFile(secret), "in/a")
            with cipher.decrypted(LocalFile(secret)).open() as file:
                while file.read(BLOCK):
                    pass
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
            secret.unlink()

    assert peak(64 * BLOCK) < peak(4 * BLOCK) + BLOCK
