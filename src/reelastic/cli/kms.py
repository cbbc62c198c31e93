"""`reelastic kms`."""

import base64
import contextlib
import json
import os
import sys
from base64 import b64decode, b64encode
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from reelastic.cli.installation import Data
from reelastic.settings import load_settings
from reelastic.spec.locations import DataKey
from reelastic.storage.cipher import KEY_BYTES
from reelastic.storage.key_services import KeyRefused, KeyService, open_key_service
from reelastic.storage.master_key import master_key_path

app = typer.Typer(help="Wrap and unwrap the data keys that jobs carry.")

KeyArn = Annotated[str, typer.Option(help="The pipeline's AwsKmsKeyArn")]
_LONGEST = 4096  # what KMS wraps


@app.command()
def wrap(
    key_arn: KeyArn,
    file: Annotated[
        typer.FileBinaryRead, typer.Argument(help="Holds the key in hex; - for standard input")
    ],
    raw: Annotated[bool, typer.Option("--raw", help="The file holds the key's bytes")] = False,
    iv: Annotated[str | None, typer.Option(help="The IV in hex; unset, a random one")] = None,
    data: Data = None,
) -> None:
    """Wrap a data key, and print Key, KeyMd5 and InitializationVector for a job, as JSON."""
    content = file.read(_LONGEST)
    if raw and not content:
        sys.exit("Error: The key's file is empty.")
    plain = content if raw else _from_hex(content.decode("utf-8-sig", "replace"), "The key")
    given_iv = iv and b64encode(_from_hex(iv, "The IV")).decode()
    if len(plain) not in KEY_BYTES:
        print(f"Warning: jobs need 128, 192 or 256 bits, not {8 * len(plain)}.", file=sys.stderr)
    with _key_service(key_arn, data) as service:
        key = DataKey(service.wrap(plain), os.urandom(16))
    wire = {
        "Key": base64.b64encode(key.wrapped).decode(),
        "KeyMd5": key.md5,
        "InitializationVector": given_iv or base64.b64encode(key.iv).decode(),
    }
    print(json.dumps(wire, indent=2))


@app.command()
def unwrap(
    key_arn: KeyArn,
    key: Annotated[str, typer.Argument(help="A Key as ReadJob shows it")],
    data: Data = None,
) -> None:
    """Print the plain key in hex, to decrypt a job's files with."""
    try:
        wrapped = b64decode(key.strip(), validate=True)
    except ValueError:
        sys.exit("Error: The key is not base64; give it as ReadJob shows it.")
    with _key_service(key_arn, data) as service:
        print(service.unwrap(wrapped).hex())


@contextlib.contextmanager
def _key_service(arn: str, data: Path | None) -> Iterator[KeyService]:
    settings = load_settings(data=data)
    # A master key made here, in the wrong folder, would wrap keys that no server can unwrap.
    if settings.kms == "builtin" and not (
        settings.master_key or master_key_path(settings).exists()
    ):
        sys.exit(
            f"Error: There is no master key in {settings.data}. Name the server's folder with "
            "--data, start `reelastic serve` once, or set REELASTIC_MASTER_KEY."
        )
    try:
        yield open_key_service(settings, arn)
    except KeyRefused as refusal:
        sys.exit(f"Error: The key service refused. {refusal}")


def _from_hex(text: str, what: str) -> bytes:
    with contextlib.suppress(ValueError):
        if value := bytes.fromhex(text):
            return value
    sys.exit(f"Error: {what} must be hex, as `openssl rand -hex 16` prints it. See --help.")
