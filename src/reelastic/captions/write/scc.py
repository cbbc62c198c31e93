"""Scenarist files: pop-on captions on CC1, with drop-frame timecodes, which keep to the clock."""

from collections.abc import Sequence
from itertools import groupby

from ttconv.time_code import FPS_29_97, SmpteTimeCode

from reelastic.captions.write.cea608 import pop_ons
from reelastic.captions.write.popon import schedule
from reelastic.spec.captions import Cue

_LAST_FRAME = 100 * 3600 * 30000 // 1001 - 1  # a timecode has two digits for the hours
_ON_TIME = (b"\x94\x2f", b"\x94\x2c")  # show and erase


def scc(cues: Sequence[Cue]) -> tuple[str, int]:
    """Also returns how many captions come too fast to be shown on time."""
    frames, late = schedule([pop_ons(cues, FPS_29_97, _LAST_FRAME, channel=1)], _LAST_FRAME)
    lines = ["Scenarist_SCC V1.0"]

    # Timed commands get lines of their own, as some readers give a whole line one time.
    def line_of(entry: tuple[int, int]) -> tuple[int, bytes | None]:
        count, frame = entry
        return frame - count, frames[frame] if frames[frame] in _ON_TIME else None

    for _, entries in groupby(enumerate(frames), line_of):
        numbers = [frame for _, frame in entries]
        words = " ".join(frames[frame].hex() for frame in numbers)
        lines.append(f"{SmpteTimeCode.from_frames(numbers[0], FPS_29_97)}\t{words}")
    return "\n\n".join(lines) + "\n\n", late
