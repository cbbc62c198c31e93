"""Puts a job's plan together, sharing what its outputs have in common."""

from collections.abc import Mapping, Sequence
from typing import Generic, TypeVar

from msgspec.structs import replace

from reelastic.frontends.elastictranscoder.wire.job import DetectedProperties
from reelastic.frontends.elastictranscoder.wire.order import Order
from reelastic.plan.chunks import make_tasks
from reelastic.plan.outputs import Draft, draft_output
from reelastic.plan.stills import plan_poster, plan_sprites
from reelastic.plan.timeline import check_stitching
from reelastic.settings import Settings
from reelastic.spec.encodes import AudioEncode, StillEncode, VideoEncode
from reelastic.spec.facts import MediaFacts, Size
from reelastic.spec.failures import Failure, JobError
from reelastic.spec.plan import Cut, Plan, StillFiles
from reelastic.spec.times import format_rate, nearest

E = TypeVar("E")


class _Shared(Generic[E]):
    """Gives equal encodes of one timeline the same name."""

    def __init__(self, kind: str) -> None:
        self._kind = kind
        self._names: dict[tuple[tuple[Cut, ...], E], str] = {}

    def name(self, cuts: tuple[Cut, ...], encode: E) -> str:
        return self._names.setdefault((cuts, encode), f"{self._kind}{len(self._names)}")

    def encodes(self, only: tuple[Cut, ...] | None = None) -> dict[str, E]:
        return {name: e for (cuts, e), name in self._names.items() if only in (None, cuts)}


def make_plan(
    order: Order,
    inputs: Sequence[MediaFacts],
    watermarks: Mapping[str, Size | Failure],
    settings: Settings,
) -> Plan:
    """Raises when no output can be made for a reason common to all of them."""
    check_stitching(inputs)
    drafts, failures = [], {}
    for index in range(len(order.job.outputs)):
        try:
            drafts.append(draft_output(order, index, inputs, watermarks, settings.strict_tracks))
        except JobError as error:
            failures[index] = error.failure
    _add_poster_and_sprites(order, drafts)

    video = _Shared[VideoEncode]("video")
    audio = _Shared[AudioEncode]("audio")
    stills = _Shared[StillEncode]("stills")
    outputs = []
    for draft in drafts:
        cuts = draft.plan.cuts
        files = (StillFiles(stills.name(cuts, e), order.prefix, name) for e, name in draft.stills)
        outputs.append(
            replace(
                draft.plan,
                video=video.name(cuts, draft.video) if draft.video else None,
                audio=tuple(audio.name(cuts, track) for track in draft.audio),
                stills=tuple(files),
            )
        )

    chunk_seconds = settings.chunk_seconds if all(facts.seekable for facts in inputs) else None
    tasks = [
        task
        for cuts in dict.fromkeys(output.cuts for output in outputs)
        for task in make_tasks(
            cuts, video.encodes(cuts), stills.encodes(cuts), [*audio.encodes(cuts)], chunk_seconds
        )
    ]
    total = sum(task.weight for task in tasks)
    return Plan(
        inputs=tuple(inputs),
        video=video.encodes(),
        audio=audio.encodes(),
        stills=stills.encodes(),
        tasks=tuple(replace(task, weight=task.weight / total) for task in tasks),
        outputs=tuple(outputs),
        failures=failures,
    )


def _add_poster_and_sprites(order: Order, drafts: Sequence[Draft]) -> None:
    """They belong to the job, and are made with its largest video output."""
    videos = [(draft, draft.video) for draft in drafts if draft.video]
    if not videos:
        return
    draft, video = max(videos, key=lambda each: each[1].size.width * each[1].size.height)
    options = order.options
    if options.poster:
        draft.stills.append((plan_poster(video), options.poster))
    if options.sprites:
        draft.stills.append((plan_sprites(video, options.sprite_interval), options.sprites))


def detected_properties(facts: MediaFacts) -> DetectedProperties:
    video = facts.video
    return DetectedProperties(
        width=video.visible.width if video else None,
        height=video.visible.height if video else None,
        frame_rate=format_rate(video.rate) if video else None,
        file_size=facts.size,
        duration_millis=nearest(facts.duration * 1000),
    )
