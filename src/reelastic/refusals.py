"""Each way in which a request is refused, with AWS's code and status for it."""

from enum import Enum
from typing import NamedTuple


class ApiCode(NamedTuple):
    status: int
    title: str
    cause: str
    remedy: str
    retry: bool = False  # whether to repeat the request, with back-off


_SEE_LOG = "Retry with back-off. The server's log has the details under the request ID."

API_ERRORS = {
    "ValidationException": ApiCode(
        400,
        "Validation",
        "A value is missing or not allowed, or two values do not go together.",
        "Change what the message names.",
    ),
    "SerializationException": ApiCode(
        400,
        "Serialization",
        "The body is not JSON, or a value in it is of the wrong kind.",
        "Send a JSON object in UTF-8. Every scalar is a string, numbers and booleans too.",
    ),
    "ConditionalCheckFailedException": ApiCode(
        400,
        "Conditional Check Failed",
        "An idempotency key came back with a request other than the one it was first used for.",
        "Use a new `reelastic:idempotency-key` for each new job.",
    ),
    "IncompatibleVersionException": ApiCode(
        400,
        "Incompatible Version",
        "The path names an API version other than 2012-09-25.",
        "Use version 2012-09-25.",
    ),
    "IncompleteSignatureException": ApiCode(
        400,
        "Incomplete Signature",
        "The signature lacks a part, or does not cover the Host header.",
        "Sign with Signature Version 4, as every AWS SDK does.",
    ),
    "RequestExpired": ApiCode(
        400,
        "Request Expired",
        "The request's time is more than 15 minutes from the server's.",
        "Set both clocks right.",
    ),
    "MissingAuthenticationTokenException": ApiCode(
        403,
        "Missing Authentication Token",
        "The request is unsigned, or its access key is unknown or revoked.",
        "Use a key from `reelastic keys create`, not one of your AWS account's.",
    ),
    "AccessDeniedException": ApiCode(
        403,
        "Access Denied",
        "The signature is wrong, the key may not do this, or the preset is a system preset.",
        "Check the secret and the key's rights. A proxy must pass the Host header on unchanged.",
    ),
    "ResourceNotFoundException": ApiCode(
        404,
        "Resource Not Found",
        "No pipeline, preset or job has this ID.",
        "Check the ID. `reelastic import` brings in pipelines and presets with their old IDs.",
    ),
    "UnknownOperationException": ApiCode(
        404,
        "Unknown Operation",
        "No operation has this method and path.",
        "Give the client the server's address with no path after it.",
    ),
    "ResourceInUseException": ApiCode(
        409,
        "Resource In Use",
        "The pipeline still has unfinished jobs, or the job has already started.",
        "Wait for the jobs or cancel them. CancelJob with `Force` stops a running job.",
    ),
    "RequestEntityTooLargeException": ApiCode(
        413,
        "Request Too Large",
        "The body is larger than the limit.",
        "Send less, or raise REELASTIC_MAX_REQUEST_BYTES.",
    ),
    "LimitExceededException": ApiCode(
        429,
        "Limit Exceeded",
        "The quota of pipelines, presets or queued jobs is used up.",
        "Delete some, or raise REELASTIC_MAX_PIPELINES, REELASTIC_MAX_PRESETS or "
        "REELASTIC_MAX_QUEUED_JOBS.",
    ),
    "ThrottlingException": ApiCode(
        429,
        "Throttling",
        "The access key sent requests faster than its rate allows.",
        "Retry with back-off, or raise REELASTIC_REQUEST_RATE and REELASTIC_REQUEST_BURST.",
        retry=True,
    ),
    "ProvisionedThroughputExceededException": ApiCode(
        429,
        "Provisioned Throughput Exceeded",
        "Requests arrive faster than the database can store them.",
        "Retry with back-off. If it lasts, use a faster disk or PostgreSQL.",
        retry=True,
    ),
    "InternalFailure": ApiCode(
        500, "Internal Failure", "A write to the database failed.", _SEE_LOG, retry=True
    ),
    "InternalServerError": ApiCode(
        500, "Internal Server Error", "A stored record cannot be read.", _SEE_LOG, retry=True
    ),
    "InternalServiceException": ApiCode(
        500,
        "Internal Service",
        "The operation met a fault that it did not expect.",
        _SEE_LOG,
        retry=True,
    ),
    "ServiceUnavailableException": ApiCode(
        500,
        "Service Unavailable",
        "The database is away, or the server is shutting down.",
        "Retry with back-off.",
        retry=True,
    ),
}

_DENIED = "AccessDeniedException"
_NOT_FOUND = "ResourceNotFoundException"
_IN_USE = "ResourceInUseException"
_LIMIT = "LimitExceededException"
_FULL = "The account already has the maximum number of "
_INTERNAL = "The server encountered an internal error trying to fulfill the request."


class Refusal(Enum):
    INVALID = "ValidationException", ""
    UNREADABLE = "SerializationException", ""
    CONDITION_FAILED = "ConditionalCheckFailedException", "The conditional request failed."
    WRONG_VERSION = (
        "IncompatibleVersionException",
        "The API version {version} is not supported. Use 2012-09-25.",
    )
    INCOMPLETE_SIGNATURE = (
        "IncompleteSignatureException",
        "The request signature does not conform to AWS standards.",
    )
    EXPIRED = (
        "RequestExpired",
        "The request has expired: it was signed at {signed}, and the server's time is {now}.",
    )
    UNKNOWN_KEY = (
        "MissingAuthenticationTokenException",
        "The request must contain a valid (registered) AWS Access Key ID.",
    )
    WRONG_SIGNATURE = (
        _DENIED,
        "General authentication failure. The client did not correctly sign the request.",
    )
    NOT_ALLOWED = (
        _DENIED,
        "Access key {key} is not authorized to perform: elastictranscoder:{action} on resource: "
        "{resource}",
    )
    SYSTEM_PRESET = (
        _DENIED,
        "Deleting a system preset is not allowed: account={account}, presetId={id}.",
    )
    NOT_FOUND = _NOT_FOUND, "The specified {resource} could not be found: {id}."
    JOB_NOT_FOUND = _NOT_FOUND, "The specified job was not found: account={account}, jobId={id}."
    PIPELINE_NOT_FOUND = (
        _NOT_FOUND,
        "The specified pipeline was not found: account={account}, pipelineId={id}.",
    )
    PRESET_NOT_FOUND = (
        _NOT_FOUND,
        "The specified preset was not found: account={account}, presetId={id}",
    )
    UNKNOWN_OPERATION = "UnknownOperationException", "No operation has this method and path."
    IN_USE = _IN_USE, "The {resource} was already in use: accountId={account}, resourceId={id}."
    PIPELINE_HAS_JOBS = (
        _IN_USE,
        "The pipeline contains active jobs: account={account}, pipeline={id}.",
    )
    TOO_LARGE = (
        "RequestEntityTooLargeException",
        "The request body is larger than {maximum} bytes.",
    )
    TOO_MANY_PIPELINES = (
        _LIMIT,
        _FULL + "pipelines allowed: account={account}, maximum number of pipelines={maximum}",
    )
    TOO_MANY_PRESETS = (
        _LIMIT,
        _FULL + "presets allowed: account={account}, maximum number of presets={maximum}",
    )
    TOO_MANY_JOBS = (
        _LIMIT,
        _FULL + "jobs per pipeline in the backlog: account={account}, "
        "maximum number of jobs in backlog for pipeline={maximum}",
    )
    THROTTLED = "ThrottlingException", "Rate of requests exceeds the allowed throughput."
    DATABASE_BUSY = (
        "ProvisionedThroughputExceededException",
        "You exceeded your maximum allowed provisioned throughput.",
    )
    WRITE_FAILED = "InternalFailure", _INTERNAL
    BAD_RECORD = "InternalServerError", _INTERNAL
    UNEXPECTED = "InternalServiceException", _INTERNAL
    UNAVAILABLE = "ServiceUnavailableException", "The service is currently unavailable or busy."

    def __init__(self, code: str, message: str) -> None:
        self.code = code
        self.message = message


class ApiError(Exception):
    """Refuses a request. `cause` follows the catalogue's message."""

    def __init__(self, refusal: Refusal, cause: str = "", **fields: object) -> None:
        self.refusal = refusal
        self.code = refusal.code
        self.status = API_ERRORS[refusal.code].status
        self.message = " ".join(filter(None, [refusal.message.format(**fields), cause]))
        super().__init__(self.message)

    @property
    def body(self) -> dict[str, str]:
        # The original capitalised the key for this one error.
        return {"Message" if self.refusal is Refusal.UNREADABLE else "message": self.message}


def invalid(message: str) -> ApiError:
    return ApiError(Refusal.INVALID, message)
