"""Runs `reelastic` in forks of a process that has loaded its libraries.

Loading is most of what a start costs, and the tests start it hundreds of times. In all else a fork
is a process of its own. The manual's shell examples and some tests of commands start it afresh.
"""

import gc
import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

PROGRAM = Path(sys.executable).with_name("reelastic")
PATIENCE = 180  # seconds; only a test that is failing waits this long

_COMMANDS = ("main", "commands", "serve", "watch", "transcode", "batch", "keys", "links")
_SERVER = multiprocessing.get_context("forkserver")
_SERVER.set_forkserver_preload(
    [
        *(f"reelastic.cli.{name}" for name in _COMMANDS),
        *("reelastic.scheduler.worker", "reelastic.storage.s3", "reelastic.console.app"),
        *(f"reelastic.frontends.{name}.api" for name in ("elastictranscoder", "mediaconvert")),
        *("alembic.command", "alembic.config", "psycopg", "psutil", "pydantic.type_adapter"),
        *("anyio._backends._asyncio", "httptools", "uvloop"),
    ]
)


class Fork:
    """Like a `Popen` in a session of its own. `prelude` is Python that it runs first."""

    def __init__(self, arguments, *, stdout, stderr, env=None, cwd=None, prelude=""):
        """What it prints is added to the files `stdout` and `stderr`."""
        self.args = [str(each) for each in (PROGRAM, *arguments)]
        place = dict(env or os.environ), cwd or Path.cwd()
        self._process = _SERVER.Process(
            target=_main, args=(self.args, *place, stdout, stderr, prelude)
        )
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def terminate(self):
        self._process.terminate()

    def kill(self):
        self._process.kill()


def run(*arguments, **options):
    """Like `subprocess.run`, with the output captured as text."""
    with tempfile.NamedTemporaryFile("r") as stdout, tempfile.NamedTemporaryFile("r") as stderr:
        fork = Fork(arguments, stdout=stdout.name, stderr=stderr.name, **options)
        try:
            status = fork.wait(PATIENCE)
        finally:
            fork.kill()
        return subprocess.CompletedProcess(fork.args, status, stdout.read(), stderr.read())


def _main(command, env, cwd, stdout, stderr, prelude):
    gc.freeze()  # a collection would copy every page
    os.setsid()
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    tempfile.tempdir = None
    for stream, path in ((sys.stdout, stdout), (sys.stderr, stderr)):
        with Path(path).open("ab") as file:
            os.dup2(file.fileno(), stream.fileno())
    sys.argv, sys.orig_argv = command, [sys.executable, *command]
    exec(prelude, {})

    from reelastic.cli.main import main

    main()
