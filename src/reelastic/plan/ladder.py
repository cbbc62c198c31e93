"""Fits the rungs of a ladder to the size of the input and to what its content costs."""

import math
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from functools import cache
from operator import itemgetter

from msgspec.structs import replace

from reelastic.plan.framing import framed, leading, pictures_of
from reelastic.plan.geometry import even, lay_out
from reelastic.plan.timeline import Timeline, make_timeline
from reelastic.plan.video import frame_rate
from reelastic.spec.facts import MediaFacts, Size
from reelastic.spec.failures import Failure, Fault, JobError
from reelastic.spec.job import JobSpec, Sizing, VideoSpec
from reelastic.spec.plan import Complexity, Cut
from reelastic.spec.quality import Ladder, Rung

_SHORT_SIDES = (2160, 1440, 1080, 720, 540, 432, 360, 270, 216, 144)
# Apple's authoring rules put neighbours 1.5 to 2 times apart in bit rate.
_STEP = 1.8
_UNLIKE = Fraction(5, 4)  # in area; closer sizes would be one rendition twice
_LEVEL_FACTOR = 1.35  # in bit rate, from one level to the next
_MEASURED_LEVEL = 7
_RELATIVE_COSTS = {"H.265": 0.7, "vp9": 0.7, "av1": 0.6}  # H.264's is 1
_HEADROOM = 2  # of a rung's maximum over its expected rate, for scenes harder than the excerpts
_AMPLE_BITS = 0.25  # for each pixel: the top rung's room for scenes that no excerpt showed


Measure = Callable[[tuple[Cut, ...]], Complexity]


def fit_ladders(
    spec: JobSpec, inputs: Sequence[MediaFacts], measure: Measure, max_seconds: int
) -> dict[int, tuple[Rung, ...] | Failure]:
    """By the index of the output."""
    fitted: dict[int, tuple[Rung, ...] | Failure] = {}
    for index, output in enumerate(spec.outputs):
        if output.ladder and output.video:
            try:
                timeline = make_timeline(spec, output, inputs, max_seconds)
                fitted[index] = _fit(output.ladder, output.video, timeline, measure)
            except JobError as error:
                fitted[index] = error.failure
    return fitted


def _fit(
    ladder: Ladder, video: VideoSpec, timeline: Timeline, measure: Measure
) -> tuple[Rung, ...]:
    """Each rung has the ladder's quality at its own size, so size is what sets its bit rate."""
    lead = leading(pictures := pictures_of(timeline, video.rotation), timeline)
    if video.framing:
        framing = replace(video.framing, width=None, height=None)
        source = framed(framing, (), pictures, _without_graphics(timeline), {})[0][0].frame
    else:
        source = lay_out(lead.shown, Sizing())[0].frame
    rate = float(frame_rate(lead.facts.rate, video))
    complexity = measure(timeline.cuts)
    cost = _RELATIVE_COSTS.get(video.codec, 1) * _LEVEL_FACTOR ** (ladder.level - _MEASURED_LEVEL)
    return choose_rungs(ladder, source, rate, complexity._replace(rate=complexity.rate * cost))


def choose_rungs(
    ladder: Ladder, source: Size, frames_per_second: float, complexity: Complexity
) -> tuple[Rung, ...]:
    sizes = _candidates(ladder, source)
    top, exponent = sizes[0], complexity.exponent
    need = complexity.rate * (_area(top) / complexity.area) ** exponent
    highest = max(min(need, ladder.max_bit_rate), 1)
    expected = {size: highest * (_area(size) / _area(top)) ** exponent for size in sizes}
    ample = max(_HEADROOM * need, _AMPLE_BITS * _area(top) * frames_per_second)
    rungs = [Rung(top, round(min(max(ample, ladder.min_bit_rate), ladder.max_bit_rate)))]
    for size in _lower_sizes(ladder, expected):
        above = rungs[-1]
        share = (_area(size) / _area(above.size)) ** exponent
        most = _HEADROOM * max(expected[size], ladder.min_bit_rate)
        rungs.append(Rung(size, round(min(most, share * above.max_bit_rate))))
    return tuple(rungs)


def _lower_sizes(ladder: Ladder, rates: Mapping[Size, float]) -> tuple[Size, ...]:
    """Those whose bit rates come nearest to even steps from the first size's to the minimum."""
    top, *others = rates
    lowest = max(ladder.min_bit_rate, min(rates.values()))
    step = max(_STEP, (rates[top] / lowest) ** (1 / max(ladder.most_rungs - 1, 1)))

    @cache
    def best(above: Size, first: int, spare: int) -> tuple[float, tuple[Size, ...]]:
        """The squared misses of the best way on, from `others[first]` down, and its sizes."""
        ways = []
        for number, size in enumerate(others[first:], first):
            is_required = size in ladder.required
            if is_required or (spare > 0 and rates[above] > lowest and _differ(above, size)):
                misses, rest = best(size, number + 1, spare - (not is_required))
                miss = math.log(rates[above] / rates[size] / step)
                ways.append((misses + miss**2, (size, *rest)))
            if is_required:
                break
        else:
            ways.append((math.log(rates[above] / lowest) ** 2, ()))
        return min(ways, key=itemgetter(0))

    return best(top, 0, ladder.most_rungs - 1 - sum(size in ladder.required for size in others))[1]


def _without_graphics(timeline: Timeline) -> Timeline:
    """Their images are measured later."""
    inputs = tuple(replace(each, graphics=()) for each in timeline.spec.inputs)
    return timeline._replace(spec=replace(timeline.spec, inputs=inputs))


def _candidates(ladder: Ladder, source: Size) -> Sequence[Size]:
    """From the largest down."""
    width, height = ladder.max_width, ladder.max_height
    if width and height and (width < height) != (source.width < source.height):
        width, height = height, width
    factor = min(
        Fraction(width or source.width, source.width),
        Fraction(height or source.height, source.height),
        Fraction(1),
    )
    top = _scaled(source, factor)
    short = min(source.width, source.height)
    usual = [_scaled(source, Fraction(side, short)) for side in _SHORT_SIDES]
    least = _area(ladder.smallest) if ladder.smallest else 0
    usual = [size for size in usual if least <= _area(size) < _area(top)]
    # A frame of another shape is padded, so one side that fits keeps the picture from growing.
    given = [
        size
        for size in (*ladder.required, *ladder.allowed)
        if size.width <= top.width or size.height <= top.height
    ]
    if ladder.allowed and not given:
        raise JobError(
            Fault.INVALID,
            f"Every allowed size would enlarge the picture, which is {top.width}x{top.height}; "
            "allow a smaller one.",
        )
    sizes = given if ladder.allowed else [*given, top, *usual]
    if not ladder.allowed:
        sizes = [s for s in sizes if s in (*given, top) or all(_differ(s, g) for g in given)]
    return sorted(dict.fromkeys(sizes), key=_area, reverse=True)


def _scaled(size: Size, factor: Fraction) -> Size:
    return Size(even(size.width * factor), even(size.height * factor))


def _area(size: Size) -> int:
    return size.width * size.height


def _differ(one: Size, other: Size) -> bool:
    smaller, larger = sorted((_area(one), _area(other)))
    return larger >= _UNLIKE * smaller
