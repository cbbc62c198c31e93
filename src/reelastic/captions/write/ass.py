"""Captions as a script for libass. Every override in it is ours, and holds only numbers."""

import math
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from fractions import Fraction

from reelastic.captions.fonts import Font, FontChooser
from reelastic.captions.text import stacked
from reelastic.captions.timeline import screens
from reelastic.spec.captions import AssScript, BurnIn, Cue, Rgba, Screen
from reelastic.spec.encodes import VideoEncode
from reelastic.spec.facts import HLG, PQ, Size
from reelastic.spec.plan import Cut
from reelastic.spec.times import nearest

# An encoding of -1 takes each line's direction from its text, also across a change of font.
# With no matrix named, colours are converted by the video's own.
_HEADER = """\
[Script Info]
ScriptType: v4.00+
PlayResX: {size.width}
PlayResY: {size.height}
ScaledBorderAndShadow: yes
Kerning: yes
YCbCr Matrix: None

[V4+ Styles]
Format: Name, Fontname, Fontsize, PrimaryColour, OutlineColour, BackColour, ScaleX, \
BorderStyle, Outline, Shadow, MarginL, MarginR, Encoding
{styles}
[Events]
Format: Layer, Start, End, Style, Text
"""
_OUTLINED, _BOXED = 1, 4  # border styles; the box is libass's own, and padded by the shadow's depth
_CLEAR: Rgba = (0, 0, 0, 0)
_WHITE: Rgba = (255, 255, 255, 255)
# libass has no escape for the backslash, but draws one that an invisible word joiner follows.
_ESCAPES = str.maketrans({"\\": "\\\u2060", "{": "\\{", "}": "\\}"})
# Thai, Lao, Khmer and Burmese have no spaces, and libass has no dictionary to find their words. So
# a line may break before a Thai or Lao leading vowel, or a consonant that bears a vowel sign.
_SYLLABLE_START = re.compile(
    r"(?<=[\u0e01-\u0e3a\u0e45-\u0e4e])"  # Thai
    r"(?=[\u0e40-\u0e44]|[\u0e01-\u0e2e][\u0e48-\u0e4b]?[\u0e30-\u0e39])"
    r"|(?<=[\u0e81-\u0ebd\u0ec6-\u0ecd])"  # Lao
    r"(?=[\u0ec0-\u0ec4]|[\u0e81-\u0eae][\u0ec8-\u0ecb]?[\u0eb0-\u0eb9])"
    r"|(?<=[\u1780-\u17d1])(?=[\u1780-\u17a2][\u17b6-\u17c5])"  # Khmer
    r"|(?<=[\u1000-\u1038\u103a])(?=[\u1000-\u1021][\u102b-\u1032\u103b-\u103e])"  # Burmese
)

_MARGIN = 0.05  # of the frame: the title-safe area of SMPTE ST 2046-1
_EMS_HIGH, _EMS_WIDE = 20, 22  # a frame has room for at least these
_SMALLEST_EM = 8
_NARROWEST = 8  # ems left for a line wherever it is put, or a quarter of the frame if less
_REFERENCE_WHITE = {PQ: 0.58, HLG: 0.75}  # of graphics in HDR, by ITU-R BT.2408
_ROUNDING = Fraction(1, 2000)  # caption files give a frame's time to the millisecond


def family_name(number: int) -> str:
    return f"Caption{number}"


def ass_script(
    cues: Sequence[Cue],
    style: BurnIn,
    video: VideoEncode,
    cuts: Sequence[Cut],
    fonts: FontChooser,
) -> tuple[AssScript, list[str]]:
    """With warnings. The fonts that were used must be stored under `family_name`."""
    layout = _Layout(style, video, fonts)
    positions = [cut.position for cut in cuts]

    def frame_at(time: Fraction) -> int:
        """The first from that time on. At a join it is the nearest, as for the pictures."""
        cut = cuts[bisect_right(positions, time) - 1]
        if time >= cuts[-1].end:
            return video.frames
        if time == cut.position:
            return nearest(time * video.rate)
        frame = max(math.ceil((time - _ROUNDING) * video.rate), nearest(cut.position * video.rate))
        return frame if cut is cuts[-1] else min(frame, nearest(cut.end * video.rate))

    shown: list[Screen] = []
    for start, end, stack in screens(cues):
        if (first := frame_at(start)) < (stop := frame_at(end)):
            second = len(shown) + 1
            events = (_event(second, *each) for each in layout.events(stack))
            shown.append(Screen(first, stop, second, "".join(events)))
    return AssScript(layout.header(), tuple(shown)), layout.warnings


def specimen(number: int, sample: str, size: Size, font_folder: str) -> AssScript:
    """A few letters in one font, in the first frame."""
    style = _style("Text", size.height / 2, (_WHITE, _CLEAR, _CLEAR), 1, _OUTLINED, 0, 0, 0)
    text = f"{{\\an5\\fn{family_name(number)}}}{sample.translate(_ESCAPES)}"
    screen = Screen(0, 1, 1, _event(1, 0, "Text", text))
    return AssScript(_HEADER.format(size=size, styles=style), (screen,), font_folder)


class _Layout:
    def __init__(self, style: BurnIn, video: VideoEncode, fonts: FontChooser) -> None:
        self._style, self._size, self._fonts = style, video.size, fonts
        self._white = _REFERENCE_WHITE.get(video.colour.transfer, 1)
        self._stretch = float(1 / video.pixel_aspect)
        width, height = video.size.width, video.size.height
        fitting = min(height / _EMS_HIGH, width / self._stretch / _EMS_WIDE)
        self._em = float(style.size or max(fitting, _SMALLEST_EM))
        self._outline = max(self._em / 16, 1) if style.outline is None else style.outline
        self.warnings: list[str] = []

        x, self._y = style.x, style.y
        if x is not None and x >= width:
            x = self._outside("x", x)
        if self._y is not None and self._y >= height:
            self._y = self._outside("y", self._y)
        margin = width * _MARGIN
        least = min(_NARROWEST * self._em * self._stretch, width / 4)
        if style.centred:
            edge = margin + least / 2
            self._x = width / 2 if x is None else min(max(x, edge), width - edge)
            self._room = 2 * (min(self._x, width - self._x) - margin)
        else:
            self._x = margin if x is None else min(x, width - margin - least)
            self._room = width - margin - self._x
        self._across = self._room / self._em / self._stretch  # in ems

    def _outside(self, axis: str, value: int) -> int | None:
        self.warnings.append(
            f"The burned-in captions' position of {axis}={value} lies outside the "
            f"{self._size.width}x{self._size.height} picture, so they have their usual one."
        )
        return None

    def header(self) -> str:
        style, margin = self._style, round((self._size.width - self._room) / 2)
        text = style.colour, style.outline_colour, style.shadow or _CLEAR
        box = _CLEAR, _CLEAR, style.background or _CLEAR
        kinds = (("Text", text, _OUTLINED, 0), ("Box", box, _BOXED, self._em / 8))
        styles = (
            _style(
                name, self._em, [*map(self._dimmed, colours)], self._stretch, border,
                self._outline, depth, margin,
            )
            for name, colours, border, depth in kinds
        )  # fmt: skip
        return _HEADER.format(size=self._size, styles="".join(styles))

    def _dimmed(self, colour: Rgba) -> Rgba:
        red, green, blue = (round(part * self._white) for part in colour[:3])
        return red, green, blue, colour[3]

    def events(self, stack: Sequence[Cue]) -> Iterator[tuple[int, str, str]]:
        """The layer, style and text of each."""
        free = self._y is None
        for top in (True, False):
            if cues := [cue for cue in stack if (cue.top and free) == top]:
                text, height = self._text(stacked(Fraction(0), Fraction(0), cues))
                place = self._place(top, height)
                if self._style.background:
                    yield 0, "Box", f"{{{place}}}{text}"
                yield 1, "Text", f"{{{place}{self._shadow()}}}{text}"

    def _place(self, top: bool, height: float) -> str:
        """A caption that would run off the foot of the picture is moved up."""
        frame = self._size.height
        if self._y is None:
            y = frame * (_MARGIN if top else 1 - _MARGIN)
        else:
            top = self._y + height <= frame
            y = self._y if top else frame
        alignment = 1 + self._style.centred + 6 * top  # as on a numeric keypad
        return f"\\an{alignment}\\pos({self._x:.0f},{y:.0f})"

    def _shadow(self) -> str:
        if not self._style.shadow:
            return ""
        x, y = self._style.shadow_offset or (max(self._em / 12, 1),) * 2
        return f"\\xshad{x:.1f}\\yshad{y:.1f}"

    def _text(self, cue: Cue) -> tuple[str, float]:
        """With its height, as far as that can be told before libass wraps the lines."""
        parts, tallest = [], 0.0
        for span, italic in cue.spans():
            lines = [self._fonts.runs(line, italic) for line in span.split("\n")]
            tallest = max([tallest, *(font.line_height for runs in lines for font, _ in runs)])
            marked = ("".join(self._run(*run, italic) for run in runs) for runs in lines)
            parts.append("\\N".join(marked))
        rows = sum(math.ceil(_ems(line) / self._across) for line in cue.text.split("\n"))
        return "".join(parts), rows * tallest * self._em

    def _run(self, font: Font, text: str, italic: bool) -> str:
        family = family_name([*self._fonts.used].index(font))
        size = self._em * font.line_height  # libass sizes a font by its line, not its em
        if any(_ems(phrase) > self._across for phrase in text.split()):  # else spaces will do
            text = _SYLLABLE_START.sub("\u200b", text)
        return f"{{\\fn{family}\\fs{size:.2f}\\i{italic:d}}}{text.translate(_ESCAPES)}"


def _ems(line: str) -> float:
    """About how wide it is. Few fonts have letters wider than a typewriter's."""
    return sum(1 if unicodedata.east_asian_width(c) in "WF" else 0.6 for c in line)


def _style(
    name: str,
    size: float,
    colours: Sequence[Rgba],
    stretch: float,
    border: int,
    outline: float,
    depth: float,
    margin: int,
) -> str:
    paints = ",".join(f"&H{255 - a:02X}{b:02X}{g:02X}{r:02X}" for r, g, b, a in colours)
    return (
        f"Style: {name},{family_name(0)},{size:.2f},{paints},{100 * stretch:.2f},"
        f"{border},{outline:.2f},{depth:.2f},{margin},{margin},-1\n"
    )


def _event(second: int, layer: int, style: str, text: str) -> str:
    start, end = (f"{s // 3600}:{s // 60 % 60:02}:{s % 60:02}.00" for s in (second, second + 1))
    return f"Dialogue: {layer},{start},{end},{style},{text}\n"
