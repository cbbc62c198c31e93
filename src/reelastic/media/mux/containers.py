"""Which muxer writes each container."""

from pathlib import Path

import av

from reelastic.media.mux.feeds import Programme
from reelastic.media.mux.fragments import mp4_options, write_fragmented
from reelastic.media.mux.layout import Written
from reelastic.media.mux.smooth import write_smooth
from reelastic.media.mux.transport import (
    PACKED_AUDIO,
    write_packed_audio,
    write_segments,
    write_transport_stream,
)
from reelastic.media.mux.writer import write
from reelastic.media.pieces import verify
from reelastic.spec.plan import OutputPlan, Plan

_MUXERS: dict[str, tuple[str, dict[str, str]]] = {
    "flv": ("flv", {"flvflags": "add_keyframe_index"}),
    "webm": ("webm", {"cues_to_front": "1"}),
    "mpg": ("vob", {"max_delay": "700000"}),  # FFmpeg's "mpeg" is MPEG-1's program stream
    "mxf": ("mxf", {}),
    "oga": ("ogg", {}),
    "ogg": ("ogg", {}),
    **PACKED_AUDIO,
}


def is_finished_piece(plan: Plan, output: OutputPlan) -> bool:
    """Whether the encoder's own file is already the output."""
    if output.container in ("oga", "ogg"):
        return plan.audio[output.audio[0]].codec == "vorbis"
    return not output.streaming and output.container in ("gif", "mp3", "mp2", "flac", "wav")


def write_output(output: OutputPlan, programme: Programme, home: Path) -> Written:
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
