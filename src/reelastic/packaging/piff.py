"""PlayReady protection of a Smooth Streaming file, by PIFF 1.1 sample encryption in AES-CTR."""

import base64
import struct
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from uuid import UUID
from xml.etree import ElementTree

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from msgspec.structs import replace

from reelastic import boxes
from reelastic.packaging.text import element, printable
from reelastic.spec.job import PlayReady
from reelastic.spec.rendition import Rendition

_SAMPLE_ENCRYPTION = UUID("A2394F52-5A9B-4F14-A244-6C427C648DF4").bytes
_HAS_SUBSAMPLES = 0x2
_SLICES = range(1, 6)  # the types of H.264 units that hold the picture
_UNIT_LENGTH = 4
_MAX_CLEAR = 0xFFFF
_SAMPLES_PER_OUTPUT = 2**40
IV_SIZE = 8

_PROTECTION_SYSTEM = UUID("D08A4F18-10F3-4A82-B6C8-32D8ABA183D3").bytes
_TRACK_ENCRYPTION = UUID("8974DBCE-7BE7-4C51-84F9-7148F9882554").bytes
_NO_FLAGS = bytes(4)
_AES_CTR = 1
_PIFF_VERSION = 0x00010001
_WAY_TO_DESCRIPTIONS = (b"trak", b"mdia", b"minf", b"stbl")

Subsamples = list[tuple[int, int]]  # the lengths of clear bytes, then of encrypted ones

SYSTEM_ID = UUID("9A04F079-9840-4286-AB92-E65BE0885F95")

_NAMESPACE = "http://schemas.microsoft.com/DRM/2007/03/PlayReadyHeader"
_RIGHTS_HEADER = 1


def encrypt(rendition: Rendition, drm: PlayReady, key: bytes, folder: Path, home: str) -> Rendition:
    """Writes a new file under `home`."""
    path = f"{home}/media.piff"
    ivs = _ivs(drm, rendition.index)
    video_track = 1 if rendition.video else None
    moved: dict[int, int] = {}
    with (folder / rendition.paths[0]).open("rb") as plain, (folder / path).open("wb") as out:
        tops = boxes.scan(plain)
        for box in tops:
            content = box.read(plain)
            if box.kind == b"moov":
                content = protected_header(content, drm)
            elif box.kind == b"mfra":
                content = _reindexed(content, moved)
            elif box.kind == b"moof":
                moved[box.start] = out.tell()
                media = bytearray(next(tops).read(plain))
                out.write(_encrypt_fragment(content, media, video_track, key, ivs))
                out.write(boxes.build(b"mdat", bytes(media)))
                continue
            out.write(boxes.build(box.kind, content))
        return replace(rendition, paths=(path,), size=out.tell())


def _ivs(drm: PlayReady, output: int) -> Iterator[bytes]:
    """All members share the key, and a repeated IV would give the media away."""
    first = int.from_bytes(drm.key.iv)
    for number in count(first + output * _SAMPLES_PER_OUTPUT):
        yield (number % 256**IV_SIZE).to_bytes(IV_SIZE)


def _encrypt_fragment(
    moof: bytes, media: bytearray, video_track: int | None, key: bytes, ivs: Iterator[bytes]
) -> bytes:
    """Encrypts `media` in place, and returns the `moof` that describes it."""
    parts = dict(boxes.children(moof))
    run = boxes.read_run(parts[b"traf"])
    video = run.track == video_track
    entries, position = [], 0
    for size in run.sizes:
        sample, iv = memoryview(media)[position : position + size], next(ivs)
        position += size
        subsamples = _subsamples(sample) if video else [(0, size)]
        _encrypt_sample(sample, subsamples, key, iv)
        entries.append(iv)
        if video:
            entries.append(len(subsamples).to_bytes(2))
            entries += (struct.pack(">HI", *subsample) for subsample in subsamples)
    header = struct.pack(">II", _HAS_SUBSAMPLES if video else 0, len(run.sizes))
    encryption = boxes.build(b"uuid", _SAMPLE_ENCRYPTION, header, *entries)

    traf = []
    for kind, content in boxes.children(parts[b"traf"]):
        if kind == b"trun":  # the samples now lie further from the start of the `moof`
            content = content[:8] + (run.offset + len(encryption)).to_bytes(4) + content[12:]
        traf.append(boxes.build(kind, content))
    return boxes.build(
        b"moof", boxes.build(b"mfhd", parts[b"mfhd"]), boxes.build(b"traf", *traf, encryption)
    )


def _subsamples(sample: memoryview) -> Subsamples:
    """Whole cipher blocks at the end of each slice are encrypted; lengths and types never are."""
    subsamples, clear, position = [], 0, 0
    while position < len(sample):
        length = int.from_bytes(sample[position : position + _UNIT_LENGTH])
        is_slice = sample[position + _UNIT_LENGTH] & 0x1F in _SLICES
        secret = (length - 1) // 16 * 16 if is_slice else 0
        clear += _UNIT_LENGTH + length - secret
        position += _UNIT_LENGTH + length
        while clear > _MAX_CLEAR:
            subsamples.append((_MAX_CLEAR, 0))
            clear -= _MAX_CLEAR
        if secret or position >= len(sample):
            subsamples.append((clear, secret))
            clear = 0
    return subsamples


def _encrypt_sample(sample: memoryview, subsamples: Subsamples, key: bytes, iv: bytes) -> None:
    encryptor = Cipher(algorithms.AES128(key), modes.CTR(iv.ljust(16, b"\0"))).encryptor()
    end = 0
    for clear, secret in subsamples:
        start, end = end + clear, end + clear + secret
        sample[start:end] = encryptor.update(sample[start:end])


def _reindexed(mfra: bytes, moved: dict[int, int]) -> bytes:
    """Points the closing index at the fragments' new places. FFmpeg writes it in 64 bits."""
    entry = struct.Struct(">QQ3s")
    parts = []
    for kind, content in boxes.children(mfra):
        if kind == b"tfra":
            entries = entry.iter_unpack(content[16:])
            content = content[:16] + b"".join(
                entry.pack(time, moved[offset], numbers) for time, offset, numbers in entries
            )
        parts.append(boxes.build(kind, content))
    return b"".join(parts)


def protected_header(moov: bytes, drm: PlayReady) -> bytes:
    """Marks the tracks as encrypted, and says how to get the key."""
    licence = playready_object(drm)
    system = (_PROTECTION_SYSTEM, _NO_FLAGS, SYSTEM_ID.bytes, len(licence).to_bytes(4), licence)
    return _marked(moov, UUID(drm.key_id)) + boxes.build(b"uuid", *system)


def _marked(content: bytes, key_id: UUID) -> bytes:
    parts = []
    for kind, body in boxes.children(content):
        if kind in _WAY_TO_DESCRIPTIONS:
            body = _marked(body, key_id)
        elif kind == b"stsd":
            [(codec, description)] = boxes.children(body[8:])
            wrapper = b"encv" if codec == b"avc1" else b"enca"
            body = body[:8] + boxes.build(wrapper, description, _scheme(codec, key_id))
        parts.append(boxes.build(kind, body))
    return b"".join(parts)


def _scheme(codec: bytes, key_id: UUID) -> bytes:
    defaults = struct.pack(">2xBB", _AES_CTR, IV_SIZE) + key_id.bytes
    return boxes.build(
        b"sinf",
        boxes.build(b"frma", codec),
        boxes.build(b"schm", _NO_FLAGS, b"piff", _PIFF_VERSION.to_bytes(4)),
        boxes.build(b"schi", boxes.build(b"uuid", _TRACK_ENCRYPTION, _NO_FLAGS, defaults)),
    )


def playready_object(drm: PlayReady) -> bytes:
    root = element(None, "WRMHEADER", xmlns=_NAMESPACE, version="4.0.0.0")
    data = element(root, "DATA")
    cipher = element(data, "PROTECTINFO")
    element(cipher, "KEYLEN").text = "16"
    element(cipher, "ALGID").text = "AESCTR"
    element(data, "KID").text = base64.b64encode(UUID(drm.key_id).bytes_le).decode()
    if drm.licence_url:
        element(data, "LA_URL").text = printable(drm.licence_url)
    header = ElementTree.tostring(root, encoding="unicode").encode("utf-16-le")
    record = struct.pack("<HH", _RIGHTS_HEADER, len(header)) + header
    return struct.pack("<IH", 6 + len(record), 1) + record
