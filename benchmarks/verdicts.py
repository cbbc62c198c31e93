"""A contender's figures over a group of clips, and the goals that they miss."""

from collections.abc import Iterator, Sequence
from statistics import fmean, geometric_mean
from typing import NamedTuple

from benchmarks.results import CLEAR, FIXED, OURS, PEER, SECOND_API, Comparison, Results

MEAN_VMAF_LOSS, WORST_VMAF_LOSS, SSIM_LOSS, SIZE_GAIN = 0.5, 1.5, 0.003, 1.05
START_UP_SECONDS = 0.3  # what `transcode` may take longer than FFmpeg
TARGET_MISS, SHARE_OF_FIXED = 2, 2 / 3  # for a quality that is asked for
SAME_TIME = 1.1


class Summary(NamedTuple):
    """Times, sizes and quality are relative to FFmpeg at its default speed."""

    who: str
    ratio: float
    seconds: float
    cpu_seconds: float
    memory_bytes: int
    size: float
    largest_size: float
    vmaf: float | None
    worst_vmaf: float | None
    ssim: float | None

    def quality_losses(self) -> Iterator[str]:
        if self.vmaf is not None and self.vmaf < -MEAN_VMAF_LOSS:
            yield f"mean VMAF-NEG {self.vmaf:+.2f}"
        if self.worst_vmaf is not None and self.worst_vmaf < -WORST_VMAF_LOSS:
            yield f"VMAF-NEG {self.worst_vmaf:+.2f} on one clip"
        if self.ssim is not None and self.ssim < -SSIM_LOSS:
            yield f"mean SSIM {self.ssim:+.4f}"
        if self.largest_size > SIZE_GAIN:
            yield f"size {self.largest_size - 1:+.1%} on one clip"


def summarise(group: Sequence[Comparison], who: str) -> Summary:
    pairs = [(each.runs[who], each.runs[PEER]) for each in group if who in each.runs]
    scored = [(run.quality, peer.quality) for run, peer in pairs if run.quality and peer.quality]
    vmafs = [own.vmaf - peers.vmaf for own, peers in scored]
    sizes = [run.size / peer.size for run, peer in pairs]
    return Summary(
        who,
        geometric_mean(peer.usage.seconds / run.usage.seconds for run, peer in pairs),
        sum(run.usage.seconds for run, _ in pairs),
        sum(run.usage.cpu_seconds for run, _ in pairs),
        max(run.usage.memory_bytes for run, _ in pairs),
        geometric_mean(sizes),
        max(sizes),
        fmean(vmafs) if scored else None,
        min(vmafs, default=None),
        fmean(own.ssim - peers.ssim for own, peers in scored) if scored else None,
    )


def summaries(group: Sequence[Comparison]) -> list[Summary]:
    return [summarise(group, who) for who in {who: None for each in group for who in each.runs}]


def groups(results: Results) -> dict[str, list[Comparison]]:
    found: dict[str, list[Comparison]] = {}
    for comparison in results.comparisons.values():
        found.setdefault(comparison.group, []).append(comparison)
    return found


def scores(group: Sequence[Comparison]) -> dict[str, float]:
    """The service's VMAF-NEG, by clip."""
    return {each.clip: quality.vmaf for each in group if (quality := each.runs[OURS].quality)}


def share_of_fixed(group: Sequence[Comparison]) -> float:
    ours, fixed = (sum(each.runs[who].size for each in group) for who in (OURS, FIXED))
    return ours / fixed


def missed(group: Sequence[Comparison]) -> Iterator[str]:
    by_who = {summary.who: summary for summary in summaries(group)}
    ours, goal, target = by_who[OURS], group[0].goal, group[0].target
    if ours.ratio < goal:
        yield f"{ours.ratio:.2f}x against a goal of {goal:g}x"
    if target is None:
        yield from ours.quality_losses()
    else:
        for clip, vmaf in scores(group).items():
            if abs(vmaf - target) > TARGET_MISS:
                yield f"VMAF-NEG {vmaf:.1f} on {clip}"
    if FIXED in by_who and (share := share_of_fixed(group)) > SHARE_OF_FIXED:
        yield f"{share:.0%} of the bytes of a fixed bit rate"
    if CLEAR in by_who and (cost := by_who[CLEAR].ratio / ours.ratio) > SAME_TIME:
        yield f"encryption adds {cost - 1:.0%} to the time"
    if SECOND_API in by_who and (cost := ours.ratio / by_who[SECOND_API].ratio) > SAME_TIME:
        yield f"MediaConvert's API takes {cost - 1:.0%} longer"
    if command := by_who.get("transcode"):
        late = (command.seconds - by_who[PEER].seconds) / len(group)
        if late > START_UP_SECONDS:
            yield f"`transcode` takes {late:.2f} s longer than FFmpeg"
    if (best := by_who.get("best")) and ((best.vmaf or 0) <= 0 or any(best.quality_losses())):
        yield "effort `best` does not beat FFmpeg at the same size"


def shortfalls(results: Results) -> Iterator[str]:
    for name, group in groups(results).items():
        if reasons := list(missed(group)):
            yield f"{name}: {'; '.join(reasons)}"
    for figure in results.figures.values():
        if not figure.met:
            yield f"{figure.name}: {figure.value:,.2f} {figure.unit}"
    for name, reason in results.failures.items():
        yield f"{name} did not run: {reason}"
