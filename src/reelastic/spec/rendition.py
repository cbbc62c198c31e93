"""An output's media as it was written: its files, and what manifests say of them."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from fractions import Fraction
from typing import Literal

from reelastic.spec.captions import CaptionRendition
from reelastic.spec.drm import SampleEncryption
from reelastic.spec.facts import Size
from reelastic.spec.failures import JobWarning
from reelastic.spec.job import Container
from reelastic.spec.names import Names
from reelastic.spec.streaming import Streaming
from reelastic.spec.values import Value

SMOOTH_TIMESCALE = 10_000_000

# A shorter last segment is little but a keyframe, and says nothing of the bandwidth needed.
_SHORT_TAIL = Fraction(1)


class Segment(Value, frozen=True):
    """A stretch of time, and the bytes that hold it."""

    start: Fraction
    duration: Fraction
    offset: int  # in the file that holds the segment
    size: int


class Track(Value, frozen=True, kw_only=True):
    """These are measured while muxing, so a piece that is published as it is has none."""

    codecs: str = ""  # as in RFC 6381; empty for a codec that no manifest lists
    bit_rate: int = 0  # the average, without the container
    target_bit_rate: int = 0  # these two were asked for
    max_bit_rate: int = 0
    setup: bytes = b""  # what a decoder needs first, as Smooth Streaming writes it
    fragments: tuple[tuple[int, int], ...] = ()  # in Smooth: start and length, in its timescale


class VideoTrack(Track, frozen=True, kw_only=True):
    size: Size
    rate: Fraction
    pixel_aspect: Fraction = Fraction(1)
    interlaced: bool = False
    dynamic_range: Literal["SDR", "PQ", "HLG"] = "SDR"


class AudioTrack(Track, frozen=True, kw_only=True):
    sample_rate: int
    channels: int
    language: str | None = None  # as in BCP 47


class ImageTrack(Value, frozen=True, kw_only=True):
    """Sheets of thumbnails for trick play, numbered from 1."""

    name: str  # takes number
    playlist: str
    thumbnail: Size
    columns: int
    rows: int
    interval: Fraction  # between thumbnails
    sizes: tuple[int, ...]  # of the sheets, in bytes

    @property
    def sheet_duration(self) -> Fraction:
        return self.interval * self.columns * self.rows

    @property
    def peak_bit_rate(self) -> int:
        return math.ceil(8 * max(self.sizes) / self.sheet_duration)


class Rendition(Value, frozen=True, kw_only=True):
    """Its files may be pieces that other outputs share: never change or move them."""

    index: int  # in the job's outputs
    names: Names
    container: Container
    streaming: Streaming | None = None
    paths: tuple[str, ...]  # one file, or one for each segment
    size: int  # of them all
    init_path: str = ""  # where the header is a file of its own
    duration: Fraction
    video: VideoTrack | None = None
    audio: AudioTrack | None = None  # the first track
    text: CaptionRendition | None = None  # where it has neither
    other_audio_codecs: tuple[str, ...] = ()
    timescale: int = 0  # of a fragmented MP4's first track
    header_offset: int = 0  # of a fragmented MP4's initialisation part
    header_size: int = 0
    index_size: int = 0  # of the segment index that follows it
    segments: tuple[Segment, ...] = ()
    keyframes: tuple[Segment, ...] = ()  # for I-frame playlists; each lasts until the next
    key_tags: dict[int, tuple[str, ...]] = {}  # of HLS, by the segment that they stand before
    encryption: SampleEncryption | None = None
    images: tuple[ImageTrack, ...] = ()
    captions: tuple[CaptionRendition, ...] = ()
    warnings: tuple[JobWarning, ...] = ()

    @property
    def codecs(self) -> list[str]:
        tracks = [track.codecs for track in (self.video, self.audio) if track]
        return list(dict.fromkeys([*tracks, *self.other_audio_codecs]))

    @property
    def single_file(self) -> bool:
        return self.streaming is None or self.streaming.single_file

    def segment_at(self, time: Fraction) -> int:
        return bisect_right(self.segments, time, key=lambda segment: segment.start) - 1

    @property
    def bit_rate(self) -> int:
        return round(self.size * 8 / self.duration)

    @property
    def peak_bit_rate(self) -> int:
        """Of the densest segment. A short last one counts with the one before it."""
        runs: list[Sequence[Segment]] = [[segment] for segment in self.segments]
        if len(runs) > 1:
            before, last = self.segments[-2:]
            if last.duration < min(_SHORT_TAIL, before.duration / 2):
                runs[-1] = [before, last]
        return max(
            round(8 * sum(part.size for part in run) / sum(part.duration for part in run))
            for run in runs
        )
