"""Chains of FFmpeg filters. Their arguments are only ever numbers and names of our own."""

from collections.abc import Iterator, Sequence
from typing import Any

import av
from av.filter import Graph
from av.filter.context import FilterContext

Frame = av.VideoFrame | av.AudioFrame

# A filter with its arguments, such as "scale=640:360", and the picture for its second input. Or
# its name with options that are never parsed, such as paths.
Step = str | tuple[str, av.VideoFrame] | tuple[str, dict[str, str]]


class Chain:
    """Filters in a row, for frames like `template`."""

    def __init__(self, template: Frame, steps: Sequence[Step], threads: int = 1) -> None:
        self._graph = Graph()
        self._graph.threads = threads
        self._source = last = self._buffer(template)
        fixed_inputs = []
        sink = "buffersink" if isinstance(template, av.VideoFrame) else "abuffersink"
        for step in [*steps, sink]:
            name, _, arguments = (step if isinstance(step, str) else step[0]).partition("=")
            extra = None if isinstance(step, str) else step[1]
            options = extra if isinstance(extra, dict) else {}
            node = self._graph.add(name, arguments or None, **options)
            last.link_to(node)
            if isinstance(extra, av.VideoFrame):
                second = self._buffer(extra)
                second.link_to(node, 0, 1)
                fixed_inputs.append((second, extra))
            last = node
        self._sink = last
        self._graph.configure()
        for second, picture in fixed_inputs:
            second.push(picture)
            second.push(None)

    def _buffer(self, frame: Frame) -> FilterContext:
        tick = frame.time_base or av.AVRational(1, 1)
        common = f"time_base={tick.numerator}/{tick.denominator}"
        if isinstance(frame, av.AudioFrame):
            return self._graph.add(
                "abuffer",
                f"{common}:sample_rate={frame.sample_rate}:sample_fmt={frame.format.name}"
                f":channel_layout={frame.layout.name}",
            )
        return self._graph.add(
            "buffer",
            f"{common}:video_size={frame.width}x{frame.height}:pix_fmt={frame.format.name}"
            f":colorspace={frame.colorspace}:range={frame.color_range}",
        )

    def feed(self, frame: Frame | None) -> Iterator[Any]:
        """What the filters give for one more frame; None ends the stream."""
        self._source.push(frame)
        while True:
            try:
                yield self._sink.pull()
            except (BlockingIOError, EOFError):
                return

    def __call__(self, frame: av.VideoFrame) -> av.VideoFrame:
        """For filters that give one frame for each."""
        self._source.push(frame)
        result = self._sink.pull()
        assert isinstance(result, av.VideoFrame)
        return result
