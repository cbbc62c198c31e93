"""Real `reelastic serve` and `reelastic worker` processes, driven from outside."""

import functools
import json
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import reelastic
from tests.support import causes, forks
from tests.support.forks import PATIENCE, PROGRAM

ACCESS_KEY_ID = "test-key"
SECRET_ACCESS_KEY = "test-secret"
ROLE = "arn:aws:iam::000000000000:role/transcoder"
FINAL = ("Complete", "Error", "Canceled")

_READY = re.compile(r"^Reelastic (?:is listening on (\S+)|worker is ready)", re.MULTILINE)


def eventually(look, what="the condition", interval=0.05):
    """The first true value of `look()`."""
    deadline = time.monotonic() + PATIENCE
    while not (found := look()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(interval)
    return found


def awaited_job(read, job_id, until, final_states):
    def reached():
        job = read(job_id)
        assert until(job) or job["Status"] not in final_states, f"the job ended too soon: {job}"
        return until(job) and job

    return eventually(reached, f"job {job_id}")


class Service:
    """Keyword arguments are settings; `env` holds other variables, and None unsets one.

    `wrapper` is a command that runs the service, such as `prlimit ...`; `()` is none, which starts
    it afresh. By default a test's service is a fork, which runs the Python in `prelude` first.
    """

    forked = False  # what benchmarks measure must start as it does for users

    def __init__(self, folder, *, command="serve", env=None, wrapper=None, prelude="", **settings):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.command = command
        self.wrapper = wrapper
        self.prelude = prelude
        self.env = env or {}
        self.settings = {
            "data": self.folder / "data",
            "port": 0,
            "workers": 2,
            "access_key_id": ACCESS_KEY_ID,
            "secret_access_key": SECRET_ACCESS_KEY,
            **settings,
        }
        self.data = Path(self.settings["data"])
        self.process = None
        self.url = None
        self._log_path = self.folder / f"{command}.log"
        self._log_path.touch()

    @property
    def environ(self):
        """What the service runs with; give it to other `reelastic` commands too."""
        settings = {
            f"REELASTIC_{name.upper()}": json.dumps(value) if isinstance(value, dict) else value
            for name, value in self.settings.items()
        }
        merged = {**os.environ, **settings, **self.env}
        return {name: str(value) for name, value in merged.items() if value is not None}

    def launch(self):
        """Starts the process and does not wait for it."""
        if self.url:  # since its last start, anything may have taken that port
            self.settings["port"] = 0
            vars(self).pop("client", None)
        self._log_start = len(self.log)
        place = {"env": self.environ, "cwd": self.folder}
        if self.forked and self.wrapper is None:
            output = {"stdout": self._log_path, "stderr": self._log_path}
            self.process = forks.Fork([self.command], prelude=self.prelude, **output, **place)
            return self
        with self._log_path.open("ab") as log:
            self.process = subprocess.Popen(
                [*(self.wrapper or ()), PROGRAM, self.command],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                **place,
            )
        return self

    def ready(self):
        def announced():
            assert self.process.poll() is None, f"the service ended:\n{self.log}"
            return _READY.search(self.log, self._log_start)

        self.url = eventually(announced, "the service to start")[1]
        if self.url:
            self.settings["port"] = self.url.rpartition(":")[2]
        return self

    def start(self):
        return self.launch().ready()

    def stop(self):
        """Drains with SIGTERM, and gives the exit status."""
        self.process.terminate()
        return self.process.wait(PATIENCE)

    def kill(self):
        """`kill -9` of the main process alone."""
        self.process.kill()
        self.process.wait()

    def close(self):
        if self.process and self.process.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.kill()  # a fork may not have its group yet

    def attempt(self, *arguments):
        """How another `reelastic` command ends, with the service's settings."""
        return forks.run(*arguments, env=self.environ, cwd=self.folder)

    def cli(self, *arguments):
        """What it prints, if it succeeds."""
        ended = self.attempt(*arguments)
        print(ended.stderr, end="", file=sys.stderr)
        ended.check_returncode()
        return ended.stdout

    @property
    def log(self):
        """All that it has printed, across restarts."""
        return self._log_path.read_text(errors="replace")

    @property
    def records(self):
        """The structured lines of the log."""
        whole_lines = self.log.split("\n")[:-1]
        return [json.loads(line) for line in whole_lines if line.startswith('{"time"')]

    def client_for(self, access_key_id, secret_access_key):
        """A boto3 client that repeats nothing, so that tests see each error."""
        from botocore.config import Config

        client = reelastic.client(
            endpoint_url=self.url,
            aws_access_key_id=access_key_id,
            aws_secret_access_key=secret_access_key,
            config=Config(retries={"total_max_attempts": 1}, read_timeout=PATIENCE),
        )
        causes.watch(client)
        return client

    @functools.cached_property
    def client(self):
        return self.client_for(self.settings["access_key_id"], self.settings["secret_access_key"])

    def bucket(self, name):
        """The folder of a local bucket, made if need be."""
        folder = self.data / "buckets" / name
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def pipeline(self, **fields):
        """The ID of a new pipeline; unless `fields` differ, from the bucket `in` to `out`."""
        defaults = {"Name": "test", "Role": ROLE, "InputBucket": "in"}
        if "ContentConfig" not in fields:
            defaults["OutputBucket"] = "out"
        self.bucket("in")
        self.bucket("out")
        return self.client.create_pipeline(**defaults | fields)["Pipeline"]["Id"]

    def submit(self, pipeline_id, **fields):
        return self.client.create_job(PipelineId=pipeline_id, **fields)["Job"]["Id"]

    def job(self, job_id):
        return self.client.read_job(Id=job_id)["Job"]

    def wait(self, job_id, until=lambda job: job["Status"] in FINAL):
        """The job, once it has ended or `until` holds."""
        return awaited_job(self.job, job_id, until, FINAL)

    def run(self, pipeline_id, **fields):
        return self.wait(self.submit(pipeline_id, **fields))
