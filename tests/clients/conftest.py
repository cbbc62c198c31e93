import json
import shutil
import subprocess
from pathlib import Path
from uuid import uuid4

import pytest

from tests.support.media import make_clip
from tests.support.needs import need, need_program
from tests.support.sdk import client_environment


class Place:
    """A pipeline of one test's own, with a clip of 4.4 seconds to put in its input bucket."""

    def __init__(self, service, clip, **fields):
        name = uuid4().hex
        self.inputs, self.outputs = service.bucket(f"{name}-in"), service.bucket(f"{name}-out")
        self.id = service.pipeline(
            InputBucket=self.inputs.name, OutputBucket=self.outputs.name, **fields
        )
        self._clip = clip

    def upload(self, key):
        (self.inputs / key).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(self._clip, self.inputs / key)
        return key

    def written(self):
        files = (path for path in self.outputs.rglob("*") if path.is_file())
        return {str(path.relative_to(self.outputs)) for path in files}


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    return make_clip(tmp_path_factory.mktemp("clients") / "clip.mp4", 4.4)


@pytest.fixture
def place_in(clip):
    return lambda service, **fields: Place(service, clip, **fields)


@pytest.fixture
def place(service, place_in):
    return place_in(service)


@pytest.fixture
def modules():
    return Path(__file__).parents[1] / "node_modules"


@pytest.fixture
def node(service, modules, tmp_path):
    program = need_program("node")
    need((modules / "aws-sdk").exists(), "`npm install` in tests/")

    def run(script, *arguments, **variables):
        done = subprocess.run(
            [program, Path(__file__).with_name("javascript") / script, *arguments],
            env=client_environment(
                service.url, AWS_REGION="us-east-1", NODE_PATH=modules, **variables
            ),
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run
