"""Each way in which the API refuses a request: a code of `API_ERRORS` and a message template."""

from enum import Enum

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
    STORE_BUSY = (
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
