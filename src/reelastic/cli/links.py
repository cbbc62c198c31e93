"""`reelastic link`."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from reelastic.frontends.link_maker import read_link, upload_link
from reelastic.refusals import invalid

app = typer.Typer(help="Make signed, expiring links to read or upload files.")

_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86_400}
_BYTES = {"": 1, "b": 1} | {
    prefix + suffix: base**power
    for power, prefix in enumerate("kmgt", 1)
    for suffix, base in (("", 1024), ("ib", 1024), ("b", 1000))
}

Expires = Annotated[str, typer.Option(help="How long it lasts, such as 90s, 15m, 12h or 7d")]
Role = Annotated[str | None, typer.Option(help="The ARN of the role that reaches S3")]
Endpoint = Annotated[
    str | None,
    typer.Option(help="Where its holder reaches the server", show_default="REELASTIC_PUBLIC_URL"),
]
Data = Annotated[
    Path | None, typer.Option(help="The data folder that holds the first key", file_okay=False)
]


@app.command()
def read(
    where: Annotated[str, typer.Argument(help="BUCKET/FOLDER/ with its slash, or BUCKET/FILE")],
    file: Annotated[str, typer.Argument(help="The file to open in that folder")] = "",
    expires: Expires = "1h",
    hls_keys: Annotated[
        bool, typer.Option("--hls-keys", help="Also give the stored keys of encrypted HLS")
    ] = False,
    role: Role = None,
    endpoint: Endpoint = None,
    data: Data = None,
) -> None:
    """Print a link that reads everything in a folder, or one file."""
    _print(
        read_link,
        where,
        expires,
        file=file,
        hls_keys=hls_keys,
        role=role,
        endpoint_url=endpoint,
        data=data,
    )


@app.command()
def upload(
    where: Annotated[str, typer.Argument(help="BUCKET/FILE")],
    max_size: Annotated[str, typer.Option(help="The largest file, such as 500MB or 2GiB")] = "1GiB",
    expires: Expires = "1h",
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Let it replace a file that is there")
    ] = False,
    role: Role = None,
    endpoint: Endpoint = None,
    data: Data = None,
) -> None:
    """Print a link that takes one file by PUT."""
    _print(
        upload_link,
        where,
        expires,
        max_bytes=_amount(max_size.lower(), _BYTES, "--max-size: give a size such as 500MB."),
        overwrite=overwrite,
        role=role,
        endpoint_url=endpoint,
        data=data,
    )


def _print(make: Callable[..., str], where: str, expires: str, **options: object) -> None:
    bucket, slash, path = where.removeprefix("s3://").partition("/")
    if not slash:
        raise invalid(f"Name BUCKET/FILE or BUCKET/FOLDER/. The whole bucket is {bucket}/.")
    seconds = _amount(expires, _SECONDS, "--expires: give a time such as 90s, 15m, 12h or 7d.")
    try:
        print(make(bucket, path, expires_in=seconds, **options))
    except ValueError as error:
        raise invalid(f"{error}.") from None


def _amount(text: str, units: dict[str, int], refusal: str) -> int:
    match = re.fullmatch(r"([0-9]{1,15}(?:\.[0-9]+)?) ?([a-z]*)", text)
    if not match or match[2] not in units:
        raise invalid(refusal)
    return int(float(match[1]) * units[match[2]])
