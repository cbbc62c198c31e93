"""Rules for the parts of inputs that a job takes."""

from reelastic.frontends.elastictranscoder.rules.problems import Problems
from reelastic.frontends.elastictranscoder.wire.job import Job, TimeSpan
from reelastic.spec.times import parse_time

_DAY = 24 * 3600


def clip_problems(job: Job) -> Problems:
    input_spans = [source.time_span for source in job.inputs if source.time_span]
    output_spans = [
        clip.time_span
        for output in job.outputs
        for clip in output.composition or []
        if clip.time_span
    ]
    if output_spans and (input_spans or len(job.inputs) > 1):
        yield "Composition cannot be combined with an input's TimeSpan or with several inputs."
    for span in input_spans + output_spans:
        yield from _span_problems(span)


def time_problems(field: str, time: str | None) -> Problems:
    if time and abs(parse_time(time)) >= _DAY:
        yield f"{field} must be at most 86399.999 seconds, not {time}."


def _span_problems(span: TimeSpan) -> Problems:
    yield from time_problems("TimeSpan:StartTime", span.start_time)
    yield from time_problems("TimeSpan:Duration", span.duration)
    if span.duration and not parse_time(span.duration):
        yield "TimeSpan:Duration must be more than 0; leave it out to take the rest of the input."
