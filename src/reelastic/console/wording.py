"""Refusals and failures, in words for a person. The APIs keep AWS's, on which programs match."""

from typing import NamedTuple

from reelastic.frontends.elastictranscoder.api_errors import API_ERRORS, error_reply
from reelastic.refusals import ApiError, Refusal
from reelastic.spec.failures import Failure, JobError

_FULL = "There are {maximum} %s, the most that %s allows."
_MESSAGES = {
    Refusal.NOT_ALLOWED: "This access key is not authorized to do that ({action}).",
    Refusal.NOT_FOUND: "The {resource} was not found: {id}",
    Refusal.JOB_NOT_FOUND: "The job was not found: {id}",
    Refusal.PIPELINE_NOT_FOUND: "The pipeline was not found: {id}",
    Refusal.PRESET_NOT_FOUND: "The preset was not found: {id}",
    Refusal.PIPELINE_HAS_JOBS: "The pipeline has unfinished jobs; wait for them or stop them.",
    Refusal.TOO_LARGE: "That is larger than the {maximum:,} bytes that the server takes.",
    Refusal.TOO_MANY_PIPELINES: _FULL % ("pipelines", "REELASTIC_MAX_PIPELINES"),
    Refusal.TOO_MANY_JOBS: _FULL % ("queued jobs", "REELASTIC_MAX_QUEUED_JOBS"),
    Refusal.DATABASE_BUSY: "The database is busy. Try again in a moment.",
}
_TITLES = {403: "Not allowed", 404: "Not found", 429: "Too much", 503: "Not available"}


class Problem(NamedTuple):
    status: int
    title: str
    message: str


def explain(error: ApiError | JobError) -> Problem:
    if isinstance(error, JobError):
        return Problem(400, "Storage problem", plainly(error.failure))
    if error.refusal is Refusal.UNAVAILABLE:
        return Problem(503, _TITLES[503], error.cause or error.message)
    status = API_ERRORS[error_reply(error).code].status
    title = _TITLES.get(status, "Something went wrong" if status >= 500 else "Not accepted")
    return Problem(status, title, error.worded(_MESSAGES.get(error.refusal, error.refusal.message)))


def plainly(failure: Failure) -> str:
    bucket, key = failure.fields.get("bucket"), failure.fields.get("key")
    message = failure.message.replace(f"bucket={bucket}, key={key}", f"{bucket}/{key}")
    return message.replace(f"bucket={bucket}", f"{bucket}").replace("he object", "he file", 1)
