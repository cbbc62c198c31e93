"""What a TTML document declares before its body: how times count, its styles and its regions."""

import re
from collections.abc import Mapping
from fractions import Fraction

from ttconv.imsc.attributes import (
    DropMode,
    TemporalAttributeParsingContext,
    TimeBase,
    parse_time_expression,
)

from reelastic.spec.times import Timecode

Attributes = dict[str, str]  # by their names without a prefix

_LOOSE_CLOCK = re.compile(r"(?:(\d+):)?(\d\d?):(\d\d?)(\.\d+|:\d\d+)?(?:\.\d+)?")
_BARE_SECONDS = re.compile(r"\d+(\.\d+)?")
_LONGEST_TIME = 32
_DROPPING_RATE = Fraction(30000, 1001)  # only its multiples have frames to drop

PLACING = ("origin", "extent", "position", "displayAlign")
_USED = ("fontStyle", "ruby", "display", "visibility", *PLACING)
_HEIGHT = re.compile(r"\S+\s+(-?\d{1,9}(?:\.\d{1,9})?)(%|rh|px|c|)")  # the second of two lengths
_LONGEST_VALUE = 100
_LONGEST_CHAIN = 20  # of styles that refer to each other


class Clock:
    """Made from the `tt` element's parameters. Raises ValueError or ZeroDivisionError."""

    def __init__(self, parameters: Mapping[str, str], counts_millis: bool = False) -> None:
        numerator, denominator = re.split("[ :]+", parameters.get("frameRateMultiplier", "1 1"))
        rate = _number(parameters.get("frameRate", "30")) * int(numerator) / int(denominator)
        if rate == round(rate) * Fraction(999, 1000):  # 29.97, as Apple's iTT files write NTSC
            rate = round(rate) * Fraction(1000, 1001)
        ticks = rate * int(parameters.get("subFrameRate", 1)) if "frameRate" in parameters else 1
        if "tickRate" in parameters:
            ticks = _number(parameters["tickRate"])
        if min(rate, ticks) <= 0:
            raise ValueError
        drop = "nonDrop" if rate % _DROPPING_RATE else parameters.get("dropMode", "nonDrop")
        self._context = TemporalAttributeParsingContext(
            rate, ticks, TimeBase(parameters.get("timeBase", "media")), DropMode(drop)
        )
        self._counts_millis = counts_millis
        smpte = parameters.get("timeBase") == "smpte"
        self.counting = Timecode(0, rate, drop == "dropNTSC") if smpte else None
        # Such times are labels on the video, not offsets from the enclosing element.
        self.absolute = parameters.get("markerMode") == "discontinuous"

    def seconds(self, expression: str) -> Fraction:
        """Also takes the spellings of Flash-era files: `0:0:7,8`, `01:30` and `12.5`."""
        expression = expression.strip().replace(",", ".").replace(";", ":")
        if len(expression) > _LONGEST_TIME:
            raise ValueError
        if _BARE_SECONDS.fullmatch(expression):
            return Fraction(expression)
        if clock := _LOOSE_CLOCK.fullmatch(expression):
            hours, minutes, seconds, rest = clock.groups("")
            if rest == ".1000" and self._counts_millis:  # rounded up, and not carried
                return self.seconds(f"{hours or 0}:{minutes}:{seconds}") + 1
            expression = f"{hours:0>2}:{minutes:0>2}:{seconds:0>2}{rest}"
        return Fraction(parse_time_expression(self._context, expression))


def _number(text: str) -> Fraction:
    if not _BARE_SECONDS.fullmatch(text):
        raise ValueError
    return Fraction(text)


class Styles:
    """Made from the `tt` element's attributes."""

    def __init__(self, root: Attributes) -> None:
        self.styles: dict[str, Attributes] = {}
        self.regions: dict[str, Attributes] = {}
        self._resolved: dict[str, Attributes] = {}
        pixels = _HEIGHT.fullmatch(root.get("extent", ""))
        cells = _HEIGHT.fullmatch(root.get("cellResolution", ""))
        # The picture's height in each unit. Pixels mean nothing unless the root gives it.
        self._heights = {
            "%": 100.0,
            "rh": 100.0,
            "c": float(cells[1]) if cells else 15.0,
            "px": float(pixels[1]) if pixels else 0.0,
        }

    def specified(self, attributes: Attributes, depth: int = 0) -> Attributes:
        """An element's own style attributes, over those of the styles that it refers to."""
        style: Attributes = {}
        for name in attributes.get("style", "").split():
            if name not in self._resolved and name in self.styles and depth < _LONGEST_CHAIN:
                self._resolved[name] = {}  # ends a loop of references
                self._resolved[name] = self.specified(self.styles[name], depth + 1)
            style |= self._resolved.get(name, {})
        return style | {
            name: attributes[name][:_LONGEST_VALUE] for name in _USED if name in attributes
        }

    def is_top(self, style: Attributes) -> bool:
        """Whether text is anchored in the upper half. Players put unplaced text at the bottom."""
        origin = self._part(style.get("origin", ""))
        extent = self._part(style.get("extent", ""))
        if origin is None and "position" in style:
            words = style["position"].split()
            along = (
                0 if "top" in words else 1 if "bottom" in words else self._part(style["position"])
            )
            origin = (1 - (extent or 1)) * (0.5 if along is None else along)
        if origin is None:
            if style.get("origin", "auto") != "auto" or "displayAlign" not in style:
                return False
            origin = 0
        down = {"center": 0.5, "after": 1}.get(style.get("displayAlign", ""), 0)
        return origin + down * (1 - origin if extent is None else extent) < 0.5

    def _part(self, lengths: str) -> float | None:
        """Of the picture's height."""
        match = _HEIGHT.fullmatch(lengths)
        whole = self._heights.get(match[2]) if match else None
        return float(match[1]) / whole if match and whole else None
