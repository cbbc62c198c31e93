"""The cores and memory that this process may use, within a container's limits."""

import contextlib
import functools
import math
import os
from collections.abc import Callable, Iterator
from pathlib import Path

ROOT = Path("/")


def cores() -> int:
    """A part of a core counts as one."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return math.ceil(min(allowed or 1, _limit(ROOT, "cpu", _cpu_quota)))


def memory_limit() -> float:
    """In bytes. Infinite, or beyond any machine's memory, where none is set."""
    return _limit(ROOT, "memory", _memory_bytes)


def _cpu_quota(group: Path, version: int) -> float:
    if version == 2:
        quota, period = (group / "cpu.max").read_text().split()
    else:
        quota, period = ((group / f"cpu.cfs_{n}_us").read_text() for n in ("quota", "period"))
    return int(quota) / int(period)


def _memory_bytes(group: Path, version: int) -> float:
    return int((group / ("memory.max" if version == 2 else "memory.limit_in_bytes")).read_text())


@functools.cache
def _limit(root: Path, controller: str, read: Callable[[Path, int], float]) -> float:
    """The tightest among our cgroup and those above it. "max" and -1 mean none."""
    limits = [math.inf]
    with contextlib.suppress(OSError):  # no Linux, or no /proc
        for group, version in _cgroups(root, controller):
            with contextlib.suppress(OSError, ValueError):
                limits.append(read(group, version))
    return min(limit for limit in limits if limit > 0)


def _cgroups(root: Path, controller: str) -> Iterator[tuple[Path, int]]:
    """Each as its folder and its version. The formats are in cgroups(7) and proc(5)."""
    own = {}
    for line in _lines(root / "proc/self/cgroup"):
        _, controllers, path = line.split(":", 2)
        own.update(dict.fromkeys(controllers.split(","), Path(path)))
    for line in _lines(root / "proc/self/mountinfo"):
        fields = line.split(" ")
        top, mount_point, kind, options = fields[3], fields[4], fields[-3], fields[-1].split(",")
        if kind == "cgroup2" or (kind == "cgroup" and controller in options):
            version = 2 if kind == "cgroup2" else 1
            group = own.get("" if version == 2 else controller, Path(top))
            # A container's mount often begins at its own group, and shows none above.
            inner = group.relative_to(top) if group.is_relative_to(top) else Path()
            for each in (inner, *inner.parents):
                yield root / mount_point.lstrip("/") / each, version


def _lines(path: Path) -> list[str]:
    return os.fsdecode(path.read_bytes()).splitlines()
