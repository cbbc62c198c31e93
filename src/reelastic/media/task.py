"""What the video half and the audio half of a running task share, such as encoders' threads."""

import errno
import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from queue import Queue
from threading import Thread
from typing import Concatenate, Generic, ParamSpec, Protocol, TypeVar

from reelastic.media.demux import Damage
from reelastic.spec.failures import Fault, JobError
from reelastic.spec.plan import Plan, Task
from reelastic.spec.sources import Sources
from reelastic.spec.tasks import Piece, TaskResult

W = TypeVar("W")
P = ParamSpec("P")

_QUEUE_DEPTH = 16

logger = logging.getLogger(__name__)

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class EncoderThread(Generic[W]):
    def __init__(self, worker: W, inline: bool = False) -> None:
        """With `inline` the caller does the work, where waking a thread would cost more."""
        self.worker = worker
        self.error: Exception | None = None
        self.result: object = None
        self._queue: Queue[Callable[[], object] | None] = Queue(_QUEUE_DEPTH)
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


class _Closable(Protocol):
    def close(self) -> Piece: ...


C = TypeVar("C", bound=_Closable)


@dataclass
class RunningTask:
    plan: Plan
    task: Task
    sources: Sources
    folder: Path
    result: TaskResult = field(default_factory=TaskResult)

    @contextmanager
    def failing(self, encodes: Iterable[str]) -> Iterator[None]:
        """An error fails these encodes alone, unless it is the machine's."""
        try:
            yield
        except Exception as error:
            if isinstance(error, MemoryError) or getattr(error, "errno", None) in _NO_ROOM:
                raise
            if not isinstance(error, JobError):
                logger.exception("Encoding failed")
            failure = (error if isinstance(error, JobError) else JobError(Fault.INTERNAL)).failure
            self.result.failures.update(dict.fromkeys(encodes, failure))

    @contextmanager
    def encoding(self, encoders: Mapping[str, EncoderThread[C]]) -> Iterator[None]:
        """Around feeding the encoders, by encode: closes their writers and collects the pieces."""
        try:
            with self.failing(encoders):
                yield
                for encoder in encoders.values():
                    encoder.submit(lambda writer: writer.close())
        finally:
            for encoder in encoders.values():
                encoder.join()
        for name, encoder in encoders.items():
            with self.failing([name]):
                if encoder.error:
                    raise encoder.error
                if isinstance(encoder.result, Piece):
                    self.result.pieces[name] = encoder.result

    def note(self, damage: Damage, encodes: Iterable[str]) -> None:
        """Losses are judged when every task of an output has told its own."""
        if damage.losses:
            self.result.losses.update(dict.fromkeys(encodes, tuple(damage.losses)))
