"""The exceptions that carry the catalogue's errors."""

from reelastic.model.catalogue import API_ERRORS, JOB_ERRORS, Refusal
from reelastic.model.values import Value


def _message(template: str, fields: dict[str, object], cause: str) -> str:
    return " ".join(filter(None, [template.format(**fields), cause]))


class ApiError(Exception):
    """Refuses a request. `cause` follows the catalogue's message."""

    def __init__(self, refusal: Refusal, cause: str = "", **fields: object) -> None:
        self.refusal = refusal
        self.code = refusal.code
        self.status = API_ERRORS[refusal.code].status
        self.message = _message(refusal.message, fields, cause)
        super().__init__(self.message)

    @property
    def body(self) -> dict[str, str]:
        # The original capitalised the key for this one error.
        return {"Message" if self.refusal is Refusal.UNREADABLE else "message": self.message}


def invalid(message: str) -> ApiError:
    return ApiError(Refusal.INVALID, message)


class Failure(Value, frozen=True):
    code: int
    message: str


class JobError(Exception):
    """Fails an output with a code. `cause` is one sentence on what went wrong and what to do."""

    def __init__(self, code: int, cause: str = "", **fields: object) -> None:
        message = _message(JOB_ERRORS[code].message, fields, cause)
        super().__init__(message)
        self.failure = Failure(code, message)

    @classmethod
    def of(cls, failure: Failure) -> "JobError":
        error = cls.__new__(cls, failure.message)
        error.failure = failure
        return error

    def __reduce__(self) -> tuple[object, ...]:
        return JobError.of, (self.failure,)
