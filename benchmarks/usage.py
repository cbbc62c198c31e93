"""The time, CPU and memory that a tree of processes uses."""

import itertools
import resource
import subprocess
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
import psutil

SAMPLE_SECONDS = 0.1
SAMPLES_PER_SEARCH = 10  # looking for new children costs more than reading known ones


class Usage(msgspec.Struct):
    seconds: float = 0
    cpu_seconds: float = 0
    memory_bytes: int = 0  # the peak of all processes together, less their shared libraries


def _family(roots: Sequence[int]) -> list[psutil.Process]:
    found = []
    for pid in roots:
        with suppress(psutil.NoSuchProcess):
            root = psutil.Process(pid)
            found += [root, *root.children(recursive=True)]
    return found


def cpu_seconds(roots: Sequence[int]) -> float:
    """Used so far by these processes and their descendants, ended ones too."""
    total = 0.0
    for process in _family(roots):
        with suppress(psutil.NoSuchProcess):
            times = process.cpu_times()
            total += times.user + times.system + times.children_user + times.children_system
    return total


@contextmanager
def watch_memory(roots: Sequence[int], usage: Usage) -> Iterator[None]:
    done = threading.Event()

    def sample() -> None:
        for search in itertools.count(1):
            family = _family(roots)
            for _ in range(min(search, SAMPLES_PER_SEARCH)):
                total = 0
                for process in family:
                    with suppress(psutil.NoSuchProcess):
                        memory = process.memory_info()
                        total += memory.rss - memory.shared
                usage.memory_bytes = max(usage.memory_bytes, total)
                if done.wait(SAMPLE_SECONDS):
                    return

    thread = threading.Thread(target=sample)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


class RunFailed(Exception):
    """A command or a job that should have worked."""


def _children_cpu_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def run_command(command: Sequence[str | Path], folder: Path | None = None) -> Usage:
    """Runs a command from its start to its exit."""
    usage = Usage()
    cpu_before, started = _children_cpu_seconds(), time.perf_counter()
    process = subprocess.Popen(
        command,
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    with watch_memory([process.pid], usage):
        printed, _ = process.communicate()
        usage.seconds = time.perf_counter() - started
    usage.cpu_seconds = _children_cpu_seconds() - cpu_before
    if process.returncode:
        raise RunFailed(f"{command[0]} failed: {printed.decode(errors='replace')[-800:]}")
    return usage
