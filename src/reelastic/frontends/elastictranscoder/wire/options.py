"""What a job asks for beyond the original service, in `reelastic:` keys of its UserMetadata."""

from collections.abc import Mapping
from typing import Annotated, Literal

import msgspec

from reelastic.spec.encodes import Effort

PREFIX = "reelastic:"

FileName = Annotated[str, msgspec.Meta(min_length=1)]
LanguageCode = Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z]{2,3}(-[A-Za-z]{2}|-[0-9]{3})?\Z")]


class JobOptions(msgspec.Struct, frozen=True, rename="kebab", forbid_unknown_fields=True):
    effort: Effort = "balanced"  # for presets that name none
    idempotency_key: str | None = None
    priority: Annotated[int, msgspec.Meta(ge=-50, le=50)] = 0  # higher starts first
    overwrite: bool = False
    poster: FileName | None = None
    sprites: FileName | None = None
    sprite_interval: Annotated[int, msgspec.Meta(ge=1, le=3600)] = 5
    hls_container: Literal["ts", "fmp4"] = "ts"
    ladder: bool = False  # fits a stream's renditions to the input
    copy: bool = False  # copy a stream that already meets the preset
    loudness: Annotated[float, msgspec.Meta(ge=-59, le=-5)] | None = None  # in LUFS
    true_peak: Annotated[float, msgspec.Meta(ge=-8, le=0)] = -1  # in dBTP
    audio_language: LanguageCode | None = None


def job_options(metadata: Mapping[str, str] | None) -> JobOptions:
    """Raises `msgspec.ValidationError` for an unknown key or a bad value."""
    ours = {k.removeprefix(PREFIX): v for k, v in (metadata or {}).items() if k.startswith(PREFIX)}
    return msgspec.convert(ours, JobOptions, strict=False)
