"""Writes a GIF, with a palette of its own for each short stretch."""

from fractions import Fraction
from pathlib import Path

import av

from reelastic.media.filters import Chain
from reelastic.media.pieces import piece_name
from reelastic.media.video.compositing import Images
from reelastic.media.video.conversion import scaling
from reelastic.media.video.writers import FrameWriter
from reelastic.spec.encodes import VideoEncode
from reelastic.spec.facts import RGB, Colour
from reelastic.spec.plan import Span
from reelastic.spec.tasks import Piece

# A stretch waits in memory until its palette is known.
_STRETCH_BYTES = 128 * 2**20
_STRETCH_SECONDS = 4
_PALETTE_SAMPLE_SIDE = 320
# An ordered dither does not crawl between frames, so they compress well.
_DITHER = "paletteuse=dither=bayer:bayer_scale=4:diff_mode=rectangle"


class GifWriter(FrameWriter):
    def __init__(self, span: Span, spec: VideoEncode, images: Images, folder: Path) -> None:
        super().__init__(span, spec, images)
        self._path = folder / piece_name(span.encode, spec.codec)
        # The muxer counts repeats, with 0 for endless and -1 for none.
        loop = 0 if spec.loops is None else spec.loops or -1
        self._container = av.open(str(self._path), "w", options={"loop": str(loop)})
        self._stream = self._container.add_stream("gif", rate=spec.rate)
        codec = self._stream.cctx
        codec.width, codec.height, codec.pix_fmt = spec.size.width, spec.size.height, "pal8"
        fitting = _STRETCH_BYTES // (4 * spec.size.width * spec.size.height)
        self._stretch_frames = max(1, min(fitting, int(_STRETCH_SECONDS * spec.rate)))
        self._stretch: list[av.VideoFrame] = []
        self._to_rgb: Chain | None = None
        self._count = 0

    def _write(self, picture: av.VideoFrame) -> None:
        steps = scaling(self.spec.size, "bgra", Colour(RGB, full_range=True))
        self._to_rgb = self._to_rgb or Chain(picture, steps)
        self._stretch.append(self._to_rgb(picture))
        if len(self._stretch) >= self._stretch_frames:
            self._flush()

    def _flush(self) -> None:
        frames, self._stretch = self._stretch, []
        if not frames:
            return
        side = _PALETTE_SAMPLE_SIDE
        sampling = f"scale=min(iw\\,{side}):min(ih\\,{side}):flags=neighbor"
        statistics = Chain(frames[0], [sampling, "palettegen"])
        [palette] = [result for frame in (*frames, None) for result in statistics.feed(frame)]
        palette.pts = 0
        dither = Chain(frames[0], ["setpts=N", (_DITHER, palette)])
        for frame in frames:
            indexed = dither(frame)
            indexed.pts, indexed.time_base, indexed.duration = self._count, Fraction(self.step), 1
            self._count += 1
            self._container.mux(self._stream.encode(indexed))

    def close(self) -> Piece:
        self._flush()
        self._container.mux(self._stream.encode(None))
        self._container.close()
        return Piece((str(self._path),), self.span.first, self._count)
