"""The exceptions that carry the catalogue's errors."""

from reelastic.model.catalogue import JOB_ERRORS
from reelastic.model.values import Value


class Failure(Value, frozen=True):
    code: int
    message: str


class JobError(Exception):
    """Fails an output with a code. `cause` is one sentence on what went wrong and what to do."""

    def __init__(self, code: int, cause: str = "", **fields: object) -> None:
        message = " ".join(filter(None, [JOB_ERRORS[code].message.format(**fields), cause]))
        super().__init__(message)
        self.failure = Failure(code, message)

    @classmethod
    def of(cls, failure: Failure) -> "JobError":
        error = cls.__new__(cls, failure.message)
        error.failure = failure
        return error

    def __reduce__(self) -> tuple[object, ...]:
        return JobError.of, (self.failure,)
