"""The CPIX documents of SPEKE, versions 1 and 2.

A reply is untrusted. Only known values are taken from it, and no message quotes it.
"""

import re
from base64 import b64decode, b64encode
from collections.abc import Mapping
from dataclasses import dataclass, field
from uuid import UUID
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from reelastic.packaging.drm import NAMESPACES
from reelastic.packaging.text import element
from reelastic.spec.drm import CLEAR_KEY, FAIRPLAY, PLAYREADY, DrmSystem, HlsKey, KeyServer

_NAMES = {
    "cpix": "urn:dashif:org:cpix",
    "pskc": "urn:ietf:params:xml:ns:keyprov:pskc",
    "speke": "urn:aws:amazon:com:speke",
}
_KEY_BYTES = 16
_SHORTEST_PSSH = 32
_ATTRIBUTE = re.compile(r'(?:^|,)\s*([A-Z0-9-]+)=(?:"([^"]*)"|([^",]*))')


class BadReply(Exception):
    """With a sentence on what is wrong."""


@dataclass(frozen=True)
class ServedKey:
    key_id: str
    plain: bytes = field(repr=False)
    iv: bytes  # may be empty
    systems: tuple[DrmSystem, ...]


def request(server: KeyServer, key_ids: Mapping[str, str]) -> bytes:
    """`key_ids` are by the label of their usage."""
    second = server.version == 2
    content = server.content_id
    root = element(
        None,
        "cpix:CPIX",
        **({"contentId": content, "version": "2.3"} if second else {"id": content}),
        **{f"xmlns:{prefix}": name for prefix, name in _NAMES.items()},
    )
    keys, systems = element(root, "cpix:ContentKeyList"), element(root, "cpix:DRMSystemList")
    iv, scheme = b64encode(server.iv).decode() or None, server.scheme if second else None
    for kid in key_ids.values():
        element(keys, "cpix:ContentKey", kid=kid, explicitIV=iv, commonEncryptionScheme=scheme)
        for system in _system_ids(server):
            _ask(element(systems, "cpix:DRMSystem", kid=kid, systemId=system), server, system)
    if second:
        rules = element(root, "cpix:ContentKeyUsageRuleList")
        for usage in server.usages:
            kid, label = key_ids[usage.label], usage.label
            rule = element(rules, "cpix:ContentKeyUsageRule", kid=kid, intendedTrackType=label)
            if video := usage.video:
                element(rule, "cpix:VideoFilter", minPixels=video.least, maxPixels=video.most)
            if audio := usage.audio:
                element(rule, "cpix:AudioFilter", minChannels=audio.least, maxChannels=audio.most)
    document: bytes = ElementTree.tostring(root, encoding="UTF-8", xml_declaration=True)
    return document


def _system_ids(server: KeyServer) -> list[str]:
    return list(dict.fromkeys((*server.dash_systems, *server.hls_systems)))


def _ask(parent: Element, server: KeyServer, system: str) -> None:
    """The server fills in the empty elements. They stand in the order of CPIX's schema."""
    dash, hls = system in server.dash_systems, system in server.hls_systems
    if dash:
        element(parent, "cpix:PSSH")
        element(parent, "cpix:ContentProtectionData")
    if server.version == 2:
        for playlist in ("media", "master") if hls else ():
            element(parent, "cpix:HLSSignalingData", playlist=playlist)
        return
    for tag in ("cpix:URIExtXKey", "speke:KeyFormat", "speke:KeyFormatVersions") if hls else ():
        element(parent, tag)
    if system == PLAYREADY:
        element(parent, "speke:ProtectionHeader")


def read_reply(data: bytes, server: KeyServer, key_ids: Mapping[str, str]) -> dict[str, ServedKey]:
    """By label. A server may answer with other key IDs than it was asked for."""
    root = _parsed(data, "Its reply")
    if root.tag != f"{{{_NAMES['cpix']}}}CPIX":
        raise BadReply("Its reply is not a CPIX document.")
    keys = {_id(key, "kid"): key for key in root.iterfind("*/cpix:ContentKey", _NAMES)}
    rules = root.iterfind("*/cpix:ContentKeyUsageRule", _NAMES)
    named = {rule.get("intendedTrackType"): _id(rule, "kid") for rule in rules}
    systems = {
        (_id(system, "kid"), _id(system, "systemId")): system
        for system in root.iterfind("*/cpix:DRMSystem", _NAMES)
    }
    served = {}
    for label, asked in key_ids.items():
        kid = next(iter(keys)) if len(keys) == len(key_ids) == 1 else named.get(label, asked)
        if kid not in keys:
            raise BadReply(f"Its reply has no key for {label} tracks.")
        own = {system: node for (key_id, system), node in systems.items() if key_id == kid}
        served[label] = _key(kid, keys[kid], own, server)
    return served


def _key(kid: str, node: Element, systems: Mapping[str, Element], server: KeyServer) -> ServedKey:
    if node.get("commonEncryptionScheme", server.scheme) != server.scheme:
        raise BadReply(f"Its key is for another scheme than {server.scheme}.")
    plain = _content(node, "cpix:Data/pskc:Secret/pskc:PlainValue")
    if len(plain) != _KEY_BYTES:
        raise BadReply(f"A key's PlainValue has {len(plain)} bytes, not {_KEY_BYTES}.")
    if missing := [system for system in _system_ids(server) if system not in systems]:
        raise BadReply(f"Its reply leaves out the DRM system {missing[0]}.")
    tags = {system: _key_attributes(systems[system]) for system in server.hls_systems}
    listed = (_hexadecimal(tag["IV"]) for tag in tags.values() if "IV" in tag)
    iv = _decoded(node.get("explicitIV", ""), "explicitIV") or next(listed, server.iv)
    if server.scheme == "cenc":
        iv = b""
    elif iv and len(iv) != _KEY_BYTES:
        raise BadReply(f"A key's IV has {len(iv)} bytes, not {_KEY_BYTES}.")
    own = (_system(each, systems[each], tags.get(each), server) for each in _system_ids(server))
    return ServedKey(kid, plain, iv, tuple(own))


def _system(
    system: str, node: Element, tag: Mapping[str, str] | None, server: KeyServer
) -> DrmSystem:
    # The MPD that the fragment is meant for would declare its prefixes.
    prefixes = " ".join(f'xmlns:{prefix}="{name}"' for prefix, name in NAMESPACES.items())
    fragment = _content(node, "cpix:ContentProtectionData")
    inner = _parsed(f"<_ {prefixes}>".encode() + fragment + b"</_>", "Its ContentProtectionData")
    pssh = _content(node, "cpix:PSSH") or _content(inner, "{*}pssh")
    header = _content(inner, "{*}pro") or _content(node, "speke:ProtectionHeader")
    licence_url = (inner.findtext("{*}Laurl") or inner.findtext("{*}laurl") or "").strip()
    _check_pssh(pssh)
    dash = system in server.dash_systems
    if dash and not (pssh or header or licence_url or system in (FAIRPLAY, CLEAR_KEY)):
        raise BadReply(f"Its reply has no PSSH for the DRM system {system}.")
    hls = None
    if tag is not None:
        if not tag.get("URI"):
            raise BadReply(f"Its reply has no key URI for HLS for the DRM system {system}.")
        key_id = _hexadecimal(tag.get("KEYID", ""))
        hls = HlsKey(tag["URI"], tag.get("KEYFORMAT"), tag.get("KEYFORMATVERSIONS"), key_id)
    return DrmSystem(
        dash_id=system if dash else None,
        pssh=pssh,
        playready_object=header if system == PLAYREADY else b"",
        licence_url=licence_url or None,
        hls=hls,
    )


def _key_attributes(node: Element) -> dict[str, str]:
    """Of the EXT-X-KEY: version 2 gives the tag, and version 1 its values."""
    for data in node.iterfind("cpix:HLSSignalingData", _NAMES):
        if data.get("playlist", "media") == "media":
            text = _decoded(data.text or "", "HLSSignalingData").decode(errors="replace")
            if tag := re.search(r"#EXT-X-KEY:(.*)", text):
                return {n: a or b.strip() for n, a, b in _ATTRIBUTE.findall(tag[1])}
    tags = {
        "URI": "cpix:URIExtXKey",
        "KEYFORMAT": "speke:KeyFormat",
        "KEYFORMATVERSIONS": "speke:KeyFormatVersions",
    }
    return {name: _content(node, tag).decode(errors="replace") for name, tag in tags.items()}


def _check_pssh(data: bytes) -> None:
    """It goes into the header as it is, where any other box could change the media."""
    position = 0
    while position < len(data):
        size = int.from_bytes(data[position : position + 4])
        whole = _SHORTEST_PSSH <= size <= len(data) - position
        if not whole or data[position + 4 : position + 8] != b"pssh":
            raise BadReply("Its PSSH is not a whole pssh box.")
        position += size


class _NoDoctype(ElementTree.TreeBuilder):
    def doctype(self, *_: object) -> None:
        raise BadReply("Its reply has a DOCTYPE, which CPIX has no use for.")


def _parsed(data: bytes, what: str) -> Element:
    try:
        return ElementTree.fromstring(data, ElementTree.XMLParser(target=_NoDoctype()))
    except (ElementTree.ParseError, ValueError, LookupError):  # the last two for its encoding
        raise BadReply(f"{what} is not well-formed XML.") from None


def _id(node: Element, name: str) -> str:
    try:
        return str(UUID(node.get(name, "")))
    except ValueError:
        raise BadReply(f"A {name} in its reply is not a UUID.") from None


def _content(node: Element, path: str) -> bytes:
    return _decoded(node.findtext(path, "", _NAMES), re.split("[:}]", path)[-1])


def _decoded(text: str, name: str) -> bytes:
    try:
        return b64decode("".join(text.split()), validate=True)
    except ValueError:
        raise BadReply(f"Its {name} is not base64.") from None


def _hexadecimal(text: str) -> bytes:
    try:
        return bytes.fromhex(text.lower().removeprefix("0x"))
    except ValueError:
        raise BadReply("An IV or KEYID in its HLSSignalingData is not hexadecimal.") from None
