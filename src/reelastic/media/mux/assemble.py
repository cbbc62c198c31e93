"""Makes an output's media files from the pieces that the tasks encoded."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import av
from msgspec.structs import replace

from reelastic.media.captions.embed import with_cea708
from reelastic.media.mux.describe import describe, duration_of, with_measurements
from reelastic.media.mux.feeds import Feed, Programme, Written, without_delay
from reelastic.media.mux.fragments import mp4_options, write_fragmented
from reelastic.media.mux.smooth import write_smooth
from reelastic.media.mux.transport import (
    PACKED_AUDIO,
    write_packed_audio,
    write_segments,
    write_transport_stream,
)
from reelastic.media.mux.writer import write
from reelastic.media.pieces import piece_paths, pieces_of, read_track, verify
from reelastic.media.spherical import Spatial, spatial_of_output
from reelastic.spec.captions import EmbeddedCaptions
from reelastic.spec.plan import OutputPlan, Plan
from reelastic.spec.rendition import Rendition
from reelastic.spec.tasks import TaskResult

_NO_CAPTIONS = EmbeddedCaptions()

_MUXERS: dict[str, tuple[str, dict[str, str]]] = {
    "flv": ("flv", {"flvflags": "add_keyframe_index"}),
    "webm": ("webm", {"cues_to_front": "1"}),
    "mpg": ("vob", {"max_delay": "700000"}),  # FFmpeg's "mpeg" is MPEG-1's program stream
    "mxf": ("mxf", {}),
    "oga": ("ogg", {}),
    "ogg": ("ogg", {}),
    **PACKED_AUDIO,
}


def assemble(
    plan: Plan,
    output: OutputPlan,
    results: Sequence[TaskResult],
    folder: Path,
    captions: EmbeddedCaptions = _NO_CAPTIONS,
) -> Rendition:
    """Writes under `folder/output-<index>`, replacing what an earlier attempt left there."""
    spatial, warnings = spatial_of_output(plan, output)
    if _is_finished_piece(plan, output):
        rendition = _as_it_is(plan, output, results, folder)
    else:
        home = folder / f"output-{output.index}"
        shutil.rmtree(home, ignore_errors=True)
        home.mkdir()
        with _open_programme(plan, output, results, folder, captions, spatial) as programme:
            written = _write_output(output, programme, home)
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


def _is_finished_piece(plan: Plan, output: OutputPlan) -> bool:
    """Whether the encoder's own file is already the output."""
    if output.container in ("oga", "ogg"):
        return plan.audio[output.audio[0]].codec == "vorbis"
    return not output.streaming and output.container in ("gif", "mp3", "mp2", "flac", "wav")


def _write_output(output: OutputPlan, programme: Programme, home: Path) -> Written:
    container, options = output.container, output.container_options
    path = home / f"media.{container}"
    if streaming := output.streaming:
        if container == "ts":
            return write_segments(programme, streaming, options, home)
        if container == "ismv":
            return write_smooth(programme, streaming, path)
        if container == "fmp4":
            return write_fragmented(programme, streaming, options, path)
        return write_packed_audio(programme, streaming, container, home)
    if container == "ts":
        write_transport_stream(programme, options, path)
    elif container in ("mp4", "mov"):
        flags = ["faststart"] if options.moov_first else []
        write(path, container, mp4_options(options, flags), programme)
    else:
        write(path, *_MUXERS[container], programme)
    if container == "mxf" and programme.video:
        verify(_frames_in_mxf(path), programme.video.encode.frames, "frames")
    return Written([path])


def _frames_in_mxf(path: Path) -> int:
    """Its muxer silently cuts every track to the shortest."""
    with av.open(str(path), format="mxf") as container:
        return container.streams.video[0].duration or 0
