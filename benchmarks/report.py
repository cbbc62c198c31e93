"""Results as Markdown tables."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from benchmarks.cases import HEADLINE_GOALS, group_name
from benchmarks.chart import Bar, chart
from benchmarks.figures import Figure
from benchmarks.results import CLEAR, FIXED, OURS, PEER, SECOND_API, Comparison, Results
from benchmarks.verdicts import (
    Summary,
    groups,
    scores,
    share_of_fixed,
    summaries,
    summarise,
)

LABELS = {
    "fast": "effort `fast`",
    "best": "effort `best`",
    "transcode": "through `transcode`",
    SECOND_API: "through MediaConvert's API",
    CLEAR: "without encryption",
    "faster": "FFmpeg `faster`",
    "veryfast": "FFmpeg `veryfast`",
    "shaka": "Shaka Streamer",
}
_HEADLINE = [group_name(job, kind) for kind in HEADLINE_GOALS for job in ("Ladder", "720p")]
_COLUMNS = ("Speed", "VMAF-NEG", "SSIM", "Size", "Time, s", "CPU, s", "Memory, MB")
_FIGURES = re.compile(r"(?<=<!-- figures -->\n).*(?=<!-- end of figures -->)", re.DOTALL)


def cells(summary: Summary) -> list[str]:
    return [
        f"{summary.ratio:.2f}x",
        "" if summary.vmaf is None else f"{summary.vmaf:+.2f}",
        "" if summary.ssim is None else f"{summary.ssim:+.4f}",
        f"{summary.size - 1:+.1%}",
        f"{summary.seconds:.2f}",
        f"{summary.cpu_seconds:.2f}",
        f"{summary.memory_bytes / 1e6:.0f}",
    ]


def line(summary: Summary) -> str:
    named = (f"{name} {cell}" for name, cell in zip(_COLUMNS, cells(summary), strict=True) if cell)
    return f"  {summary.who:<10} {' | '.join(named)}"


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *rows)]
    return f"{''.join(lines)}\n" if len(lines) > 2 else ""


def _section(title: str, text: str) -> str:
    return text and f"## {title}\n\n{text}"


def _job_table(found: dict[str, list[Comparison]]) -> str:
    rows = []
    for name, group in found.items():
        for summary in summaries(group):
            speed, *rest = cells(summary)[:5]
            if summary.who == OURS:
                rows.append([name, f"**{speed}**", f"{group[0].goal:g}x", *rest])
            elif summary.who not in (PEER, FIXED):
                rows.append([f"... {LABELS[summary.who]}", speed, "", *rest])
    return _table(["Job", "Speed", "Goal", *_COLUMNS[1:5]], rows)


def _target_table(found: dict[str, list[Comparison]]) -> str:
    rows = []
    for name, group in found.items():
        ours, vmafs = summarise(group, OURS), scores(group).values()
        fixed = f"{share_of_fixed(group) - 1:+.0%}" if FIXED in group[0].runs else ""
        speed = [f"**{ours.ratio:.2f}x**", f"{group[0].goal:g}x"]
        reached = f"{min(vmafs):.1f} to {max(vmafs):.1f}"
        counts = sorted({each.renditions for each in group})
        name += f", {counts[0]} to {counts[-1]} rungs" if len(counts) > 1 else ""
        rows.append([name, *speed, reached, f"{ours.size - 1:+.0%}", fixed])
    sizes = ["Size against CRF 23", "Size against 3 Mbit/s"]
    return _table(["Job", "Speed", "Goal", "VMAF-NEG of the clips", *sizes], rows)


def _figure_cells(figure: Figure) -> list[str]:
    goal = f"at least {figure.at_least:,g}" if figure.at_least else ""
    goal = f"at most {figure.at_most:,g}" if figure.at_most else goal
    return [figure.name, f"{figure.value:,.{2 if figure.value < 10 else 0}f} {figure.unit}", goal]


def write_pages(results: Results, page: Path) -> None:
    """Replaces the page's figures and chart, and the figures of benchmarks.md beside it."""
    others = groups(results)
    headline = {name: others.pop(name) for name in _HEADLINE if name in others}
    targets = {name: others.pop(name) for name in [*others] if others[name][0].target}
    text = f"Measured on {results.machine}.\n\n{_job_table(headline)}"
    if headline:
        picture = page.with_suffix(".svg")
        picture.write_text(chart([_bar(name, group) for name, group in headline.items()]))
        text += f"![Speed against FFmpeg, clip by clip]({picture.name})\n\n"
    _fill(page, text)
    text = _section("Quality on target", _target_table(targets))
    text += _section("Other jobs", _job_table(others))
    figures = map(_figure_cells, results.figures.values())
    text += _section("The service", _table(["", "Measured", "Goal"], figures))
    _fill(page.with_name("benchmarks.md"), text)


def _fill(page: Path, text: str) -> None:
    page.write_text(_FIGURES.sub(lambda _: f"\n{text}", page.read_text()))


def _bar(name: str, group: Sequence[Comparison]) -> Bar:
    clips = [summarise([each], OURS).ratio for each in group]
    return Bar(name, summarise(group, OURS).ratio, group[0].goal, clips)
