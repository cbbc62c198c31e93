"""What can go wrong with a job. Each front end has its own numbers and wording for these kinds."""

from enum import StrEnum, auto
from typing import TypeVar

from msgspec.structs import replace

from reelastic.spec.values import Value

T = TypeVar("T")


class Fault(StrEnum):
    """These names are stored."""

    INVALID = auto()
    OUTPUT_MISSING = auto()
    ROLE_REFUSED = auto()
    STORAGE = auto()
    NOT_FOUND = auto()
    EXISTS = auto()
    READ_DENIED = auto()
    WRITE_DENIED = auto()
    NO_BUCKET = auto()
    KMS_REGION = auto()
    URL_MALFORMED = auto()
    HOST_NOT_ALLOWED = auto()
    HTTP_DNS = auto()
    HTTP_ADDRESS = auto()
    HTTP_CONNECTION = auto()
    HTTP_TLS = auto()
    HTTP_REDIRECT = auto()
    HTTP_UNAUTHORISED = auto()
    HTTP_FORBIDDEN = auto()
    HTTP_NOT_FOUND = auto()
    HTTP_SERVER = auto()
    HTTP_NO_RANGES = auto()
    HTTP_TRANSFER = auto()
    HTTP_OTHER = auto()
    UNRECOGNISED = auto()
    PICTURE_TOO_LARGE = auto()
    INPUT_TOO_LARGE = auto()
    OVERLAY_UNREADABLE = auto()
    OVERLAY_TOO_LARGE = auto()
    FILE_TOO_LARGE = auto()
    UNSUPPORTED = auto()
    DAMAGED = auto()
    TRUNCATED = auto()
    NO_TRACK = auto()
    TOO_MUCH_ARTWORK = auto()
    ARTWORK_UNREADABLE = auto()
    EMBEDDED_ARTWORK_UNREADABLE = auto()
    ARTWORK_TOO_LARGE = auto()
    EMBEDDED_ARTWORK_TOO_LARGE = auto()
    CLIP_OUTSIDE = auto()
    SEGMENTS_MISALIGNED = auto()
    DECRYPTION_FAILED = auto()
    KEY_LENGTH = auto()
    UNWRAP_FAILED = auto()
    KEY_GENERATION_FAILED = auto()
    HLS_KEY_LENGTH = auto()
    PLAYREADY_KEY_LENGTH = auto()
    KEY_SERVER = auto()
    ENCRYPTION_FAILED = auto()
    INPUTS_TOO_LARGE = auto()
    SIZES_DIFFER = auto()
    THUMBNAIL_SIZES_DIFFER = auto()
    VIDEO_MISMATCH = auto()
    AUDIO_MISMATCH = auto()
    EMBEDDED_CAPTIONS_UNREADABLE = auto()
    CAPTIONS_UNREADABLE = auto()
    CAPTIONS_NOT_UTF8 = auto()
    TOO_MANY_CAPTION_TRACKS = auto()
    TOO_MANY_CLOSED_CAPTIONS = auto()
    CAPTION_FRAME_RATE = auto()
    CAPTION_FORMAT_FULL = auto()
    FONT_UNREADABLE = auto()
    CRASHED = auto()
    OVER_LIMIT = auto()
    INTERNAL = auto()


_WHERE = "bucket={bucket}, key={key}."
_SENTENCES = {
    Fault.INVALID: "",
    Fault.OUTPUT_MISSING: "An output that the manifest lists has failed.",
    Fault.ROLE_REFUSED: "The role cannot be assumed: role={role}.",
    Fault.STORAGE: "A storage error occurred: " + _WHERE,
    Fault.NOT_FOUND: "The object does not exist: " + _WHERE,
    Fault.EXISTS: "The object already exists: " + _WHERE,
    Fault.READ_DENIED: "There is no permission to read the object: " + _WHERE,
    Fault.WRITE_DENIED: "There is no permission to write the object: " + _WHERE,
    Fault.NO_BUCKET: "The bucket does not exist: bucket={bucket}.",
    Fault.KMS_REGION: "The KMS key and the bucket are in different regions: " + _WHERE,
    Fault.URL_MALFORMED: "A URL is malformed.",
    Fault.HOST_NOT_ALLOWED: "This server may not reach {url}.",
    Fault.HTTP_DNS: "The host of {url} cannot be resolved.",
    Fault.HTTP_ADDRESS: "The host of {url} has an address that may not be reached.",
    Fault.HTTP_CONNECTION: "There is no connection to the host of {url}.",
    Fault.HTTP_TLS: "There is no secure connection to the host of {url}.",
    Fault.HTTP_REDIRECT: "The request for {url} was redirected.",
    Fault.HTTP_UNAUTHORISED: "The request for {url} is not authorised.",
    Fault.HTTP_FORBIDDEN: "The request for {url} is forbidden.",
    Fault.HTTP_NOT_FOUND: "There is nothing at {url}.",
    Fault.HTTP_SERVER: "The server of {url} has a fault.",
    Fault.HTTP_NO_RANGES: "The server of {url} does not answer range requests.",
    Fault.HTTP_TRANSFER: "The transfer of {url} failed.",
    Fault.HTTP_OTHER: "The request for {url} failed.",
    Fault.UNRECOGNISED: "The input cannot be interpreted.",
    Fault.PICTURE_TOO_LARGE: "The input's picture is too large: {width}x{height}.",
    Fault.INPUT_TOO_LARGE: "The input has too many bytes: " + _WHERE,
    Fault.OVERLAY_UNREADABLE: "The overlay image cannot be interpreted: " + _WHERE,
    Fault.OVERLAY_TOO_LARGE: "The overlay image is too large: " + _WHERE,
    Fault.FILE_TOO_LARGE: "The file has {size} bytes of the {maximum} allowed: " + _WHERE,
    Fault.UNSUPPORTED: "The input's format is not supported.",
    Fault.DAMAGED: "The input is damaged.",
    Fault.TRUNCATED: "The input is cut off.",
    Fault.NO_TRACK: "The output needs {track}, and the input has none.",
    Fault.TOO_MUCH_ARTWORK: "There is too much album art.",
    Fault.ARTWORK_UNREADABLE: "An album art file cannot be interpreted.",
    Fault.EMBEDDED_ARTWORK_UNREADABLE: "The input's album art cannot be interpreted.",
    Fault.ARTWORK_TOO_LARGE: "An album art file is too large.",
    Fault.EMBEDDED_ARTWORK_TOO_LARGE: "The input's album art is too large.",
    Fault.CLIP_OUTSIDE: "A clip starts after the end of its input.",
    Fault.SEGMENTS_MISALIGNED: "The segments of a manifest's outputs do not match.",
    Fault.DECRYPTION_FAILED: "{location} cannot be decrypted with {mode}.",
    Fault.KEY_LENGTH: "AES cannot use a key of {bits} bits: MD5={md5}.",
    Fault.UNWRAP_FAILED: "The key cannot be unwrapped: MD5={md5}.",
    Fault.KEY_GENERATION_FAILED: "No data key can be made under the KMS key {arn}.",
    Fault.HLS_KEY_LENGTH: "AES-128 cannot use a key of {bits} bits: MD5={md5}.",
    Fault.PLAYREADY_KEY_LENGTH: "PlayReady cannot use a key of {bits} bits: MD5={md5}.",
    Fault.KEY_SERVER: "No keys could be had from the key server {url}.",
    Fault.ENCRYPTION_FAILED: "An output could not be encrypted.",
    Fault.INPUTS_TOO_LARGE: "The {count} inputs together have too many bytes: {size}.",
    Fault.SIZES_DIFFER: "The {count} inputs do not come out at one size.",
    Fault.THUMBNAIL_SIZES_DIFFER: "The {count} inputs do not give thumbnails of one size.",
    Fault.VIDEO_MISMATCH: "All inputs must have video, or none; input #{number} differs.",
    Fault.AUDIO_MISMATCH: "All inputs must have audio, or none; input #{number} differs.",
    Fault.EMBEDDED_CAPTIONS_UNREADABLE: "The input's captions cannot be interpreted.",
    Fault.CAPTIONS_UNREADABLE: "The caption file cannot be interpreted: " + _WHERE,
    Fault.CAPTIONS_NOT_UTF8: "The caption file is not UTF-8: " + _WHERE,
    Fault.TOO_MANY_CAPTION_TRACKS: "There are more than {maximum} caption tracks.",
    Fault.TOO_MANY_CLOSED_CAPTIONS: "A manifest can list 4 embedded caption tracks, not {count}.",
    Fault.CAPTION_FRAME_RATE: "CEA-708 needs 29.97 or 30 frames a second, not {rate}.",
    Fault.CAPTION_FORMAT_FULL: "{format} holds only {count} caption tracks.",
    Fault.FONT_UNREADABLE: "The font file cannot be interpreted: " + _WHERE,
    Fault.CRASHED: "The media process crashed.",
    Fault.OVER_LIMIT: "The job passed a limit of the server.",
    Fault.INTERNAL: "The service met an internal error.",
}


class Failure(Value, frozen=True):
    kind: Fault
    cause: str = ""  # sentences on what went wrong and what to do
    fields: dict[str, str] = {}  # what the kind's sentence names
    id: str = ""  # given when a job ends with it

    @property
    def message(self) -> str:
        """In no front end's wording."""
        return self.worded(_SENTENCES[self.kind])

    def worded(self, template: str) -> str:
        return " ".join(filter(None, [template.format(**self.fields), self.cause]))

    def adding(self, sentence: str) -> "Failure":
        return replace(self, cause=f"{self.cause} {sentence}".lstrip())


class JobError(Exception):
    """Fails an output. `cause` is one sentence on what went wrong and what to do."""

    def __init__(self, kind: Fault, cause: str = "", **fields: object) -> None:
        self.failure = Failure(kind, cause, {name: str(value) for name, value in fields.items()})
        super().__init__(self.failure.message)

    @classmethod
    def of(cls, failure: Failure) -> "JobError":
        return cls(failure.kind, failure.cause, **failure.fields)

    def __reduce__(self) -> tuple[object, ...]:
        return JobError.of, (self.failure,)


def need(outcome: T | Failure) -> T:
    """Passes on the failure of something that the caller cannot do without."""
    if isinstance(outcome, Failure):
        raise JobError.of(outcome)
    return outcome


class WarningKind(StrEnum):
    """These names are stored."""

    CLIP_SHORTENED = auto()
    DOWNMIXED = auto()
    NO_AUDIO = auto()
    TRACK_LEFT_OUT = auto()
    AUDIO_LEVEL = auto()
    INPUT_TRUNCATED = auto()
    VIDEO_LOST = auto()
    AUDIO_LOST = auto()
    TIMESTAMPS = auto()
    COLOUR = auto()
    PICTURE = auto()
    CAPTIONS = auto()
    PEAK_BIT_RATE = auto()
    COMPATIBILITY = auto()
    OTHER = auto()


class JobWarning(Value, frozen=True):
    """Something that was lost or changed on the way to an output that is complete."""

    kind: WarningKind
    text: str
    fields: tuple[tuple[str, str], ...] = ()  # for a front end that has its own wording
