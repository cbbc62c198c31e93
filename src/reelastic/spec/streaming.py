"""How an output is laid out in its container, cut into segments and listed for players."""

from collections.abc import Sequence
from datetime import date
from fractions import Fraction
from typing import Literal

from reelastic.spec.captions import CaptionRendition
from reelastic.spec.values import Value

# The time of the first frame in a transport stream, in 90 kHz ticks. Starting late leaves room
# for B-frame delay and audio priming, so that all renditions share one timeline.
TS_ORIGIN = 900_000
LARGEST_SHEET = 4096  # pixels on a side, for trick play


class ContainerOptions(Value, frozen=True, kw_only=True, omit_defaults=True):
    match_video_duration: bool = False  # the audio is padded or trimmed to the video's length
    # Of MP4 and its relatives.
    moov_first: bool = True
    major_brand: str | None = None
    signed_composition_offsets: bool = False
    # Of transport streams.
    program_number: int = 1
    transport_stream_id: int = 1
    pmt_pid: int = 480
    track_pids: tuple[int, ...] = ()  # the video's first; the rest are counted up from the highest
    dvb_audio: bool = False  # Dolby audio is signalled as in DVB, not ATSC
    mux_rate: int | None = None  # null packets fill the stream up to it; 0 is what it needs
    first_timestamp: int = TS_ORIGIN


class WallClock(Value, frozen=True):
    """The date and time, in UTC, that playlists give their segments."""

    day: date
    period: int  # seconds from one statement to the next; 0 is at every segment
    start: Fraction = Fraction(0)  # seconds into the day; the plan has the job's timecode here


class HlsOptions(Value, frozen=True, kw_only=True, omit_defaults=True):
    """How playlists are written. The outputs of one master playlist have the same."""

    version: int
    # The form of 2013: PROGRAM-ID, ALLOW-CACHE, and none of the later tags and attributes.
    legacy: bool = False
    decimals: int | None = None  # of a segment's duration; None is as many as it needs
    round_target_up: bool = False  # and not to the nearest second
    forbid_cache: bool = False
    base_url: str = ""  # goes before the URI of each segment
    resolution: bool = True
    decimal_avc_levels: bool = False  # avc1.66.30 and avc1.77.30, as early iOS needs
    stereo_channels: bool = True  # CHANNELS is stated even where all audio is stereo
    closed_captions: Literal["listed", "omitted", "none"] = "listed"
    caption_channels: tuple[CaptionRendition, ...] = ()  # listed in place of those that it has
    session_keys: bool = False
    wall_clock: WallClock | None = None
    # Each output of audio alone is a group and a variant, and each video gets one by bit rate.
    pair_audio: bool = False


class DashOptions(Value, frozen=True, kw_only=True, omit_defaults=True):
    profile: Literal["on-demand", "main"] = "on-demand"
    # Representations are named by kind and carry every attribute, and audio shares its sets.
    legacy: bool = False
    hbbtv: bool = False
    min_buffer: Fraction = Fraction(3, 2)
    bandwidth: Literal["average", "target", "max"] = "average"
    timeline: bool = False  # a SegmentTimeline even where one duration describes the segments
    base_url: str = ""
    dolby_channel_scheme: bool = False


class AudioRendition(Value, frozen=True, kw_only=True, omit_defaults=True):
    """How manifests offer an output of audio alone."""

    group: str | None = None  # in HLS; without one it is only a variant
    variant: bool = False  # it is one as well
    name: str | None = None
    default: bool = True  # of a group's, the first wins
    autoselect: bool = True
    describes_video: bool = False


class TrickPlay(Value, frozen=True, kw_only=True):
    """Sheets of thumbnails that players show while seeking."""

    name: str  # of the JPEG sheets; takes number
    playlist: str = ""
    width: int | None = None  # of a thumbnail; None is the video's
    height: int | None = None  # None keeps the video's shape
    columns: int = 1
    rows: int = 1
    interval: Fraction | None = None  # None is each GOP, or each segment
    per_segment: bool = False


class Streaming(Value, frozen=True, kw_only=True, omit_defaults=True):
    """The segments have the output's container, and a separate header if `Names.init` is set."""

    segment_duration: Fraction | None = None
    # Video is cut at a keyframe forced at each multiple of the duration; likewise, with the
    # duration rounded up to whole GOPs; or at every GOP, so that only audio follows the duration.
    cut: Literal["exact", "gop-multiple", "each-gop"] = "exact"
    fragment_duration: Fraction | None = None  # the least, in MP4; None is one for each GOP
    shortest_last_segment: Fraction = Fraction(0)  # a shorter one joins the one before
    single_file: bool = True
    hls: HlsOptions | None = None
    audio: AudioRendition | None = None
    audio_groups: tuple[str, ...] = ()  # those that the video plays with
    trick_play: tuple[TrickPlay, ...] = ()

    def without_short_last(self, starts: Sequence[Fraction], end: Fraction) -> Sequence[Fraction]:
        """Of the times at which segments start."""
        short = len(starts) > 1 and end - starts[-1] < self.shortest_last_segment
        return starts[:-1] if short else starts
