"""The `reelastic` command."""

import atexit
import gc
import io
import signal
import sys


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # names that the terminal cannot show
    # KeyboardInterrupt prints a traceback, and can be lost during an import, so Ctrl-C kills.
    # These two need it to remove their temporary files. Commands that run jobs set a handler.
    tidies = sys.argv[1:2] in (["backup"], ["restore"])
    if not tidies and signal.getsignal(signal.SIGINT) == signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    if sys.argv[1:2] != ["transcode"]:
        _run()
        return
    from reelastic.engine.sandbox.launch import head_start

    # For a short clip, loading is most of the time, and a media process can load while we do.
    with head_start():
        atexit.register(gc.freeze)  # spares the last collections, which walk all that was loaded
        _run()


def _run() -> None:
    from reelastic.cli.commands import run

    run(sys.argv[1:])
