"""An output's media as it was written: its files, and what manifests say of them."""

from collections.abc import Sequence
from fractions import Fraction

from reelastic.spec.captions import CaptionRendition
from reelastic.spec.facts import Size
from reelastic.spec.failures import JobWarning
from reelastic.spec.job import Container, Delivery
from reelastic.spec.names import Names
from reelastic.spec.values import Value

# The time of the first frame in every transport stream, in 90 kHz ticks. Starting late leaves
# room for B-frame delay and audio priming, so that all renditions share one timeline.
TS_ORIGIN = 900_000
SMOOTH_TIMESCALE = 10_000_000
HLS_DELIVERIES = ("hls3", "hls4", "hls-fmp4")

# A shorter last segment is little but a keyframe, and says nothing of the bandwidth needed.
_SHORT_TAIL = Fraction(1)


class Segment(Value, frozen=True):
    """A stretch of time, and the bytes that hold it."""

    start: Fraction
    duration: Fraction
    offset: int  # 0 where each segment is a file
    size: int


class Track(Value, frozen=True, kw_only=True):
    """These are measured while muxing, so a piece that is published as it is has none."""

    codecs: str = ""  # as in RFC 6381; empty for a codec that no manifest lists
    bit_rate: int = 0  # the average, without the container
    setup: bytes = b""  # what a decoder needs first, as Smooth Streaming writes it
    fragments: tuple[tuple[int, int], ...] = ()  # in Smooth: start and length, in its timescale


class VideoTrack(Track, frozen=True, kw_only=True):
    size: Size
    rate: Fraction
    pixel_aspect: Fraction = Fraction(1)
    interlaced: bool = False


class AudioTrack(Track, frozen=True, kw_only=True):
    sample_rate: int
    channels: int
    language: str | None = None  # as in BCP 47


class Rendition(Value, frozen=True, kw_only=True):
    """Its files may be pieces that other outputs share: never change or move them."""

    index: int  # in the job's outputs
    names: Names
    container: Container
    delivery: Delivery
    paths: tuple[str, ...]  # one file, or one for each segment
    size: int  # of them all
    duration: Fraction
    video: VideoTrack | None = None
    audio: AudioTrack | None = None  # the first track
    header_offset: int = 0  # of a fragmented MP4's initialisation part
    header_size: int = 0
    index_size: int = 0  # of the segment index that follows it
    segments: tuple[Segment, ...] = ()
    keyframes: tuple[Segment, ...] = ()  # for I-frame playlists; each lasts until the next
    captions: tuple[CaptionRendition, ...] = ()
    warnings: tuple[JobWarning, ...] = ()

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
