"""Makes each output's caption files and embedded captions. What outputs share is made once."""

from collections.abc import Sequence
from fractions import Fraction
from itertools import count
from pathlib import Path

from reelastic.captions import embedding
from reelastic.captions.sidecars import LAYOUTS, Sidecars
from reelastic.engine.caption_tracks import Once, TrackGatherer, identity
from reelastic.engine.captions import OutputCaptions, Sidecar
from reelastic.frontends.elastictranscoder.wire.job import CaptionFormat, Captions
from reelastic.frontends.elastictranscoder.wire.order import Order
from reelastic.spec.captions import CaptionTrack
from reelastic.spec.encodes import VideoEncode
from reelastic.spec.failures import Failure, Fault, JobError
from reelastic.spec.plan import OutputPlan, Plan
from reelastic.spec.tasks import Artifact
from reelastic.spec.values import dumps

_FOLDER = "captions"


class CaptionMaker:
    def __init__(self, order: Order, plan: Plan, gatherer: TrackGatherer, folder: Path) -> None:
        self._order, self._plan, self._gatherer, self._folder = order, plan, gatherer, folder
        self._made = Once[OutputCaptions]()
        self._keys: set[str] = set()
        self._numbers = count()
        (folder / _FOLDER).mkdir(parents=True, exist_ok=True)

    def make(self, output: OutputPlan, wanted: Captions) -> OutputCaptions | Failure:
        try:
            tracks, warnings = self._gatherer.gather(wanted, output.cuts)
            same_tracks = identity(wanted, output.cuts)
            parts = [
                self._format(output, each, tracks, same_tracks)
                for each in wanted.caption_formats or ()
            ]
        except JobError as error:
            return error.failure
        return OutputCaptions(
            tuple(sidecar for part in parts for sidecar in part.sidecars),
            tuple(rendition for part in parts for rendition in part.renditions),
            tuple(dict.fromkeys([*warnings, *(text for part in parts for text in part.warnings)])),
            next((part.embedded_path for part in parts if part.embedded_path), None),
        )

    def _format(
        self,
        output: OutputPlan,
        wanted: CaptionFormat,
        tracks: Sequence[CaptionTrack],
        same_tracks: bytes,
    ) -> OutputCaptions:
        assert output.video, "audio-only outputs are refused captions"
        video = self._plan.video[output.video]
        if wanted.format == "mov-text":
            return self._made.get(same_tracks, lambda: self._keep(embedding.mov_text(tracks)))
        request = self._order.job.outputs[output.index]
        if wanted.format == "cea-708":
            listed = any(request.key in each.output_keys for each in self._order.job.playlists)
            return self._made.get(
                (same_tracks, video.rate, video.frames, listed),
                lambda: self._keep(embedding.cea708(tracks, video, listed)),
            )
        pattern = wanted.pattern or f"{request.key}-{{language}}"
        layout = LAYOUTS[output.delivery]
        # Members of a playlist share the first one's files, even if their frame rates differ.
        segments = None if layout == "whole" else output.segment_duration
        return self._made.get(
            (same_tracks, wanted.format, pattern, dumps(wanted.encryption), layout, segments),
            lambda: self._write(output, wanted, pattern, tracks, _bounds(video)),
        )

    def _keep(self, made: embedding.Embedding) -> OutputCaptions:
        path = self._save(dumps(made.captions))
        return OutputCaptions((), tuple(made.renditions), tuple(made.warnings), path)

    def _write(
        self,
        output: OutputPlan,
        wanted: CaptionFormat,
        pattern: str,
        tracks: Sequence[CaptionTrack],
        bounds: Sequence[Fraction],
    ) -> OutputCaptions:
        sidecars, renditions, warnings = [], [], []
        for track in tracks:
            files = Sidecars(track, wanted.format, pattern, self._order.prefix)
            for file in files.files(LAYOUTS[output.delivery], bounds):
                self._claim(file.key)
                artifact = Artifact(
                    file.key, self._save(file.content), file.content_type, file.role
                )
                sidecars.append(Sidecar(artifact, wanted.encryption))
            renditions += [files.rendition] if files.rendition else []
            warnings += files.warnings
        return OutputCaptions(tuple(sidecars), tuple(renditions), tuple(warnings))

    def _claim(self, key: str) -> None:
        if key in self._keys:
            cause = "This job makes different captions of that name; give each its own Pattern."
            raise JobError(
                Fault.EXISTS, cause, bucket=self._order.pipeline.content_config.bucket, key=key
            )
        self._keys.add(key)

    def _save(self, content: bytes) -> str:
        path = f"{_FOLDER}/{next(self._numbers)}"
        (self._folder / path).write_bytes(content)
        return path


def _bounds(video: VideoEncode) -> list[Fraction]:
    """Where the video's segments start, and its end. Smooth Streaming has one for each GOP."""
    starts = video.segment_starts() if video.segment_duration else video.gop_starts()
    return [frame / video.rate for frame in (*starts, video.frames)]
