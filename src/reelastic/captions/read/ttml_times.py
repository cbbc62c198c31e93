"""Time expressions of TTML."""

import re
from collections.abc import Mapping
from fractions import Fraction

from ttconv.imsc.attributes import (
    DropMode,
    TemporalAttributeParsingContext,
    TimeBase,
    parse_time_expression,
)

_LOOSE_CLOCK = re.compile(r"(?:(\d+):)?(\d\d?):(\d\d?)(\.\d+|:\d\d+)?(?:\.\d+)?")
_BARE_SECONDS = re.compile(r"\d+(\.\d+)?")
_LONGEST = 32


class Clock:
    """Made from the `tt` element's parameters. Raises ValueError or ZeroDivisionError."""

    def __init__(self, parameters: Mapping[str, str]) -> None:
        numerator, denominator = re.split("[ :]+", parameters.get("frameRateMultiplier", "1 1"))
        rate = _number(parameters.get("frameRate", "30")) * int(numerator) / int(denominator)
        ticks = rate * int(parameters.get("subFrameRate", 1)) if "frameRate" in parameters else 1
        if "tickRate" in parameters:
            ticks = _number(parameters["tickRate"])
        if min(rate, ticks) <= 0:
            raise ValueError
        # Only NTSC rates have frames to drop.
        drop = parameters.get("dropMode", "nonDrop") if rate.denominator == 1001 else "nonDrop"
        self._context = TemporalAttributeParsingContext(
            rate, ticks, TimeBase(parameters.get("timeBase", "media")), DropMode(drop)
        )
        # Such times are labels on the video, not offsets from the enclosing element.
        self.absolute = parameters.get("markerMode") == "discontinuous"

    def seconds(self, expression: str) -> Fraction:
        """Also takes the spellings of Flash-era files: `0:0:7,8`, `01:30` and `12.5`."""
        expression = expression.strip().replace(",", ".").replace(";", ":")
        if len(expression) > _LONGEST:
            raise ValueError
        if _BARE_SECONDS.fullmatch(expression):
            return Fraction(expression)
        if clock := _LOOSE_CLOCK.fullmatch(expression):
            hours, minutes, seconds, rest = clock.groups("")
            expression = f"{hours:0>2}:{minutes:0>2}:{seconds:0>2}{rest}"
        return Fraction(parse_time_expression(self._context, expression))


def _number(text: str) -> Fraction:
    if not _BARE_SECONDS.fullmatch(text):
        raise ValueError
    return Fraction(text)
