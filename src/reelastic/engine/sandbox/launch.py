"""Starts media processes. It imports little, so that one can start before the rest is loaded."""

import contextlib
import os
import socket
import subprocess
import sys
from collections.abc import Iterator

Launched = tuple[subprocess.Popen[bytes], socket.socket]

# All that a process inherits: what Python needs to find itself. Credentials stay behind.
_INHERITED = (
    *("PATH", "LANG", "LC_ALL", "LC_CTYPE", "TMPDIR", "LD_LIBRARY_PATH"),
    *("PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE", "PYTHONUTF8", "PYTHONPYCACHEPREFIX"),
)
_MAIN = "from reelastic.engine.sandbox.child import main; main()"

_ahead: list[Launched] = []


def launch() -> Launched:
    """A process, and our end of the line to it."""
    if _ahead:
        return _ahead.pop()
    environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    ours, theirs = socket.socketpair()
    with theirs:
        process = subprocess.Popen(
            [sys.executable, "-P", "-c", _MAIN, str(theirs.fileno())],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            pass_fds=[theirs.fileno()],
            env=environment | {"OPENBLAS_NUM_THREADS": "1"},
            process_group=0,  # Ctrl-C is for the parent, which decides what ends
        )
    return process, ours


@contextlib.contextmanager
def head_start() -> Iterator[None]:
    """Starts now the process that `launch` will give first, and ends it if nobody asks."""
    _ahead.append(launch())
    try:
        yield
    finally:
        if _ahead:
            process, line = _ahead.pop()
            with process, line:
                process.kill()
