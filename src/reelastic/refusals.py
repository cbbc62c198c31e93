"""Each way in which a request is refused. Each front end has its own codes for these kinds."""

from enum import Enum, auto
from typing import NamedTuple

import msgspec


class Refusal(Enum):
    INVALID = auto()
    UNREADABLE = auto()
    UNPROCESSABLE = auto()
    CONDITION_FAILED = auto()
    WRONG_VERSION = auto()
    INCOMPLETE_SIGNATURE = auto()
    EXPIRED = auto()
    UNKNOWN_KEY = auto()
    WRONG_SIGNATURE = auto()
    NOT_ALLOWED = auto()
    SYSTEM_PRESET = auto()
    NOT_FOUND = auto()
    NO_FILE = auto()
    FILE_DENIED = auto()
    JOB_NOT_FOUND = auto()
    PIPELINE_NOT_FOUND = auto()
    PRESET_NOT_FOUND = auto()
    UNKNOWN_OPERATION = auto()
    IN_USE = auto()
    CONFLICT = auto()
    PIPELINE_HAS_JOBS = auto()
    TOO_LARGE = auto()
    QUOTA = auto()
    TOO_MANY_PIPELINES = auto()
    TOO_MANY_PRESETS = auto()
    TOO_MANY_JOBS = auto()
    THROTTLED = auto()
    DATABASE_BUSY = auto()
    WRITE_FAILED = auto()
    BAD_RECORD = auto()
    UNEXPECTED = auto()
    UNAVAILABLE = auto()

    @property
    def message(self) -> str:
        """A `str.format` template; empty where the cause says it all."""
        return _MESSAGES.get(self, "")


_FULL = "The account already has the maximum number of "
_INTERNAL = "The server encountered an internal error trying to fulfill the request."
# Applications match on AWS's wording.
_MESSAGES = {
    Refusal.CONDITION_FAILED: "The conditional request failed.",
    Refusal.WRONG_VERSION: "The API version {version} is not supported. Use {supported}.",
    Refusal.INCOMPLETE_SIGNATURE: "The request signature does not conform to AWS standards.",
    Refusal.EXPIRED: (
        "The request has expired: it was signed at {signed}, and the server's time is {now}."
    ),
    Refusal.UNKNOWN_KEY: "The request must contain a valid (registered) AWS Access Key ID.",
    Refusal.WRONG_SIGNATURE: (
        "General authentication failure. The client did not correctly sign the request."
    ),
    Refusal.NOT_ALLOWED: (
        "Access key {key} is not authorized to perform: {action} on resource: {resource}"
    ),
    Refusal.SYSTEM_PRESET: (
        "Deleting a system preset is not allowed: account={account}, presetId={id}."
    ),
    Refusal.NOT_FOUND: "The specified {resource} could not be found: {id}.",
    Refusal.JOB_NOT_FOUND: "The specified job was not found: account={account}, jobId={id}.",
    Refusal.PIPELINE_NOT_FOUND: (
        "The specified pipeline was not found: account={account}, pipelineId={id}."
    ),
    Refusal.PRESET_NOT_FOUND: (
        "The specified preset was not found: account={account}, presetId={id}"
    ),
    Refusal.UNKNOWN_OPERATION: "No operation has this method and path.",
    Refusal.IN_USE: "The {resource} was already in use: accountId={account}, resourceId={id}.",
    Refusal.PIPELINE_HAS_JOBS: (
        "The pipeline contains active jobs: account={account}, pipeline={id}."
    ),
    Refusal.TOO_LARGE: "The request body is larger than {maximum} bytes.",
    Refusal.TOO_MANY_PIPELINES: (
        _FULL + "pipelines allowed: account={account}, maximum number of pipelines={maximum}"
    ),
    Refusal.TOO_MANY_PRESETS: (
        _FULL + "presets allowed: account={account}, maximum number of presets={maximum}"
    ),
    Refusal.TOO_MANY_JOBS: (
        _FULL + "jobs per pipeline in the backlog: account={account}, "
        "maximum number of jobs in backlog for pipeline={maximum}"
    ),
    Refusal.THROTTLED: "Rate of requests exceeds the allowed throughput.",
    Refusal.DATABASE_BUSY: "You exceeded your maximum allowed provisioned throughput.",
    Refusal.WRITE_FAILED: _INTERNAL,
    Refusal.BAD_RECORD: _INTERNAL,
    Refusal.UNEXPECTED: _INTERNAL,
    Refusal.UNAVAILABLE: "The service is currently unavailable or busy.",
}


class ApiError(Exception):
    """Refuses a request. `cause` follows the kind's message."""

    def __init__(self, refusal: Refusal, cause: str = "", **fields: object) -> None:
        self.refusal, self.cause, self.fields = refusal, cause, fields
        self.message = self.worded(refusal.message)
        super().__init__(self.message)

    def worded(self, template: str) -> str:
        return " ".join(filter(None, [template.format(**self.fields), self.cause]))


def invalid(message: str) -> ApiError:
    return ApiError(Refusal.INVALID, message)


def decode_body(body: bytes) -> object:
    try:
        return msgspec.json.decode(body or b"{}")
    except msgspec.DecodeError as error:
        raise ApiError(Refusal.UNREADABLE, f"The body cannot be read: {error}.") from None
    except UnicodeDecodeError:
        raise ApiError(Refusal.UNREADABLE, "The body is not UTF-8.") from None
    except RecursionError:
        raise ApiError(Refusal.UNREADABLE, "The body is nested too deeply.") from None


class ApiCode(NamedTuple):
    """One of an API's error codes."""

    refusals: tuple[Refusal, ...]  # that get it
    status: int
    title: str
    cause: str
    remedy: str
    retry: bool = False  # whether to repeat the request, with back-off


class ErrorReply(NamedTuple):
    status: int
    code: str
    body: dict[str, str]
