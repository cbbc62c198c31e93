"""Clients that cannot share an environment with current boto3, each run in its own process."""

import fcntl
import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from botocore.exceptions import ClientError

from tests.support.needs import need
from tests.support.service import ACCESS_KEY_ID, SECRET_ACCESS_KEY

_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "reelastic-tests"


def installed(*requirements):
    """A folder with these packages. pip fills it once; without a package index, the test skips."""
    folder = _CACHE / "+".join([sys.implementation.cache_tag, *requirements])
    _CACHE.mkdir(parents=True, exist_ok=True)
    with Path(f"{folder}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            partial = Path(f"{folder}.partial")
            shutil.rmtree(partial, ignore_errors=True)
            pip = subprocess.run(
                [*_installer(), "--target", partial, *requirements], capture_output=True, text=True
            )
            need(pip.returncode == 0, f"{' and '.join(requirements)}: {pip.stderr[-300:]}")
            partial.rename(folder)
    return folder


def _installer():
    if subprocess.run([sys.executable, "-m", "pip", "-V"], capture_output=True).returncode == 0:
        return [sys.executable, "-m", "pip", "install", "--no-compile", "--retries", "1"]
    return [need(shutil.which("uv"), "pip or uv"), "pip", "install", "--python", sys.executable]


def old_sdk():
    """The last boto3 that had the service."""
    return installed("boto3==1.42.15", "botocore==1.42.15")


def client_environment(url, **variables):
    """What users set for a client. Other services stay pointed at a dead loopback port."""
    return os.environ | {
        "AWS_ACCESS_KEY_ID": ACCESS_KEY_ID,
        "AWS_SECRET_ACCESS_KEY": SECRET_ACCESS_KEY,
        "AWS_ENDPOINT_URL_ELASTIC_TRANSCODER": url,
        "AWS_MAX_ATTEMPTS": "1",
        **{name: str(value) for name, value in variables.items()},
    }


class OldClient:
    """Passes calls to the old boto3, and returns and raises as a boto3 client does."""

    def __init__(self, process):
        self._process = process

    def __getattr__(self, method):
        def call(**parameters):
            print(json.dumps([method, parameters]), file=self._process.stdin, flush=True)
            reply = json.loads(self._process.stdout.readline())
            if "Error" in reply:
                raise ClientError(reply, method)
            return reply

        return call


@contextmanager
def old_client(url, home):
    """`home` stands in for the user's, where `reelastic sdk install` may have put our model."""
    with subprocess.Popen(
        [sys.executable, "-P", Path(__file__).with_name("old_boto3.py")],
        env=client_environment(url, PYTHONPATH=old_sdk(), HOME=home),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        yield OldClient(process)
