"""The PlayReady object, which tells a player where to get the licence for a key."""

import base64
import struct
from uuid import UUID
from xml.etree import ElementTree

from reelastic.packaging.text import element, printable
from reelastic.spec.job import PlayReady

SYSTEM_ID = UUID("9A04F079-9840-4286-AB92-E65BE0885F95")

_NAMESPACE = "http://schemas.microsoft.com/DRM/2007/03/PlayReadyHeader"
_RIGHTS_HEADER = 1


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
