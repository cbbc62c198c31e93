"""A stand-in for a SPEKE key server, on loopback. It refuses what the specification does."""

import hashlib
import struct
from base64 import b64encode
from uuid import UUID, uuid4
from xml.etree import ElementTree

from tests.support.web import Reply, WebServer

WIDEVINE = "edef8ba9-79d6-4ace-a3c8-27dcd51d21ed"
PLAYREADY = "9a04f079-9840-4286-ab92-e65be0885f95"
FAIRPLAY = "94ce86fb-07ff-4f43-adb8-93d2fa968ca2"
COMMON = "1077efec-c0b2-4d02-ace3-3c1e52e2fb4b"
AES_128 = "81376844-f976-481e-a84e-cc25d39b0b33"
FORMATS = {
    WIDEVINE: f"urn:uuid:{WIDEVINE}",
    PLAYREADY: "com.microsoft.playready",
    FAIRPLAY: "com.apple.streamingkeydelivery",
    AES_128: "identity",
}
CPIX, PSKC = "{urn:dashif:org:cpix}", "{urn:ietf:params:xml:ns:keyprov:pskc}"
IV = bytes(range(16))
PLAYREADY_OBJECT = "<WRMHEADER/>".encode("utf-16-le")


def text(data):
    return b64encode(data if isinstance(data, bytes) else data.encode()).decode()


def key_of(kid):
    return hashlib.sha256(f"secret {kid}".encode()).digest()[:16]


def pssh(system, kid):
    return struct.pack(
        ">I4sI16sI16sI", 52, b"pssh", 1 << 24, UUID(system).bytes, 1, UUID(kid).bytes, 0
    )


class KeyServer(WebServer):
    """`documents` keeps the replies, and `kids` the latest key ID for each track type."""

    def __init__(self, certificate):
        super().__init__(certificate)
        self.documents, self.kids = [], {}
        self.overrides_kids, self.iv = False, None
        self.key_uri = lambda kid: f"skd://{kid}"

    def provider(self, video=None, audio=None, **fields):
        """The settings that name it. With presets, of version 2."""
        presets = {"spekeVideoPreset": video, "spekeAudioPreset": audio}
        contract = {"encryptionContractConfiguration": presets} if video else {}
        return {"url": f"{self.url}/speke?token=hush", "resourceId": "film-1", **contract, **fields}

    def answer(self, request, body):
        root, second = ElementTree.fromstring(body), request.headers["X-Speke-Version"] == "2.0"
        if complaint := _complaint(root, second, request.headers):
            return Reply(422, body=complaint.encode())
        if self.overrides_kids:
            new = {key.get("kid"): str(uuid4()) for key in root.iter(f"{CPIX}ContentKey")}
            for node in root.iterfind(".//*[@kid]"):
                node.set("kid", new[node.get("kid")])
        for key in root.iter(f"{CPIX}ContentKey"):
            node = key
            for tag in (f"{CPIX}Data", f"{PSKC}Secret", f"{PSKC}PlainValue"):
                node = ElementTree.SubElement(node, tag)
            node.text = text(key_of(key.get("kid")))
            if self.iv:
                key.set("explicitIV", text(self.iv))
        for system in root.iter(f"{CPIX}DRMSystem"):
            for node in system:
                node.text = text(self._signalling(node, system.get("systemId"), system.get("kid")))
        rules = root.iter(f"{CPIX}ContentKeyUsageRule")
        self.kids = {rule.get("intendedTrackType"): rule.get("kid") for rule in rules}
        self.kids = self.kids or {"ALL": key.get("kid")}
        self.documents.append(root)
        return Reply(200, {"Content-Type": "application/xml"}, ElementTree.tostring(root))

    def _signalling(self, node, system, kid):
        header = f"<mspr:pro>{text(PLAYREADY_OBJECT)}</mspr:pro>" if system == PLAYREADY else ""
        tag = "SESSION-KEY" if node.get("playlist") == "master" else "KEY"
        return {
            "PSSH": pssh(system, kid),
            "ContentProtectionData": f"<cenc:pssh>{text(pssh(system, kid))}</cenc:pssh>{header}",
            "ProtectionHeader": PLAYREADY_OBJECT,
            "URIExtXKey": self.key_uri(kid),
            "KeyFormat": FORMATS.get(system),
            "KeyFormatVersions": "1",
            "HLSSignalingData": f'#EXT-X-{tag}:METHOD=SAMPLE-AES,URI="{self.key_uri(kid)}",'
            f'KEYID=0x{UUID(kid).hex},KEYFORMAT="{FORMATS.get(system)}",KEYFORMATVERSIONS="1"',
        }[node.tag.partition("}")[2]]


def _complaint(root, second, headers):
    if headers["Content-Type"] != "application/xml" or root.tag != f"{CPIX}CPIX":
        return "Not a CPIX document"
    keys = list(root.iter(f"{CPIX}ContentKey"))
    systems = {system.get("systemId") for system in root.iter(f"{CPIX}DRMSystem")}
    if not systems <= {*FORMATS, COMMON}:
        return "Unsupported DRMSystem"
    if not second:
        return None if root.get("id") and len(keys) == 1 else "One key for one CPIX@id"
    if not root.get("contentId"):
        return "Missing CPIX@contentId"
    if root.get("version") != "2.3":
        return "Unsupported CPIX@version"
    if {key.get("commonEncryptionScheme") for key in keys} not in ({"cenc"}, {"cbcs"}):
        return "Non-compliant ContentKey@commonEncryptionScheme combination"
    rules = list(root.iter(f"{CPIX}ContentKeyUsageRule"))
    types = [rule.get("intendedTrackType") for rule in rules]
    filters = [2 if each == "ALL" else 1 for each in types]
    kids = [[node.get("kid") for node in nodes] for nodes in (keys, rules)]
    if kids[0] != kids[1] or len(set(types)) < len(types) or filters != list(map(len, rules)):
        return "Malformed encryption contract"
    for system in root.iter(f"{CPIX}DRMSystem"):
        playlists = [node.get("playlist") for node in system.iter(f"{CPIX}HLSSignalingData")]
        if playlists not in ([], ["media", "master"]):
            return "HLSSignalingData must be for both playlists"
    return None
