"""Stopping a job's stages from another thread."""

import threading
from weakref import WeakValueDictionary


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
