"""A thread for one encoder, fed through a bounded queue. Its failure stops no other."""

from collections.abc import Callable
from queue import Queue
from threading import Thread
from typing import Concatenate, Generic, ParamSpec, TypeVar

W = TypeVar("W")
P = ParamSpec("P")

_DEPTH = 16


class EncoderThread(Generic[W]):
    def __init__(self, worker: W, inline: bool = False) -> None:
        """With `inline` the caller does the work, where waking a thread would cost more."""
        self.worker = worker
        self.error: Exception | None = None
        self.result: object = None
        self._queue: Queue[Callable[[], object] | None] = Queue(_DEPTH)
        self._thread = None if inline else Thread(target=self._run, daemon=True)
        if self._thread:
            self._thread.start()

    @property
    def failed(self) -> bool:
        return self.error is not None

    def submit(
        self, call: Callable[Concatenate[W, P], object], *args: P.args, **kwargs: P.kwargs
    ) -> None:
        hand_over = self._queue.put if self._thread else self._work
        hand_over(lambda: call(self.worker, *args, **kwargs))

    def join(self) -> None:
        if self._thread:
            self._queue.put(None)
            self._thread.join()

    def _run(self) -> None:
        while call := self._queue.get():
            self._work(call)

    def _work(self, call: Callable[[], object]) -> None:
        if not self.failed:
            try:
                self.result = call()
            except Exception as error:
                self.error = error
