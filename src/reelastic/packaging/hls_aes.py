"""HLS content protection: each segment is encrypted by itself with AES-128 in CBC mode."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.padding import PKCS7
from msgspec.structs import replace

from reelastic import boxes
from reelastic.packaging import names
from reelastic.spec.job import HlsAes
from reelastic.spec.rendition import Rendition, Segment
from reelastic.spec.tasks import Artifact

_FILLER = boxes.build(b"free", bytes(8))  # one cipher block
_READ_SIZE = 2**20
_URL_PUNCTUATION = "%/:?#[]@!$&'()*+,;="


def encrypt(
    rendition: Rendition, settings: HlsAes, key: bytes, folder: Path, home: str
) -> Rendition:
    """Writes new files under `home`. The ranges of the result describe the ciphertext."""
    cipher = Cipher(algorithms.AES128(key), modes.CBC(settings.key.iv))
    paths = tuple(f"{home}/{number}.aes" for number in range(len(rendition.paths)))
    # A player decrypts a keyframe's range with the block before it, so none may open a segment.
    # In a transport stream the tables come first.
    lead_in = _FILLER if rendition.header_size else b""
    segments: list[Segment] = []
    size = 0
    for number, (source, path) in enumerate(zip(rendition.paths, paths, strict=True)):
        held = [rendition.segments[number]] if rendition.delivery == "hls3" else rendition.segments
        with (folder / source).open("rb") as plain, (folder / path).open("wb") as out:
            for segment in held:
                offset = out.tell()
                _encrypt_blocks(cipher, chain([lead_in], _read(plain, segment)), out)
                segments.append(replace(segment, offset=offset, size=out.tell() - offset))
            _append_header(plain, rendition.header_size, out)
            size += out.tell()
    return replace(
        rendition,
        paths=paths,
        size=size,
        header_offset=size - rendition.header_size,
        index_size=0,
        segments=tuple(segments),
        keyframes=tuple(_moved_keyframes(rendition, segments, len(lead_in))),
    )


def key_tag(rendition: Rendition, settings: HlsAes) -> str:
    if settings.key_url is None:
        uri = names.relative_uri(
            names.stored_key_key(rendition), names.media_playlist_key(rendition)
        )
    else:
        uri = quote(settings.key_url, safe=_URL_PUNCTUATION)
    return f'#EXT-X-KEY:METHOD=AES-128,URI="{uri}",IV=0x{settings.key.iv.hex()}'


def stored_keys(
    rendition: Rendition, settings: HlsAes, key: bytes, folder: Path, home: str
) -> list[Artifact]:
    if settings.key_url is not None:
        return []
    path = f"{home}/key"
    (folder / path).write_bytes(key)
    return [Artifact(names.stored_key_key(rendition), path, "application/octet-stream", "key")]


def _append_header(plain: BinaryIO, size: int, out: BinaryIO) -> None:
    """An MP4's header holds no media, and players disagree on the range of an encrypted one.

    It goes last because FFmpeg asks for the key with the range of the first segment, which must
    therefore start at zero.
    """
    plain.seek(0)
    out.write(plain.read(size))


def _read(plain: BinaryIO, segment: Segment) -> Iterator[bytes]:
    plain.seek(segment.offset)
    for done in range(0, segment.size, _READ_SIZE):
        yield plain.read(min(_READ_SIZE, segment.size - done))


def _encrypt_blocks(cipher: Cipher[modes.CBC], blocks: Iterable[bytes], out: BinaryIO) -> None:
    encryptor, padder = cipher.encryptor(), PKCS7(algorithms.AES128.block_size).padder()
    for block in blocks:
        out.write(encryptor.update(padder.update(block)))
    out.write(encryptor.update(padder.finalize()) + encryptor.finalize())


def _moved_keyframes(plain: Rendition, encrypted: list[Segment], lead_in: int) -> Iterator[Segment]:
    """Each keeps its place in its segment; players widen the range to whole cipher blocks."""
    offsets = [segment.offset for segment in plain.segments]
    for keyframe in plain.keyframes:
        number = bisect_right(offsets, keyframe.offset) - 1
        within = lead_in + keyframe.offset - offsets[number]
        yield replace(keyframe, offset=encrypted[number].offset + within)
