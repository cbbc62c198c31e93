"""Hosts that differ from a developer's: containers, Kubernetes, old libraries, load balancers."""

import errno
import http.client
import os
import sqlite3
import time
from contextlib import closing

import pytest

from reelastic import host
from reelastic.db.database import open_database
from reelastic.engine.sandbox.pool import Pool
from reelastic.settings import SettingError, Settings, load_settings
from tests.engine.requests import SOUND
from tests.support.jobs import Jobs
from tests.support.media import make_clip

GIB = 2**30
V2 = "30 24 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate"
V1 = (
    "31 24 0:27 {0} /sys/fs/cgroup/cpu,cpuacct ro - cgroup cgroup rw,cpu,cpuacct\n"
    "32 24 0:28 {0} /sys/fs/cgroup/memory ro - cgroup cgroup rw,memory"
)


def v1_files(group, quota, memory):
    return {
        f"cpu,cpuacct/{group}/cpu.cfs_quota_us": quota,
        f"cpu,cpuacct/{group}/cpu.cfs_period_us": 100000,
        f"memory/{group}/memory.limit_in_bytes": memory,
    }


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Has 64 cores, and the given files in /proc and /sys."""

    def machine(groups, mounts, files):
        texts = {"proc/self/cgroup": groups, "proc/self/mountinfo": mounts}
        for name, text in (texts | {f"sys/fs/cgroup/{n}": t for n, t in files.items()}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    monkeypatch.setattr(host, "ROOT", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    return machine


@pytest.mark.parametrize(
    ("groups", "mounts", "files"),
    [
        ("0::/", V2, {"cpu.max": "250000 100000", "memory.max": 4 * GIB}),
        (
            "0::/pod/app",
            V2,
            {
                "pod/cpu.max": "150000 50000",
                "pod/memory.max": 4 * GIB,
                "pod/app/cpu.max": "max 100000",
                "pod/app/memory.max": 6 * GIB,
            },
        ),
        (
            "4:cpu,cpuacct:/docker/a\n3:memory:/docker/a",
            V1.format("/docker/a"),
            v1_files(".", 300000, 4 * GIB),
        ),
        (
            "4:cpu,cpuacct:/a\n3:memory:/a\n0::/",
            f"{V1.format('/')}\n{V2}",
            v1_files("a", 300000, 4 * GIB) | v1_files(".", -1, 2**63 - 4096),
        ),
    ],
    ids=["v2", "v2 with a tighter parent", "v1 in Docker", "v1 beside v2"],
)
def test_a_containers_limits_set_the_defaults(machine, groups, mounts, files):
    machine(groups, mounts, files)
    settings = load_settings({})
    assert (host.cores(), settings.workers, settings.task_memory_bytes) == (3, 3, 3 * GIB)


@pytest.mark.parametrize(("memory", "workers"), [(GIB // 2, 1), (4 * GIB, 4), ("max", 64)])
def test_there_are_no_more_workers_than_memory_for_them(machine, memory, workers):
    machine("0::/", V2, {"cpu.max": "max 100000", "memory.max": memory})
    assert (host.cores(), load_settings({}).workers) == (64, workers)


def test_without_cgroups_the_whole_machine_counts(machine):
    assert (Settings().workers, Settings().task_memory_bytes) == (64, 8 * GIB)


@pytest.mark.parametrize("protocol", ["tcp", "udp", "sctp"])
def test_the_variables_that_kubernetes_sets_for_a_service_are_no_settings(protocol):
    address = f"{protocol}://10.0.0.11:80"
    links = {
        "REELASTIC_SERVICE_HOST": "10.0.0.11",
        "REELASTIC_SERVICE_PORT": "80",
        "REELASTIC_PORT": address,
        f"REELASTIC_PORT_80_{protocol.upper()}": address,
        "REELASTIC_DATABASE_PORT": address,
    }
    assert load_settings(links) == Settings()
    assert load_settings(links, port=9000).port == 9000
    with pytest.raises(SettingError, match="REELASTIC_PORT"):
        load_settings({"REELASTIC_PORT": "http://10.0.0.11:80"})


def test_an_sqlite_that_is_too_old_is_named_at_the_start(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.34.1")
    with pytest.raises(SettingError, match=r"SQLite 3\.34\.1.*3\.35.*REELASTIC_DATABASE_URL"):
        open_database(Settings(data=tmp_path))
    assert list(tmp_path.iterdir()) == []


# For the web server's idle connections, a minute passes in 2 s.
HURRIED = """
from uvicorn import Config

def load(self, real=Config.load):
    self.timeout_keep_alive /= 30
    real(self)

Config.load = load
"""


def test_an_idle_connection_outlives_a_load_balancers(start_service):
    service = start_service(prelude=HURRIED, workers=0)
    connection = http.client.HTTPConnection(service.url.removeprefix("http://"))
    for pause in (0, 2.1):
        time.sleep(pause)
        connection.request("GET", "/healthz")
        assert connection.getresponse().read()


@pytest.mark.parametrize("number", [errno.ENOSYS, errno.EINVAL], ids=["musl", "gVisor"])
def test_jobs_run_where_the_scheduler_cannot_be_set(tmp_path, monkeypatch, number):
    (tmp_path / "sitecustomize.py").write_text(
        f"import os\ndef refuse(*_): raise OSError({number}, '')\nos.sched_setscheduler = refuse\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    with closing(Pool(Settings(workers=1))) as pool:
        jobs = Jobs(tmp_path, pool=pool)
        key = jobs.add(make_clip(tmp_path / "clip.mp4", 1))
        assert jobs.run(Input={"Key": key}, Output=SOUND).status == "Complete"
