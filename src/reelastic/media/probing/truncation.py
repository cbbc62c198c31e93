"""Tells an upload that was cut off, or has holes, from a whole one with a sloppy header."""

import math
import struct
from bisect import bisect_right
from contextlib import suppress
from fractions import Fraction
from uuid import UUID
from zlib import crc32

import av
from av.container import InputContainer
from msgspec.structs import replace

from reelastic.media.damage import RAW_AUDIO, RAW_VIDEO, ZEROS
from reelastic.media.demux import part_of, read_packets, time_base
from reelastic.media.opening import MAX_PIXELS, open_media, reopen_media
from reelastic.media.probing.layout import (
    Layout,
    before_zeros,
    later_files,
    parts_from,
    zeros_around,
)
from reelastic.media.probing.scan import Scan, falls_short
from reelastic.spec.facts import MediaFacts
from reelastic.spec.failures import Fault, JobError, JobWarning, WarningKind
from reelastic.spec.sources import Source
from reelastic.spec.timing import HEAVY_LOSS, Loss, Part, TrackKind, judge_losses, merged, places

# Seconds by which tracks may end before the length that their file declares:
_ROUNDING = 0.1
_SLOPPY = 2.0  # where that comes from a stopwatch, and no bytes are known to be missing
# Less than this after the last packet is an index, a tag or the overhead of packets.
_TRAILER_BYTES, _TRAILER_SECONDS = 8192, 1.0
_INDEX_SECONDS = 0.25  # more than an index among the packets takes, at the file's bit rate
_AVI_SEGMENT_BYTES = 10**9  # each of an AVI's segments ends with an index of all its frames

_OPEN_ENDED_AVI = 2**30  # frames, as left by a recorder that cannot go back to the header
# These stop where their first file ends.
_STOPPING = "aiff ape apng asf caf swf tta voc w64 wav webp_anim wtv wv".split()  # noqa: SIM905
_PADDED_FRAMES = ("dts", "dv", "ivf", "jpeg_pipe", "m4v", "mjpeg", "mpegvideo", "truehd")
_FEW_FRAMES = 8  # with fewer, one frame's padding may be a quarter of the file
_HEADER_BYTES = 2**16
_ASF_FILE_PROPERTIES = UUID("8CABDCA1-A947-11CF-8EE4-00C00C205365").bytes_le
_ASF_FIELDS = struct.Struct("<24xQ16xQ8xQI")  # file size, play duration, preroll, flags
_ASF_BROADCAST = 1


def declared_length(container: InputContainer, source: Source, layout: Layout) -> Fraction | None:
    """The length that the file itself states, as opposed to one that FFmpeg estimates."""
    name, size = container.format.name, container.size or 0
    stated = Fraction(container.duration or 0, av.time_base)
    if len(layout.parts) > 1:
        return None
    if layout.fragmented:
        return stated
    if name == "asf":
        with source.open() as file:
            return _asf_length(file.read(_HEADER_BYTES), size)
    if layout.declared_size and name in ("wav", "w64", "caf"):
        # FFmpeg shortens the length to the bytes that are there.
        return stated * layout.declared_size / size
    if name == "caf" or (name in ("wav", "w64", "aiff") and layout.ending == "open"):
        return None
    if name == "wav":
        return stated  # which stays as it is in RF64
    if name == "avi":
        counted = [s for s in container.streams.video if s.frames < _OPEN_ENDED_AVI]
        return max((s.frames * time_base(s) for s in counted), default=None)
    if name.startswith("mov"):
        # An edit list or a last long frame may claim any length; only missing bytes prove a loss.
        last = [s.index_entries[-1] for s in container.streams if len(s.index_entries)]
        return stated if any(entry.pos + entry.size > size for entry in last) else None
    # An Ogg file's length is only the time on its last page, and the others' that of their frames.
    is_measured = name in ("ogg", "gif", "yuv4mpegpipe")
    is_declared = container.duration_estimation_method == "stream" and not is_measured
    return stated if is_declared else None


def _asf_length(header: bytes, size: int) -> Fraction | None:
    """FFmpeg drops the stated length just when bytes are missing."""
    _, found, properties = header.partition(_ASF_FILE_PROPERTIES)
    if not found or len(properties) < _ASF_FIELDS.size:
        return None
    stated_size, playing, preroll, flags = _ASF_FIELDS.unpack_from(properties)
    if flags & _ASF_BROADCAST or stated_size <= size:
        return None
    return Fraction(playing, 10**7) - Fraction(preroll, 1000)


def without_padding(source: Source, demuxer: str, layout: Layout) -> Layout:
    """For raw video. Zeros are padding if its last pictures are the same whatever follows them."""
    with source.open() as file:
        end = before_zeros(file, layout.size)
    if layout.size - end < len(ZEROS):
        return layout
    part, last_gop = Part(0, end), list[bytes]()
    with reopen_media(part_of(source, part), demuxer) as container:
        headers = container.streams.video[0].cctx.extradata
        for packet in read_packets(container, [0]):
            last_gop[0 if packet.is_keyframe else len(last_gop) :] = [bytes(packet)]

    def checksums(*last: bytes) -> list[int]:
        decoder = av.CodecContext.create(demuxer, "r")
        assert isinstance(decoder, av.VideoCodecContext)
        decoder.extradata = headers
        decoder.options = {"max_pixels": str(MAX_PIXELS), "err_detect": "explode"}
        packets = [*map(av.Packet, (*last_gop[:-1], *last)), None]
        frames = (frame for packet in packets for frame in decoder.decode(packet))
        return [crc32(frame.to_ndarray(format="gray").tobytes()) for frame in frames]

    with suppress(av.InvalidDataError, IndexError):
        # A decoder reads on past a cut, and finds zeros there unless it is given other bytes.
        sums = checksums(last_gop[-1])
        if sums != checksums() and sums == checksums(last_gop[-1] + b"\xff" * 64):
            return layout._replace(parts=(part,), padding=layout.size - end)
    return layout


def with_later_files(source: Source, demuxer: str, layout: Layout, found: Scan) -> Layout | None:
    """If the demuxer has stopped at the end of one file, and others of its kind follow."""
    if demuxer not in _STOPPING or layout.parts != (Part(),) or not found.unread_bytes:
        return None
    starts = [0]
    for start in later_files(source, max(1, layout.size - layout.padding - found.unread_bytes)):
        with suppress(av.FFmpegError), open_media(part_of(source, Part(start))) as container:
            # Each block of WavPack has the signature.
            if container.format.name == demuxer and not (demuxer == "wv" and container.start_time):
                starts.append(start)
    return layout._replace(parts=parts_from(starts)) if starts[1:] else None


def with_later_programmes(
    source: Source, container: InputContainer, layout: Layout, found: Scan
) -> Layout | None:
    """If transport streams are joined whose tables differ, so that each seems to add tracks."""
    if container.format.name != "mpegts" or layout.parts != (Part(),):
        return None
    spans = sorted(
        (extent.first_position, extent.last_position, container.streams[index].id)
        for index, extent in found.extents.items()
        if extent.first_position is not None
    )
    starts = [0]
    for number, (start, _, _) in enumerate(spans):
        if number and all(last < start for _, last, _ in spans[:number]):
            with suppress(av.FFmpegError), open_media(part_of(source, Part(start))) as later:
                if {s.id for s in later.streams}.isdisjoint(pid for *_, pid in spans[:number]):
                    starts.append(start)
    return layout._replace(parts=parts_from(starts)) if starts[1:] else None


def check_zeros(source: Source, demuxer: str, size: int, found: Scan) -> None:
    """In a stream whose frames may be padded, only a run that no frame could hold is a hole."""
    has_few_frames = all(each.packets < _FEW_FRAMES for each in found.extents.values())
    if demuxer not in _PADDED_FRAMES or has_few_frames:
        return
    step = math.ceil(size * HEAVY_LOSS)  # a longer run cannot lie between two of these places
    with source.open() as file:
        zeros = max((zeros_around(file, at) for at in range(0, size, step)), key=len)
    if len(zeros) > size * HEAVY_LOSS:
        raise JobError(
            Fault.DAMAGED,
            f"The input has only zeros for {len(zeros)} bytes from byte {zeros.start} on, which is "
            f"over a quarter of {size}; upload it again.",
        )


def check_opening(layout: Layout) -> None:
    """For a file that does not open: its index may come last, so that a cut takes that away."""
    if layout.declared_size:
        raise _cut_off(
            f"declares at least {layout.declared_size} bytes but ends after {layout.size}"
        )


def check_length(declared: Fraction | None, found: Fraction) -> None:
    if declared and falls_short(declared, found):
        raise _cut_off(f"declares {float(declared):.2f} s but ends after {float(found):.2f} s")


def _cut_off(sign: str) -> JobError:
    return JobError(Fault.TRUNCATED, f"The file {sign}, as a cut-off upload does; upload it again.")


def with_losses(
    facts: MediaFacts, found: Scan, layout: Layout, declared: Fraction | None
) -> MediaFacts:
    """Adds what is missing and what was closed up, or raises if too much is missing."""
    origin, duration = float(facts.origin), float(facts.duration)
    end = found.stamped_end if found.shifts else max(found.end, facts.duration)
    missing = float(declared - end) if declared else 0
    skips = _skipped_media(facts, found, missing if declared else None)
    if skips and missing > _ROUNDING and (size := sum(length for _, length in skips)) > missing / 2:
        skips = [(time, length * missing / size) for time, length in skips]
        declared = None
    if found.lost_start:
        skips.append((origin, found.lost_start))
    _check_index(facts, found)
    kinds: dict[TrackKind, object] = {"video": facts.video, "audio": facts.audio}
    # A hole that shows in one track's timestamps has hardly spared the other's packets.
    suspected = [
        replace(hole, track=kind, kind="concealed")
        for kind, track in kinds.items()
        for hole in (_unshared(found.losses, kind) if track else ())
    ]
    losses = (
        found.losses
        + suspected
        + [
            Loss(kind, "skipped", time, time + length)
            for kind, track in kinds.items()
            for time, length in skips
            if track
        ]
    )
    losses = [replace(each, start=each.start - origin, end=each.end - origin) for each in losses]
    judge_losses(losses, {0: duration})
    warnings = _clock_warnings(found, origin)
    if cut := _cut_end(facts, found, layout, declared, end):
        warnings.append(JobWarning(WarningKind.INPUT_TRUNCATED, cut))
    is_mp4 = facts.container.startswith("mov")
    closed = layout.ending == "whole" or (bool(declared or is_mp4) and not layout.fragmented)
    facts = replace(
        facts,
        losses=tuple(merged(losses)),
        ending="cut" if cut else "whole" if closed else "open",
        warnings=(*facts.warnings, *warnings),
    )
    if found.steady and not (losses or cut):
        return facts
    # A copy would keep what is to be put right.
    video = facts.video and replace(facts.video, copyable=None)
    audio = tuple(replace(track, copyable=False) for track in facts.audio)
    return replace(facts, video=video, audio=audio)


def _check_index(facts: MediaFacts, found: Scan) -> None:
    """MXF times its video by its index, and without a part of that the video closes up."""
    if facts.container != "mxf" or not facts.video:
        return
    shortfall = facts.duration - facts.video.end
    holes = [(hole.start, hole.end - hole.start) for hole in _unshared(found.losses, "video")]
    # The audio closes up too, where it has no index either.
    holes += found.skips
    if shortfall > _ROUNDING and sum(length for _, length in holes) > shortfall / 8:
        where = places([(time - float(facts.origin), length) for time, length in sorted(holes)])
        raise JobError(
            Fault.DAMAGED,
            f"The input is damaged for {where}, and so is the index that keeps its video in sync; "
            "upload it again.",
        )


def _unshared(losses: list[Loss], track: TrackKind) -> list[Loss]:
    """The other track's holes at which this one has none."""
    own = merged(loss for loss in losses if loss.track == track)
    unshared = []
    for hole in losses:
        after = bisect_right(own, hole.end + _ROUNDING, key=lambda loss: loss.start)
        if hole.kind == "lost" and not (after and own[after - 1].end > hole.start - _ROUNDING):
            unshared.append(hole)
    return unshared


def _skipped_media(
    facts: MediaFacts, found: Scan, missing: float | None
) -> list[tuple[float, float]]:
    """Where frames are only counted, a hole leaves no gap. Elsewhere such bytes are harmless."""
    demuxer = facts.container
    if demuxer in (*RAW_AUDIO, *RAW_VIDEO) or demuxer.startswith("mov"):
        return list(found.skips)
    if demuxer not in ("avi", "mxf"):
        return []
    if missing is not None:
        return list(found.skips) if missing > 0.01 else []
    # A file that was never closed has no count to compare with, so only their size tells.
    has_large_indexes = demuxer == "avi" and facts.size > _AVI_SEGMENT_BYTES
    return [skip for skip in found.skips if skip[1] > _INDEX_SECONDS and not has_large_indexes]


def _clock_warnings(found: Scan, origin: float) -> list[JobWarning]:
    warnings = []
    for direction, sign, remedy in (
        ("ahead", 1, "the output runs on without that gap"),
        ("back", -1, "the output has the parts one after another"),
    ):
        jumps = [(j.time - origin, j.length * sign) for j in found.jumps if j.length * sign > 0]
        if jumps:
            text = f"The input's clock jumps {direction} by {places(jumps)}; {remedy}."
            warnings.append(JobWarning(WarningKind.TIMESTAMPS, text))
    return warnings


def _cut_end(
    facts: MediaFacts, found: Scan, layout: Layout, declared: Fraction | None, end: Fraction
) -> str | None:
    """A warning's text, if the file lacks its end."""
    duration, missing = float(facts.duration), float(declared - end) if declared else 0
    ending = "cut" if found.ends_corrupt else layout.ending
    if ending == "whole" and missing > _ROUNDING and found.unread > missing / 2:
        ending = "cut"  # a download that was given its full size, and never filled
    if declared and missing > _ROUNDING and ending != "whole":
        # A fragmented MP4 is made to outlive its recorder, which leaves the last fragment short.
        tolerated = ending == "open" or (layout.fragmented and missing < declared * HEAVY_LOSS)
        if not tolerated and (ending == "cut" or not layout.fragmented):
            check_length(declared, end)
        if (
            ending == "cut"
            or not (tolerated or layout.fragmented)
            or (missing > _SLOPPY and not found.strays)
        ):
            return (
                f"The input is cut off at {duration:.2f} s, {missing:.2f} s before the end that "
                "it declares; the output ends there."
            )
    # A stray or a restart spoils the declared length, which leaves the unread bytes to tell.
    restarts = any(jump.length < 0 for jump in found.jumps)
    spoiled = bool(declared and (found.strays or restarts)) and ending == "whole"
    if declared and not (layout.fragmented or spoiled):
        return None
    if len(found.parts) < len(layout.parts):
        sign = "has a further recording that cannot be read, or has other tracks,"
    elif (
        found.unread_bytes > _TRAILER_BYTES
        and found.unread > _TRAILER_SECONDS
        and (ending == "cut" or spoiled or facts.container in (*RAW_AUDIO, "flv"))
    ):
        sign = "cannot be read"
    elif ending == "cut":
        return f"The input is cut off at {duration:.2f} s; the output ends there."
    else:
        return None
    text = f"The input {sign} after {duration:.2f} s, where about {found.unread:.2f} s more follow"
    if found.unread > (duration + found.unread) * HEAVY_LOSS:
        raise JobError(Fault.DAMAGED, f"{text}; upload it again, one whole recording to a file.")
    return f"{text}; the output ends there."
