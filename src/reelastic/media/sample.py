"""A short video with sound, made from nothing."""

import io
from collections.abc import Iterator
from typing import Any

import av
from av.filter import Graph

_SECONDS = 8
_RATE = 30
_SAMPLE_RATE = 48_000


def sample_video() -> bytes:
    """An MP4 of a moving test card, with a beep each second."""
    file = io.BytesIO()
    with av.open(file, "w", format="mp4") as container:
        video = container.add_stream("libx264", _RATE, {"preset": "ultrafast", "crf": "26"})
        video.width, video.height = 1280, 720
        audio = container.add_stream("aac", _SAMPLE_RATE, layout="stereo")
        sources: list[tuple[Any, str, str]] = [
            (video, "testsrc2", f"size=1280x720:rate={_RATE}"),
            (audio, "sine", f"frequency=220:beep_factor=4:sample_rate={_SAMPLE_RATE}"),
        ]
        for stream, name, options in sources:
            for frame in _frames(stream.type, name, f"{options}:duration={_SECONDS}"):
                container.mux(stream.encode(frame))
            container.mux(stream.encode())
    return file.getvalue()


def _frames(kind: str, name: str, options: str) -> Iterator[av.VideoFrame | av.AudioFrame]:
    graph = Graph()
    sink = "buffersink" if kind == "video" else "abuffersink"
    graph.link_nodes(graph.add(name, options), graph.add(sink)).configure()
    while True:
        try:
            frame = graph.pull()
        except EOFError:
            return
        if isinstance(frame, av.VideoFrame):
            frame.pict_type = av.video.frame.PictureType.NONE  # or each would be a keyframe
        yield frame
