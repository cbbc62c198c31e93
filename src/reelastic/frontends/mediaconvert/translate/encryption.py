"""The content protection of a streaming group: the method, and where its keys come from."""

import hashlib
from collections.abc import Collection, Sequence
from typing import Literal
from uuid import UUID

from msgspec.structs import replace

from reelastic.frontends.mediaconvert.translate.reader import (
    HONOURED,
    Job,
    Node,
    Rule,
    Rules,
    each,
    neutral,
)
from reelastic.packaging import shaka
from reelastic.spec.drm import (
    CLEAR_KEY,
    FAIRPLAY,
    DrmSystem,
    HlsKey,
    KeyServer,
    KeyUsage,
    SampleEncryption,
    Scheme,
    TrackRange,
)
from reelastic.spec.job import HlsAes, OutputSpec
from reelastic.spec.locations import DataKey

_PROVIDERS = {"SPEKE": "spekeKeyProvider", "STATIC_KEY": "staticKeyProvider"}
_HLS_AND_CMAF = {
    **each(HONOURED, "constantInitializationVector initializationVectorInManifest"),
    **each(HONOURED, "encryptionMethod spekeKeyProvider staticKeyProvider type"),
}
_SPEKE = {
    **each(HONOURED, "encryptionContractConfiguration resourceId url"),
    "certificateArn": neutral("", note="Only AWS can use its private key; TLS protects the reply."),
}
RULES: Rules = {
    "HlsEncryptionSettings": {**_HLS_AND_CMAF, "offlineEncrypted": HONOURED},
    "CmafEncryptionSettings": {**_HLS_AND_CMAF, "clearLeadSegments": HONOURED},
    "DashIsoEncryptionSettings": {
        "spekeKeyProvider": HONOURED,
        "playbackDeviceCompatibility": Rule(
            "hint", note="SEI, NAL unit headers and slice headers are always clear."
        ),
    },
    "StaticKeyProvider": each(HONOURED, "keyFormat keyFormatVersions staticKeyValue url"),
    "SpekeKeyProvider": {**_SPEKE, "systemIds": HONOURED},
    "SpekeKeyProviderCmaf": _SPEKE | each(HONOURED, "dashSignaledSystemIds hlsSignaledSystemIds"),
    "EncryptionContractConfiguration": each(HONOURED, "spekeAudioPreset spekeVideoPreset"),
}

Method = Scheme | Literal["segments"]

# Without a method AWS writes HLS in the clear, which nobody who gives a key can want.
_DEFAULT_METHODS = {
    "HlsEncryptionSettings": "AES128",
    "CmafEncryptionSettings": "SAMPLE_AES",
    "DashIsoEncryptionSettings": "AES_CTR",
}
_METHODS: dict[str, Method] = {"AES128": "segments", "SAMPLE_AES": "cbcs", "AES_CTR": "cenc"}
_SAMPLE_AES_CODECS = ("H.264", "AAC", "ac3", "eac3")  # all that it has for transport streams

# The labels of each preset's keys, with the most pixels or channels of all but the last.
_SD, _HD1, _HD2, _UHD1 = 1024 * 576, 1280 * 720, 1920 * 1080, 4096 * 2160
_PRESETS: dict[str, dict[str, int | None]] = {
    "UNENCRYPTED": {},
    "PRESET_VIDEO_1": {"VIDEO": None},
    "PRESET_VIDEO_2": {"SD": _SD, "HD": None},
    "PRESET_VIDEO_3": {"SD": _SD, "HD": _HD2, "UHD": None},
    "PRESET_VIDEO_4": {"SD": _SD, "HD": _HD2, "UHD1": _UHD1, "UHD2": None},
    "PRESET_VIDEO_5": {"SD": _SD, "HD1": _HD1, "HD2": _HD2, "UHD1": _UHD1, "UHD2": None},
    "PRESET_VIDEO_6": {"SD": _SD, "HD1": _HD1, "HD2": _HD2, "UHD": None},
    "PRESET_VIDEO_7": {"SD+HD1": _HD1, "HD2": _HD2, "UHD": None},
    "PRESET_VIDEO_8": {"SD+HD1": _HD1, "HD2": _HD2, "UHD1": _UHD1, "UHD2": None},
    "PRESET_AUDIO_1": {"AUDIO": None},
    "PRESET_AUDIO_2": {"STEREO_AUDIO": 2, "MULTICHANNEL_AUDIO": None},
    "PRESET_AUDIO_3": {
        "STEREO_AUDIO": 2,
        "MULTICHANNEL_AUDIO_3_6": 6,
        "MULTICHANNEL_AUDIO_7": None,
    },
}
_SHARED = (KeyUsage("ALL", TrackRange(), TrackRange()),)


def with_protection(
    node: Node, outputs: Sequence[OutputSpec], nodes: Sequence[Node], in_mpd: bool, job: Job
) -> list[OutputSpec]:
    """`node` is the group's `encryption`. Outputs of captions stay clear."""
    if not node:
        return list(outputs)
    method = _METHODS[node.get("encryptionMethod", _DEFAULT_METHODS[node.shape])]
    iv = bytes.fromhex(node.get("constantInitializationVector", ""))
    if iv and method == "cenc":
        reason = "With AES_CTR a repeated IV gives the media away, so each sample gets its own"
        raise node.error(f"{reason}; remove it", "constantInitializationVector")
    listed = node.get("initializationVectorInManifest") != "EXCLUDE"
    protection: HlsAes | SampleEncryption = HlsAes(DataKey(sealed=True), list_iv=listed)
    if method != "segments":
        clear = node.get("clearLeadSegments", 0)
        protection = SampleEncryption(
            scheme=method, key=protection.key, list_iv=listed, clear_segments=clear
        )
    given = "STATIC_KEY" if node.value.get("staticKeyProvider") else "SPEKE"
    member = node.choose("type", _PROVIDERS, given)
    node.need(member)
    node.unused(*_PROVIDERS.values())  # the type decides
    provider, server = node.child(member), None
    if member == "spekeKeyProvider":
        in_hls = any(output.streaming and output.streaming.hls for output in outputs)
        in_hls |= node.shape == "HlsEncryptionSettings"
        server = _key_server(provider, method, iv, in_mpd, in_hls)
    else:
        if method == "cbcs" and not (iv or listed) and node.shape == "HlsEncryptionSettings":
            reason = "With SAMPLE_AES, EXCLUDE needs a constantInitializationVector"
            raise node.error(reason, "initializationVectorInManifest")
        protection = _with_static_key(protection, provider, iv, job)
    for output, own in zip(outputs, nodes, strict=True):
        _check_tracks(own, output, method, server.usages if server else _SHARED)
    if method != "segments" and not shaka.is_installed():
        raise node.error(shaka.NOT_INSTALLED)
    return [
        replace(each, protection=protection, key_server=server)
        if each.video or each.audio
        else each
        for each in outputs
    ]


def needs_version_5(node: Node) -> bool:
    """Of HLS, which brought SAMPLE-AES and key formats."""
    static = node.value.get("staticKeyProvider", {})
    return bool(
        node.value.get("encryptionMethod") == "SAMPLE_AES"
        or node.value.get("spekeKeyProvider")
        or static.keys() & {"keyFormat", "keyFormatVersions"}
    )


def _check_tracks(
    node: Node, output: OutputSpec, method: Method, usages: Collection[KeyUsage]
) -> None:
    if output.video and output.audio and usages != _SHARED:
        raise node.error(
            "An output has one key; give its video and audio an output each, or set both SPEKE "
            "presets to SHARED"
        )
    if method == "cbcs" and output.container != "fmp4":
        for track in filter(None, (output.video, *output.audio)):
            if track.codec not in _SAMPLE_AES_CODECS:
                raise node.error(
                    f"SAMPLE_AES in an HLS group cannot hold {track.codec}; it takes "
                    f"{', '.join(_SAMPLE_AES_CODECS)}. Use AES128, or a CMAF group"
                )


def _with_static_key(
    protection: HlsAes | SampleEncryption, provider: Node, iv: bytes, job: Job
) -> HlsAes | SampleEncryption:
    """The spec is stored, so its key is sealed."""
    from reelastic.packaging.drm import common_pssh  # slow to load, and most jobs need neither
    from reelastic.storage.keys import sealed_key

    try:
        key = bytes.fromhex(provider.need("staticKeyValue"))
    except ValueError:
        raise provider.error("Must be 32 hexadecimal digits", "staticKeyValue") from None
    if not (url := provider.need("url")):
        raise provider.error("Must say where players get the key", "url")
    hls = HlsKey(url, provider.get("keyFormat"), provider.get("keyFormatVersions"))
    if isinstance(protection, HlsAes):
        sealed = sealed_key(job.settings, key, iv)
        return HlsAes(sealed, url, protection.list_iv, hls.format, hls.versions)
    # The settings have no key ID. This one is the same for the same key, and tells nothing of it.
    key_id = UUID(bytes=hashlib.sha256(key).digest()[:16])
    system = DrmSystem(hls=hls)
    if hls.format in (None, "identity"):
        system = replace(system, dash_id=CLEAR_KEY, pssh=common_pssh(key_id), licence_url=url)
    sealed = sealed_key(job.settings, key, iv or key_id.bytes)
    return replace(protection, key=sealed, key_id=str(key_id), systems=(system,))


def _key_server(node: Node, method: Method, iv: bytes, in_mpd: bool, in_hls: bool) -> KeyServer:
    for name in ("url", "resourceId"):
        if not node.need(name):
            raise node.error("Must not be empty", name)
    cmaf = node.shape == "SpekeKeyProviderCmaf"
    members = ("dashSignaledSystemIds", "hlsSignaledSystemIds") if cmaf else ("systemIds",) * 2
    node.unused(*members)  # where their manifest is not written
    dash = _systems(node, members[0], method) if in_mpd else ()
    hls = _systems(node, members[1], method) if in_hls else ()
    # An MPD can do without, where players are told of the licence server; a playlist cannot.
    if not (hls if in_hls else dash):
        raise node.error("Should have at least 1 items", members[in_hls])
    contract = node.child("encryptionContractConfiguration")
    return KeyServer(
        url=node.get("url"),
        version=2 if contract else 1,
        content_id=node.get("resourceId"),
        scheme="cbcs" if method == "segments" else method,
        usages=_usages(contract) if contract else _SHARED,
        dash_systems=dash,
        hls_systems=hls,
        iv=iv,
    )


def _systems(node: Node, member: str, method: Method) -> tuple[str, ...]:
    systems = tuple(dict.fromkeys(system.lower() for system in node.get(member, ())))
    if len(systems) > (most := 1 if method == "segments" else 3):
        raise node.error(f"Should have at most {most} items with this encryption method", member)
    if FAIRPLAY in systems and method == "cenc":
        raise node.error("FairPlay needs SAMPLE_AES, in an HLS or CMAF group", member)
    return systems


def _usages(contract: Node) -> tuple[KeyUsage, ...]:
    video, audio = contract.need("spekeVideoPreset"), contract.need("spekeAudioPreset")
    if video == audio == "SHARED":
        return _SHARED
    if "SHARED" in (video, audio):
        raise contract.error("SHARED must be both presets, or neither")
    if video == audio:
        raise contract.error("With both presets UNENCRYPTED nothing is encrypted")
    usages = []
    for kind, preset in (("video", video), ("audio", audio)):
        least = None
        for label, most in _PRESETS[preset].items():
            usages.append(KeyUsage(label, **{kind: TrackRange(least, most)}))
            least = most and most + 1
    return tuple(usages)
