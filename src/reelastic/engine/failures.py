"""How a stage ends early: it is cancelled, or what went wrong becomes a failure with its code."""

import errno
import logging
import threading
from collections.abc import Callable
from concurrent.futures import wait
from typing import ParamSpec, TypeVar
from weakref import WeakValueDictionary

from reelastic.background import in_background
from reelastic.spec.failures import Failure, Fault, JobError
from reelastic.storage.disk import disk_cause

log = logging.getLogger(__name__)

P = ParamSpec("P")
T = TypeVar("T")

_LOOK_SECONDS = 0.1  # between looks for a stop


class Cancelled(Exception):
    """The stage was stopped on request. That says nothing about the job's outcome."""


class CancelToken:
    """Shared by the stages of one job that are running in this process."""

    def __init__(self, everything: threading.Event) -> None:
        self._everything = everything
        self.requested = False

    def check(self) -> None:
        if self.requested or self._everything.is_set():
            raise Cancelled

    def wait_for(self, read: Callable[[], T]) -> T:
        """For a call that changes nothing: on a stop it is left to end by itself."""
        outcome = in_background(read)
        while not wait([outcome], _LOOK_SECONDS).done:
            self.check()
        return outcome.result()


class CancelTokens:
    """A job's `CancelToken` lasts as long as one of its stages holds it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._everything = threading.Event()
        self._by_job: WeakValueDictionary[str, CancelToken] = WeakValueDictionary()

    def of(self, job_id: str) -> CancelToken:
        with self._lock:
            return self._by_job.setdefault(job_id, CancelToken(self._everything))

    def stop(self, job_id: str) -> None:
        with self._lock:
            if cancel := self._by_job.pop(job_id, None):
                cancel.requested = True

    def stop_all(self) -> None:
        self._everything.set()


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
