"""What is stored of a job: its record, and its result. Front ends render their replies from it."""

import uuid
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Literal

from msgspec.structs import replace

from reelastic.spec.facts import Size, TrackHeader
from reelastic.spec.failures import Failure, Fault, JobWarning
from reelastic.spec.job import ColourConversion, JobSpec
from reelastic.spec.locations import DataKey
from reelastic.spec.quality import Rung, Scores
from reelastic.spec.scope import Scope
from reelastic.spec.values import Value

Status = Literal["Submitted", "Progressing", "Complete", "Error", "Canceled"]
# A playlist lists one output's segments; a manifest lists outputs.
FileRole = Literal[
    "media", "playlist", "manifest", "caption", "thumbnail", "poster", "sprites", "key", "log"
]


class InputResult(Value, frozen=True, kw_only=True, omit_defaults=True):
    file_size: int
    duration: Fraction
    size: Size | None = None
    frame_rate: Fraction | None = None
    tracks: tuple[TrackHeader, ...] = ()  # if the spec asks for them


class OutputResult(Value, frozen=True, kw_only=True, omit_defaults=True):
    failure: Failure | None = None  # if it has one, it has nothing else
    warnings: tuple[JobWarning, ...] = ()
    key: str = ""  # of the file that a player opens
    content_type: str = ""
    file_size: int = 0  # of its media, as stored
    duration: Fraction = Fraction(0)
    size: Size | None = None
    frame_rate: Fraction | None = None
    video_bit_rate: int = 0  # the average
    vmaf: Scores | None = None  # as measured, where the video aims at a quality
    colour_conversion: ColourConversion | None = None
    padding: Fraction = Fraction(0)  # seconds of black, where an input has audio alone


class ManifestResult(Value, frozen=True, kw_only=True, omit_defaults=True):
    failure: Failure | None = None
    key: str = ""  # of the file that a player opens
    content_type: str = ""


class StoredFile(Value, frozen=True, array_like=True):
    bucket: str
    key: str
    content_type: str
    role: FileRole
    owner: int  # the index of its manifest if it is one, and else of its output
    encrypted: bool = False  # by us, so that no player can read it without the key
    time: Fraction | None = None  # of a thumbnail


class JobResult(Value, frozen=True, omit_defaults=True):
    """Inputs, keys and ladders are known once a job is prepared, and the rest when it ends."""

    inputs: tuple[InputResult | None, ...] = ()  # None for one that could not be probed
    keys: dict[str, DataKey] = {}  # those that were generated, by name
    outputs: tuple[OutputResult, ...] = ()
    manifests: tuple[ManifestResult, ...] = ()
    files: tuple[StoredFile, ...] = ()
    ladders: dict[int, tuple[Rung, ...]] = {}  # see JobSpec.fitted

    @property
    def failures(self) -> list[Failure]:
        parts: list[OutputResult | ManifestResult] = [*self.outputs, *self.manifests]
        return [part.failure for part in parts if part.failure]

    @property
    def causes(self) -> list[Failure]:
        """What a person is told: a manifest that lacks an output has no cause of its own."""
        return [failure for failure in self.failures if failure.kind != Fault.OUTPUT_MISSING]

    def concluded(
        self,
        spec: JobSpec,
        outputs: Sequence[OutputResult | Failure],
        manifests: Mapping[int, ManifestResult | Failure],
    ) -> "JobResult":
        """`manifests` needs only those whose outputs are all complete."""
        lost = {index for index, output in enumerate(outputs) if isinstance(output, Failure)}
        listed = [
            manifests[index] if lost.isdisjoint(each.outputs) else Failure(Fault.OUTPUT_MISSING)
            for index, each in enumerate(spec.manifests)
        ]
        return replace(
            self,
            outputs=tuple(
                OutputResult(failure=_identified(o)) if isinstance(o, Failure) else o
                for o in outputs
            ),
            manifests=tuple(
                ManifestResult(failure=_identified(m)) if isinstance(m, Failure) else m
                for m in listed
            ),
        )

    def failed(self, spec: JobSpec, failure: Failure) -> "JobResult":
        spec = spec.fitted(self.ladders)
        return self.concluded(spec, [failure] * len(spec.outputs), {})

    @classmethod
    def without_spec(cls, failure: Failure) -> "JobResult":
        """Of a job whose request could not be translated when its turn came."""
        return cls(outputs=(OutputResult(failure=_identified(failure)),))


def _identified(failure: Failure) -> Failure:
    return replace(failure, id=str(uuid.uuid4()))


class Progress(Value, frozen=True):
    percent: int = 0
    remaining_millis: int | None = None
    phase: Literal["probing", "encoding", "publishing"] = "probing"


class JobRecord(Value, frozen=True, kw_only=True):
    """A job's row. Times are epoch milliseconds."""

    id: str
    frontend: str
    queue_id: str
    status: Status = "Submitted"
    priority: int = 0
    submitted_at: int
    started_at: int | None = None
    finished_at: int | None = None
    request: str  # as the front end accepted it
    result: JobResult = JobResult()
    progress: Progress | None = None
    # These three and the result's files are large, and are read only when they are asked for.
    presets: str = "{}"  # the front end's copies, so that deleting a preset harms no job
    spec: JobSpec | None = None  # made when the job starts
    scope: Scope | None = None  # of the access key that made the job

    def started(self, spec: JobSpec, now: int) -> "JobRecord":
        # Another machine may have accepted the job, by a clock that is ahead of ours.
        now = max(now, self.submitted_at)
        spec = replace(spec, scope=self.scope)  # whatever buckets its queue has by now
        return replace(self, status="Progressing", spec=spec, started_at=now)

    def ended(self, result: JobResult, now: int) -> "JobRecord":
        return self._final("Error" if result.failures else "Complete", result, now)

    def cancelled(self, now: int) -> "JobRecord":
        return self._final("Canceled", JobResult(self.result.inputs, self.result.keys), now)

    def _final(self, status: Status, result: JobResult, now: int) -> "JobRecord":
        now = max(now, self.started_at or self.submitted_at)
        spec = self.spec and self.spec.fitted(result.ladders)
        return replace(
            self, status=status, spec=spec, result=result, progress=None, finished_at=now
        )
