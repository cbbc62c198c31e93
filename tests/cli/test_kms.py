"""Encrypted jobs with the built-in key service, from `kms wrap` to `kms unwrap`."""

import json
import subprocess
import sys
from base64 import b64decode, b64encode

import pytest
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from typer.testing import CliRunner

from reelastic.cli.kms import app
from tests.support.media import make_clip
from tests.support.needs import need_program
from tests.support.presets import SMALL_MP4

ARN = "arn:aws:kms:us-east-1:000000000000:key/media"
KEY, IV = b"the plain key 16", bytes(range(16))


def kms(data, *arguments, stdin=None):
    return CliRunner().invoke(app, [*arguments, "--key-arn", ARN, "--data", str(data)], stdin)


def wrap(service, key=KEY):
    return json.loads(kms(service.data, "wrap", "-", "--iv", IV.hex(), stdin=key.hex()).stdout)


def run(service, tmp_path, content, encryption, **output):
    name = f"{tmp_path.name}/secret"
    (service.bucket("in") / tmp_path.name).mkdir()
    (service.bucket("in") / name).write_bytes(content)
    return service.run(
        service.pipeline(AwsKmsKeyArn=ARN),
        Input={"Key": name, "Encryption": encryption},
        Output={"Key": name, "PresetId": SMALL_MP4, **output},
    )["Output"]


@pytest.mark.parametrize(("mode", "name"), [("aes-cbc-pkcs7", "cbc"), ("aes-ctr", "ctr")])
def test_openssl_makes_the_input_and_reads_the_output(service, tmp_path, mode, name):
    def openssl(content, key, iv, *options):
        command = [need_program("openssl"), "enc", f"-aes-128-{name}", "-K", key, "-iv", iv]
        return subprocess.check_output([*command, *options], input=content)

    make_clip(tmp_path / "clip.mp4", 1)
    secret = openssl((tmp_path / "clip.mp4").read_bytes(), KEY.hex(), IV.hex())
    output = run(
        service, tmp_path, secret, {"Mode": mode, **wrap(service)}, Encryption={"Mode": mode}
    )
    assert output["Status"] == "Complete", output
    made = output["Encryption"]
    key = kms(service.data, "unwrap", made["Key"]).stdout.strip()
    stored = (service.bucket("out") / output["Key"]).read_bytes()
    plain = openssl(stored, key, b64decode(made["InitializationVector"]).hex(), "-d")
    assert plain[4:8] == b"ftyp"

    records = service.log.encode() + b"".join(p.read_bytes() for p in service.data.glob("*.db*"))
    assert made["Key"].encode() in records
    for secret in (KEY, bytes.fromhex(key)):
        assert not any(
            form in records for form in (secret, secret.hex().encode(), b64encode(secret))
        )


@pytest.mark.causes(4016)
def test_an_altered_input_is_4016(service, tmp_path):
    secret = b"?" + AESGCM(KEY).encrypt(IV, bytes(100), None)[1:]
    detail = run(service, tmp_path, secret, {"Mode": "aes-gcm", **wrap(service)})["StatusDetail"]
    assert f"from in/{tmp_path.name}/secret using aes-gcm." in detail


@pytest.mark.causes(4017)
def test_a_key_of_an_odd_length_is_warned_of_and_then_4017(service, tmp_path):
    wrapped = kms(service.data, "wrap", "-", "--raw", stdin=KEY + b"\n")
    assert "not 136" in wrapped.stderr
    encryption = {"Mode": "aes-ctr", **json.loads(wrapped.stdout)}
    assert "136-bit" in run(service, tmp_path, b"any", encryption)["StatusDetail"]


@pytest.mark.parametrize("text", [KEY.hex().upper() + "\r\n", "\ufeff" + KEY.hex(), KEY.hex(" ")])
def test_a_key_file_is_read_as_people_save_it(service, text):
    wrapped = json.loads(kms(service.data, "wrap", "-", stdin=text.encode()).stdout)
    assert kms(service.data, "unwrap", wrapped["Key"]).stdout == f"{KEY.hex()}\n"


@pytest.mark.parametrize(
    ("arguments", "stdin", "message"),
    [
        (["wrap", "-"], KEY, "must be hex"),
        (["wrap", "-"], b"", "must be hex"),
        (["wrap", "-", "--raw"], b"", "empty"),
        (["wrap", "-", "--iv", "zz"], KEY.hex(), "The IV must be hex"),
        (["unwrap", "not base64"], None, "not base64"),
        (["unwrap", "AAAA"], None, "refused"),
    ],
)
def test_mistakes_are_named(service, arguments, stdin, message):
    result = kms(service.data, *arguments, stdin=stdin)
    assert result.exit_code == 1
    assert message in result.output


def test_no_master_key_is_made_in_the_wrong_folder(tmp_path):
    command = [sys.executable, "-m", "reelastic", "kms", "wrap", "-", "--key-arn", ARN]
    result = subprocess.run(command, input=KEY.hex(), cwd=tmp_path, capture_output=True, text=True)
    assert "no master key" in result.stderr
    assert list(tmp_path.iterdir()) == []
