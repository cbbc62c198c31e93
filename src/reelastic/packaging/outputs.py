"""Turns an output's media into the files that are published."""

from pathlib import Path

from reelastic.packaging import names
from reelastic.packaging.hls_media import iframe_playlist, media_playlist
from reelastic.packaging.text import save_manifest
from reelastic.spec.failures import Fault, JobError
from reelastic.spec.job import HlsAes, Protection
from reelastic.spec.rendition import Rendition
from reelastic.spec.tasks import Artifact

_KEY_BITS = 128


def check_key(protection: Protection, key: bytes) -> None:
    if (bits := len(key) * 8) != _KEY_BITS:
        hls = isinstance(protection, HlsAes)
        kind = Fault.HLS_KEY_LENGTH if hls else Fault.PLAYREADY_KEY_LENGTH
        raise JobError(kind, "Wrap a key of 16 bytes.", md5=protection.key.md5, bits=bits)


def package_output(
    rendition: Rendition, folder: Path, protection: tuple[Protection, bytes] | None = None
) -> tuple[Rendition, list[Artifact]]:
    """The rendition as it is published, and its files. `protection` comes with its plain key."""
    home = f"package-{rendition.index}"
    key_tags, key_files = [], []
    if protection:
        # Imported here to spare other jobs the time that cryptography takes to load.
        from reelastic.packaging import hls_aes, piff

        settings, key = protection
        check_key(settings, key)
        (folder / home).mkdir(exist_ok=True)
        if isinstance(settings, HlsAes):
            rendition = hls_aes.encrypt(rendition, settings, key, folder, home)
            key_tags = [hls_aes.key_tag(rendition, settings)]
            key_files = hls_aes.stored_keys(rendition, settings, key, folder, home)
        else:
            rendition = piff.encrypt(rendition, settings, key, folder, home)

    artifacts = [
        Artifact(names.media_key(rendition, number), path, names.content_type(rendition), "media")
        for number, path in enumerate(rendition.paths)
    ]
    artifacts += key_files
    playlists = {}
    if rendition.names.playlist:
        playlists[names.media_playlist_key(rendition)] = media_playlist(rendition, key_tags)
    if names.has_iframe_playlist(rendition):
        playlists[names.iframe_playlist_key(rendition)] = iframe_playlist(rendition, key_tags)
    for number, (name, text) in enumerate(playlists.items()):
        artifacts.append(save_manifest(text, name, names.HLS_TYPE, folder, f"{home}/{number}.m3u8"))
    return rendition, artifacts
