"""Results as Markdown tables."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from benchmarks.api_figures import Figure
from benchmarks.chart import chart
from benchmarks.results import OURS, PEER, Results
from benchmarks.verdicts import Summary, groups, shortfalls, summaries, summarise

LABELS = {
    OURS: "Reelastic",
    "fast": "Reelastic `fast`",
    "best": "Reelastic `best`",
    "transcode": "`reelastic transcode`",
    PEER: "FFmpeg",
    "faster": "FFmpeg `faster`",
    "veryfast": "FFmpeg `veryfast`",
    "shaka": "Shaka Streamer",
}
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


def _table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *rows)]
    return f"### {title}\n\n{''.join(lines)}\n" if len(lines) > 2 else ""


def _figure_cells(figure: Figure) -> list[str]:
    goal = f"at least {figure.at_least:,}" if figure.at_least else ""
    goal = f"at most {figure.at_most:,}" if figure.at_most else goal
    return [figure.name, f"{figure.value:,.{2 if figure.value < 100 else 0}f} {figure.unit}", goal]


def tables(results: Results) -> str:
    text, jobs = f"Measured on {results.machine}.\n\n", []
    for name, group in groups(results).items():
        if len(everyone := summaries(group)) > 2:
            rows = [[LABELS[summary.who], *cells(summary)] for summary in everyone]
            text += _table(name, ["", *_COLUMNS], rows)
        peer = summarise(group, PEER)
        peers = f"{peer.seconds:.2f}, {peer.cpu_seconds:.2f}, {peer.memory_bytes / 1e6:.0f}"
        jobs.append([name, f"{group[0].goal:g}x", *cells(summarise(group, OURS)), peers])
    text += _table("Every job", ["Job", "Goal", *_COLUMNS, "FFmpeg's time, CPU, memory"], jobs)
    clips = (
        [name, each.clip, *cells(summarise([each], OURS))[:4]]
        for name, group in groups(results).items()
        for each in group
        if len(group) > 1
    )
    text += _table("Clip by clip", ["Job", "Clip", *_COLUMNS[:4]], clips)
    figures = map(_figure_cells, results.figures.values())
    text += _table("The service", ["", "Measured", "Goal"], figures)
    short = "".join(f"- {each}\n" for each in shortfalls(results))
    return f"{text}### Goals that fall short\n\n{short or 'None of those measured.'}\n"


def write_page(results: Results, page: Path) -> None:
    """Replaces the page's figures, and the chart beside it."""
    picture = page.with_suffix(".svg")
    panels = {
        name: {
            LABELS[s.who].replace("`", ""): (s.ratio, s.vmaf) for s in scored if s.vmaf is not None
        }
        for name, group in groups(results).items()
        if len(scored := [s for s in summaries(group) if s.vmaf is not None]) > 2
    }
    text = tables(results)
    if panels:
        picture.write_text(chart(panels))
        text = f"![Speed against quality]({picture.name})\n\n{text}"
    page.write_text(_FIGURES.sub(lambda _: f"\n{text}\n", page.read_text()))
