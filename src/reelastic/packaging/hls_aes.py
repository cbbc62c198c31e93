"""HLS content protection: each segment is encrypted by itself with AES-128 in CBC mode."""

import base64
from bisect import bisect_right
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.padding import PKCS7
from msgspec.structs import replace

from reelastic.model.protection import HlsContentProtection
from reelastic.model.rendition import Rendition, Segment
from reelastic.model.results import Artifact
from reelastic.packaging import names

_BLOCK = 2**20
_URL_PUNCTUATION = "%/:?#[]@!$&'()*+,;="


def encrypt(
    rendition: Rendition, settings: HlsContentProtection, key: bytes, folder: Path, home: str
) -> Rendition:
    """Writes new files under `home`. The ranges of the result describe the ciphertext."""
    cipher = Cipher(algorithms.AES128(key), modes.CBC(_iv(settings)))
    one_file = rendition.delivery != "hls3"
    paths = tuple(f"{home}/{number}.aes" for number in range(len(rendition.paths)))
    segments: list[Segment] = []
    header_size = size = 0
    for number, path in enumerate(paths):
        with (
            (folder / rendition.paths[number]).open("rb") as plain,
            (folder / path).open("wb") as out,
        ):
            if rendition.header_size:
                header_size = _encrypt_range(cipher, plain, 0, rendition.header_size, out)
            for segment in rendition.segments if one_file else [rendition.segments[number]]:
                offset = out.tell()
                length = _encrypt_range(cipher, plain, segment.offset, segment.size, out)
                segments.append(replace(segment, offset=offset, size=length))
            size += out.tell()
    return replace(
        rendition,
        paths=paths,
        size=size,
        header_size=header_size,
        index_size=0,
        segments=tuple(segments),
        keyframes=tuple(_moved_keyframes(rendition, segments)),
    )


def key_tag(rendition: Rendition, settings: HlsContentProtection) -> str:
    if _stores_key(settings):
        uri = names.relative_uri(
            names.stored_key_key(rendition), names.media_playlist_key(rendition)
        )
    else:
        uri = quote(settings.license_acquisition_url or "", safe=_URL_PUNCTUATION)
    return f'#EXT-X-KEY:METHOD=AES-128,URI="{uri}",IV=0x{_iv(settings).hex()}'


def stored_keys(
    rendition: Rendition, settings: HlsContentProtection, key: bytes, folder: Path, home: str
) -> list[Artifact]:
    if not _stores_key(settings):
        return []
    path = f"{home}/key"
    (folder / path).write_bytes(key)
    return [Artifact(names.stored_key_key(rendition), path, "application/octet-stream", "key")]


def _stores_key(settings: HlsContentProtection) -> bool:
    return settings.key_storage_policy == "WithVariantPlaylists"


def _iv(settings: HlsContentProtection) -> bytes:
    return base64.b64decode(settings.initialization_vector or "")


def _encrypt_range(
    cipher: Cipher[modes.CBC], plain: BinaryIO, offset: int, size: int, out: BinaryIO
) -> int:
    encryptor, padder = cipher.encryptor(), PKCS7(algorithms.AES128.block_size).padder()
    start = out.tell()
    plain.seek(offset)
    for done in range(0, size, _BLOCK):
        out.write(encryptor.update(padder.update(plain.read(min(_BLOCK, size - done)))))
    out.write(encryptor.update(padder.finalize()) + encryptor.finalize())
    return out.tell() - start


def _moved_keyframes(plain: Rendition, encrypted: list[Segment]) -> Iterable[Segment]:
    """Each keeps its place in its segment; players widen the range to whole cipher blocks."""
    offsets = [segment.offset for segment in plain.segments]
    for keyframe in plain.keyframes:
        number = bisect_right(offsets, keyframe.offset) - 1
        yield replace(keyframe, offset=keyframe.offset - offsets[number] + encrypted[number].offset)
