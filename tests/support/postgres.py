"""A PostgreSQL server in a temporary folder."""

import os
import shutil
import signal
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import psycopg

from tests.support.daemons import Daemons, free_port
from tests.support.needs import need_program
from tests.support.service import eventually


def new_database(server_url):
    """The URL of a new, empty database."""
    name = f"test_{uuid4().hex}"
    with psycopg.connect(f"{server_url}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{server_url}/{name}"


@contextmanager
def own_postgres():
    """A started server that nobody else uses, removed afterwards."""
    daemons = Daemons()
    try:
        server = Postgres(daemons)
        try:
            yield server.start()
        finally:
            server.stop()
    finally:
        shutil.rmtree(daemons.folder)


class Postgres:
    def __init__(self, daemons):
        off_path = map(str, Path("/usr/lib/postgresql").glob("*/bin/initdb"))  # as on Debian
        self._programs = Path(need_program("initdb", *off_path)).resolve().parent
        self._daemons = daemons
        self._as = {}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            self._as = {"user": "nobody"}
            shutil.chown(daemons.folder, "nobody")
        self.port = free_port()
        self.url = f"postgresql://test@127.0.0.1:{self.port}"
        options = ["--username=test", "--auth=trust", "--encoding=UTF8", "--no-sync"]
        daemons.run(self._programs / "initdb", "data", *options, "--no-locale", **self._as)

    def start(self):
        options = ["--unix_socket_directories=", "--fsync=off", "--max_connections=300"]
        address = ["-h", "127.0.0.1", "-p", str(self.port)]
        postgres = self._programs / "postgres"
        self._daemons.spawn(postgres, "-D", "data", *address, *options, **self._as)
        self._daemons.wait_for(self.port)
        eventually(self._answers, "PostgreSQL to start")
        return self

    @property
    def pid(self):
        return self._daemons.processes[0].pid

    def stop(self):
        """Drops every connection at once, as a crash does."""
        while self._daemons.processes:
            process = self._daemons.processes.pop()
            process.send_signal(signal.SIGQUIT)
            process.wait()

    def restart(self):
        self.stop()
        self.start()

    def new_database(self):
        return new_database(self.url)

    def _answers(self):
        try:
            psycopg.connect(f"{self.url}/postgres").close()
        except psycopg.OperationalError:
            return False
        return True
