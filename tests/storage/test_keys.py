import hashlib
from base64 import b64decode
from concurrent.futures import ThreadPoolExecutor

import pytest
from msgspec.structs import replace

from reelastic.settings import SettingError, Settings
from reelastic.spec.locations import DataKey, Encryption
from reelastic.storage.key_services import open_key_service
from reelastic.storage.keys import Keys
from reelastic.storage.master_key import master_key_fingerprint
from tests.support.service import ROLE

ARN = "arn:aws:kms:us-east-1:000000000000:key/one"


@pytest.fixture(params=["builtin", "aws"])
def setup(request, tmp_path, reach):
    if request.param == "builtin":
        return Settings(data=tmp_path), ARN, None
    moto = request.getfixturevalue("moto")
    arn = moto.client("kms", "eu-west-1").create_key()["KeyMetadata"]["Arn"]
    return reach(moto), arn, moto.role()


def wrapped(settings, arn, plain):
    return DataKey(open_key_service(settings, arn).wrap(plain), bytes(16))


def test_a_given_key_is_unwrapped(setup):
    key, keys = wrapped(*setup[:2], b"k" * 24), Keys(*setup)
    assert (keys.completed(key), keys.generated) == (key, {})
    assert keys.cipher(Encryption("aes-ctr", key)).key == b"k" * 24


def test_a_missing_key_is_generated_once_for_each_name(setup):
    keys = Keys(*setup)
    made, same, other = (keys.completed(DataKey(name=name)) for name in "aab")
    assert keys.generated == {"a": same, "b": other}
    assert b64decode(made.md5) == hashlib.md5(made.wrapped).digest()
    assert len(made.iv) == len(Keys(*setup).unwrap(made)) == 16
    assert keys.unwrap(same) == keys.unwrap(made) != keys.unwrap(other)


def test_a_key_of_an_odd_length_is_4017(setup, fails):
    with fails(4017, "160-bit"):
        Keys(*setup).cipher(Encryption("aes-ctr", wrapped(*setup[:2], b"k" * 20)))


@pytest.mark.parametrize("size", [3, 16, 80])
def test_a_key_that_was_never_wrapped_is_4018(setup, fails, size):
    key = DataKey(b"k" * size, bytes(16))
    with fails(4018, f"MD5={key.md5}"):
        Keys(*setup).cipher(Encryption("aes-ctr", key))


def test_a_wrapped_key_is_bound_to_its_arn_and_master_key(tmp_path, fails):
    settings = Settings(data=tmp_path)
    key = wrapped(settings, ARN, b"k" * 16)
    with fails(4018, "reelastic kms wrap"):
        Keys(settings, ARN + "2").unwrap(key)
    with fails(4018):
        Keys(replace(settings, master_key="m" * 32), ARN).unwrap(key)


def test_s3_modes_need_no_key():
    assert Keys(Settings(), None, ROLE).cipher(Encryption("s3-aws-kms")) is None


def test_those_that_start_together_share_one_private_master_key(tmp_path):
    settings = Settings(data=tmp_path / "data")
    with ThreadPoolExecutor(8) as pool:
        (fingerprint,) = set(pool.map(master_key_fingerprint, [settings] * 8))
    (path,) = settings.data.iterdir()
    assert path.stat().st_mode & 0o777 == 0o600
    assert master_key_fingerprint(Settings(master_key=path.read_text().strip())) == fingerprint


def test_a_short_master_key_is_refused():
    with pytest.raises(SettingError, match="REELASTIC_MASTER_KEY"):
        master_key_fingerprint(Settings(master_key="short"))
