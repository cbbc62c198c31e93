"""HLS content protection: each segment is encrypted by itself with AES-128 in CBC mode."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.padding import PKCS7
from msgspec.structs import replace

from reelastic import boxes
from reelastic.packaging import names
from reelastic.packaging.hls_media import key_tag
from reelastic.spec.drm import HlsKey
from reelastic.spec.job import HlsAes
from reelastic.spec.rendition import Rendition, Segment
from reelastic.spec.tasks import Artifact

_FILLER = boxes.build(b"free", bytes(8))  # one cipher block
_READ_SIZE = 2**20


def encrypt(
    rendition: Rendition, settings: HlsAes, key: bytes, folder: Path, home: str
) -> Rendition:
    """Writes new files under `home`. The ranges of the result describe the ciphertext."""
    paths = tuple(f"{home}/{number}.aes" for number in range(len(rendition.paths)))
    # A player decrypts a keyframe's range with the block before it, so none may open a segment.
    # In a transport stream the tables come first.
    lead_in = _FILLER if rendition.header_size else b""
    segments: list[Segment] = []
    size = 0
    for number, (source, path) in enumerate(zip(rendition.paths, paths, strict=True)):
        held = rendition.segments if rendition.single_file else [rendition.segments[number]]
        with (folder / source).open("rb") as plain, (folder / path).open("wb") as out:
            for segment in held:
                offset, iv = out.tell(), _iv(rendition, settings, len(segments))
                cipher = Cipher(algorithms.AES128(key), modes.CBC(iv))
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
        key_tags=_key_tags(rendition, settings),
    )


def _iv(rendition: Rendition, settings: HlsAes, segment: int) -> bytes:
    """Without one of its own, a segment has its media sequence number (RFC 8216, 5.2)."""
    return settings.key.iv or (rendition.names.first_number + segment).to_bytes(16)


def _key_tags(rendition: Rendition, settings: HlsAes) -> dict[int, tuple[str, ...]]:
    uri = settings.key_url
    if uri is None:
        uri = names.relative_uri(
            names.stored_key_key(rendition), names.media_playlist_key(rendition)
        )
    key = HlsKey(uri, settings.key_format, settings.key_format_versions)
    if not settings.list_iv:
        return {0: (key_tag("AES-128", key),)}
    changes = range(1 if settings.key.iv else len(rendition.segments))
    return {n: (key_tag("AES-128", key, _iv(rendition, settings, n)),) for n in changes}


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
    for keyframe in plain.keyframes:
        number = plain.segment_at(keyframe.start)
        within = lead_in + keyframe.offset - plain.segments[number].offset
        yield replace(keyframe, offset=encrypted[number].offset + within)
