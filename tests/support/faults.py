"""Faults that a test brings on its own service, from outside."""

import hashlib
import http.client
import json
import os
import sqlite3
import sys
from contextlib import closing, contextmanager, suppress
from functools import partial

import psutil

from tests.support.service import eventually


def processes(service):
    """All that live of those which the service's latest start made, orphans too."""
    found = []
    for pid in psutil.pids():
        with suppress(OSError, psutil.Error):
            if os.getsid(pid) == service.process.pid:
                process = psutil.Process(pid)
                found += [process] if process.status() != psutil.STATUS_ZOMBIE else []
    return found


def media_processes(service):
    return [process for process in processes(service) if process.pid != service.process.pid]


def signal_all(targets, how):
    for process in targets:
        with suppress(psutil.NoSuchProcess):
            how(process)


def signal_another_thread(pid, number):
    """The system may give a signal to any thread. Only Linux lets us choose, and not the main."""
    others = {thread.id for thread in psutil.Process(pid).threads()} - {pid}
    os.kill(min(others) if sys.platform == "linux" else pid, number)


@contextmanager
def suspended(targets):
    """Gives a function that lets them go on early."""
    resume = partial(signal_all, targets, psutil.Process.resume)
    signal_all(targets, psutil.Process.suspend)
    try:
        yield resume
    finally:
        resume()


def held(service):
    """Keeps the service's jobs Progressing, by freezing its media processes."""
    return suspended(eventually(lambda: media_processes(service), "a media process"))


@contextmanager
def taken(service, key):
    """As if a job on another machine were publishing `key`."""
    name = json.dumps(["out", key], separators=(",", ":"))
    digest = hashlib.sha256(name.encode()).digest()
    sql(service, "INSERT INTO reservations VALUES (?, ?, 'elsewhere')", digest, name)
    try:
        yield
    finally:
        sql(service, "DELETE FROM reservations WHERE job_id = 'elsewhere'")


def crash(service):
    """`kill -9` of the main process; the others must then end by themselves."""
    service.kill()
    eventually(lambda: not processes(service), "the media processes to end")


def health(service):
    """The status of `/healthz`, as a number and in words."""
    with closing(http.client.HTTPConnection(service.url.removeprefix("http://"))) as connection:
        connection.request("GET", "/healthz")
        reply = connection.getresponse()
        return reply.status, json.load(reply)["status"]


def logged(service, message, **fields):
    wanted = {"message": message, **fields}
    return [record for record in service.records if wanted.items() <= record.items()]


def sql(service, statement, *parameters):
    """Runs a statement on the service's SQLite database."""
    with closing(sqlite3.connect(service.data / "reelastic.db", timeout=60)) as database, database:
        return database.execute(statement, parameters).fetchall()
