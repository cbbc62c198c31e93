"""Makes an output's media files from the pieces that the tasks encoded."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from msgspec.structs import replace

from reelastic.media.captions.embed import with_cea708
from reelastic.media.mux.containers import is_finished_piece, write_output
from reelastic.media.mux.describe import describe, duration_of, with_measurements
from reelastic.media.mux.feeds import Feed, Programme, without_delay
from reelastic.media.mux.layout import Written
from reelastic.media.pieces import piece_paths, pieces_of, read_track, verify
from reelastic.media.spherical import Spatial, spatial_of_output
from reelastic.spec.captions import EmbeddedCaptions
from reelastic.spec.plan import OutputPlan, Plan
from reelastic.spec.rendition import Rendition
from reelastic.spec.tasks import TaskResult

_NO_CAPTIONS = EmbeddedCaptions()


def assemble(
    plan: Plan,
    output: OutputPlan,
    results: Sequence[TaskResult],
    folder: Path,
    captions: EmbeddedCaptions = _NO_CAPTIONS,
) -> Rendition:
    """Writes under `folder/output-<index>`, replacing what an earlier attempt left there."""
    spatial, warnings = spatial_of_output(plan, output)
    if is_finished_piece(plan, output):
        rendition = _as_it_is(plan, output, results, folder)
    else:
        home = folder / f"output-{output.index}"
        shutil.rmtree(home, ignore_errors=True)
        home.mkdir()
        with _open_programme(plan, output, results, folder, captions, spatial) as programme:
            written = write_output(output, programme, home)
        rendition = with_measurements(describe(plan, output, written, folder), programme)
    return replace(rendition, warnings=(*rendition.warnings, *warnings))


def _as_it_is(
    plan: Plan, output: OutputPlan, results: Sequence[TaskResult], folder: Path
) -> Rendition:
    name = output.video or output.audio[0]
    made = sum(piece.count for piece in pieces_of(name, results))
    if output.video:
        verify(made, plan.video[name].frames, "frames")
    else:
        verify(made, plan.audio[name].samples, "samples")
    return describe(plan, output, Written(piece_paths(name, results, folder)), folder)


@contextmanager
def _open_programme(
    plan: Plan,
    output: OutputPlan,
    results: Sequence[TaskResult],
    folder: Path,
    captions: EmbeddedCaptions,
    spatial: Spatial | None,
) -> Iterator[Programme]:
    with ExitStack() as stack:
        video, audio = None, []
        if output.video:
            track = stack.enter_context(read_track(output.video, plan, results, folder))
            packets = with_cea708(track.packets, track.stream, captions.cea708)
            video = Feed(plan.video[output.video], track.stream, packets, spatial)
        for name in output.audio:
            track = stack.enter_context(read_track(name, plan, results, folder))
            audio_encode = plan.audio[name]
            audio.append(
                Feed(audio_encode, track.stream, without_delay(track.packets, audio_encode))
            )
        yield Programme(video, tuple(audio), duration_of(plan, output), captions.mov_text)
