"""What the picture's half and the sound's half of a running task share."""

import errno
import logging
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol, TypeVar

from reelastic.media.demux import Damage
from reelastic.media.lanes import Lane
from reelastic.model.errors import JobError
from reelastic.model.plan import Plan, Task
from reelastic.model.results import Piece, TaskResult
from reelastic.model.sources import Sources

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
            failure = (error if isinstance(error, JobError) else JobError(9999)).failure
            self.result.failures.update(dict.fromkeys(encodes, failure))

    @contextmanager
    def encoding(self, lanes: Mapping[str, Lane[W]]) -> Iterator[None]:
        """Around feeding the lanes, by encode: closes their writers and collects the pieces."""
        try:
            with self.failing(lanes):
                yield
                for lane in lanes.values():
                    lane.submit(lambda writer: writer.close())
        finally:
            for lane in lanes.values():
                lane.join()
        for name, lane in lanes.items():
            with self.failing([name]):
                if lane.error:
                    raise lane.error
                if isinstance(lane.result, Piece):
                    self.result.pieces[name] = lane.result

    def note(self, damage: Damage, track: str, encodes: Iterable[str]) -> None:
        if warning := damage.warning(track):
            self.result.warnings.update(dict.fromkeys(encodes, warning))
