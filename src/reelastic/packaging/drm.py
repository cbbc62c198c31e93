"""Encrypts an output's samples, and tells players in manifests how to get the key."""

import shutil
from base64 import b64encode
from collections.abc import Callable
from pathlib import Path
from uuid import UUID
from xml.etree.ElementTree import Element

from msgspec.structs import replace

from reelastic import boxes
from reelastic.packaging import cenc, sample_aes, shaka
from reelastic.packaging.hls_media import key_tag
from reelastic.packaging.text import element, url
from reelastic.spec.drm import CLEAR_KEY, PLAYREADY, DrmSystem, SampleEncryption
from reelastic.spec.rendition import Rendition

_METHODS = {"cenc": "SAMPLE-AES-CTR", "cbcs": "SAMPLE-AES"}
_COMMON_SYSTEM = UUID("1077efec-c0b2-4d02-ace3-3c1e52e2fb4b")
_SYSTEM_NAMES = {CLEAR_KEY: "ClearKey1.0", PLAYREADY: "MSPR 2.0"}
NAMESPACES = {
    "cenc": "urn:mpeg:cenc:2013",
    "mspr": "urn:microsoft:playready",
    "dashif": "https://dashif.org/CPS",
}


def encrypt_samples(
    rendition: Rendition,
    mp4: Rendition,
    tracks: int,
    settings: SampleEncryption,
    key: bytes,
    folder: Path,
    memory: int,
    progress: Callable[[], None],
) -> Rendition:
    """`mp4` has the same samples in MP4, the one input from which Shaka takes every codec."""
    home, work = f"encrypted-{rendition.index}", folder / f"shaka-{rendition.index}"
    for each in (folder / home, work):
        shutil.rmtree(each, ignore_errors=True)
        each.mkdir()
    video = rendition.video
    hides = bool(video and video.codecs.startswith("av01") and video.dynamic_range != "SDR")
    source = _copy(mp4, folder, work) if mp4.init_path or hides else folder / mp4.paths[0]
    if rendition.container == "fmp4":
        heads = cenc.hide_av1_metadata(source) if hides else {}
        made = shaka.encrypt(source, tracks, "m4s", settings, key, work, memory, progress)
        rendition = cenc.rewrite(rendition, made, heads, settings, folder, home)
    else:
        made = shaka.encrypt(source, tracks, "ts", settings, key, work, memory, progress)
        rendition = sample_aes.rewrite(rendition, made, folder, home)
    shutil.rmtree(work)
    iv = settings.key.iv if settings.list_iv and settings.scheme == "cbcs" else b""
    tags = (key_tag(_METHODS[settings.scheme], s.hls, iv) for s in settings.systems if s.hls)
    return replace(
        rendition,
        size=sum((folder / path).stat().st_size for path in rendition.paths),
        key_tags={settings.clear_segments: tuple(tags)},
        encryption=settings,
    )


def _copy(mp4: Rendition, folder: Path, work: Path) -> Path:
    """In one file."""
    with (work / "joined").open("wb") as out:
        for path in filter(None, (mp4.init_path, *mp4.paths)):
            with (folder / path).open("rb") as part:
                shutil.copyfileobj(part, out)
    return work / "joined"


def common_pssh(key_id: UUID) -> bytes:
    """The W3C's, which holds only the key's ID."""
    version, count = b"\1\0\0\0", (1).to_bytes(4)
    return boxes.build(b"pssh", version, _COMMON_SYSTEM.bytes, count, key_id.bytes, bytes(4))


def add_content_protection(root: Element, parent: Element, settings: SampleEncryption) -> None:
    """To an AdaptationSet of the MPD `root`."""
    root.attrib |= {f"xmlns:{prefix}": name for prefix, name in NAMESPACES.items()}
    scheme = "urn:mpeg:dash:mp4protection:2011"
    common = element(parent, "ContentProtection", schemeIdUri=scheme, value=settings.scheme)
    common.set("cenc:default_KID", settings.key_id)
    for system in settings.systems:
        if system.dash_id:
            _add_system(parent, system.dash_id, system)


def _add_system(parent: Element, system_id: str, system: DrmSystem) -> None:
    name = _SYSTEM_NAMES.get(system_id)
    own = element(parent, "ContentProtection", schemeIdUri=f"urn:uuid:{system_id}", value=name)
    for tag, data in (("cenc:pssh", system.pssh), ("mspr:pro", system.playready_object)):
        if data:
            element(own, tag).text = b64encode(data).decode()
    if system.licence_url:
        element(own, "dashif:Laurl").text = url(system.licence_url)
