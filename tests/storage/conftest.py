import itertools

import pytest

from reelastic.frontends.elastictranscoder.errors import error_message, error_number
from reelastic.settings import Settings
from reelastic.spec.failures import JobError
from reelastic.storage.bucket import Upload
from reelastic.storage.buckets import open_bucket
from tests.support.proxy import Proxy


@pytest.fixture
def proxy(ceph):
    with Proxy(ceph.url) as proxy:
        yield proxy


@pytest.fixture(params=["folder", "s3"])
def buckets(request, tmp_path, reach):
    """Opens a bucket by name, or a new one."""
    if request.param == "s3":
        ceph = request.getfixturevalue("ceph")
        settings, role = reach(ceph), ceph.role()
        return lambda name=None: open_bucket(settings, name or ceph.bucket(), role)
    (tmp_path / "buckets" / "made").mkdir(parents=True)
    return lambda name="made": open_bucket(Settings(data=tmp_path), name)


@pytest.fixture
def upload(tmp_path):
    numbers = itertools.count()

    def upload(key, content=b"content", **properties):
        path = tmp_path / f"upload-{next(numbers)}"
        path.write_bytes(content)
        return Upload(key, path, **properties)

    return upload


@pytest.fixture
def fails():
    """`with fails(3001, "words"):` expects that job error, and no server path in it."""

    def fails(code, text=""):
        def check(error):
            message = error_message(error.failure)
            return error_number(error.failure) == code and text in message and "/tmp" not in message

        return pytest.raises(JobError, check=check)

    return fails
