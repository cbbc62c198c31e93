"""Recognises an upload that was cut off."""

import os
import struct
from fractions import Fraction

import av
from av.container import InputContainer

from reelastic.media.demux import time_base
from reelastic.model.errors import JobError
from reelastic.model.sources import Source

# Recorders that cannot go back to the header leave a length of about 2 or 4 GiB in it.
_OPEN_ENDED_WAV = 0x7F000000


def declared_length(container: InputContainer, source: Source) -> Fraction | None:
    """The length that the file itself states, as opposed to one that FFmpeg estimates."""
    name, size = container.format.name, container.size or 0
    stated = Fraction(container.duration or 0, av.time_base)
    if name == "wav":
        with source.open() as file:
            kind, length = struct.unpack("<4sI", file.read(8))
        return stated * length / size if kind == b"RIFF" and length < _OPEN_ENDED_WAV else None
    if name == "avi":
        return max((s.frames * time_base(s) for s in container.streams.video), default=None)
    if name.startswith("mov"):
        # An edit list or a last long frame may claim any length; only missing bytes prove a loss.
        last = [s.index_entries[-1] for s in container.streams if len(s.index_entries)]
        return stated if any(entry.pos + entry.size > size for entry in last) else None
    return stated if container.duration_estimation_method == "stream" else None


def check_length(declared: Fraction | None, found: Fraction) -> None:
    if declared and declared - found > max(Fraction(1, 2), min(declared / 100, Fraction(5))):
        raise JobError(
            4007,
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
                    4007,
                    f"The file declares at least {position} bytes but ends after {size}, "
                    "as a cut-off upload does; upload it again.",
                )
