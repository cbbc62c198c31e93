"""What a job's page can play and show, from the job's result."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import groupby
from typing import NamedTuple

from reelastic.db.keys import AccessKey
from reelastic.packaging.names import HLS_TYPE
from reelastic.refusals import ApiError
from reelastic.service.files import find_file
from reelastic.settings import Settings
from reelastic.spec.result import JobRecord, StoredFile

# Those that browsers have players for, the most widely played first.
_PLAYED = (
    *("video/mp4", "video/webm", HLS_TYPE, "image/gif"),
    *("audio/mp4", "audio/mpeg", "audio/webm", "audio/ogg", "audio/flac", "audio/wav"),
)
_MOST_THUMBNAILS = 12


class Rendition(NamedTuple):
    """A complete output or manifest."""

    kind: str
    number: int
    key: str  # of the file that a player opens
    content_type: str
    has_video: bool
    locked: bool  # no player can read it without a key


class Playback(NamedTuple):
    rendition: Rendition
    media: Rendition  # what the player opens
    audio: Rendition | None = None  # played beside it


class Stills(NamedTuple):
    poster: str | None = None
    thumbnails: dict[int, str] = {}  # by second


def renditions(job: JobRecord) -> list[Rendition]:
    result = job.result
    locked = {file.owner for file in result.files if file.role == "media" and file.encrypted}
    outputs = {
        n: Rendition("output", n, made.key, made.content_type, made.size is not None, n in locked)
        for n, made in enumerate(result.outputs)
        if made.key
    }
    manifests = []
    for number, made in enumerate(result.manifests):
        if made.key and job.spec:
            listed = [outputs[n] for n in job.spec.manifests[number].outputs]
            video, lock = any(r.has_video for r in listed), any(r.locked for r in listed)
            manifests.append(
                Rendition("manifest", number, made.key, made.content_type, video, lock)
            )
    return [*manifests, *outputs.values()]


def playbacks(job: JobRecord, made: Sequence[Rendition]) -> list[Playback]:
    found = [
        _paired(job, each, made)
        if each.kind == "manifest" and each.content_type != HLS_TYPE
        else Playback(each, each)
        for each in made
    ]
    return sorted(
        (
            each
            for each in found
            if each.media.content_type in _PLAYED and not each.rendition.locked
        ),
        key=lambda each: _PLAYED.index(each.media.content_type),
    )


def stills(settings: Settings, key: AccessKey, job: JobRecord) -> Stills:
    def is_there(file: StoredFile) -> bool:
        with suppress(ApiError):  # the rest of the page does not depend on storage
            return find_file(settings, key, job, file) is not None
        return False

    files = [file for file in job.result.files if not file.encrypted]
    poster = next((file.key for file in files if file.role == "poster" and is_there(file)), None)
    for _, group in groupby((f for f in files if f.role == "thumbnail"), lambda file: file.owner):
        series = list(group)
        if is_there(series[0]):
            some = series[:: -(-len(series) // _MOST_THUMBNAILS)]
            return Stills(poster, {int(file.time or 0): file.key for file in some})
    return Stills(poster)


def _paired(job: JobRecord, manifest: Rendition, made: Sequence[Rendition]) -> Playback:
    """Each output in a DASH or Smooth manifest is a whole MP4, which browsers play as it is."""
    assert job.spec
    numbers = job.spec.manifests[manifest.number].outputs
    listed = [each for each in made if each.kind == "output" and each.number in numbers]
    widths = [output.size.width if output.size else 0 for output in job.result.outputs]
    best = max(listed, key=lambda each: widths[each.number])
    audio = next((each for each in listed if not each.has_video), None)
    return Playback(manifest, best, audio if best.has_video else None)
