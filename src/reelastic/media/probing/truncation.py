"""Recognises an upload that was cut off."""

import os
import struct
from fractions import Fraction
from uuid import UUID

import av
from av.container import InputContainer

from reelastic.media.demux import time_base
from reelastic.spec.failures import Fault, JobError
from reelastic.spec.sources import Source

# Recorders that cannot go back to the header leave a huge length in it.
_OPEN_ENDED_WAV = 0x7F000000
_OPEN_ENDED_WAV64 = 2**62
_OPEN_ENDED_AVI = 2**30  # frames
_HEADER_BYTES = 2**16
_ASF_FILE_PROPERTIES = UUID("8CABDCA1-A947-11CF-8EE4-00C00C205365").bytes_le
_ASF_FIELDS = struct.Struct("<24xQ16xQ8xQI")  # file size, play duration, preroll, flags
_ASF_BROADCAST = 1


def declared_length(container: InputContainer, source: Source) -> Fraction | None:
    """The length that the file itself states, as opposed to one that FFmpeg estimates."""
    name, size = container.format.name, container.size or 0
    stated = Fraction(container.duration or 0, av.time_base)
    if name in ("wav", "w64", "asf"):
        with source.open() as file:
            header = file.read(_HEADER_BYTES)
        return _asf_length(header, size) if name == "asf" else _wave_length(header, size, stated)
    if name == "avi":
        counted = [s for s in container.streams.video if s.frames < _OPEN_ENDED_AVI]
        return max((s.frames * time_base(s) for s in counted), default=None)
    if name.startswith("mov"):
        # An edit list or a last long frame may claim any length; only missing bytes prove a loss.
        last = [s.index_entries[-1] for s in container.streams if len(s.index_entries)]
        return stated if any(entry.pos + entry.size > size for entry in last) else None
    # An Ogg file's length is only the time on its last page.
    return stated if container.duration_estimation_method == "stream" and name != "ogg" else None


def _wave_length(header: bytes, size: int, stated: Fraction) -> Fraction | None:
    """FFmpeg shortens the stated length to the bytes that are there, except in RF64."""
    if header.startswith(b"RIFF"):
        stated_size, open_ended = int.from_bytes(header[4:8], "little"), _OPEN_ENDED_WAV
    elif header.startswith(b"riff"):
        stated_size, open_ended = int.from_bytes(header[16:24], "little"), _OPEN_ENDED_WAV64
    else:
        return stated
    return stated * stated_size / size if stated_size < open_ended else None


def _asf_length(header: bytes, size: int) -> Fraction | None:
    """FFmpeg drops the stated length just when bytes are missing."""
    _, found, properties = header.partition(_ASF_FILE_PROPERTIES)
    if not found or len(properties) < _ASF_FIELDS.size:
        return None
    stated_size, playing, preroll, flags = _ASF_FIELDS.unpack_from(properties)
    if flags & _ASF_BROADCAST or stated_size <= size:
        return None
    return Fraction(playing, 10**7) - Fraction(preroll, 1000)


def falls_short(declared: Fraction, found: Fraction) -> bool:
    return declared - found > max(Fraction(1, 2), min(declared / 100, Fraction(5)))


def check_length(declared: Fraction | None, found: Fraction) -> None:
    if declared and falls_short(declared, found):
        raise JobError(
            Fault.DAMAGED,
            f"The file declares {float(declared):.2f} s but ends after {float(found):.2f} s, "
            "as a cut-off upload does; upload it again.",
        )


def check_boxes(source: Source) -> None:
    """For an MP4 that does not open: its index comes last, so a cut takes that away."""
    with source.open() as file:
        size, position = file.seek(0, os.SEEK_END), 0
        for _ in range(16):
            file.seek(position)
            length, kind, wide = struct.unpack(">I4sQ", file.read(16).ljust(16, b"\0"))
            length = wide if length == 1 else length
            if length < 8 or (position == 0 and kind != b"ftyp"):
                return
            position += length
            if position > size and kind in (b"mdat", b"moov"):
                raise JobError(
                    Fault.DAMAGED,
                    f"The file declares at least {position} bytes but ends after {size}, "
                    "as a cut-off upload does; upload it again.",
                )
