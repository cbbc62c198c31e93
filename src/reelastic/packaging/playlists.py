"""Writes the manifests of one of a job's playlists."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from reelastic.frontends.elastictranscoder.wire.job import CreateJobPlaylist
from reelastic.packaging.dash import dash_manifest
from reelastic.packaging.hls_master import master_playlist
from reelastic.packaging.members import Member, check_alignment
from reelastic.packaging.names import HLS_TYPE, playlist_keys
from reelastic.packaging.smooth import client_manifest, server_manifest
from reelastic.packaging.text import save_manifest
from reelastic.spec.tasks import Artifact


def package_playlist(
    playlist: CreateJobPlaylist, prefix: str, members: Sequence[Member], folder: Path
) -> list[Artifact]:
    """`members` are in the order of OutputKeys, as `package_output` returned them.

    Raises JobError 4015 or 4104.
    """
    check_alignment([member.rendition for member in members])
    keys = playlist_keys(playlist, prefix)
    if playlist.format == "MPEG-DASH":
        content_type, texts = "application/dash+xml", [dash_manifest(keys[0], members)]
    elif playlist.format == "Smooth":
        server = server_manifest(keys[0], keys[1], members)
        content_type, texts = (
            "text/xml",
            [server, client_manifest(members, playlist.play_ready_drm)],
        )
    else:
        content_type, texts = HLS_TYPE, [master_playlist(keys[0], members)]
    return [
        save_manifest(text, key, content_type, folder, _scratch_path(key))
        for key, text in zip(keys, texts, strict=True)
    ]


def _scratch_path(key: str) -> str:
    return f"playlists/{hashlib.sha256(key.encode()).hexdigest()}"
