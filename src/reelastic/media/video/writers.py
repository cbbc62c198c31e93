"""Turns the pictures of one span into a piece on disk."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av
from av.video.frame import PictureType
from msgspec.structs import replace

from reelastic.media.captions.burn import Burner
from reelastic.media.demux import Packet
from reelastic.media.images import write_image
from reelastic.media.pieces import piece_name
from reelastic.media.video.bitstream import Filler, with_timecode
from reelastic.media.video.complexity import DEMAND_FRAMES, measure_demand
from reelastic.media.video.compositing import Finisher, Images, Weaver, mixed
from reelastic.media.video.encoders import add_encoder
from reelastic.media.video.encoders.chunk_settings import ChunkSettings
from reelastic.media.video.encoders.h264 import LevelWatch, Overrun
from reelastic.media.video.scaling import Target
from reelastic.spec.encodes import StillEncode, VideoEncode
from reelastic.spec.plan import Span
from reelastic.spec.tasks import Piece

_LONGEST_WAIT = 3  # seconds of video


class Writer(ABC):
    """Takes one picture for each of the slots [first, stop), which lie `step` seconds apart."""

    step: Fraction
    first: int
    stop: int
    timely: bool = False  # takes the picture showing at a slot's time, rather than the nearest
    blends: bool = False  # takes a mix of the pictures on either side of it
    burner: Burner | None = None  # draws captions, on top of all else

    def __init__(self) -> None:
        self.written = 0
        self._finisher: tuple[int, Finisher] | None = None

    def write(self, content: av.VideoFrame, cut: int, count: int) -> None:
        if self._finisher is None or self._finisher[0] != cut:
            self._finisher = cut, self._make_finisher(cut)
        for _ in range(count):
            slot = self.first + self.written
            picture = self._finisher[1](content, slot * self.step)
            self._write(self.burner.draw(picture, slot) if self.burner else picture)
            self.written += 1

    def write_mix(self, one: av.VideoFrame, other: av.VideoFrame, weight: int, cut: int) -> None:
        self.write(mixed(one, other, weight), cut, 1)

    @abstractmethod
    def target(self, cut: int) -> Target: ...

    @abstractmethod
    def close(self) -> Piece: ...

    @abstractmethod
    def _make_finisher(self, cut: int) -> Finisher: ...

    @abstractmethod
    def _write(self, picture: av.VideoFrame) -> None: ...


class FrameWriter(Writer):
    """What video streams and GIFs have in common."""

    def __init__(self, span: Span, spec: VideoEncode, images: Images, fields: int = 1) -> None:
        super().__init__()
        self.span, self.spec, self._images = span, spec, images
        self.step, self.blends = 1 / (spec.rate * fields), spec.blend
        self.first, self.stop = span.first * fields, span.stop * fields

    def target(self, cut: int) -> Target:
        spec = self.spec
        return Target(
            spec.layouts[cut], spec.pixel_format, spec.colour, spec.untagged_matrix, spec.sdr_white
        )

    def _make_finisher(self, cut: int) -> Finisher:
        spec = self.spec
        return Finisher(
            spec.layouts[cut],
            spec.colour,
            self._images,
            spec.pixel_aspect,
            spec.field_order,
            spec.tagged or spec.codec == "gif",
        )


class VideoWriter(FrameWriter):
    def __init__(
        self, span: Span, chunk: ChunkSettings, images: Images, folder: Path, woven: bool
    ) -> None:
        """With `woven`, the two fields of an interlaced frame show different moments."""
        spec = chunk.spec
        super().__init__(span, spec, images, fields=2 if woven else 1)
        self._weaver = Weaver(spec.field_order) if woven else None
        self._path = folder / piece_name(span.encode, spec.codec)
        self._chunk, self._level, self._filler = chunk, LevelWatch(chunk), Filler(chunk)
        self._keyframes = set(spec.gop_starts() if spec.fixed_gop else spec.segment_starts())
        self._stream: av.VideoStream | None = None
        self._tick = av.AVRational(1 / spec.rate)
        self._fed = self._packets = self._delay = 0
        # x264 is set up for the content, so the first frames wait until that is measured.
        tuned = spec.codec == "H.264" and not spec.vmaf and spec.effort != "best"
        self._held: list[av.VideoFrame] | None = [] if tuned else None
        self._pictures: dict[int, av.VideoFrame] = {}  # among them; a repeat tells nothing
        self._longest_wait = min(chunk.frames, math.ceil(_LONGEST_WAIT * spec.rate))

    def _open(self) -> av.VideoStream:
        self._container = av.open(str(self._path), "w")
        return add_encoder(self._container, self._chunk)

    def _write(self, picture: av.VideoFrame) -> None:
        for frame in self._weaver.feed(picture) if self._weaver else (picture,):
            if self._held is None:
                self._take(frame)
                continue
            self._held.append(frame)
            self._pictures[id(frame)] = frame
            if len(self._pictures) == DEMAND_FRAMES or len(self._held) == self._longest_wait:
                held, self._held = self._held, None
                demand = measure_demand([*self._pictures.values()], self._chunk)
                self._chunk, self._pictures = replace(self._chunk, demand=demand), {}
                for each in held:
                    self._take(each)

    @property
    def _at_forced_keyframe(self) -> bool:
        return self.span.first + self._fed in self._keyframes

    def _take(self, frame: av.VideoFrame) -> None:
        frame.pict_type = PictureType.I if self._at_forced_keyframe else PictureType.NONE
        frame.pts, frame.time_base, frame.duration = self._fed, self._tick, 1
        self._fed += 1
        self._encode(frame)

    def _packets_of(self, frame: av.VideoFrame | None) -> Iterable[Packet]:
        self._stream = self._stream or self._open()
        return self._stream.encode(frame)

    def _encode(self, frame: av.VideoFrame | None) -> None:
        for packet in self._packets_of(frame):
            if not self._level.admits(packet.size):
                self._container.close()  # the next try writes the same file
                raise Overrun
            self._delay = max(self._delay, self._packets - (packet.pts or 0))
            self._packets += 1
            packet.duration = 1
            self._mux(with_timecode(packet, self.spec, self.span.first + (packet.pts or 0)))

    def _mux(self, packet: Packet | None) -> None:
        for padded in self._filler.feed(packet):
            self._container.mux_one(padded)

    def close(self) -> Piece:
        self._encode(None)
        self._mux(None)
        self._container.close()
        self._stream = None
        return Piece((str(self._path),), self.span.first, self._packets, self._delay)


class StillWriter(Writer):
    timely = True

    def __init__(self, span: Span, spec: StillEncode, images: Images, folder: Path) -> None:
        super().__init__()
        self.step, self.first, self.stop = spec.interval, span.first, span.stop
        self._name = span.encode
        self._spec, self._images, self._folder = spec, images, folder
        self._paths: list[str] = []

    def target(self, cut: int) -> Target:
        return Target(self._spec.layouts[cut], "yuv420p", self._spec.colour)

    def _make_finisher(self, cut: int) -> Finisher:
        return Finisher(self._spec.layouts[cut], self._spec.colour, self._images)

    def _write(self, picture: av.VideoFrame) -> None:
        path = self._folder / f"{self._name}-{len(self._paths)}.{self._spec.format}"
        path.write_bytes(write_image(picture, self._spec.format, self._spec.quality))
        self._paths.append(str(path))

    def close(self) -> Piece:
        return Piece(tuple(self._paths), self.first, len(self._paths))
