"""What a job's stages hand on. Paths are relative to the job's scratch folder."""

from collections.abc import Sequence
from fractions import Fraction

from reelastic.spec.failures import Failure, JobWarning
from reelastic.spec.plan import OutputPlan
from reelastic.spec.quality import Scores, joined
from reelastic.spec.result import FileRole
from reelastic.spec.timing import Loss, judge_losses
from reelastic.spec.values import Value


class Piece(Value, frozen=True):
    """What one task made of one encode."""

    paths: tuple[str, ...]  # one file for a stream, and one for each still picture
    first: int  # the number of its first frame or picture
    count: int  # frames, samples or pictures
    delay: int = 0  # how many frames decoding runs ahead of showing
    scores: Scores | None = None  # of video that aims at a quality


class TaskResult(Value, frozen=True):
    pieces: dict[str, Piece] = {}  # by encode
    failures: dict[str, Failure] = {}  # by encode
    warnings: dict[str, tuple[JobWarning, ...]] = {}  # by encode
    losses: dict[str, tuple[Loss, ...]] = {}  # by encode


class Encoded(Value, frozen=True):
    """What one task made."""

    result: TaskResult
    # By path. Scratch is not synced, so a power cut can spoil a file as well as lose it.
    checksums: dict[str, int | None] = {}


def first_failure(output: OutputPlan, results: Sequence[TaskResult]) -> Failure | None:
    names = output.encodes
    return next((r.failures[name] for r in results for name in names if name in r.failures), None)


def video_scores(output: OutputPlan, results: Sequence[TaskResult]) -> Scores | None:
    pieces = (r.pieces[output.video] for r in results if output.video and output.video in r.pieces)
    return joined([(piece.scores, piece.count) for piece in pieces if piece.scores])


def loss_warnings(output: OutputPlan, results: Sequence[TaskResult]) -> list[JobWarning]:
    """Over all its tasks, so that chunks change no verdict. Raises if too much is lost."""
    losses = (loss for r in results for name in output.encodes for loss in r.losses.get(name, ()))
    seconds: dict[int, float] = {}
    for cut in output.cuts:
        seconds[cut.input] = seconds.get(cut.input, 0) + float(cut.duration)
    return judge_losses(losses, seconds)


class Artifact(Value, frozen=True):
    """A finished file that waits to be published."""

    key: str
    path: str
    content_type: str
    role: FileRole
    time: Fraction | None = None  # of a thumbnail
