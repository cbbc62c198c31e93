"""Which muxer writes each container and delivery."""

from pathlib import Path

import av

from reelastic.media.mux.feeds import Programme
from reelastic.media.mux.fragments import write_indexed
from reelastic.media.mux.layout import Written
from reelastic.media.mux.smooth import write_smooth
from reelastic.media.mux.transport import TS_OPTIONS, write_segments
from reelastic.media.mux.writer import write
from reelastic.media.pieces import verify
from reelastic.spec.plan import OutputPlan, Plan

_MUXERS: dict[str, tuple[str, dict[str, str]]] = {
    "mp4": ("mp4", {"movflags": "faststart"}),
    "ts": ("mpegts", TS_OPTIONS),
    "flv": ("flv", {"flvflags": "add_keyframe_index"}),
    "webm": ("webm", {"cues_to_front": "1"}),
    "mpg": ("vob", {"max_delay": "700000"}),  # FFmpeg's "mpeg" is MPEG-1's program stream
    "mxf": ("mxf", {}),
    "oga": ("ogg", {}),
    "ogg": ("ogg", {}),
}


def is_finished_piece(plan: Plan, output: OutputPlan) -> bool:
    """Whether the encoder's own file is already the output."""
    if output.container in ("oga", "ogg"):
        return plan.audio[output.audio[0]].codec == "vorbis"
    return output.container in ("gif", "mp3", "mp2", "flac", "wav")


def write_output(output: OutputPlan, programme: Programme, home: Path) -> Written:
    length, path = output.segment_duration, home / f"media.{output.container}"
    if output.delivery in ("hls3", "hls4"):
        assert length
        return write_segments(programme, length, home, one_file=output.delivery == "hls4")
    if output.delivery == "smooth":
        return write_smooth(programme, length, path)
    if output.container == "fmp4":
        return write_indexed(programme, length, path)
    write(path, *_MUXERS[output.container], programme)
    if output.container == "mxf" and programme.video:
        verify(_frames_in_mxf(path), programme.video.encode.frames, "frames")
    return Written([path])


def _frames_in_mxf(path: Path) -> int:
    """Its muxer silently cuts every track to the shortest."""
    with av.open(str(path), format="mxf") as container:
        return container.streams.video[0].duration or 0
