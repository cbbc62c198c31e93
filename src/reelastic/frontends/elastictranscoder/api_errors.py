"""This API's code and status for each way in which a request is refused."""

from reelastic.refusals import ApiCode, ApiError, ErrorReply, Refusal

_SEE_LOG = "Retry with back-off. The server's log has the details under the request ID."

API_ERRORS = {
    "ValidationException": ApiCode(
        (Refusal.INVALID, Refusal.UNPROCESSABLE),
        400,
        "Validation",
        "A value is missing or not allowed, or two values do not go together.",
        "Change what the message names.",
    ),
    "SerializationException": ApiCode(
        (Refusal.UNREADABLE,),
        400,
        "Serialization",
        "The body is not JSON, or a value in it is of the wrong kind.",
        "Send a JSON object in UTF-8. Every scalar is a string, numbers and booleans too.",
    ),
    "ConditionalCheckFailedException": ApiCode(
        (Refusal.CONDITION_FAILED,),
        400,
        "Conditional Check Failed",
        "An idempotency key came back with a request other than the one it was first used for.",
        "Use a new `reelastic:idempotency-key` for each new job.",
    ),
    "IncompatibleVersionException": ApiCode(
        (Refusal.WRONG_VERSION,),
        400,
        "Incompatible Version",
        "The path names an API version that the server lacks.",
        "Use version 2012-09-25, or 2017-08-29 for MediaConvert.",
    ),
    "IncompleteSignatureException": ApiCode(
        (Refusal.INCOMPLETE_SIGNATURE,),
        400,
        "Incomplete Signature",
        "The signature lacks a part, or does not cover the Host header.",
        "Sign with Signature Version 4, as every AWS SDK does.",
    ),
    "RequestExpired": ApiCode(
        (Refusal.EXPIRED,),
        400,
        "Request Expired",
        "The request's time is more than 15 minutes from the server's.",
        "Set both clocks right.",
    ),
    "MissingAuthenticationTokenException": ApiCode(
        (Refusal.UNKNOWN_KEY,),
        403,
        "Missing Authentication Token",
        "The request is unsigned, or its access key is unknown or revoked.",
        "Use a key from `reelastic keys create`, not one of your AWS account's.",
    ),
    "AccessDeniedException": ApiCode(
        (Refusal.WRONG_SIGNATURE, Refusal.NOT_ALLOWED, Refusal.FILE_DENIED, Refusal.SYSTEM_PRESET),
        403,
        "Access Denied",
        "The signature is wrong, the key may not do this, or the preset is a system preset.",
        "Check the secret and the key's rights. A proxy must pass the Host header on unchanged.",
    ),
    "ResourceNotFoundException": ApiCode(
        (
            Refusal.NOT_FOUND,
            Refusal.NO_FILE,
            Refusal.JOB_NOT_FOUND,
            Refusal.PIPELINE_NOT_FOUND,
            Refusal.PRESET_NOT_FOUND,
        ),
        404,
        "Resource Not Found",
        "No pipeline, preset or job has this ID.",
        "Check the ID. `reelastic import` brings in pipelines and presets with their old IDs.",
    ),
    "UnknownOperationException": ApiCode(
        (Refusal.UNKNOWN_OPERATION,),
        404,
        "Unknown Operation",
        "No operation has this method and path.",
        "Give the client the server's address with no path after it.",
    ),
    "ResourceInUseException": ApiCode(
        (Refusal.IN_USE, Refusal.PIPELINE_HAS_JOBS, Refusal.CONFLICT),
        409,
        "Resource In Use",
        "The pipeline still has unfinished jobs, or the job has already started.",
        "Wait for the jobs or cancel them. CancelJob with `Force` stops a running job.",
    ),
    "RequestEntityTooLargeException": ApiCode(
        (Refusal.TOO_LARGE,),
        413,
        "Request Too Large",
        "The body is larger than the limit.",
        "Send less, or raise REELASTIC_MAX_REQUEST_BYTES.",
    ),
    "LimitExceededException": ApiCode(
        (
            Refusal.TOO_MANY_PIPELINES,
            Refusal.TOO_MANY_PRESETS,
            Refusal.TOO_MANY_JOBS,
            Refusal.QUOTA,
        ),
        429,
        "Limit Exceeded",
        "The quota of pipelines, presets or queued jobs is used up.",
        "Delete some, or raise REELASTIC_MAX_PIPELINES, REELASTIC_MAX_PRESETS or "
        "REELASTIC_MAX_QUEUED_JOBS.",
    ),
    "ThrottlingException": ApiCode(
        (Refusal.THROTTLED,),
        429,
        "Throttling",
        "The access key sent requests faster than its rate allows.",
        "Retry with back-off, or raise REELASTIC_REQUEST_RATE and REELASTIC_REQUEST_BURST.",
        retry=True,
    ),
    "ProvisionedThroughputExceededException": ApiCode(
        (Refusal.DATABASE_BUSY,),
        429,
        "Provisioned Throughput Exceeded",
        "Requests arrive faster than the database can store them.",
        "Retry with back-off. If it lasts, use a faster disk or PostgreSQL.",
        retry=True,
    ),
    "InternalFailure": ApiCode(
        (Refusal.WRITE_FAILED,),
        500,
        "Internal Failure",
        "A write to the database failed.",
        _SEE_LOG,
        retry=True,
    ),
    "InternalServerError": ApiCode(
        (Refusal.BAD_RECORD,),
        500,
        "Internal Server Error",
        "A stored record cannot be read.",
        _SEE_LOG,
        retry=True,
    ),
    "InternalServiceException": ApiCode(
        (Refusal.UNEXPECTED,),
        500,
        "Internal Service",
        "The operation met a fault that it did not expect.",
        _SEE_LOG,
        retry=True,
    ),
    "ServiceUnavailableException": ApiCode(
        (Refusal.UNAVAILABLE,),
        500,
        "Service Unavailable",
        "The database is away, or the server is shutting down.",
        "Retry with back-off.",
        retry=True,
    ),
}
_CODES = {refusal: code for code, entry in API_ERRORS.items() for refusal in entry.refusals}


def error_reply(error: ApiError) -> ErrorReply:
    code = _CODES[error.refusal]
    # The original capitalised the key for this one error.
    name = "Message" if error.refusal is Refusal.UNREADABLE else "message"
    return ErrorReply(API_ERRORS[code].status, code, {name: error.message})
