"""This API's code and status for each way in which a request is refused."""

from reelastic.refusals import ApiCode, ApiError, ErrorReply, Refusal

API_ERRORS = {
    "BadRequestException": ApiCode(
        (
            *(Refusal.INVALID, Refusal.UNREADABLE, Refusal.TOO_LARGE),
            *(Refusal.WRONG_VERSION, Refusal.INCOMPLETE_SIGNATURE),
        ),
        400,
        "Bad Request",
        "A value is missing, not allowed or not supported, or the operation is not supported.",
        "Change what the message names. It starts with a JSON pointer, counted from `settings`.",
    ),
    "ServiceQuotaExceededException": ApiCode(
        (Refusal.QUOTA,),
        402,
        "Quota Exceeded",
        "The quota of queues, presets, job templates or queued jobs is used up.",
        "Delete some, or raise the setting that the message names.",
    ),
    "ForbiddenException": ApiCode(
        (
            *(Refusal.NOT_ALLOWED, Refusal.FILE_DENIED),
            *(Refusal.UNKNOWN_KEY, Refusal.WRONG_SIGNATURE, Refusal.EXPIRED),
        ),
        403,
        "Forbidden",
        "The access key is unknown or may not do this, or the signature is wrong or too old.",
        "Use a key from `reelastic keys create`, and check its secret, its rights and the clock.",
    ),
    "NotFoundException": ApiCode(
        (Refusal.NOT_FOUND, Refusal.NO_FILE, Refusal.UNKNOWN_OPERATION),
        404,
        "Not Found",
        "No job, queue, preset or job template has this name, or Probe's file is missing.",
        "Check the name. `reelastic import` brings in queues, presets and job templates.",
    ),
    "ConflictException": ApiCode(
        (Refusal.CONFLICT,),
        409,
        "Conflict",
        "The name is in use, the queue has unfinished jobs, or the job is past cancelling.",
        "Choose another name, or wait for the jobs or cancel them.",
    ),
    "UnprocessableEntityException": ApiCode(
        (Refusal.UNPROCESSABLE,),
        422,
        "Unprocessable Entity",
        "Probe knows the file's format, but cannot read it.",
        "Check that it is a whole media file.",
    ),
    "TooManyRequestsException": ApiCode(
        (Refusal.THROTTLED, Refusal.DATABASE_BUSY),
        429,
        "Too Many Requests",
        "Requests arrive faster than the access key's rate allows, or than the database works.",
        "Retry with back-off, or raise REELASTIC_REQUEST_RATE and REELASTIC_REQUEST_BURST.",
        retry=True,
    ),
    "InternalServerErrorException": ApiCode(
        (Refusal.UNEXPECTED, Refusal.WRITE_FAILED, Refusal.BAD_RECORD, Refusal.UNAVAILABLE),
        500,
        "Internal Server Error",
        "The database or the storage failed, the server is shutting down, or it met a fault.",
        "Retry with back-off. The server's log has the details under the request ID.",
        retry=True,
    ),
}
_CODES = {refusal: code for code, entry in API_ERRORS.items() for refusal in entry.refusals}
_MESSAGES = {Refusal.NOT_FOUND: "The specified {resource} was not found: {resource}Arn={id}."}


def template_of(refusal: Refusal) -> str:
    return _MESSAGES.get(refusal, refusal.message)


def error_reply(error: ApiError) -> ErrorReply:
    code = _CODES[error.refusal]
    message = error.worded(template_of(error.refusal))
    return ErrorReply(API_ERRORS[code].status, code, {"message": message})
