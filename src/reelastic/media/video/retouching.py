"""What an output does to its pictures on request: colour, noise and a visible timecode."""

import math
from fractions import Fraction
from functools import cache

import av
from msgspec.structs import replace

from reelastic.media.filters import Chain
from reelastic.spec.encodes import Retouch, TimecodeBurnIn
from reelastic.spec.facts import PQ, Colour, Size

_PRINTABLE = bytes(range(0x20, 0x7F))
_GLYPH, _TERMINAL_COLUMNS = Size(8, 16), 80
_MARGIN = Fraction(1, 20)  # of the frame: the edge of the title-safe area
_BLACK, _GREY, _LUMA_RANGE = 16, 128, 219  # at 8 bits


def retouching(retouch: Retouch | None, pixel_format: str) -> list[str]:
    if not retouch:
        return []
    steps = [_denoising(retouch)] if retouch.denoise else []
    if retouch.brightness or retouch.contrast != 1:
        middle = "(minval+maxval)/2"
        level = f"(val-{middle})*{float(retouch.contrast)}+{middle}"
        level += f"+(maxval-minval)*{float(retouch.brightness)}"
        steps.append(f"lutyuv=y=clip(round({level}),minval,maxval)")
    if retouch.hue or retouch.saturation != 1:
        steps += [f"hue=h={retouch.hue}:s={float(retouch.saturation)}", "lutyuv"]  # which clips
    return [*steps, f"format={pixel_format}"]


def _denoising(retouch: Retouch) -> str:
    strength = float(retouch.denoise_strength)
    radius = math.ceil(3 * strength)
    return {
        "bilateral": f"bilateral=sigmaS={1 + 2 * strength}:sigmaR={0.1 * strength}:planes=7",
        "mean": f"avgblur={radius}",
        "gaussian": f"gblur={1.5 * strength}",
        "median": f"median={radius}",
        "sharpen": f"unsharp=luma_amount={1.5 * strength}",
    }[retouch.denoise or ""]


@cache
def _glyphs() -> av.VideoFrame:
    """FFmpeg's terminal has a font of its own, so that none need be installed."""
    terminal = av.VideoCodecContext.create("ansi", "r")
    [screen] = terminal.decode(av.Packet(b"\x1b[1;37m" + _PRINTABLE))
    assert isinstance(screen, av.VideoFrame)
    return screen


class TimecodeBurner:
    """Draws white on a black box. What does not fit is cut from the prefix."""

    def __init__(self, wanted: TimecodeBurnIn, frame: Size, colour: Colour) -> None:
        assert wanted.first
        self._wanted, self._first = wanted, wanted.first
        self._copy: Chain | None = None
        cell = Size(wanted.size // 2, wanted.size // 2 * 2)
        screen = _glyphs()
        scaled = screen.reformat(
            screen.width * cell.width // _GLYPH.width,
            screen.height * cell.height // _GLYPH.height,
            "gray",
            interpolation="AREA",
        ).to_ndarray()
        # HDR's reference white, by ITU-R BT.2408.
        white = 0.58 if colour.transfer == PQ else 0.75 if colour.hdr else 1
        luma = (_BLACK + scaled * (white * _LUMA_RANGE / 255)).round().astype("u2")
        self._cells = {}
        for number, code in enumerate(_PRINTABLE):
            row, column = divmod(number, _TERMINAL_COLUMNS)
            x, y = column * cell.width, row * cell.height
            self._cells[chr(code)] = luma[y : y + cell.height, x : x + cell.width]
        width = cell.width * len(wanted.prefix + str(wanted.first))
        self._box = Size(min(width + width % 2, frame.width), min(cell.height, frame.height))
        self._x = _placed(wanted.x, self._box.width, frame.width)
        self._y = _placed(wanted.y, self._box.height, frame.height)

    def draw(self, picture: av.VideoFrame, time: Fraction) -> av.VideoFrame:
        """On a copy."""
        import numpy as np  # slow to import

        from reelastic.media.video.tone_mapping import pixels_of

        self._copy = self._copy or Chain(picture, ["copy"])
        picture, first, box = self._copy(picture), self._first, self._box
        # The nearest frame, but a second field belongs to the one that has begun.
        number = math.ceil(time * first.rate - Fraction(1, 2))
        timecode = replace(first, frames=first.frames + number)
        text = np.hstack([self._cells[each] for each in f" {self._wanted.prefix}{timecode}"])
        shift = picture.format.components[0].bits - 8
        for index, plane in enumerate(picture.planes):
            across, down = picture.width // plane.width, picture.height // plane.height
            rows = slice(self._y // down, (self._y + box.height) // down)
            columns = slice(self._x // across, (self._x + box.width) // across)
            samples = _GREY if index else text[: box.height, -box.width :]
            pixels_of(picture, index, "<u2" if shift else "u1")[rows, columns] = samples << shift
        return picture


def _placed(share: Fraction, length: int, room: int) -> int:
    spare = room - length
    margin = min(int(room * _MARGIN), spare // 2)
    return (margin + share * (spare - 2 * margin)) // 2 * 2
