"""An SVG chart of the speed of each job, and of each of its clips."""

import math
from collections.abc import Iterator, Sequence
from html import escape
from typing import NamedTuple

_WIDTH, _LEFT, _RIGHT, _TOP, _ROW = 720, 210, 700, 34, 28


class Bar(NamedTuple):
    name: str
    speed: float
    goal: float
    clips: Sequence[float]


def chart(bars: Sequence[Bar]) -> str:
    height = _TOP + _ROW * (len(bars) + 1)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {height}"'
        ' font-family="sans-serif" font-size="13">\n'
        f'<rect width="100%" height="100%" fill="white"/>\n{"".join(_marks(bars))}</svg>\n'
    )


def _text(x: float, y: float, text: str, anchor: str = "middle") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(text)}</text>\n'


def _marks(bars: Sequence[Bar]) -> Iterator[str]:
    fastest = math.ceil(max(max(bar.goal, *bar.clips) for bar in bars))
    bottom = _TOP + _ROW * len(bars)

    def x(speed: float) -> int:
        return round(_LEFT + (_RIGHT - _LEFT) * speed / fastest)

    yield _text(_WIDTH / 2, 20, "Speed against FFmpeg. Bars are means, dots clips, red lines goals")
    for speed in range(fastest + 1):
        yield f'<path d="M{x(speed)} {_TOP}V{bottom}" stroke="#ddd"/>\n'
        yield _text(x(speed), bottom + 18, f"{speed}x")
    for number, bar in enumerate(bars):
        y = _TOP + _ROW * number + _ROW // 2
        yield _text(_LEFT - 8, y + 4, bar.name, "end")
        yield f'<path d="M{_LEFT} {y}H{x(bar.speed)}" stroke="#a9cbf0" stroke-width="16"/>\n'
        yield f'<path d="M{x(bar.goal)} {y - 11}v22" stroke="#c62828" stroke-width="2"/>\n'
        for speed in bar.clips:
            yield f'<circle cx="{x(speed)}" cy="{y}" r="3.5" fill="#0b4a94"/>\n'
