"""A media process: runs the calls that its parent sends, one at a time."""

import contextlib
import fcntl
import importlib
import logging
import os
import resource
import signal
import sys
import threading
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple

from reelastic.engine.failures import attempt

PRELOADED = (
    *("reelastic.engine.sandbox.calls", "reelastic.storage.folder", "reelastic.media.probe"),
    *("reelastic.media.encode", "reelastic.media.mux.assemble", "reelastic.plan.build"),
)

_parent: Connection
_talking = threading.Lock()  # decoders and encoders call from threads of their own


class Call(NamedTuple):
    function: Callable[..., object]
    arguments: tuple[object, ...]


class Ready(NamedTuple):
    """The process has loaded its libraries."""


class Progress(NamedTuple):
    fraction: float


class Logged(NamedTuple):
    logger: str
    level: int
    text: str


class Returned(NamedTuple):
    value: object  # a Failure, if the function raised


def _tell(message: object) -> None:
    with _talking:
        _parent.send(message)


def report(fraction: float) -> None:
    _tell(Progress(fraction))


class _ParentsLog(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _tell(Logged(record.name, record.levelno, self.format(record)))


def _die_with_parent() -> None:
    """Has the kernel kill us when our standard input, which the parent never writes, closes.

    That works while a decoder hangs, and unlike PR_SET_PDEATHSIG it is not tied to the one thread
    that started us. Outside Linux we end at our next message instead.
    """
    if sys.platform == "linux":
        fcntl.fcntl(0, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(0, fcntl.F_SETOWN, -os.getpid())  # our group, with any program that we run
        fcntl.fcntl(0, fcntl.F_SETFL, os.O_ASYNC)


def _take_long_turns() -> None:
    """Keeps a thread that wakes from pushing aside the one that woke it.

    That one often holds the interpreter's lock, and a core then idles until it is back.
    """
    if sys.platform == "linux":
        with contextlib.suppress(OSError):  # musl answers ENOSYS, and gVisor EINVAL
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))


def _run(call: Call) -> None:
    """A function of its own, so that no key among the arguments outlives the call."""
    _tell(Returned(attempt(call.function, *call.arguments)))


def main() -> None:
    global _parent
    _die_with_parent()
    for number in (signal.SIGINT, signal.SIGTERM):  # sent to a whole service, they mean "drain"
        signal.signal(number, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a dump would hold decrypted media
    with contextlib.suppress(OSError):  # short of memory, Linux should take us, not the service
        Path("/proc/self/oom_score_adj").write_text("500")
    _take_long_turns()
    _parent = Connection(int(sys.argv[1]))
    for module in PRELOADED:
        importlib.import_module(module)
    logging.getLogger("reelastic").addHandler(_ParentsLog())
    os.dup2(1, 2)  # from here on only encoders write there, and they chatter
    with contextlib.suppress(EOFError, ConnectionError):
        _tell(Ready())
        while True:
            _run(_parent.recv())
