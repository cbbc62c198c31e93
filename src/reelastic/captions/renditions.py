"""An output that is one caption track and nothing else: a file, or a rendition of a stream."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from itertools import accumulate, pairwise

from msgspec.structs import replace

from reelastic.captions.timeline import segment
from reelastic.captions.write import mp4
from reelastic.captions.write.cea608 import cea608_limits, scc
from reelastic.captions.write.documents import dfxp, srt, webvtt
from reelastic.spec.captions import CaptionRendition, CaptionTrack, Cue
from reelastic.spec.encodes import VideoEncode
from reelastic.spec.job import CaptionOutput
from reelastic.spec.plan import OutputPlan
from reelastic.spec.rendition import Rendition, Segment


def caption_document(
    track: CaptionTrack, cues: Sequence[Cue], wanted: CaptionOutput, origin: int | None = None
) -> tuple[bytes, list[str]]:
    """With these of the track's cues, and warnings. `origin` is as for `webvtt`."""
    warnings: list[str] = []
    if wanted.format == "scc":
        text, late = scc(cues, wanted.counting)
        warnings += cea608_limits([track], late)
    elif wanted.format == "webvtt":
        text = webvtt(cues, origin)
    elif wanted.format == "srt":
        text = srt(cues)
    else:
        text = dfxp(cues, track.language, wanted.style, imsc=wanted.format == "imsc")
    return text.encode(), warnings


def text_rendition(
    track: CaptionTrack,
    wanted: CaptionOutput,
    output: OutputPlan,
    peer: OutputPlan | None,
    video: VideoEncode | None,
    save: Callable[[bytes], str],
) -> tuple[Rendition, list[str]]:
    """With warnings. `peer` is the output that it plays with, and `save` gives a file's path."""
    streaming, bounds, origin = output.streaming, _bounds(output, video), None
    if streaming and streaming.hls and peer:
        origin = 0 if peer.container == "fmp4" else peer.container_options.first_timestamp
    made = [caption_document(track, cues, wanted, origin) for cues in segment(track.cues, bounds)]
    parts, warnings = [part for part, _ in made], [text for _, texts in made for text in texts]
    header = index = b""
    if output.container == "fmp4":
        numbered = enumerate(zip(pairwise(bounds), parts, strict=True), 1)
        parts = [mp4.stpp_fragment(number, *span, part) for number, (span, part) in numbered]
        header = mp4.stpp_header(track.language)
    sizes = [len(part) for part in parts]
    if in_one_file := not streaming or streaming.single_file:
        index = mp4.segment_index(parts, bounds) if header else b""
        files, offsets = [b"".join([header, index, *parts])], [*accumulate([0, *sizes])]
        offsets = [len(header + index) + offset for offset in offsets]
    else:
        files, offsets = parts, [0] * len(parts)
    rendition = Rendition(
        index=output.index,
        names=output.names,
        container=output.container,
        streaming=streaming,
        paths=tuple(map(save, files)),
        size=sum(map(len, files)),
        init_path=save(header) if header and not in_one_file else "",
        duration=bounds[-1],
        timescale=mp4.TIMESCALE,
        header_size=len(header) if in_one_file else 0,
        index_size=len(index),
        segments=tuple(
            Segment(start, end - start, offset, size)
            for (start, end), offset, size in zip(pairwise(bounds), offsets, sizes, strict=False)
        ),
    )
    if wanted.format in ("webvtt", "dfxp", "imsc"):
        listed = CaptionRendition(
            format=wanted.format,
            language=track.language,
            label=track.label,
            key=output.names.playlist.format(),
            accessible=wanted.accessible,
        )
        rendition = replace(rendition, text=listed)
    return rendition, warnings


def _bounds(output: OutputPlan, video: VideoEncode | None) -> list[Fraction]:
    """Where its segments start, and its end. A document in one file is one segment."""
    streaming, end = output.streaming, output.cuts[-1].end
    length = streaming and streaming.segment_duration
    if not (streaming and length) or (streaming.single_file and output.container != "fmp4"):
        return [Fraction(0), end]
    if video:
        end = video.frames / video.rate
    if video and video.segment_duration == length:
        starts = [frame / video.rate for frame in video.segment_starts()]
    else:
        starts = [number * length for number in range(math.ceil(end / length))]
    return [*streaming.without_short_last(starts, end), end]
