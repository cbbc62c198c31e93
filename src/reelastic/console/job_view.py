"""What a job's page shows, from the job's spec and result. It is the same for every API."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from reelastic.console.apis.base import Api, ErrorEntry
from reelastic.console.rendering import url
from reelastic.console.wording import plainly
from reelastic.packaging.names import HLS_TYPE
from reelastic.spec.facts import Size
from reelastic.spec.failures import Failure
from reelastic.spec.job import JobSpec, OutputSpec
from reelastic.spec.names import readable
from reelastic.spec.result import JobRecord, ManifestResult, OutputResult, StoredFile
from reelastic.spec.scope import Scope

# Those that browsers have players for, the most widely played first.
_PLAYED = (
    *("video/mp4", "video/webm", HLS_TYPE, "image/gif"),
    *("audio/mp4", "audio/mpeg", "audio/webm", "audio/ogg", "audio/flac", "audio/wav"),
)
_FORMATS = {"hls": "HLS", "dash": "DASH", "smooth": "Smooth Streaming"}
_EXTRAS = {"caption": "Captions", "poster": "Poster", "sprites": "Sprites"}
_NUMBER = re.compile(r"[0-9]{5,}(?=\.\w+\Z)")  # of a segment or a sheet
_MOST_THUMBNAILS = 12


class Part(NamedTuple):
    """An output or a manifest."""

    name: str
    about: str
    status: str
    failure: Failure | None
    file: StoredFile | None  # that a player opens, if it was made and the key may read it
    locked: bool = False  # no player can read it without a key
    made: OutputResult | None = None
    whole: bool = False  # its file holds all its media, not a segment or a list of them
    listed: tuple["Part", ...] = ()  # by a manifest

    @property
    def size(self) -> Size | None:
        sizes = [self.made.size if self.made else None, *(each.size for each in self.listed)]
        return max(filter(None, sizes), key=lambda size: size.width, default=None)


class Playback(NamedTuple):
    part: Part
    media: StoredFile  # what the player opens
    audio: StoredFile | None = None  # played beside it


class Trouble(NamedTuple):
    """An error or a warning, told once for all the parts that have it."""

    message: str
    parts: list[str]
    number: int | None = None
    entry: ErrorEntry | None = None


class JobView:
    """`spec` is None where a job never started and its request no longer translates."""

    def __init__(self, api: Api, job: JobRecord, spec: JobSpec | None, scope: Scope | None) -> None:
        self._api, self._job, self._spec = api, job, spec
        self.files = [
            file
            for file in job.result.files
            if scope is None or scope.covering(file.bucket, file.key, write=False)
        ]
        self._first = {file.key: file for file in reversed(job.result.files)}
        self._named = {(f.role == "manifest", f.owner, f.key): f for f in self.files}
        self.outputs = list(self._outputs())
        self.manifests = list(self._manifests())

    def address(self, file: StoredFile) -> str:
        """It ends in the file's key, so that a playlist's relative links hold."""
        bucket = None if self._first[file.key].bucket == file.bucket else file.bucket
        return url(f"/jobs/{self._job.id}/files/{file.key}", bucket=bucket)

    @property
    def buckets(self) -> list[str]:
        outputs = self._spec.outputs if self._spec else ()
        return list(dict.fromkeys(output.destination.bucket for output in outputs))

    @cached_property
    def playbacks(self) -> list[Playback]:
        parts = (part for part in (*self.manifests, *self.outputs) if not part.locked)
        found = (each for each in map(_playback, parts) if each)
        playable = (each for each in found if each.media.content_type in _PLAYED)
        return sorted(playable, key=lambda each: _PLAYED.index(each.media.content_type))

    @cached_property
    def poster(self) -> StoredFile | None:
        return next((f for f in self.files if f.role == "poster" and not f.encrypted), None)

    @cached_property
    def thumbnails(self) -> list[StoredFile]:
        """Spread over the first output that has any."""
        every = [file for file in self.files if file.role == "thumbnail" and not file.encrypted]
        series = [file for file in every if file.owner == every[0].owner]
        return series[:: -(-len(series) // _MOST_THUMBNAILS) or 1]

    @cached_property
    def extras(self) -> list[tuple[str, StoredFile]]:
        """Caption files, posters and sprites. Of numbered files, only the first is shown."""
        shown = {part.file for part in self.outputs}
        series: dict[tuple[str, str], StoredFile] = {}
        for file in self.files:
            if file.role in _EXTRAS and file not in shown:
                series.setdefault((file.role, _NUMBER.sub("", file.key)), file)
        playlists = {file.key: file for file in self.files if file.role == "playlist"}
        return [
            # Captions in segments have a playlist, which stands for them.
            (_EXTRAS[role], playlists.get(key.removesuffix(".vtt") + ".m3u8", file))
            if role == "caption" and key != file.key
            else (_EXTRAS[role], file)
            for (role, key), file in series.items()
        ]

    @cached_property
    def troubles(self) -> list[Trouble]:
        found: dict[str, Trouble] = {}
        causes = self._job.result.causes
        for part in (*self.outputs, *self.manifests):
            own = [Trouble(each.text, []) for each in (part.made.warnings if part.made else ())]
            if part.failure and part.failure in causes:
                number = self._api.error_number(part.failure)
                own.append(Trouble(plainly(part.failure), [], number, self._api.errors[number]))
            for trouble in own:
                found.setdefault(trouble.message, trouble).parts.append(part.name)
        return list(found.values())

    def _outputs(self) -> Iterator[Part]:
        specs, results = self._spec.outputs if self._spec else (), self._job.result.outputs
        locked = {file.owner for file in self.files if file.role == "media" and file.encrypted}
        for n in range(max(len(specs), len(results))):
            spec = specs[n] if n < len(specs) else None
            made = results[n] if n < len(results) else None
            planned = readable(spec.names.playlist or spec.names.media) if spec else "Output"
            yield Part(
                (made and made.key) or planned,
                _about(spec) if spec else "",
                self._status(made),
                made.failure if made else None,
                self._named.get((False, n, made.key)) if made else None,
                n in locked,
                made,
                spec is not None and _is_whole(spec),
            )

    def _manifests(self) -> Iterator[Part]:
        results = self._job.result.manifests
        for n, spec in enumerate(self._spec.manifests if self._spec else ()):
            made = results[n] if n < len(results) else None
            listed = tuple(self.outputs[number] for number in spec.outputs)
            yield Part(
                (made and made.key) or readable(spec.name),
                f"{_FORMATS[spec.format]} manifest",
                self._status(made),
                made.failure if made else None,
                self._named.get((True, n, made.key)) if made else None,
                any(each.locked for each in listed),
                listed=listed,
            )

    def _status(self, made: OutputResult | ManifestResult | None) -> str:
        return self._job.status if made is None else "Error" if made.failure else "Complete"


def _playback(part: Part) -> Playback | None:
    """Where a DASH or Smooth manifest lists whole MP4s, browsers play those as they are."""
    if part.file and (part.whole or part.file.content_type == HLS_TYPE):
        return Playback(part, part.file)
    whole = [(each.size, each.file) for each in part.listed if each.whole and each.file]
    if not (part.file and whole):
        return None
    size, best = max(whole, key=lambda each: each[0].width if each[0] else 0)
    audio = next((file for _, file in whole if file.content_type.startswith("audio/")), None)
    return Playback(part, best, audio if size else None)


def _is_whole(output: OutputSpec) -> bool:
    stream = output.streaming
    return not (stream and (stream.hls or not stream.single_file or output.names.init))


def _about(output: OutputSpec) -> str:
    codecs = [*([output.video.codec] if output.video else ()), *(a.codec for a in output.audio)]
    words = [output.container.upper(), " + ".join(dict.fromkeys(codecs))]
    return " · ".join(filter(None, [*words, "fitted ladder" if output.ladder else ""]))
