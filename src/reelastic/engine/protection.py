"""A job's encryption and content protection: which keys it has, and making those it lacks."""

import os
from base64 import b64encode
from collections.abc import Iterator
from typing import TYPE_CHECKING

from msgspec.structs import replace

from reelastic.frontends.elastictranscoder.wire.job import CaptionFormat, Job, JobOutput, Playlist
from reelastic.frontends.elastictranscoder.wire.protection import (
    Encryption,
    HlsContentProtection,
    PlayReadyDrm,
)

if TYPE_CHECKING:
    from reelastic.storage.keys import Keys

Protection = Encryption | HlsContentProtection | PlayReadyDrm

_PLAYREADY_IV_BYTES = 8


def protections(part: object) -> Iterator[Protection]:
    """Every such setting in a job, or in any part of one."""
    if isinstance(part, Encryption):
        if part.mode:
            yield part
    elif isinstance(part, HlsContentProtection | PlayReadyDrm):
        yield part
    elif isinstance(part, list):
        for item in part:
            yield from protections(item)
    else:
        for name in getattr(part, "__struct_fields__", ()):
            yield from protections(getattr(part, name))


def is_encrypted(part: Job | JobOutput | Playlist) -> bool:
    return any(protections(part))


def protecting_playlist(job: Job, output: JobOutput) -> Playlist | None:
    return next((p for p in job.playlists if output.key in p.output_keys and is_encrypted(p)), None)


def content_key(keys: "Keys", playlist: Playlist) -> bytes:
    """The plain key of a protected playlist."""
    return keys.unwrap(next(protections(playlist)))


class KeyMaker:
    """Fills in the keys that a job leaves out, and tries those that it gives. 4017 to 4021."""

    def __init__(self, keys: "Keys") -> None:
        self._keys = keys
        self._for_captions: dict[str, Encryption | None] = {}

    def output(self, output: JobOutput) -> JobOutput:
        captions = output.captions
        if captions and captions.caption_formats:
            formats = [self._caption_format(wanted) for wanted in captions.caption_formats]
            captions = replace(captions, caption_formats=formats)
        return replace(
            output,
            encryption=self._encryption(output.encryption),
            thumbnail_encryption=self._encryption(output.thumbnail_encryption),
            captions=captions,
        )

    def playlist(self, playlist: Playlist) -> Playlist:
        from reelastic.packaging.outputs import check_key

        if hls := playlist.hls_content_protection:
            playlist = replace(playlist, hls_content_protection=self._keys.completed(hls))
        if (drm := playlist.play_ready_drm) and not drm.initialization_vector:
            vector = b64encode(os.urandom(_PLAYREADY_IV_BYTES)).decode()
            playlist = replace(playlist, play_ready_drm=replace(drm, initialization_vector=vector))
        check_key(playlist, content_key(self._keys, playlist))
        return playlist

    def _caption_format(self, wanted: CaptionFormat) -> CaptionFormat:
        """Outputs that ask for the same caption files share them, and so share their key."""
        same = repr(wanted)
        if same not in self._for_captions:
            self._for_captions[same] = self._encryption(wanted.encryption)
        return replace(wanted, encryption=self._for_captions[same])

    def _encryption(self, encryption: Encryption | None) -> Encryption | None:
        if encryption:
            encryption = self._keys.completed(encryption)
            self._keys.cipher(encryption)
        return encryption
