"""Rules for keys, for the encryption of files, and for HLS content protection and PlayReady."""

import base64
import hashlib
import re
from collections.abc import Hashable, Iterator
from typing import NamedTuple

from reelastic.frontends.elastictranscoder.rules.outputs import caption_source_lists
from reelastic.frontends.elastictranscoder.rules.playlists import playlists_of
from reelastic.frontends.elastictranscoder.rules.problems import Problems, either
from reelastic.frontends.elastictranscoder.rules.resolved import ResolvedJob
from reelastic.frontends.elastictranscoder.wire.job import (
    Artwork,
    CaptionSource,
    Encryption,
    HlsContentProtection,
    Job,
    JobInput,
    JobOutput,
    JobWatermark,
    Playlist,
    PlayReadyDrm,
)
from reelastic.frontends.elastictranscoder.wire.pipeline import Pipeline
from reelastic.service.capabilities import Capabilities
from reelastic.spec.locations import COUNTER_MODES

_SERVER_SIDE = ("s3", "s3-aws-kms")
_REUSE = (
    "one key and InitializationVector on several files gives their contents away in aes-ctr and "
    "aes-gcm. Use aes-cbc-pkcs7, HLS content protection, or a new InitializationVector for "
    "each file."
)

# A quotation mark or a line break would end the playlist's attribute.
_ABSOLUTE_URL = re.compile(r'[A-Za-z][A-Za-z0-9+.-]*:[^\s"\x00-\x1f\x7f]+')


def key_problems(
    subject: str,
    keyed: Encryption | HlsContentProtection | PlayReadyDrm,
    vector_bytes: tuple[int, ...],
    pipeline: Pipeline,
) -> Problems:
    if not pipeline.aws_kms_key_arn:
        yield f"{subject} needs a pipeline with an AwsKmsKeyArn."
    if keyed.key and keyed.key_md5:
        digest = hashlib.md5(base64.b64decode(keyed.key), usedforsecurity=False).digest()
        if digest != base64.b64decode(keyed.key_md5):
            yield (
                f"{subject} has a wrong KeyMd5. It is the MD5 of the wrapped key's bytes, "
                "in base64."
            )
    vector = keyed.initialization_vector
    if vector and len(decoded(vector)) not in vector_bytes:
        yield f"{subject} needs an InitializationVector of {either(vector_bytes)} bytes, in base64."


def partial_key_problems(subject: str, keyed: Encryption | HlsContentProtection) -> Problems:
    parts = (keyed.key, keyed.key_md5, keyed.initialization_vector)
    if any(parts) and not all(parts):
        yield f"{subject} must have all of Key, KeyMd5 and InitializationVector, or none."


def decoded(text: str) -> bytes:
    """Empty where the text is not base64."""
    try:
        return base64.b64decode(text, validate=True)
    except ValueError:
        return b""


class _Use(NamedTuple):
    subject: str
    encryption: Encryption
    file: Hashable  # equal where two settings are about the same file
    written: bool
    segmented: bool = False


def tidy_encryption(job: Job) -> None:
    """Drops, in place, the settings that say nothing and the keys that S3's modes do not use."""
    for _, source in _files_read(job):
        source.encryption = _tidied(source.encryption)
    for output in job.outputs:
        output.encryption = _tidied(output.encryption)
        output.thumbnail_encryption = _tidied(output.thumbnail_encryption)
        for caption in (output.captions and output.captions.caption_formats) or []:
            caption.encryption = _tidied(caption.encryption)


def encryption_problems(resolved: ResolvedJob, capabilities: Capabilities) -> Problems:
    uses = list(_uses(resolved))
    for use in uses:
        yield from _use_problems(use, resolved, capabilities)

    first_uses: dict[tuple[bytes, bytes], _Use] = {}
    for use in uses:  # those that read come first
        settings = use.encryption
        if settings.mode in COUNTER_MODES and settings.key and settings.initialization_vector:
            secret = (decoded(settings.key), decoded(settings.initialization_vector))
            first = first_uses.setdefault(secret, use)
            if use.written and first.file != use.file:
                yield f"{use.subject} has a key that the job uses elsewhere, and {_REUSE}"


def _use_problems(use: _Use, resolved: ResolvedJob, capabilities: Capabilities) -> Problems:
    subject, settings, mode = use.subject, use.encryption, use.encryption.mode
    if not mode:
        yield f"{subject} needs a Mode."
    elif mode in _SERVER_SIDE:
        if use.written and capabilities.folder_storage:
            yield (
                f"{subject} asks for {mode}, but this server keeps buckets in folders, which "
                "have no server-side encryption. Use an aes mode, or REELASTIC_STORAGE=s3."
            )
    else:
        yield from partial_key_problems(subject, settings)
        if not (use.written or settings.key):
            yield f"{subject} needs the Key, KeyMd5 and InitializationVector to decrypt with."
        vector_bytes = (12, 16) if mode == "aes-gcm" else (16,)
        yield from key_problems(subject, settings, vector_bytes, resolved.pipeline)
        if use.segmented and mode in COUNTER_MODES:
            yield f"{subject} covers a file for each segment, and {_REUSE}"


def _tidied(settings: Encryption | None) -> Encryption | None:
    if not settings:
        return None
    if settings.mode in _SERVER_SIDE:
        return Encryption(mode=settings.mode)
    key, md5, vector = settings.key, settings.key_md5, settings.initialization_vector
    if key or md5 or vector:
        return settings
    return Encryption(mode=settings.mode) if settings.mode else None


def _files_read(
    job: Job,
) -> Iterator[tuple[str, JobInput | CaptionSource | JobWatermark | Artwork]]:
    for source in job.inputs:
        yield source.key, source
    for captions in caption_source_lists(job):
        yield from ((caption.key, caption) for caption in captions)
    for output in job.outputs:
        for mark in output.watermarks:
            yield mark.input_key, mark
        for picture in (output.album_art and output.album_art.artwork) or []:
            yield picture.input_key, picture


def _uses(resolved: ResolvedJob) -> Iterator[_Use]:
    for key, source in _files_read(resolved.job):
        if source.encryption:
            yield _Use(f"The Encryption of '{key}'", source.encryption, key, written=False)
    for output in resolved.job.outputs:
        if output.encryption or output.thumbnail_encryption or output.captions:
            yield from _output_uses(output, resolved)


def _output_uses(output: JobOutput, resolved: ResolvedJob) -> Iterator[_Use]:
    key, preset = output.key, resolved.presets[output.preset_id]
    formats = {playlist.format for playlist in playlists_of(output, resolved)}
    cut_up = bool(output.segment_duration) and (preset.container == "ts" or "HLSv4" in formats)
    if output.encryption:
        subject = f"The Encryption of output '{key}'"
        many_files = cut_up and "HLSv4" not in formats
        yield _Use(subject, output.encryption, ("output", key), True, many_files)
    if output.thumbnail_encryption:
        subject = f"The ThumbnailEncryption of output '{key}'"
        yield _Use(subject, output.thumbnail_encryption, ("thumbnails", key), True)
    for caption in (output.captions and output.captions.caption_formats) or []:
        if caption.encryption:
            subject = f"The Encryption of the {caption.format} captions of output '{key}'"
            file = (caption.format, caption.pattern or key)
            yield _Use(subject, caption.encryption, file, True, cut_up)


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
