"""Chooses the tracks to use: the first of each kind that decodes."""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import av
from av.container import InputContainer
from av.stream import Disposition, Stream

from reelastic.media.demux import Damage, Packet, decode, read_packets
from reelastic.spec.failures import Fault, JobError

_ARTWORK = Disposition.attached_pic | Disposition.timed_thumbnails
# A track that gives no frame in this many packets is taken not to decode.
_PATIENCE = 1000
_LOOKAHEAD_BYTES = 256 * 2**20


class Sampled(NamedTuple):
    stream: Stream
    frame: av.VideoFrame | av.AudioFrame  # its first


def candidates(container: InputContainer, kind: str) -> list[Stream]:
    return [s for s in container.streams if s.type == kind and not s.disposition & _ARTWORK]


class Sampler:
    """Decodes the first frame of tracks while reading the file's start only once."""

    def __init__(self, container: InputContainer, streams: Sequence[Stream]) -> None:
        self._packets = read_packets(container, [stream.index for stream in streams])
        self._waiting: dict[int, list[Packet]] = {stream.index: [] for stream in streams}
        self._bytes = 0

    def sample(self, stream: Stream) -> Sampled | None:
        if stream.cctx is None:
            return None
        stream.cctx.thread_count = 1
        packets = islice(iter(lambda: self._next(stream.index), None), _PATIENCE)
        frame = next(decode(stream, packets, Damage()), None)
        del self._waiting[stream.index]
        return None if frame is None else Sampled(stream, frame)

    def _next(self, index: int) -> Packet | None:
        if self._waiting[index]:
            return self._waiting[index].pop(0)
        for packet in self._packets:
            if packet.stream_index == index:
                return packet
            others = self._waiting.get(packet.stream_index)
            if others is not None and len(others) < _PATIENCE and self._bytes < _LOOKAHEAD_BYTES:
                others.append(packet)
                self._bytes += packet.size
        return None


def choose_tracks(container: InputContainer) -> tuple[Sampled | None, list[Sampled]]:
    videos, audios = candidates(container, "video"), candidates(container, "audio")
    if not (videos or audios):
        raise JobError(Fault.UNSUPPORTED, "It has no video or audio track.")
    sampler = Sampler(container, [*videos, *audios])
    video = next(filter(None, map(sampler.sample, videos)), None)
    if video:
        audios = _of_same_programme(container, video.stream, audios)
    decodable = filter(None, map(sampler.sample, audios))
    audio = list(islice(decodable, 1))
    if audio and _is_mono(audio[0]):
        # Two mono tracks are left and right, unless they are in different languages.
        second = next(decodable, None)
        if second and _is_mono(second) and second.stream.language == audio[0].stream.language:
            audio.append(second)
    for streams, chosen in ((videos, video), (audios, audio)):
        undecodable = [stream for stream in streams if stream.cctx is None]
        if undecodable and not chosen:
            name = undecodable[0].name or "unknown"
            raise JobError(
                Fault.UNSUPPORTED, f"Its {streams[0].type} codec ({name}) has no decoder here."
            )
    return video, audio


def _of_same_programme(
    container: InputContainer, video: Stream, audios: list[Stream]
) -> list[Stream]:
    """A broadcast may carry several channels, each with its own sound."""
    programmes = [{stream.index for stream in each.streams} for each in container.programs]
    own = next((each for each in programmes if video.index in each), set())
    return [stream for stream in audios if stream.index in own] or audios


def _is_mono(track: Sampled) -> bool:
    return isinstance(track.frame, av.AudioFrame) and track.frame.layout.nb_channels == 1
