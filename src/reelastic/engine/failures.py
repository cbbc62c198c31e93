"""Turns whatever goes wrong in a stage into a failure with its code."""

import errno
import logging
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from reelastic.engine.cancellation import Cancelled
from reelastic.spec.failures import Failure, Fault, JobError
from reelastic.storage.disk import disk_cause

log = logging.getLogger(__name__)

P = ParamSpec("P")
T = TypeVar("T")


def out_of_memory() -> JobError:
    return JobError(
        Fault.OVER_LIMIT,
        cause="Processing the media passed its memory limit; check the input, ask for fewer "
        "outputs in one job, or raise REELASTIC_TASK_MEMORY_BYTES.",
    )


def disk_full() -> JobError:
    cause = "The scratch disk is full; free some space and submit the job again."
    return JobError(Fault.OVER_LIMIT, cause=cause)


def is_disk_full(failure: Failure) -> bool:
    """Whether it was the scratch disk or a folder bucket's."""
    of_buckets = (disk_cause(OSError(number, "")) for number in (errno.ENOSPC, errno.EDQUOT))
    causes = disk_full().failure.cause, *of_buckets
    return any(cause in failure.cause for cause in causes)


def ends_process(failure: Failure) -> bool:
    """A crash, or too much memory."""
    return failure.kind == Fault.CRASHED or failure == out_of_memory().failure


def _internal(error: Exception) -> JobError:
    if isinstance(error, MemoryError):
        return out_of_memory()
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return disk_full()
    return JobError(Fault.INTERNAL, cause="The details are in the log, under this job's ID.")


def attempt(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T | Failure:
    """The engine's error boundary."""
    try:
        return function(*args, **kwargs)
    except Cancelled:
        raise
    except JobError as error:
        return error.failure
    except Exception as error:
        failure = _internal(error).failure
        if failure.kind == Fault.INTERNAL:
            log.exception("A job's stage failed")
        else:
            log.warning("A job's stage ran out of room: %s", error)
        return failure
