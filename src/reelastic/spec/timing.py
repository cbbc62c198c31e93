"""How an input's timestamps map to one timeline, and what is missing from that timeline.

Times here are seconds as floats: they come from measuring, and no frame grid is built on them.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from msgspec.structs import replace

from reelastic.spec.failures import Fault, JobError, JobWarning, WarningKind
from reelastic.spec.values import Value

TrackKind = Literal["video", "audio"]
LossKind = Literal[
    "lost",  # damaged, and filled in
    "skipped",  # damaged, in a format that has no timestamps to keep its place
    "concealed",  # decoded with errors
    "gap",  # not in the file, with no sign of damage
    "overlap",  # stamped for a time that earlier frames had taken
]

# With more than this share of a track lost, the result is not the same programme.
HEAVY_LOSS = 1 / 4
_NEVER_HEAVY = 0.5  # seconds
_ADJACENT = 0.03
_PLACES_NAMED = 5

_SENTENCES: dict[LossKind, str] = {
    "lost": "{whose} {track} is damaged for {places}; {filling}.",
    "skipped": "{whose} {track} is damaged for about {places}; the output leaves that out.",
    "concealed": "{whose} {track} is damaged for {places}; the output may show errors there.",
    "gap": "{whose} {track} has a gap of {places}; {filling}.",
    "overlap": "{whose} {track} timestamps overlap for {places}; the surplus is left out.",
}
_FILLING = {"video": "the output holds a picture there", "audio": "the output is silent there"}


class Part(Value, frozen=True):
    """The bytes of one file, of which an input may hold several end to end."""

    start: int = 0
    stop: int | None = None
    # Ranges, counted from `start`, at which the MP4 demuxer would give up.
    holes: tuple[tuple[int, int], ...] = ()
    stale_length: int | None = None  # the place of a WAV's length that leaves out later samples


class Shift(Value, frozen=True):
    """What is added to a stream's timestamps from a byte position on."""

    stream: int
    position: int
    offset: float
    # Closed gaps: a timestamp past the first number has the second as its offset instead.
    steps: tuple[tuple[float, float], ...] = ()


class Loss(Value, frozen=True):
    track: TrackKind
    kind: LossKind
    start: float  # from the input's time zero
    end: float
    input: int = 0


def merged(losses: Iterable[Loss]) -> list[Loss]:
    """Each stretch once, however many chunks or encodes met it. A gap at damage is damage."""

    def group(loss: Loss) -> tuple[int, str, str]:
        return loss.input, loss.track, "lost" if loss.kind == "gap" else loss.kind

    result: list[Loss] = []
    for loss in sorted(losses, key=lambda loss: (group(loss), loss.start)):
        last = result[-1] if result else None
        if last and group(last) == group(loss) and loss.start <= last.end + _ADJACENT:
            kind = last.kind if last.kind == loss.kind else "lost"
            result[-1] = replace(last, kind=kind, end=max(last.end, loss.end))
        else:
            result.append(loss)
    return result


def places(stretches: Sequence[tuple[float, float]]) -> str:
    """Of starts and lengths: "2.00 s at 10.00 s, 0.50 s at 31.20 s"."""
    named = [f"{length:.2f} s at {max(start, 0):.2f} s" for start, length in stretches]
    if rest := stretches[_PLACES_NAMED:]:
        total = sum(length for _, length in rest)
        return f"{', '.join(named[:_PLACES_NAMED])} and {total:.2f} s in {len(rest)} more places"
    return ", ".join(named)


def judge_losses(losses: Iterable[Loss], seconds: Mapping[int, float]) -> list[JobWarning]:
    """Warnings, or an error for heavy loss. `seconds` is how much of each input is used."""
    groups: dict[tuple[int, TrackKind, LossKind], list[tuple[float, float]]] = defaultdict(list)
    for loss in merged(losses):
        groups[loss.input, loss.track, loss.kind].append((loss.start, loss.end - loss.start))
    warnings = []
    for (number, track, kind), stretches in groups.items():
        whose = f"Input #{number + 1}'s" if len(seconds) > 1 else "The input's"
        skipped = groups.get((number, track, "skipped"), [])
        gone = sorted(groups.get((number, track, "lost"), []) + skipped)
        whole = seconds[number] + sum(length for _, length in skipped)
        if sum(length for _, length in gone) > max(_NEVER_HEAVY, whole * HEAVY_LOSS):
            raise JobError(
                Fault.DAMAGED,
                f"{whose} {track} is damaged for {places(gone)}, which is over a quarter of "
                f"{whole:.2f} s; upload it again.",
            )
        text = _SENTENCES[kind].format(
            whose=whose, track=track, places=places(stretches), filling=_FILLING[track]
        )
        lost = WarningKind.VIDEO_LOST if track == "video" else WarningKind.AUDIO_LOST
        warnings.append(JobWarning(WarningKind.TIMESTAMPS if kind == "overlap" else lost, text))
    return warnings
