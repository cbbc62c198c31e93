"""An SVG chart of speed against quality."""

import math
from collections.abc import Iterator, Mapping
from html import escape

from benchmarks.verdicts import MEAN_VMAF_LOSS

Points = Mapping[str, tuple[float, float]]  # by label: speed, and VMAF-NEG against FFmpeg's

_WIDTH, _HEIGHT = 480, 340
_LEFT, _RIGHT, _TOP, _BOTTOM = 60, 460, 40, 290


def chart(panels: Mapping[str, Points]) -> str:
    """One panel for each title, side by side."""
    drawn = "\n".join(
        f'<g transform="translate({number * _WIDTH})">\n{"".join(_panel(title, points))}</g>'
        for number, (title, points) in enumerate(panels.items())
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH * len(panels)} {_HEIGHT}"'
        ' font-family="sans-serif" font-size="12">\n'
        f'<rect width="100%" height="100%" fill="white"/>\n{drawn}\n</svg>\n'
    )


def _text(x: float, y: float, text: str, anchor: str = "middle", more: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" {more}>{escape(text)}</text>\n'


def _panel(title: str, points: Points) -> Iterator[str]:
    fastest = math.ceil(max(speed for speed, _ in points.values()) + 0.5)
    lowest = math.floor(min(-1, *(vmaf - 0.2 for _, vmaf in points.values())))
    highest = math.ceil(max(vmaf + 0.2 for _, vmaf in points.values()))

    def x(speed: float) -> float:
        return _LEFT + (_RIGHT - _LEFT) * speed / fastest

    def y(vmaf: float) -> float:
        return _BOTTOM - (_BOTTOM - _TOP) * (vmaf - lowest) / (highest - lowest)

    yield _text((_LEFT + _RIGHT) / 2, 22, title, more='font-weight="bold"')
    yield f'<path d="M{_LEFT} {_TOP}H{_RIGHT}V{y(-MEAN_VMAF_LOSS):.0f}H{_LEFT}" fill="#eaf5ea"/>\n'
    yield _text(_RIGHT - 4, _TOP + 14, "equal quality or better", "end", 'fill="#3a753a"')
    for speed in range(fastest + 1):
        yield f'<path d="M{x(speed):.0f} {_TOP}V{_BOTTOM}" stroke="#ddd"/>\n'
        yield _text(x(speed), _BOTTOM + 16, f"{speed}x")
    for vmaf in range(lowest, highest + 1):
        yield f'<path d="M{_LEFT} {y(vmaf):.0f}H{_RIGHT}" stroke="#ddd"/>\n'
        yield _text(_LEFT - 6, y(vmaf) + 4, f"{vmaf:+d}", "end")
    yield _text((_LEFT + _RIGHT) / 2, _BOTTOM + 36, "Speed against FFmpeg")
    yield _text(
        -(_TOP + _BOTTOM) / 2, 22, "VMAF-NEG against FFmpeg", more='transform="rotate(-90)"'
    )
    for label, (ratio, change) in points.items():
        colour = "#0b62c4" if label.startswith("Reelastic") else "#666"
        yield f'<circle cx="{x(ratio):.0f}" cy="{y(change):.0f}" r="5" fill="{colour}"/>\n'
        # FFmpeg's own point lies close to `faster`, so its label goes to the other side.
        anchor, shift = ("end", -8) if label == "FFmpeg" or ratio > fastest * 0.7 else ("start", 8)
        yield _text(x(ratio) + shift, y(change) + 4, label, anchor, f'fill="{colour}"')
