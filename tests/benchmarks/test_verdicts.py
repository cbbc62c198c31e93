"""The benchmark names each goal that is missed, and writes its figures into the page."""

from xml.etree import ElementTree

import pytest

from benchmarks.figures import Figure
from benchmarks.quality import Quality
from benchmarks.report import write_pages
from benchmarks.results import CLEAR, FIXED, OURS, PEER, SECOND_API, Comparison, Results, Run
from benchmarks.usage import Usage
from benchmarks.verdicts import shortfalls


def run(seconds=1.0, size=1000, vmaf=95.0, ssim=0.99):
    return Run(Usage(seconds, seconds, 10**8), size, Quality(vmaf, ssim))


def results_of(*ours):
    """Against a peer that takes 4 s for each clip, with a goal of 4x."""
    comparisons = {
        str(n): Comparison(
            "Ladder, web", f"clip-{n}", 4, {OURS: own, PEER: run(4), "faster": run(3)}
        )
        for n, own in enumerate(ours)
    }
    return Results("a machine", comparisons)


@pytest.mark.parametrize(
    ("ours", "missed"),
    [
        ([run(0.5), run(1.9)], []),
        ([run(0.5), run(8)], ["Ladder, web: 2.00x against a goal of 4x"]),
        ([run(vmaf=94), run(vmaf=94)], ["Ladder, web: mean VMAF-NEG -1.00"]),
        ([run(vmaf=93), run(vmaf=97)], ["Ladder, web: VMAF-NEG -2.00 on one clip"]),
        ([run(ssim=0.98)], ["Ladder, web: mean SSIM -0.0100"]),
        ([run(size=1100), run(size=500)], ["Ladder, web: size +10.0% on one clip"]),
    ],
)
def test_a_ratio_counts_only_at_equal_quality(ours, missed):
    assert list(shortfalls(results_of(*ours))) == missed


@pytest.mark.parametrize(
    ("runs", "target", "missed"),
    [
        ({OURS: run(vmaf=89.5), FIXED: run(size=1600)}, 91, []),
        ({OURS: run(vmaf=93.5)}, 91, ["Job: VMAF-NEG 93.5 on clip"]),
        (
            {OURS: run(vmaf=91), FIXED: run(size=1250)},
            91,
            ["Job: 80% of the bytes of a fixed bit rate"],
        ),
        ({CLEAR: run(0.95), SECOND_API: run(1.05)}, None, []),
        ({CLEAR: run(0.8)}, None, ["Job: encryption adds 25% to the time"]),
        ({SECOND_API: run(1.2)}, None, ["Job: MediaConvert's API takes 20% longer"]),
    ],
)
def test_a_job_is_held_to_its_score_and_to_its_twins(runs, target, missed):
    comparison = Comparison("Job", "clip", 2, {OURS: run(), PEER: run(4)} | runs, target)
    assert list(shortfalls(Results("a machine", {"job": comparison}))) == missed


@pytest.mark.parametrize(("value", "met"), [(-0.1, True), (0.5, True), (0.6, False)])
def test_a_loss_may_be_negative(value, met):
    assert Figure("Lost", value, "points", at_most=0.5).met == met


def test_the_page_keeps_its_text_and_only_the_latest_figures(tmp_path):
    page, others = tmp_path / "performance.md", tmp_path / "benchmarks.md"
    for each in (page, others):
        each.write_text("Before\n<!-- figures -->\nold\n<!-- end of figures -->\nAfter\n")
    for seconds in (2, 0.5):
        write_pages(results_of(run(seconds)), page)
    text = page.read_text()
    assert text.startswith("Before\n")
    assert text.endswith("After\n")
    assert "| Ladder, web | **8.00x** | 4x |" in text
    assert "2.00x" not in text
    assert "old" not in others.read_text()
    assert "Ladder, web" in ElementTree.parse(tmp_path / "performance.svg").getroot().itertext()
