import logging
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from reelastic.engine.failures import Cancelled, CancelTokens
from reelastic.engine.sandbox.child import report
from reelastic.engine.sandbox.launch import head_start
from reelastic.engine.sandbox.pool import Pool, Slots
from reelastic.engine.sandbox.process import CallOptions
from reelastic.frontends.elastictranscoder.errors import error_number
from reelastic.host import cores
from reelastic.settings import MIB, Settings
from reelastic.spec.failures import JobError
from tests.support.service import eventually


@pytest.fixture
def start_pool():
    pools = []

    def start(**settings):
        pools.append(Pool(Settings(**settings)))
        return pools[-1]

    yield start
    for pool in pools:
        pool.close()


@pytest.fixture(scope="module")
def pool():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("REELASTIC_MASTER_KEY", "secret")
        shared = Pool(Settings(workers=1))
        shared.warm(1)
    yield shared
    shared.close()


def call(pool, function, *arguments, seconds=600, **options):
    return pool.call(
        CallOptions(CancelTokens().of("job"), seconds, **options), function, *arguments
    )


def failure(pool, *arguments, **options):
    with pytest.raises(JobError) as raised:
        call(pool, *arguments, **options)
    return raised.value.failure


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_process_has_no_credentials(pool):
    names = call(pool, eval, "list(__import__('os').environ)")
    assert "PATH" in names
    assert not [name for name in names if name.startswith(("AWS_", "REELASTIC_"))]


def test_a_process_is_used_again_and_reports_progress(pool):
    first, seen = call(pool, os.getpid), []
    call(pool, report, 0.5, progress=seen.append)
    assert (call(pool, os.getpid), seen) == (first, [0.5])


def test_an_unexpected_exception_is_logged_and_not_shown(pool, caplog):
    with caplog.at_level(logging.ERROR):
        found = failure(pool, os.stat, "/no/such/place")
    assert error_number(found) == 9999
    assert "/no/such/place" in caplog.text
    assert "/no/such/place" not in found.message


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_disk_is_named(pool):
    found = failure(pool, Path("/dev/full").write_bytes, b"media")
    assert error_number(found) == 9001
    assert "disk is full" in found.message


def test_a_crash_gets_three_tries(pool, tmp_path):
    tries = tmp_path / "tries"
    crash = f"import os; print(file=open({str(tries)!r}, 'a'), flush=True); os.abort()"
    assert error_number(failure(pool, exec, crash)) == 9000
    assert tries.read_text() == "\n" * 3


def test_a_process_that_died_idle_costs_no_try(pool, caplog):
    pid = call(pool, os.getpid)
    os.kill(pid, signal.SIGKILL)
    eventually(lambda: has_ended(pid))
    assert call(pool, os.getpid) != pid
    assert "crashed" not in caplog.text


def test_a_bloated_process_is_not_used_again(pool):
    pid = call(pool, os.getpid)
    call(pool, exec, "import os; os.kept = b'x' * 520 * 2**20")
    assert has_ended(pid)


def test_a_call_that_passes_its_time_limit_is_ended(pool):
    pid = call(pool, os.getpid)
    found = failure(pool, time.sleep, 600, seconds=0.2)
    assert (error_number(found), "time limit" in found.message, has_ended(pid)) == (
        9001,
        True,
        True,
    )


def test_a_halt_ends_the_process(pool):
    halts, pid = CancelTokens(), call(pool, os.getpid)
    options = CallOptions(halts.of("job"), 600, progress=lambda fraction: halts.stop("job"))
    with pytest.raises(Cancelled):
        pool.call(options, exec, "report(0); __import__('time').sleep(600)", {"report": report})
    assert has_ended(pid)


def test_a_hang_is_ended(start_pool):
    found = failure(start_pool(task_stall_seconds=1), time.sleep, 600)
    assert (error_number(found), "no progress" in found.message) == (9001, True)


def test_a_call_that_passes_the_memory_limit_is_ended(start_pool):
    hoard = "import time; kept = b'x' * 200 * 2**20; time.sleep(600)"
    found = failure(start_pool(task_memory_bytes=200 * MIB), exec, hoard)
    assert (error_number(found), "memory" in found.message) == (9001, True)


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere it ends at its next message")
def test_a_busy_process_dies_with_its_parent_which_never_loads_pyav():
    script = """
import os, sys
import reelastic.engine.engine
from reelastic.engine.sandbox.child import report
from reelastic.engine.failures import CancelTokens
from reelastic.engine.sandbox.pool import Pool
from reelastic.engine.sandbox.process import CallOptions
from reelastic.settings import Settings

tell = lambda pid: print(pid, "av" in sys.modules, flush=True)
options = CallOptions(CancelTokens().of("job"), 600, tell)
hang = "import os, time; report(os.getpid()); time.sleep(600)"
Pool(Settings()).call(options, exec, hang, {"report": report})
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        line = parent.stdout.readline()
        parent.kill()
    pid, has_pyav = line.split()
    assert has_pyav == b"False"
    eventually(lambda: has_ended(int(pid)), "the orphan to end")


def test_turns_come_in_order():
    lane, cancel, order = Slots(1), CancelTokens().of("job"), []

    def take_turn(number):
        with lane.turn(cancel):
            order.append(number)

    with ThreadPoolExecutor(4) as threads, lane.turn(cancel):
        for number in range(4):
            threads.submit(take_turn, number)
            eventually(lambda waiting=number + 1: lane.load == waiting + 1, interval=0.001)
        assert order == []
    assert order == [0, 1, 2, 3]


def test_only_far_shorter_work_joins_what_fills_every_slot():
    slots, tokens = Slots(1), CancelTokens()
    running, impatient = tokens.of("running"), tokens.of("impatient")
    tokens.stop("impatient")  # so it raises where it would wait
    with slots.turn(running, 800), slots.turn(impatient, 100):
        with slots.turn(impatient, 12):
            assert slots.load == 3
        with pytest.raises(Cancelled), slots.turn(impatient, 13):
            pass
    assert slots.load == 0


def test_a_halt_ends_the_wait_for_a_turn():
    lane, halts = Slots(1), CancelTokens()
    waiting = halts.of("waiting")
    with lane.turn(halts.of("running")):
        threading.Timer(0, halts.stop, ["waiting"]).start()
        with pytest.raises(Cancelled), lane.turn(waiting):
            pass
        assert lane.load == 1


def test_encodes_share_the_cores(start_pool):
    pool = start_pool(workers=cores())
    assert (pool.threads(1), pool.threads(cores()), pool.threads(1000)) == (cores(), 1, 1)
    assert start_pool(workers=1).threads(1000) == cores()


def test_a_process_with_a_head_start_is_the_first_and_takes_the_pools_priority():
    pool = Pool(Settings(), niceness=5)
    with head_start(), closing(pool):
        started = {child.pid for child in psutil.Process().children()}
        assert call(pool, os.getpid) in started
        assert call(pool, os.nice, 0) == min(os.nice(0) + 5, 19)


def test_a_head_start_that_nobody_takes_leaves_no_process():
    before = set(psutil.Process().children())
    with head_start():
        [spare] = set(psutil.Process().children()) - before
    assert not spare.is_running()
