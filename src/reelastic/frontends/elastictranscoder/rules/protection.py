"""Rules for HLS content protection and PlayReady."""

import re

from reelastic.frontends.elastictranscoder.rules.keys import key_problems, partial_key_problems
from reelastic.frontends.elastictranscoder.rules.playlists import playlists_of
from reelastic.frontends.elastictranscoder.rules.problems import Problems
from reelastic.frontends.elastictranscoder.rules.resolved import ResolvedJob
from reelastic.frontends.elastictranscoder.wire.job import Playlist
from reelastic.frontends.elastictranscoder.wire.protection import HlsContentProtection, PlayReadyDrm

# A quotation mark or a line break would end the playlist's attribute.
_ABSOLUTE_URL = re.compile(r'[A-Za-z][A-Za-z0-9+.-]*:[^\s"\x00-\x1f\x7f]+')


def protection_problems(resolved: ResolvedJob) -> Problems:
    protected = [playlist for playlist in resolved.job.playlists if any(_protection(playlist))]
    if not protected:
        return
    for playlist in protected:
        if playlist.hls_content_protection:
            yield from _hls_problems(playlist, playlist.hls_content_protection, resolved)
        if playlist.play_ready_drm:
            yield from _play_ready_problems(playlist, playlist.play_ready_drm, resolved)
    for output in resolved.job.outputs:
        kinds = [_protection(playlist) for playlist in playlists_of(output, resolved)]
        if not any(map(any, kinds)):
            continue
        if any(kind != kinds[0] for kind in kinds):
            yield f"Output '{output.key}' cannot be in playlists that are protected differently."
        captions = (output.captions and output.captions.caption_formats) or []
        if output.encryption or any(caption.encryption for caption in captions):
            yield (
                f"Output '{output.key}' is in a protected playlist, so neither it nor its "
                "captions can have Encryption."
            )


def _protection(playlist: Playlist) -> tuple[HlsContentProtection | None, PlayReadyDrm | None]:
    return playlist.hls_content_protection, playlist.play_ready_drm


def _hls_problems(
    playlist: Playlist, settings: HlsContentProtection, resolved: ResolvedJob
) -> Problems:
    subject = f"The HlsContentProtection of playlist '{playlist.name}'"
    if playlist.format not in ("HLSv3", "HLSv4"):
        yield f"{subject} needs the Format HLSv3 or HLSv4."
    if playlist.play_ready_drm:
        yield f"{subject} cannot be combined with PlayReadyDrm."
    if not settings.key_storage_policy:
        yield f"{subject} needs a KeyStoragePolicy: NoStore or WithVariantPlaylists."
    elif settings.key_storage_policy == "NoStore" and not settings.license_acquisition_url:
        yield f"{subject} needs a LicenseAcquisitionUrl, since NoStore stores no key."
    yield from _url_problems(subject, settings.license_acquisition_url)
    yield from partial_key_problems(subject, settings)
    yield from key_problems(subject, settings, (16,), resolved.pipeline)


def _play_ready_problems(
    playlist: Playlist, settings: PlayReadyDrm, resolved: ResolvedJob
) -> Problems:
    subject = f"The PlayReadyDrm of playlist '{playlist.name}'"
    if settings.format == "discretix-3.0":
        yield (
            f"{subject} asks for discretix-3.0, which is not supported because its playlist tags "
            "were never published. Use HlsContentProtection, or microsoft with Smooth."
        )
        return
    if playlist.format != "Smooth":
        yield f"{subject} needs the Format Smooth."
    if not (settings.key and settings.key_md5 and settings.key_id):
        yield f"{subject} needs a Key, a KeyMd5 and a KeyId."
    yield from _url_problems(subject, settings.license_acquisition_url)
    yield from key_problems(subject, settings, (8,), resolved.pipeline)


def _url_problems(subject: str, url: str | None) -> Problems:
    if url and not _ABSOLUTE_URL.fullmatch(url):
        yield f"{subject} needs an absolute LicenseAcquisitionUrl, without spaces or quotes."
