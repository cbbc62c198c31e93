"""Finds the tracks that decode, and ranks them as a player does."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

import av
from av.container import InputContainer
from av.stream import Discard, Disposition, Stream
from av.video.stream import VideoStream

from reelastic.media.demux import Damage, Packet, decode, read_packets, shown
from reelastic.spec.failures import Fault, JobError, JobWarning, WarningKind

_ARTWORK = Disposition.attached_pic | Disposition.timed_thumbnails
# Tracks that a viewer has to ask for, or that are not whole by themselves.
_SECONDARY = (
    Disposition.comment
    | Disposition.visual_impaired
    | Disposition.descriptions
    | Disposition.karaoke
    | Disposition.clean_effects
    | Disposition.dependent
)
_SECONDARY_TITLE = re.compile(r"[ck]omm?enta|audio.?des[ck]ri|descriptive|described")
_FORCED_TITLE = re.compile(r"\bforced\b|^signs\b|^songs\W+(and )?signs\b")
_DENIED = re.compile(r"\b(no|non|not|without|w/o|ohne|sans|sin)[ -]\w+( description)?")
_DESCRIPTION_LANGUAGES = ("nar", "qad")  # how European broadcasters mark audio description
_LANGUAGE = re.compile(r"(?!und)[a-z]{2,3}(-[a-z0-9]{1,8}){0,4}", re.IGNORECASE | re.ASCII)
_QUICKTIME_LANGUAGES = {"sve": "swe"}  # as FFmpeg names its old number for Swedish
_IMAGE_BRANDS = re.compile("avi[fs]|mif1|msf1")

# A track that gives no frame in this many packets is taken not to decode.
_MOST_PACKETS = 1000
_LOOKAHEAD_BYTES = 256 * 2**20
_DEEPEST_REORDERING = 16
_MOST_NAMED = 4  # tracks in a warning
_LONGEST_TITLE = 100


class Sampled(NamedTuple):
    stream: Stream
    frame: av.VideoFrame | av.AudioFrame  # its first
    position: int = 0  # in the file, of the packet that gave it


class Tracks(NamedTuple):
    """The tracks that decode, the best first."""

    video: Sampled | None
    audio: list[Sampled]  # of the video's programme
    foreign_audio: list[Sampled]  # of a broadcast's other programmes
    unused: list[Stream]  # the other moving pictures, and what has no decoder


def candidates(container: InputContainer, kind: str) -> list[Stream]:
    """The best first."""
    streams = (s for s in container.streams if s.type == kind and not s.disposition & _ARTWORK)
    return sorted(streams, key=preference)


def preference(stream: Stream) -> tuple[bool, ...]:
    """A key that sorts the tracks of one kind, the best first."""
    flags = stream.disposition
    return (
        stream.type == "video" and (stream.frames == 1 or bool(flags & Disposition.still_image)),
        # Muxers flag the first track as the default unless told not to, so its role counts more.
        is_secondary(stream),
        stream.type == "subtitle" and is_forced(stream),
        not flags & Disposition.default,
        bool(flags & Disposition.hearing_impaired),
    )


def is_forced(stream: Stream) -> bool:
    """Whether subtitles have only the signs and the lines in a foreign language."""
    return bool(stream.disposition & Disposition.forced) or is_titled(stream, _FORCED_TITLE)


def is_secondary(stream: Stream) -> bool:
    return bool(
        stream.disposition & _SECONDARY
        or is_titled(stream, _SECONDARY_TITLE)
        or stream.language in _DESCRIPTION_LANGUAGES
    )


def is_titled(stream: Stream, words: re.Pattern[str]) -> bool:
    """Players show an MP4 track's handler as its title. "No commentary" is not commentary."""
    title = title_of(stream) or stream.metadata.get("handler_name", "")
    return bool(words.search(_DENIED.sub("", title.lower().replace("_", " "))))


def title_of(stream: Stream) -> str | None:
    title = stream.metadata.get("title") or stream.metadata.get("name") or ""
    return " ".join(title.split())[:_LONGEST_TITLE] or None


def language_of(stream: Stream) -> str | None:
    """None unless the tag is a language code."""
    tags = {name.lower(): value for name, value in stream.metadata.items()}
    if not stream.container.streams.video:  # MP3, FLAC and WAV tag the file
        tags = {name.lower(): value for name, value in stream.container.metadata.items()} | tags
    tag = tags.get("language", "").split(",")[0]  # a transport stream may list several
    tag = _QUICKTIME_LANGUAGES.get(tag, tag).replace("_", "-")
    if not _LANGUAGE.fullmatch(tag):
        return None
    from langcodes import tag_is_valid  # slow to load, and most tracks have no tag

    return tag if tag_is_valid(tag) else None


def number_of(stream: Stream) -> int:
    """Among the file's tracks of its kind, from 1."""
    earlier = stream.container.streams[: stream.index + 1]
    return sum(each.type == stream.type and not each.disposition & _ARTWORK for each in earlier)


class Sampler:
    """Decodes the first frame of tracks while reading the file's start only once."""

    def __init__(self, container: InputContainer, streams: Sequence[Stream]) -> None:
        self._packets = read_packets(container, [stream.index for stream in streams])
        self._waiting: dict[int, list[Packet]] = {stream.index: [] for stream in streams}
        self._counts = dict.fromkeys(self._waiting, 0)
        self._bytes = 0
        self._position = 0

    def sample(self, stream: Stream) -> Sampled | None:
        if stream.cctx is None:
            return None
        # Threads for frames would delay the first. Phones write HEVC in rows that decode side by
        # side.
        stream.cctx.thread_type, stream.cctx.thread_count = (
            "SLICE",
            2 if stream.name == "hevc" else 1,
        )
        packets = islice(iter(lambda: self._next(stream.index), None), _MOST_PACKETS)
        head = _opening(packets) if stream.type == "video" else []
        frame = _lone_keyframe(stream, head)
        frame = frame or next(decode(stream, chain(head, packets), Damage()), None)
        del self._waiting[stream.index]
        stream.discard = Discard.all
        return None if frame is None else Sampled(stream, frame, self._position)

    def moves(self, stream: Stream) -> bool:
        """Whether a video track has more than one frame near the file's start."""
        if stream.frames:
            return stream.frames > 1
        while self._counts[stream.index] < 2 and max(self._counts.values()) < _MOST_PACKETS:
            if not self._read():
                break
        return self._counts[stream.index] > 1

    def _next(self, index: int) -> Packet | None:
        while not self._waiting[index]:
            if not self._read(index):
                return None
        packet = self._waiting[index].pop(0)
        self._position = packet.pos or self._position
        return packet

    def _read(self, awaited: int | None = None) -> bool:
        packet = next(self._packets, None)
        if packet is None:
            return False
        self._counts[packet.stream_index] += 1
        if packet.has_sidedata("encryption_info"):
            raise JobError(Fault.UNSUPPORTED, "It is protected by DRM; use a copy that is not.")
        queue = self._waiting.get(packet.stream_index)
        if queue is not None:
            has_room = len(queue) < _MOST_PACKETS and self._bytes < _LOOKAHEAD_BYTES
            if has_room or packet.stream_index == awaited:
                queue.append(packet)
                self._bytes += packet.size
        return True


def _opening(packets: Iterator[Packet]) -> list[Packet]:
    """The first packet or, after hidden ones, enough to hold the first that is shown."""
    head = list(islice(packets, 1))
    while head and head[-1].is_discard and (more := list(islice(packets, _DEEPEST_REORDERING))):
        head += more
    return head + list(islice(packets, _DEEPEST_REORDERING * (len(head) > 1)))


def _lone_keyframe(stream: Stream, head: Sequence[Packet]) -> av.VideoFrame | None:
    """An MP4's first picture, or the hidden keyframe before it with that picture's time.

    A decoder that reorders would hold the first back until it has decoded several more, and a
    trimmed clip may hide a second of video before its start.
    """
    if not (isinstance(stream, VideoStream) and stream.frames):
        return None
    if not stream.container.format.name.startswith("mov") or stream.name not in ("h264", "hevc"):
        return None
    start = min((p.pts for p in head if p.pts is not None and not p.is_discard), default=None)
    if start is None or start != stream.start_time:
        return None
    keyframes = [p for p in head if p.is_keyframe and p.pts is not None and p.pts <= start]
    if not keyframes or any(p.has_sidedata("new_extradata") for p in head):
        return None
    keyframe = shown(keyframes[-1])
    keyframe.pts = start
    frames: list[av.VideoFrame] = list(decode(stream, [keyframe], Damage()))
    stream.cctx.flush_buffers()
    if not frames or (keyframes[-1].is_discard and "timecode" in frames[0].metadata):
        return None
    return frames[0]


def find_tracks(container: InputContainer) -> Tracks:
    videos, audios = candidates(container, "video"), candidates(container, "audio")
    if not (videos or audios):
        raise JobError(Fault.UNSUPPORTED, "It has no video or audio track.")
    programmes = [{stream.index for stream in each.streams} for each in container.programs]
    sampler = Sampler(container, [*videos, *audios])
    moving = [stream for stream in videos if len(videos) > 1 and sampler.moves(stream)]
    in_order = moving + [stream for stream in videos if stream not in moving]
    video = next(filter(None, map(sampler.sample, in_order)), None)
    audio = list(filter(None, map(sampler.sample, audios)))
    for streams, found in ((videos, video), (audios, audio)):
        undecodable = [stream for stream in streams if stream.cctx is None]
        if undecodable and not found:
            name = undecodable[0].name or "unknown"
            raise JobError(
                Fault.UNSUPPORTED,
                f"Its {streams[0].type} codec ({name}) has no decoder here.",
                track=streams[0].type,
                codec=name,
            )
    # A broadcast may carry several channels, each with its own audio.
    leader = (video or audio[0]).stream.index if video or audio else None
    programme = next((each for each in programmes if leader in each), set())
    own = [track for track in audio if track.stream.index in programme] or audio
    if _IMAGE_BRANDS.search(container.metadata.get("compatible_brands", "")):
        moving = []  # an image's other tracks are its transparency and its previews
    unused = [stream for stream in moving if not video or stream is not video.stream]
    unused += [stream for stream in audios if stream.cctx is None]
    return Tracks(video, own, [track for track in audio if track not in own], unused)


def left_out(streams: Sequence[Stream], kind: str) -> tuple[JobWarning, ...]:
    """A warning about those that are of this kind."""
    names = [_name(s) for s in sorted(streams, key=lambda s: s.index) if s.type == kind]
    if not names:
        return ()
    listed = ", ".join(names[:_MOST_NAMED])
    if len(names) > _MOST_NAMED:
        listed += f" and {len(names) - _MOST_NAMED} more"
    subject = f"tracks {listed} were" if len(names) > 1 else f"track {listed} was"
    return (JobWarning(WarningKind.TRACK_LEFT_OUT, f"The input's {kind} {subject} left out."),)


def _name(stream: Stream) -> str:
    title, flags = title_of(stream), stream.disposition
    notes = [
        language_of(stream),
        title and f'"{title}"',
        "commentary" if flags & Disposition.comment and not title else None,
        "audio description" if flags & Disposition.visual_impaired and not title else None,
        None if stream.cctx else f"no decoder for {stream.name or 'its codec'}",
    ]
    about = ", ".join(filter(None, notes))
    return f"{number_of(stream)} ({about})" if about else str(number_of(stream))
