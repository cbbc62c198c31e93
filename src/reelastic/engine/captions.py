"""The caption stage: what it needs, and what it gives each output."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from reelastic.frontends.elastictranscoder.wire.job import CaptionSource
from reelastic.frontends.elastictranscoder.wire.order import Order
from reelastic.frontends.elastictranscoder.wire.protection import Encryption
from reelastic.spec.captions import CaptionRendition, EmbeddedCaptions
from reelastic.spec.failures import Failure
from reelastic.spec.plan import Plan
from reelastic.spec.sources import Source
from reelastic.spec.tasks import Artifact
from reelastic.spec.values import Value, loads


class Sidecar(Value, frozen=True):
    artifact: Artifact  # outputs that share a file have the same one
    encryption: Encryption | None


class OutputCaptions(Value, frozen=True):
    """It holds no caption text, so it may be stored."""

    sidecars: tuple[Sidecar, ...] = ()
    renditions: tuple[CaptionRendition, ...] = ()
    warnings: tuple[str, ...] = ()
    embedded_path: str | None = None

    def embedded(self, folder: Path) -> EmbeddedCaptions:
        if self.embedded_path is None:
            return EmbeddedCaptions()
        return loads((folder / self.embedded_path).read_bytes(), EmbeddedCaptions)


def caption_sources(order: Order) -> list[CaptionSource]:
    """The files that some output will read."""
    wanted = [output.captions for output in order.job.outputs if output.captions]
    given = [request.input_captions for request in order.job.inputs] if wanted else []
    return [source for each in (*given, *wanted) if each for source in each.caption_sources or ()]


def make_captions(
    order: Order,
    plan: Plan,
    inputs: Sequence[Source],
    files: Mapping[str, Source | Failure],
    folder: Path,
) -> dict[int, OutputCaptions | Failure]:
    """Runs in a media process. `files` are the caption sources by key; the result is by output."""
    from reelastic.engine.caption_outputs import CaptionMaker
    from reelastic.engine.caption_tracks import TrackGatherer

    maker = CaptionMaker(order, plan, TrackGatherer(order, plan, inputs, files), folder)
    return {
        output.index: maker.make(output, wanted)
        for output in plan.outputs
        if (wanted := order.job.outputs[output.index].captions)
    }
