"""Marks the tracks of a PIFF file's header as encrypted, and says how to get the key."""

import struct
from uuid import UUID

from reelastic import boxes
from reelastic.frontends.elastictranscoder.wire.protection import PlayReadyDrm
from reelastic.packaging.playready_header import SYSTEM_ID, playready_object

IV_SIZE = 8

_PROTECTION_SYSTEM = UUID("D08A4F18-10F3-4A82-B6C8-32D8ABA183D3").bytes
_TRACK_ENCRYPTION = UUID("8974DBCE-7BE7-4C51-84F9-7148F9882554").bytes
_NO_FLAGS = bytes(4)
_AES_CTR = 1
_PIFF_VERSION = 0x00010001
_WAY_TO_DESCRIPTIONS = (b"trak", b"mdia", b"minf", b"stbl")


def protected_header(moov: bytes, drm: PlayReadyDrm) -> bytes:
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
