"""Turns an output's media into the files that are published."""

import math
from collections.abc import Sequence
from pathlib import Path

from reelastic.packaging import names
from reelastic.packaging.hls_media import iframe_playlist, image_playlist, media_playlist
from reelastic.packaging.text import save_manifest
from reelastic.spec.failures import Fault, JobError
from reelastic.spec.job import HlsAes, PlayReady, Protection
from reelastic.spec.plan import OutputPlan, Plan
from reelastic.spec.rendition import ImageTrack, Rendition, VideoTrack
from reelastic.spec.tasks import Artifact

_KEY_BITS = 128


def check_key(protection: Protection, key: bytes) -> None:
    if (bits := len(key) * 8) != _KEY_BITS:
        hls = isinstance(protection, HlsAes)
        kind = Fault.HLS_KEY_LENGTH if hls else Fault.PLAYREADY_KEY_LENGTH
        raise JobError(kind, "Wrap a key of 16 bytes.", md5=protection.key.md5, bits=bits)


def package_output(
    rendition: Rendition, folder: Path, protection: tuple[HlsAes | PlayReady, bytes] | None = None
) -> tuple[Rendition, list[Artifact]]:
    """The rendition as it is published, and its media. `protection` comes with its plain key."""
    home = f"package-{rendition.index}"
    key_files = []
    if protection:
        # Imported here to spare other jobs the time that cryptography takes to load.
        from reelastic.packaging import hls_aes, piff

        settings, key = protection
        check_key(settings, key)
        (folder / home).mkdir(exist_ok=True)
        if isinstance(settings, HlsAes):
            rendition = hls_aes.encrypt(rendition, settings, key, folder, home)
            key_files = hls_aes.stored_keys(rendition, settings, key, folder, home)
        else:
            rendition = piff.encrypt(rendition, settings, key, folder, home)

    files = [(names.media_key(rendition, n), path) for n, path in enumerate(rendition.paths)]
    if rendition.init_path:
        files.append((names.init_key(rendition), rendition.init_path))
    content_type = names.content_type(rendition)
    return rendition, [*(Artifact(*file, content_type, "media") for file in files), *key_files]


def captured(plan: Plan, output: OutputPlan) -> Rendition:
    """Of an output that is only its stills."""
    stills = plan.stills[output.stills[0].encode]
    return Rendition(
        index=output.index,
        names=output.names,
        container=output.container,
        paths=(),
        size=0,
        duration=stills.count * stills.interval,
        video=VideoTrack(size=stills.size, rate=1 / stills.interval),
    )


def image_tracks(
    plan: Plan, output: OutputPlan, stills: Sequence[Artifact], folder: Path
) -> tuple[ImageTrack, ...]:
    """Describes the sheets for trick play among an output's pictures."""
    paths = {still.key: folder / still.path for still in stills}
    tracks = []
    for files in output.stills:
        if wanted := files.trick_play:
            encode = plan.stills[files.encode]
            sheets = range(1, math.ceil(encode.count / (wanted.columns * wanted.rows)) + 1)
            tracks.append(
                ImageTrack(
                    name=files.name,
                    playlist=wanted.playlist,
                    thumbnail=encode.size,
                    columns=wanted.columns,
                    rows=wanted.rows,
                    interval=encode.interval,
                    sizes=tuple(paths[files.key(number)].stat().st_size for number in sheets),
                )
            )
    return tuple(tracks)


def package_playlists(
    rendition: Rendition, peers: Sequence[Rendition], folder: Path
) -> list[Artifact]:
    """Its HLS playlists. `peers` are the renditions that a player may switch to, and itself."""
    if not rendition.names.playlist:
        return []
    playlists = {names.media_playlist_key(rendition): media_playlist(rendition, peers)}
    if names.has_iframe_playlist(rendition):
        playlists[names.iframe_playlist_key(rendition)] = iframe_playlist(rendition, peers)
    for images in rendition.images:
        playlists[images.playlist.format()] = image_playlist(rendition, images)
    home = f"package-{rendition.index}"
    return [
        save_manifest(text, key, names.HLS_TYPE, folder, f"{home}/{number}.m3u8")
        for number, (key, text) in enumerate(playlists.items())
    ]
