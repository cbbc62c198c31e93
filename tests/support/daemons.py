"""Servers that the test processes of one run share: the first starts one, the last stops it."""

import contextlib
import fcntl
import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

from tests.support.service import eventually


def free_port():
    """The system's choice, for a server that must be told its port.

    It is left in TIME_WAIT: for a minute only a server that names it, with SO_REUSEADDR, gets it.
    """
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = listener.getsockname()
        with socket.create_connection(address):
            listener.accept()[0].close()
    return address[1]


class Daemons:
    """The processes of one server, with a folder whose path is short enough for sockets."""

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="reelastic-test-"))
        self.processes = []

    def spawn(self, *command, **options):
        with (self.folder / "output.log").open("ab") as log:
            process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self.folder,
                **options,
            )
        self.processes.append(process)
        return process

    def run(self, *command, **options):
        assert self.spawn(*command, **options).wait(120) == 0, self.log
        self.processes.pop()

    def wait_for(self, port):
        def listening():
            assert all(process.poll() is None for process in self.processes), self.log
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        eventually(listening, f"port {port}", interval=0.1)

    @property
    def log(self):
        return (self.folder / "output.log").read_text(errors="replace")


@contextlib.contextmanager
def shared(tmp_path_factory, name, start, stop=signal.SIGKILL):
    """Yields what `start(daemons)` returned, which must be JSON."""
    base = tmp_path_factory.getbasetemp()
    record = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / f"{name}.json"

    @contextlib.contextmanager
    def locked():
        with record.open("a+") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            state = json.loads(record.read_text() or '{"users": 0}')
            yield state
            record.write_text(json.dumps(state))

    with locked() as state:
        if not state["users"]:
            daemons = Daemons()
            try:
                state["value"] = start(daemons)
            except BaseException:
                _end([process.pid for process in daemons.processes], daemons.folder, stop)
                raise
            state["pids"] = [process.pid for process in daemons.processes]
            state["folder"] = str(daemons.folder)
        state["users"] += 1
    try:
        yield state["value"]
    finally:
        with locked() as state:
            state["users"] -= 1
            if not state["users"]:
                _end(state["pids"], state["folder"], stop)


def _end(pids, folder, stop):
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, stop)
    shutil.rmtree(folder, ignore_errors=True)
