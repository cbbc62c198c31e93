"""Warm media processes, and whose turn it is to use them."""

import contextlib
import logging
import math
import threading
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar, TypeVarTuple, cast

from reelastic.engine.failures import CancelToken
from reelastic.engine.sandbox.child import Call
from reelastic.engine.sandbox.process import TICK, CallOptions, Crashed, Process
from reelastic.host import cores
from reelastic.settings import MIB, Settings
from reelastic.spec.failures import Fault, JobError

log = logging.getLogger(__name__)

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

TRIES = 3
FAR_SHORTER = 8  # times
BLOATED = 512 * MIB  # a process that keeps more than this after a call is not used again


@dataclass(eq=False)
class _Turn:
    cost: float


class Slots:
    """Lets `width` callers through at once, in the order of their coming.

    A caller that costs far less than each of those who are through joins them, so short work never
    waits for long work. Each such step divides the cost, so there are only ever a few of them.
    """

    def __init__(self, width: int) -> None:
        self.width = width
        self._running: list[_Turn] = []
        self._waiting: deque[_Turn] = deque()
        self._changed = threading.Condition()

    @property
    def load(self) -> int:
        return len(self._running) + len(self._waiting)

    @contextlib.contextmanager
    def turn(self, cancel: CancelToken, cost: float = 1) -> Iterator[None]:
        turn = _Turn(max(cost, 1))
        try:
            with self._changed:
                self._waiting.append(turn)
                self._let_through()
                while turn not in self._running:
                    self._changed.wait(TICK)
                    cancel.check()
            yield
        finally:
            with self._changed:
                (self._running if turn in self._running else self._waiting).remove(turn)
                self._let_through()

    def _let_through(self) -> None:
        for turn in list(self._waiting):
            shorter = all(turn.cost * FAR_SHORTER <= other.cost for other in self._running)
            if len(self._running) < self.width or shorter:
                self._waiting.remove(turn)
                self._running.append(turn)
                self._changed.notify_all()


class Pool:
    """Short calls have slots of their own, so that a probe never waits for an encode."""

    def __init__(self, settings: Settings, niceness: int = 0) -> None:
        """`niceness` is how far its processes' priority lies below ours."""
        self._settings, self._niceness = settings, niceness
        self.encodes = Slots(max(1, settings.workers))
        self.short_calls = Slots(2 * self.encodes.width)  # one job takes at most half
        self._changed = threading.Condition()
        self._all: set[Process] = set()
        self._idle: list[Process] = []
        self._starting = self._waiting = 0

    def warm(self, count: int) -> None:
        """Starts processes until there are so many. It does not wait for them."""
        with self._changed:
            while len(self._all) < count:
                self._start()

    def threads(self, siblings: int) -> int:
        """An encode's share of the cores, when its job can keep `siblings` tasks going."""
        return math.ceil(cores() / min(self.encodes.width, max(siblings, self.encodes.load)))

    def call(
        self, options: CallOptions, function: Callable[[*Arguments], T], *args: *Arguments
    ) -> T:
        """Runs a function of an importable module in a media process. Take a turn first."""
        for number in range(1, TRIES + 1):
            process, tainted = self._take(options.cancel), False
            try:
                return cast(T, process.call(Call(function, args), options))
            except JobError as error:
                # It may still hold the file that filled the disk, and with it the space.
                tainted = error.failure.kind in (Fault.OVER_LIMIT, Fault.INTERNAL)
                raise
            except Crashed as crash:
                options.cancel.check()
                log.warning("A media process crashed on try %d of %d: %s", number, TRIES, crash)
                how = str(crash)
            finally:
                self._put_back(process, tainted)
        cause = f"The media process crashed on each of {TRIES} tries ({how}); check the input."
        raise JobError(Fault.CRASHED, cause=cause)

    def close(self) -> None:
        with self._changed:
            for process in self._all:
                process.kill()
            while self._idle:
                self._discard(self._idle.pop())

    def _take(self, cancel: CancelToken) -> Process:
        """The first that is free: a busy one often is before a new one has started."""
        with self._changed:
            self._waiting += 1
            try:
                while True:
                    cancel.check()
                    if not self._idle:
                        if self._starting < self._waiting:
                            self._start()
                        self._changed.wait(TICK)
                    elif (process := self._idle.pop()).alive or not process.came_up:
                        return process
                    else:
                        self._discard(process)  # it died idle, which costs no job a try
            finally:
                self._waiting -= 1

    def _put_back(self, process: Process, tainted: bool) -> None:
        spent = tainted or process.in_call or process.memory > BLOATED
        with self._changed:
            if spent:
                self._discard(process)
            else:
                self._idle.append(process)
                self._changed.notify()

    def _discard(self, process: Process) -> None:
        self._all.discard(process)
        process.close()

    def _start(self) -> None:
        process = Process(self._settings, self._niceness)
        self._all.add(process)
        self._starting += 1
        threading.Thread(target=self._await, args=[process], daemon=True).start()

    def _await(self, process: Process) -> None:
        process.wait_until_up()
        with self._changed:
            self._starting -= 1
            self._idle.insert(0, process)
            self._changed.notify()
