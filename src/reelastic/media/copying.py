"""Takes a stream of the input as a piece, without encoding it again."""

from pathlib import Path

import av
from av.bitstream import BitStreamFilterContext

from reelastic.media.demux import Damage, following_on, open_first_part, read_packets
from reelastic.spec.encodes import AudioEncode, VideoEncode
from reelastic.spec.facts import MediaFacts
from reelastic.spec.failures import Fault, JobError
from reelastic.spec.sources import Source
from reelastic.spec.tasks import Piece

# SEI messages carry captions and notes on the recording device.
_WITHOUT_SEI = "filter_units=remove_types=6"


def copy_video(
    source: Source, facts: MediaFacts, spec: VideoEncode, path: Path, damage: Damage
) -> Piece:
    assert facts.video
    count = delay = 0
    zero = facts.origin + facts.video.lag
    with (
        open_first_part(source, facts) as reader,
        av.open(str(path), "w") as writer,
    ):
        stream = reader.streams[facts.video.index]
        copy = writer.add_stream_from_template(stream)
        cleaner = BitStreamFilterContext(_WITHOUT_SEI, stream, copy)
        frames_per_tick = stream.time_base * spec.rate
        for original in read_packets(reader, [stream.index]):
            damage.packets += 1
            shown = round((original.pts or 0) * frames_per_tick - zero * spec.rate)
            delay, count = max(delay, count - shown), count + 1
            try:
                packets = cleaner.filter(original)
            except av.InvalidDataError:
                time = float(shown / spec.rate)
                cause = f"Its video is damaged at {time:.2f} s; upload it again."
                raise JobError(Fault.DAMAGED, cause) from None
            for packet in packets:
                packet.stream, packet.time_base = copy, stream.time_base
                writer.mux_one(packet)
    return Piece((str(path),), 0, count, delay)


def copy_audio(
    source: Source, facts: MediaFacts, spec: AudioEncode, path: Path, damage: Damage
) -> Piece:
    track = spec.sources[0][0].track if spec.sources else facts.audio[0]
    options = {"movie_timescale": str(spec.sample_rate)}
    with (
        open_first_part(source, facts) as reader,
        av.open(str(path), "w", options=options) as writer,
    ):
        stream = reader.streams[track.index]
        copy = writer.add_stream_from_template(stream)
        origin = round(facts.origin / stream.time_base)
        end = 0
        # The track has no gaps, but the stamps of its fragments may waver or repeat.
        for packet in following_on(read_packets(reader, [track.index])):
            damage.packets += 1
            packet.pts = packet.dts = (packet.pts or 0) - origin
            end = round((packet.pts + (packet.duration or 0)) * stream.time_base * spec.sample_rate)
            packet.stream = copy
            writer.mux_one(packet)
    # The last packet is padded, so it may run past the planned end.
    return Piece((str(path),), 0, min(end, spec.samples))
