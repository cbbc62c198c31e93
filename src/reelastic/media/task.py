"""What the video half and the audio half of a running task share."""

import errno
import logging
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol, TypeVar

from reelastic.media.demux import Damage
from reelastic.media.encoder_thread import EncoderThread
from reelastic.spec.failures import Fault, JobError
from reelastic.spec.plan import Plan, Task
from reelastic.spec.sources import Sources
from reelastic.spec.tasks import Piece, TaskResult

logger = logging.getLogger(__name__)

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class _Closable(Protocol):
    def close(self) -> Piece: ...


W = TypeVar("W", bound=_Closable)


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
    def encoding(self, encoders: Mapping[str, EncoderThread[W]]) -> Iterator[None]:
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
