"""A user's disk quota, which the file system does not report as low space."""

import errno
import os

import pytest

from reelastic.engine import scratch
from reelastic.engine.failures import attempt, disk_full
from reelastic.scheduler.disk import TRIES, DiskGuard
from reelastic.settings import MIB, Settings
from reelastic.spec.failures import Fault, JobError
from reelastic.storage.disk import disk_cause

EXCEEDED = OSError(errno.EDQUOT, "Disk quota exceeded")
JOB = "1700000000000-abcdef"


@pytest.fixture
def quota(monkeypatch):
    """Its `left` is what may still be allocated. Only root can set a real one."""

    def allocate(descriptor, offset, length):
        if offset + length > allocate.left:
            raise EXCEEDED

    monkeypatch.setattr(os, "posix_fallocate", allocate, raising=False)
    monkeypatch.setattr(scratch, "_QUOTA_SECONDS", 0)
    return allocate


@pytest.mark.parametrize(
    "error", [disk_full(), JobError(Fault.STORAGE, disk_cause(EXCEEDED), bucket="out", key="a")]
)
def test_work_waits_until_a_quota_leaves_room(tmp_path, quota, error):
    guard, pauses = DiskGuard(scratch.Scratch(Settings(data=tmp_path))), []
    quota.left = 2 * MIB

    def pause():
        pauses.append(guard.has_room())  # which is what queued jobs wait for
        if len(pauses) > TRIES:
            quota.left = scratch.ROOM_BYTES

    def stage():
        return [error.failure] if quota.left < scratch.ROOM_BYTES else []

    assert guard.run(JOB, stage, list, pause, []) == []
    assert pauses == [False] * (TRIES + 1)
    assert guard.has_room()


def test_a_job_that_uses_up_the_quota_by_itself_fails(tmp_path, quota):
    guard = DiskGuard(scratch.Scratch(Settings(data=tmp_path)))
    quota.left = scratch.ROOM_BYTES

    with pytest.raises(JobError, match="disk is full"):
        guard.run(JOB, lambda: [disk_full().failure], list, lambda: None, [])


def test_a_lack_of_room_is_logged_with_no_traceback(caplog):
    def write():
        raise EXCEEDED

    assert attempt(write).cause == disk_full().failure.cause
    assert [record.exc_info for record in caplog.records] == [None]


def test_a_read_only_scratch_stops_a_start_and_holds_queued_jobs(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "access", lambda *_: False)  # modes do not bind root
    with pytest.raises(PermissionError, match="scratch folder is read-only"):
        scratch.Scratch(Settings(data=tmp_path)).create()
    assert not scratch.Scratch(Settings(data=tmp_path)).has_room()
    assert scratch.Scratch(Settings(data=tmp_path, workers=0)).has_room()
