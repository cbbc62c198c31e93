"""The numbers and messages of job errors and warnings."""

from collections.abc import Iterable
from typing import NamedTuple

from reelastic.spec.failures import Failure, Fault, JobWarning, WarningKind


class Entry(NamedTuple):
    faults: tuple[Fault, ...]  # that get this number, unless `error_number` tells them apart
    title: str
    cause: str
    remedy: str
    retry: bool = False  # whether the same job may succeed if it is sent again


INVALID, INTERNAL = 1040, 1999

JOB_ERRORS = {
    1010: Entry(
        (
            *(Fault.UNRECOGNISED, Fault.OVERLAY_UNREADABLE, Fault.CAPTIONS_UNREADABLE),
            *(Fault.CAPTIONS_NOT_UTF8, Fault.EMBEDDED_CAPTIONS_UNREADABLE, Fault.DECRYPTION_FAILED),
            Fault.FONT_UNREADABLE,
        ),
        "Unreadable Input",
        "An input, caption or overlay file cannot be read, or is in no known format.",
        "Check the file that the message names.",
    ),
    1020: Entry(
        (),
        "No Video",
        "An output needs video, and the input has none that decodes.",
        "Leave out the output's videoDescription, or use another input.",
    ),
    1021: Entry(
        (Fault.NO_TRACK,),
        "No Audio",
        "An output needs audio, and the input has none that decodes.",
        "Leave out the output, or use another input.",
    ),
    1030: Entry(
        (
            *(Fault.UNSUPPORTED, Fault.PICTURE_TOO_LARGE, Fault.OVERLAY_TOO_LARGE),
            *(Fault.INPUT_TOO_LARGE, Fault.INPUTS_TOO_LARGE, Fault.FILE_TOO_LARGE),
        ),
        "Unsupported Input",
        "An input's codec is not supported, or the input passes a limit of the server.",
        "Export it in another codec, or raise the limit that the message names.",
    ),
    INVALID: Entry(
        (Fault.INVALID,),
        "Invalid Settings",
        "The settings conflict with each other or with the input.",
        "Change what the message names.",
    ),
    1060: Entry(
        (Fault.CLIP_OUTSIDE,),
        "Clip Outside Input",
        "A clip's timecode is not in its input.",
        "Check the input's length, and set timecodeSource to ZEROBASED to count from its start.",
    ),
    1075: Entry(
        (Fault.DAMAGED,),
        "Damaged Input",
        "The input's container is broken, or too little of it decodes.",
        "Export or upload it again.",
    ),
    1076: Entry(
        (Fault.TRUNCATED,),
        "Truncated Input",
        "The input ends too soon.",
        "Upload it again, and submit the job once the upload is complete.",
    ),
    1091: Entry(
        (Fault.KEY_SERVER, Fault.ENCRYPTION_FAILED),
        "Encryption Error",
        "The key server may not or cannot be reached, or gives no usable keys; or an output "
        "cannot be encrypted.",
        "Mend what the message names. The server's host must be in REELASTIC_ALLOWED_HOSTS.",
        retry=True,
    ),
    1401: Entry(
        (Fault.READ_DENIED, Fault.WRITE_DENIED),
        "Access Denied",
        "The job's role, its access key or the server's user may not read or write a file.",
        "Grant the right that the message names.",
    ),
    1404: Entry(
        (Fault.NOT_FOUND, Fault.NO_BUCKET),
        "Not Found",
        "A file or a bucket does not exist.",
        "Check the address. A key is taken as it is written, and is not URL-decoded.",
    ),
    1433: Entry(
        (),
        "No Such Role",
        "The job's role does not exist. AWS's own STS does not tell, so there it is 1434.",
        "Check the role's ARN.",
    ),
    1434: Entry(
        (Fault.ROLE_REFUSED,),
        "Cannot Assume Role",
        "The role is missing, or does not trust the credentials that the server has.",
        "Let the server's identity call sts:AssumeRole in the role's trust policy.",
    ),
    1517: Entry(
        (Fault.STORAGE, Fault.EXISTS, Fault.KMS_REGION),
        "Write Failed",
        "An output could not be stored, or another job is writing it.",
        "Mend what the message names, then send the job again.",
        retry=True,
    ),
    1522: Entry(
        (),
        "Timed Out",
        "The media process made no progress, or passed its time limit.",
        "Check the input, or raise REELASTIC_TASK_STALL_SECONDS.",
        retry=True,
    ),
    INTERNAL: Entry(
        (Fault.INTERNAL, Fault.CRASHED, Fault.OVER_LIMIT),
        "Internal Error",
        "The media process crashed or passed a limit, or the service met a fault.",
        "Free or raise what the message names. The log has the details under the job's ID.",
        retry=True,
    ),
    3401: Entry(
        (Fault.HTTP_UNAUTHORISED,),
        "HTTP Unauthorised",
        "The web server of an input answered 401.",
        "Put the user and password in the URL, percent-encoded.",
    ),
    3403: Entry(
        (Fault.HTTP_FORBIDDEN,),
        "HTTP Forbidden",
        "The web server of an input answered 403.",
        "Check its rules. A signed URL must stay valid until the job has ended.",
    ),
    3404: Entry(
        (Fault.HTTP_NOT_FOUND,),
        "HTTP Not Found",
        "The web server of an input answered 404.",
        "Check the URL.",
    ),
    3408: Entry(
        (Fault.HTTP_TRANSFER,),
        "HTTP Transfer Failed",
        "A transfer kept breaking off, or the file changed while the job was reading it.",
        "Send the job again once the file is complete and its server is well.",
        retry=True,
    ),
    3450: Entry(
        (Fault.HTTP_SERVER,),
        "HTTP Server Error",
        "The web server of an input kept answering with a status of 500 or more.",
        "Send the job again once it is well.",
        retry=True,
    ),
    3451: Entry(
        (Fault.HTTP_CONNECTION,),
        "HTTP Connection Failed",
        "The web server of an input refuses connections, or does not answer.",
        "Check the port, and that every worker can reach it.",
        retry=True,
    ),
    3452: Entry(
        (Fault.URL_MALFORMED,),
        "Malformed URL",
        "An input's URL has no host, or a port that is no number.",
        "Percent-encode any `/`, `?`, `#` or `@` in its password.",
    ),
    3453: Entry(
        (Fault.HTTP_REDIRECT,),
        "HTTP Redirect",
        "The web server of an input answered with a redirect, which is never followed.",
        "Give the URL that it leads to.",
    ),
    3454: Entry(
        (Fault.HTTP_DNS,),
        "Unknown Host",
        "The name of an input's host cannot be resolved.",
        "Check the name, and the workers' DNS.",
    ),
    3455: Entry(
        (Fault.HTTP_TLS,),
        "TLS Failed",
        "The certificate of an input's host is not trusted, or the host does not speak TLS.",
        "Renew it, or name its authority in SSL_CERT_FILE on every worker.",
    ),
    3456: Entry(
        (Fault.HTTP_ADDRESS,),
        "Address Not Allowed",
        "A host that only a wildcard allows has a private or local address.",
        "List the host by its own name in REELASTIC_ALLOWED_HOSTS.",
    ),
    3457: Entry(
        (Fault.HOST_NOT_ALLOWED,),
        "Host Not Allowed",
        "An input's host is not among those that the operator lists.",
        "Add it to REELASTIC_ALLOWED_HOSTS on every machine, or put the file in a bucket.",
    ),
    3458: Entry(
        (Fault.HTTP_NO_RANGES,),
        "No Range Support",
        "The web server of an input does not answer range requests.",
        "Turn them on, or put the file in a bucket.",
    ),
    3999: Entry(
        (Fault.HTTP_OTHER,),
        "HTTP Failure",
        "The web server of an input gave another answer that cannot be used.",
        "Mend what the message names.",
    ),
}
_NUMBERS = {fault: number for number, entry in JOB_ERRORS.items() for fault in entry.faults}

# Where a field tells a kind's causes apart.
_FINER = {
    (Fault.NO_TRACK, "track", "video"): 1020,
    (Fault.DAMAGED, "track", "video"): 1020,
    (Fault.DAMAGED, "track", "audio"): 1021,
    (Fault.STORAGE, "access", "read"): 1010,
    (Fault.ROLE_REFUSED, "reason", "missing"): 1433,
    (Fault.OVER_LIMIT, "reason", "timeout"): 1522,
}

# Applications match on AWS's forms. `text` is the failure in our own words.
_OPENING = "Unable to open input file [{url}]: [Failed probe/open: [%s]]"
_READING = _OPENING % "Can't read input stream: [Failed to read data: %s]"
_WRITING = "Unable to write to output file [{url}]: [Failed to write data: %s]"
MESSAGES = {
    Fault.UNRECOGNISED: _OPENING % "No parser found for container" + " {text}",
    Fault.READ_DENIED: _READING % "Access denied to {url}" + " {text}",
    Fault.NOT_FOUND: _READING % "HeadObject failed" + " {text}",
    Fault.WRITE_DENIED: _WRITING % "Access Denied" + " {text}",
    Fault.DAMAGED: _OPENING % "{text}",
    Fault.TRUNCATED: _OPENING % "{text}",
}


def error_number(failure: Failure) -> int:
    """A kind with no number of its own is a conflict between the settings and the input."""
    for (kind, field, value), number in _FINER.items():
        if failure.kind == kind and failure.fields.get(field) == value:
            return number
    return _NUMBERS.get(failure.kind, INVALID)


def error_message(failure: Failure, unread_input: str | None) -> str:
    """`unread_input` is the address of the first input that could not be probed."""
    fields, url = failure.fields, unread_input
    if "bucket" in fields and "key" in fields:
        url = f"{fields['bucket']}/{fields['key']}"
        url = url if "://" in fields["bucket"] else f"s3://{url}"
    if failure.kind == Fault.UNSUPPORTED and (codec := fields.get("codec")):
        track = fields["track"]
        return f"{track.capitalize()} codec [{codec}] is not a supported input {track} codec"
    form = MESSAGES.get(failure.kind) if url else None
    return form.format(url=url, text=failure.message) if form else failure.message


class Warned(NamedTuple):
    kinds: tuple[WarningKind, ...]
    cause: str


OTHER_WARNING = 250000
WARNINGS = {
    220000: Warned((WarningKind.INPUT_TRUNCATED,), "The input ends too soon; the rest was used."),
    230006: Warned((WarningKind.AUDIO_LOST,), "Some of the input's audio is damaged or missing."),
    230008: Warned((WarningKind.VIDEO_LOST,), "Some of the input's video is damaged or missing."),
    OTHER_WARNING: Warned((), "Something else was lost or changed; the message says what."),
}
_WARNING_NUMBERS = {kind: number for number, entry in WARNINGS.items() for kind in entry.kinds}
# MediaConvert does these without a word, as its settings ask.
_NOTES = (WarningKind.CLIP_SHORTENED, WarningKind.DOWNMIXED)


def numbered(warnings: Iterable[JobWarning]) -> dict[str, int | None]:
    """Each text once, with its number; None for what is only a note."""
    return {
        each.text: None if each.kind in _NOTES else _WARNING_NUMBERS.get(each.kind, OTHER_WARNING)
        for each in warnings
    }
