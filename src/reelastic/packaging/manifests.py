"""Writes the files of one of a job's manifests."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from reelastic.packaging.dash import dash_manifest
from reelastic.packaging.hls_master import master_playlist
from reelastic.packaging.members import check_alignment
from reelastic.packaging.names import HLS_TYPE, manifest_keys
from reelastic.packaging.smooth import client_manifest, server_manifest
from reelastic.packaging.text import save_manifest
from reelastic.spec.job import ManifestSpec, PlayReady, Protection
from reelastic.spec.rendition import Rendition
from reelastic.spec.tasks import Artifact


def package_manifest(
    manifest: ManifestSpec,
    renditions: Sequence[Rendition],
    protection: Protection | None,
    folder: Path,
) -> list[Artifact]:
    """`renditions` are in the manifest's order, as `package_output` returned them."""
    if manifest.require_alignment:
        check_alignment(renditions)
    keys = manifest_keys(manifest)
    if manifest.format == "dash":
        content_type = "application/dash+xml"
        texts = [dash_manifest(keys[0], renditions, manifest.dash)]
    elif manifest.format == "smooth":
        drm = protection if isinstance(protection, PlayReady) else None
        content_type = "text/xml"
        texts = [server_manifest(keys[0], keys[1], renditions), client_manifest(renditions, drm)]
    else:
        content_type, texts = HLS_TYPE, [master_playlist(keys[0], renditions)]
    return [
        save_manifest(text, key, content_type, folder, _scratch_path(key), "manifest")
        for key, text in zip(keys, texts, strict=True)
    ]


def _scratch_path(key: str) -> str:
    return f"manifests/{hashlib.sha256(key.encode()).hexdigest()}"
