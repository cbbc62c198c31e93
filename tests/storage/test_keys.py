import hashlib
from base64 import b64decode
from concurrent.futures import ThreadPoolExecutor

import pytest
from msgspec.structs import replace

from reelastic.frontends.elastictranscoder.wire.pipeline import Pipeline
from reelastic.frontends.elastictranscoder.wire.protection import Encryption, HlsContentProtection
from reelastic.settings import SettingError, Settings
from reelastic.storage.key_services import open_key_service
from reelastic.storage.keys import Keys, key_fields
from reelastic.storage.master_key import master_key_fingerprint
from tests.support.service import ROLE

ARN = "arn:aws:kms:us-east-1:000000000000:key/one"


@pytest.fixture(params=["builtin", "aws"])
def setup(request, tmp_path, reach):
    if request.param == "builtin":
        return Settings(data=tmp_path), Pipeline(aws_kms_key_arn=ARN)
    moto = request.getfixturevalue("moto")
    arn = moto.client("kms", "eu-west-1").create_key()["KeyMetadata"]["Arn"]
    role = moto.role()
    return reach(moto), Pipeline(aws_kms_key_arn=arn, role=role)


def wrapped(settings, arn, plain):
    return Encryption(mode="aes-ctr", **key_fields(open_key_service(settings, arn).wrap(plain)))


def test_a_given_key_is_unwrapped(setup):
    settings, pipeline = setup
    encryption = wrapped(settings, pipeline.aws_kms_key_arn, b"k" * 24)
    keys = Keys(settings, pipeline)
    assert keys.completed(encryption) == encryption
    assert keys.cipher(encryption).key == b"k" * 24


@pytest.mark.parametrize("asked", [Encryption(mode="aes-gcm"), HlsContentProtection()])
def test_a_missing_key_is_generated(setup, asked):
    made, other = Keys(*setup).completed(asked), Keys(*setup).completed(asked)
    assert b64decode(made.key_md5) == hashlib.md5(b64decode(made.key)).digest()
    assert len(b64decode(made.initialization_vector)) == len(Keys(*setup).unwrap(made)) == 16
    assert Keys(*setup).unwrap(made) != Keys(*setup).unwrap(other)


def test_a_key_of_an_odd_length_is_4017(setup, fails):
    settings, pipeline = setup
    encryption = wrapped(settings, pipeline.aws_kms_key_arn, b"k" * 20)
    with fails(4017, "160-bit"):
        Keys(settings, pipeline).cipher(encryption)


@pytest.mark.parametrize("size", [3, 16, 80])
def test_a_key_that_was_never_wrapped_is_4018(setup, fails, size):
    encryption = Encryption(mode="aes-ctr", **key_fields(b"k" * size))
    with fails(4018, f"MD5={encryption.key_md5}"):
        Keys(*setup).cipher(encryption)


def test_a_wrapped_key_is_bound_to_its_arn_and_master_key(tmp_path, fails):
    settings = Settings(data=tmp_path)
    encryption = wrapped(settings, ARN, b"k" * 16)
    with fails(4018, "reelastic kms wrap"):
        Keys(settings, Pipeline(aws_kms_key_arn=ARN + "2")).unwrap(encryption)
    with fails(4018):
        Keys(replace(settings, master_key="m" * 32), Pipeline(aws_kms_key_arn=ARN)).unwrap(
            encryption
        )


def test_s3_modes_need_no_key():
    keys, encryption = Keys(Settings(), Pipeline(role=ROLE)), Encryption(mode="s3-aws-kms")
    assert keys.completed(encryption) == encryption
    assert keys.cipher(encryption) is keys.cipher(None) is None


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
