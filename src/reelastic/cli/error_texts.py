"""The catalogue as people read it: in the terminal, and as docs/errors.md."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from reelastic.frontends.elastictranscoder import warnings
from reelastic.frontends.elastictranscoder.api_errors import API_ERRORS
from reelastic.frontends.elastictranscoder.errors import JOB_ERRORS, Entry
from reelastic.frontends.elastictranscoder.warnings import PIPELINE_WARNINGS
from reelastic.frontends.mediaconvert import api_errors as mc_api
from reelastic.frontends.mediaconvert import errors as mc
from reelastic.refusals import ApiCode, Refusal

_API, _JOBS, _PIPELINES = "API errors", "Job errors", "Pipeline warnings"
_MC_API, _MC_JOBS, _MC_WARNINGS = (
    f"MediaConvert {heading}" for heading in ("API errors", "job errors", "job warnings")
)

_OPENING = """\
# Errors

A request that cannot be carried out gets an [API error](#api-errors) at once. A job that was
accepted and then fails gets a [job error](#job-errors) on each output that failed. MediaConvert
has its own [API errors](#mediaconvert-api-errors) and [job errors](#mediaconvert-job-errors).
`reelastic errors CODE` explains one code, and `reelastic errors --markdown` writes this page.

## How to retry

- Repeat a request only after an error marked for retry below, or a broken connection. Wait 50 ms,
  double the wait each time, and give up after about a minute. `reelastic.client()` does this.
- [Repeating CreateJob](api.md#repeating-createjob) is safe with boto3 and JavaScript v3. Other
  clients need an idempotency key.
- The service retries transient faults by itself before it fails a job. To run a failed job again,
  create a new one. Leave out the outputs that completed, or they will meet 3002.
"""
_INTRODUCTIONS = {
    _API: """\
The code is in the header `x-amzn-ErrorType` and the text in the body's `message`. The header
`x-amzn-RequestId` finds the request in the server's log.""",
    _JOBS: """\
A failed output or playlist has the Status `Error` and the StatusDetail `<code> <uuid>: <message>`,
often with one more sentence on the cause. It leaves nothing in the bucket. The job's other outputs
go on, and the job ends as `Error`.""",
    _PIPELINES: """\
CreatePipeline, ReadPipeline and UpdatePipeline return these in `Warnings`. The pipeline is saved
all the same.""",
    _MC_API: """\
They travel as Elastic Transcoder's do. Every SDK repeats CreateJob safely, with its
`ClientRequestToken`.""",
    _MC_JOBS: """\
A failed job has the status `ERROR`, an `errorCode` and an `errorMessage`, in GetJob and in its
event. It leaves nothing in any bucket, and objects that it would have replaced stay as they were.
`{text}` is one or two sentences on the cause and the remedy.""",
    _MC_WARNINGS: """\
The job is `COMPLETE`. GetJob counts them in `warnings` and has their texts in `messages.warning`,
and each sends a `NEW_WARNING` event.""",
}
_CLOSING = f"""\
## Job warnings

A warning has no code. The output is `Complete`, and its StatusDetail holds the text. The original's
three keep their wording:

- {warnings.WARNING_CLIP_SHORTENED}
- {warnings.WARNING_CHANNELS.format(found="6", wanted="2")}
- {warnings.WARNING_PEAK_BIT_RATE}
"""


class Explanation(NamedTuple):
    code: str
    title: str
    messages: list[str]
    cause: str
    remedy: str
    retry: str
    status: int | None = None


def explanations() -> dict[str, list[Explanation]]:
    """By heading."""
    return {
        _API: list(_api_errors(API_ERRORS, lambda refusal: refusal.message)),
        _JOBS: [
            _numbered(code, entry, "Yes, as a new job." if entry.retry else "No.")
            for code, entry in JOB_ERRORS.items()
        ],
        _PIPELINES: [
            _numbered(code, entry, "No need.") for code, entry in PIPELINE_WARNINGS.items()
        ],
        _MC_API: list(_api_errors(mc_api.API_ERRORS, mc_api.template_of)),
        _MC_JOBS: [
            Explanation(
                str(code),
                entry.title,
                list(dict.fromkeys(mc.MESSAGES[f] for f in entry.faults if f in mc.MESSAGES)),
                entry.cause,
                entry.remedy,
                "Yes, as a new job." if entry.retry else "No.",
            )
            for code, entry in mc.JOB_ERRORS.items()
        ],
        _MC_WARNINGS: [
            Explanation(str(code), "Warning", [], entry.cause, "Check the output.", "No need.")
            for code, entry in mc.WARNINGS.items()
        ],
    }


def markdown_page() -> str:
    sections = [
        f"## {heading}\n\n{_INTRODUCTIONS[heading]}\n\n"
        "| Code | Cause | Remedy | Retry | Message |\n|---|---|---|---|---|\n"
        + "".join(map(_row, group))
        for heading, group in explanations().items()
    ]
    return "\n".join([_OPENING, *sections[:3], _CLOSING, *sections[3:]])


def _api_errors(
    codes: dict[str, ApiCode], template_of: Callable[[Refusal], str]
) -> Iterator[Explanation]:
    for code, error in codes.items():
        messages = list(dict.fromkeys(filter(None, map(template_of, error.refusals))))
        retry = "Yes, with back-off." if error.retry else "No."
        yield Explanation(
            code, error.title, messages, error.cause, error.remedy, retry, error.status
        )


def _numbered(code: int, entry: Entry, retry: str) -> Explanation:
    messages = [entry.message] if entry.message else []
    return Explanation(str(code), entry.title, messages, entry.cause, entry.remedy, retry)


def _row(error: Explanation) -> str:
    name = f"`{error.code}` {error.status or error.title}"
    messages = "<br>".join(f"`{message}`" for message in error.messages) or "Names the value."
    return f"| {name} | {error.cause} | {error.remedy} | {error.retry} | {messages} |\n"
