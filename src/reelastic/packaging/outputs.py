"""Turns an output's media into the files that are published."""

from pathlib import Path
from typing import NamedTuple

from reelastic.frontends.elastictranscoder.wire.job import CreateJobPlaylist
from reelastic.packaging import names
from reelastic.packaging.hls_media import iframe_playlist, media_playlist
from reelastic.packaging.text import save_manifest
from reelastic.spec.failures import Fault, JobError
from reelastic.spec.rendition import Rendition
from reelastic.spec.tasks import Artifact

_KEY_BITS = 128


class Packaged(NamedTuple):
    rendition: Rendition  # as published: protection changes its size
    artifacts: list[Artifact]  # in the order in which to publish them


def check_key(playlist: CreateJobPlaylist, key: bytes) -> None:
    """Raises 4020 or 4021 if the plain key of a protected playlist has the wrong length."""
    bits = len(key) * 8
    if bits == _KEY_BITS:
        return
    remedy = "Wrap a key of 16 bytes."
    if playlist.hls_content_protection:
        raise JobError(
            Fault.HLS_KEY_LENGTH, remedy, md5=playlist.hls_content_protection.key_md5, bits=bits
        )
    if playlist.play_ready_drm:
        raise JobError(
            Fault.PLAYREADY_KEY_LENGTH, remedy, md5=playlist.play_ready_drm.key_md5, bits=bits
        )


def package_output(
    rendition: Rendition, folder: Path, protection: tuple[CreateJobPlaylist, bytes] | None = None
) -> Packaged:
    """`protection` is the protected playlist that lists the output, and its plain key.

    The playlist's InitializationVector must be set: the given one, or a generated one.
    """
    home = f"package-{rendition.index}"
    key_tags, key_files = [], []
    if protection:
        # Imported here to spare other jobs the time that cryptography takes to load.
        from reelastic.packaging import hls_aes, piff

        playlist, key = protection
        check_key(playlist, key)
        (folder / home).mkdir(exist_ok=True)
        if settings := playlist.hls_content_protection:
            rendition = hls_aes.encrypt(rendition, settings, key, folder, home)
            key_tags = [hls_aes.key_tag(rendition, settings)]
            key_files = hls_aes.stored_keys(rendition, settings, key, folder, home)
        elif playlist.play_ready_drm:
            rendition = piff.encrypt(rendition, playlist.play_ready_drm, key, folder, home)

    artifacts = [
        Artifact(names.media_key(rendition, number), path, names.content_type(rendition), "media")
        for number, path in enumerate(rendition.paths)
    ]
    artifacts += key_files
    playlists = {}
    if names.is_hls(rendition):
        playlists[names.media_playlist_key(rendition)] = media_playlist(rendition, key_tags)
    if names.has_iframe_playlist(rendition):
        playlists[names.iframe_playlist_key(rendition)] = iframe_playlist(rendition, key_tags)
    for number, (name, text) in enumerate(playlists.items()):
        artifacts.append(save_manifest(text, name, names.HLS_TYPE, folder, f"{home}/{number}.m3u8"))
    return Packaged(rendition, artifacts)
